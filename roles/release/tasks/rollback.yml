---
- name: Find the manifest's config
  slipway.rollout.endpoints_service:
    service_name: "{{ __release_service.name }}"
    project: "{{ __release_service.project or omit }}"
    config_files: "{{ __release_service.specs }}"
    timeout: "{{ __release_service.timeout }}"
  check_mode: true
  diff: false
  when: __release_service is truthy and not __release_setup.rollback_to
  register: __release_preview
  changed_when: false
  ignore_errors: true # An unfinished release can be rolled back without its spec.

- name: Roll back
  ansible.builtin.import_tasks: undo.yml
