---
- name: Read the service
  slipway.rollout.endpoints_service_info:
    service_name: "{{ __release_service.name }}"
    project: "{{ __release_service.project or omit }}"
    config_id: "{{ (release_action == 'rollback' and __release_setup.rollback_to) or omit }}"
    wait: "{{ release_action != 'status' }}"
    timeout: "{{ __release_service.timeout }}"
  when: __release_service is truthy
  register: __release_serving

- name: Read the fleets
  ansible.builtin.import_tasks: read_fleets.yml
