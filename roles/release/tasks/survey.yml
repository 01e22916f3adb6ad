---
- name: Observe both clouds
  ansible.builtin.import_tasks: observe.yml

- name: Report
  slipway.rollout.release_plan:
    action: "{{ release_action }}"
    release: "{{ __release_setup }}"
    service: "{{ __release_serving }}"
    fleets: "{{ __release_fleets }}"
  register: __release_planned
