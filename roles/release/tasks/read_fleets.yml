---
- name: Read the fleets
  slipway.rollout.fleet_info:
    fleets: "{{ __release_setup.fleets }}"
  when: __release_setup.fleets is truthy
  register: __release_fleets
