---
- name: Run slipway.rollout.history
  ansible.builtin.import_playbook: slipway.rollout.history
