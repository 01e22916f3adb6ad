---
- name: Compare the spec with what is serving
  slipway.rollout.endpoints_service:
    service_name: "{{ __release_service.name }}"
    project: "{{ __release_service.project or omit }}"
    config_files: "{{ __release_service.specs }}"
    enable: "{{ __release_service.enable }}"
    timeout: "{{ __release_service.timeout }}"
  check_mode: true
  when: __release_service is truthy
  register: __release_preview
  changed_when: ansible_check_mode and __release_preview.changed | default(false)

- name: Read the fleets
  slipway.rollout.fleet_info:
    fleets: "{{ __release_setup.fleets }}"
  when: __release_setup.fleets is truthy
  register: __release_fleets

- name: Plan
  slipway.rollout.release_plan:
    action: "{{ release_action }}"
    release: "{{ __release_setup }}"
    service: "{{ __release_preview }}"
    fleets: "{{ __release_fleets }}"
    preview: "{{ __release_preview }}"
  register: __release_planned

- name: Carry out the plan
  ansible.builtin.include_tasks: carry_out.yml
  when: __release_planned.proceed
