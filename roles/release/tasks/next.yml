---
# Reads __release_loaded, its own last result, and __release_done.
- name: Decide what comes next
  slipway.rollout.release_next:
  register: __release_run

- name: Go on with the {{ __release_run.next }}
  ansible.builtin.include_tasks: "{{ __release_run.next }}.yml"
