---
- name: Confirm that every fleet still runs this release
  slipway.rollout.fleet_state:
    fleets: "{{ __release_plan.confirm }}"
  check_mode: true
  when: __release_plan.confirm is truthy
  register: __release_confirmed

- name: Stop if one does not
  ansible.builtin.assert:
    that: __release_confirmed is not changed
    fail_msg: Instances that are not of this release have joined a fleet since its stage passed.
    quiet: true

- name: Promote
  ansible.builtin.import_tasks: traffic.yml
  vars:
    __release_move: Give the config all traffic
    __release_shift: "{{ __release_plan.promote }}"
