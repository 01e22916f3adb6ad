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

# Without the pins: the version of a bad release may have been deleted.
- name: Read the fleets
  slipway.rollout.fleet_info:
    fleets: "{{ __release_setup.fleets | map('combine', {'launch_template_version': none}) }}"
  when: __release_setup.fleets is truthy
  register: __release_fleets
  ignore_errors: "{{ release_action in ['release', 'rollback'] }}" # A rollback still moves the traffic.
