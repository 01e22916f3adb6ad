---
- name: Roll back, traffic first
  block:
    - name: Observe both clouds
      ansible.builtin.import_tasks: observe.yml

    - name: Plan the rollback
      slipway.rollout.release_plan: &plan_rollback
        action: rollback
        release: "{{ __release_setup }}"
        service: "{{ __release_serving }}"
        fleets: "{{ __release_fleets }}"
        preview: "{{ __release_preview }}"
        failed_plan: "{{ __release_plan }}"
        reached: "{{ __release_reached }}"
      register: __release_rollback_planned

    - name: Carry out the rollback
      when: __release_rollback_planned.proceed
      block:
        - name: Move the traffic back
          ansible.builtin.import_tasks: traffic.yml
          vars:
            __release_move: Move the traffic back
            __release_shift: "{{ __release_rollback.shift }}"

        - name: Fail if the fleets could not be read
          ansible.builtin.fail:
            msg: "{{ __release_rollback.unread }}"
          when: "'unread' in __release_rollback"

        - name: Move the fleets back
          ansible.builtin.include_role:
            name: slipway.rollout.fleet_update
          vars:
            fleet_update_fleets: "{{ __release_rollback['update'] }}"
            fleet_update_timeout: "{{ __release_rollback.timeout }}"
            fleet_update_config_id: ""
            fleet_update_supersede: true
          when: __release_rollback['update'] is truthy

        - name: Record that the rollback is finished
          slipway.rollout.fleet_state:
            fleets: "{{ __release_rollback.record }}"
          when: __release_rollback.record is truthy
  rescue:
    - name: Note the rollback's failure
      ansible.builtin.set_fact:
        __release_rollback_failure: "{{ ansible_failed_result }}"

    - name: Find out what is left
      when: __release_rollback is truthy
      block:
        - name: Observe both clouds again
          ansible.builtin.import_tasks: observe.yml

        - name: Plan the rest of the rollback
          slipway.rollout.release_plan: *plan_rollback
          register: __release_rollback_left
      rescue:
        - name: Fall back on the first plan
          ansible.builtin.set_fact:
            __release_rollback_left: {}

- name: Run the hook after a rollback
  when:
    - "'after_rollback' in __release_setup.hooks"
    - __release_rollback_planned.proceed | default(false) or __release_rollback_failure is truthy
  block:
    - name: Sum up for the hook
      slipway.rollout.release_outcome:
        run: "{{ __release_run }}"
        quiet: true
      register: __release_outcome

    - name: Run the hook
      ansible.builtin.include_tasks: hook.yml
      vars:
        release_event:
          hook: after_rollback
          stage: "{{ __release_reached }}"
          config_id: "{{ __release_outcome.artifacts.release_config_id }}"
          status: "{{ __release_outcome.artifacts.release_status }}"
          message: "{{ __release_outcome.artifacts.release_message }}"
