---
- name: Run slipway.rollout.status
  ansible.builtin.import_playbook: slipway.rollout.status
