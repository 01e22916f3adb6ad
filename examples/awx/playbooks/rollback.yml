---
- name: Run slipway.rollout.rollback
  ansible.builtin.import_playbook: slipway.rollout.rollback
