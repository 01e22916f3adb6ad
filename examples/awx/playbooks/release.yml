---
- name: Run slipway.rollout.release
  ansible.builtin.import_playbook: slipway.rollout.release
