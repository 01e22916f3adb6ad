---
- name: Run slipway.rollout.teardown
  ansible.builtin.import_playbook: slipway.rollout.teardown
