---
- name: See what there is to tear down
  ansible.builtin.import_tasks: survey.yml

- name: Remove the release's tags
  slipway.rollout.fleet_state:
    fleets: "{{ __release_plan.untag }}"
  when: __release_planned.proceed and __release_plan.untag is truthy

- name: Delete the service
  slipway.rollout.endpoints_service:
    service_name: "{{ __release_service.name }}"
    project: "{{ __release_service.project or omit }}"
    timeout: "{{ __release_service.timeout }}"
    state: absent
  when: __release_planned.proceed and __release_service is truthy
