---
- name: Submit
  ansible.builtin.import_tasks: submit.yml

- name: Plan with the config's real ID
  slipway.rollout.release_plan:
    action: release
    release: "{{ __release_setup }}"
    service: "{{ endpoints_deploy_result }}"
    fleets: "{{ __release_fleets }}"
    preview: "{{ __release_preview }}"
    quiet: true
  register: __release_planned
