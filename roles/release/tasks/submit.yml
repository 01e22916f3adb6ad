---
- name: Submit the config without rolling it out
  ansible.builtin.include_role:
    name: slipway.rollout.endpoints_deploy
  vars:
    endpoints_deploy_service_name: "{{ __release_service.name }}"
    endpoints_deploy_project: "{{ __release_service.project or '' }}"
    endpoints_deploy_specs: "{{ __release_service.specs }}"
    endpoints_deploy_timeout: "{{ __release_service.timeout }}"
    endpoints_deploy_enable: "{{ __release_enable | default(false) }}"
    endpoints_deploy_rollout: false
    endpoints_deploy_allow_breaking: true # The plan is the guard.
