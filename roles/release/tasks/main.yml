---
- name: Refuse to run inside a hook
  ansible.builtin.fail:
    msg: A hook cannot use the release role, as the two runs would share their variables.
  when: release_event is defined

- name: Start afresh
  ansible.builtin.set_fact:
    __release_loaded: {}
    __release_planned: {}
    __release_reached: null
    __release_verdicts: {}
    __release_failure: {}
    __release_rollback_planned: {}
    __release_rollback_left: {}
    __release_rollback_failure: {}

- name: Run the action
  block:
    - name: Load the manifest
      slipway.rollout.release_load:
        inputs: "{{ __release_inputs }}"
      register: __release_loaded
      failed_when: false # The last task reports it: a long list of mistakes is best read once.

    - name: Go on with the action
      ansible.builtin.include_tasks: "{{ __release_steps[release_action] }}"
      when: release_action != 'validate' and __release_setup is truthy
  rescue:
    - name: Note the failure
      ansible.builtin.set_fact:
        __release_failure: "{{ __release_failure or ansible_failed_result }}"

- name: Sum up
  slipway.rollout.release_outcome:
    run: "{{ __release_run }}"
  register: __release_outcome

- name: Publish the outcome
  ansible.builtin.set_stats:
    data: "{{ __release_outcome.artifacts }}"
    aggregate: false

- name: Keep the outcome for later tasks
  ansible.builtin.set_fact:
    release_result: "{{ __release_outcome.artifacts }}"

# A rescue that succeeds would let the playbook exit 0.
- name: Fail with the reason
  ansible.builtin.fail:
    msg: "{{ release_result.release_message }}"
  when: not __release_outcome.ok
