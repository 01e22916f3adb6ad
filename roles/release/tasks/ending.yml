---
- name: Publish the artifacts
  ansible.builtin.set_stats:
    data: "{{ __release_run.artifacts }}"
    aggregate: false

- name: Set release_result
  ansible.builtin.set_fact:
    release_result: "{{ __release_run.artifacts }}"

- name: End as {{ __release_run.artifacts.release_status }}
  slipway.rollout.release_outcome:
    artifacts: "{{ __release_run.artifacts }}"
    ok: "{{ __release_run.ok }}"
