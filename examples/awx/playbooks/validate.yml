---
- name: Run slipway.rollout.validate
  ansible.builtin.import_playbook: slipway.rollout.validate
