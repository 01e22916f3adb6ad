---
- name: Run slipway.rollout.plan
  ansible.builtin.import_playbook: slipway.rollout.plan
