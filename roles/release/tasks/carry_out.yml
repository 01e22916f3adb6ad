---
# An include, as a skipped task would still register and so blank the plan.
- name: Submit a new config
  ansible.builtin.include_tasks: new_config.yml
  when: __release_preview.config_id_predicted | default(false)

- name: Load the checks
  slipway.rollout.release_load:
    inputs: "{{ __release_inputs }}"
    secrets: true
  no_log: true
  when: __release_plan.stages | selectattr('checks') | length > 0
  register: __release_secrets

- name: Complete the records of the release before
  slipway.rollout.fleet_state:
    fleets: "{{ __release_plan.tidy }}"
  when: __release_plan.tidy is truthy

- name: Go through the stages and promote
  block:
    - name: Run the stages
      ansible.builtin.include_tasks: stage.yml
      loop: "{{ __release_plan.stages | map(attribute='name') }}"
      loop_control:
        loop_var: __release_stage_name
        index_var: __release_stage_index
      vars:
        __release_stage: "{{ __release_plan.stages[__release_stage_index] }}"

    - name: Promote
      ansible.builtin.include_tasks: promote.yml
      when: not __release_plan.gate
  rescue:
    - name: Note the failure
      ansible.builtin.set_fact:
        __release_failure: "{{ ansible_failed_result }}"

    # After a conflict, a check with no verdict or a failed hook, a person decides.
    - name: Roll back
      ansible.builtin.include_tasks: undo.yml
      when: __release_failure.cause | default('') == 'failure'

- name: Record that the release is finished
  slipway.rollout.fleet_state:
    fleets: "{{ __release_plan.finish }}"
  when: __release_plan.finish is truthy and not __release_plan.gate and not __release_failure

- name: Enable the service
  ansible.builtin.include_tasks: submit.yml
  vars:
    __release_enable: true
  when: __release_plan.enable and not __release_plan.gate and not __release_failure
