---
- name: "{{ __release_move }}"
  slipway.rollout.endpoints_rollout:
    service_name: "{{ __release_service.name }}"
    project: "{{ __release_service.project or omit }}"
    timeout: "{{ __release_service.timeout }}"
    traffic: "{{ __release_shift.traffic }}"
    expected_traffic: "{{ omit if __release_shift.expected is none else __release_shift.expected }}"
    label: "{{ __release_shift.label }}"
  when: __release_shift is truthy
