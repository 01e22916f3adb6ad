---
- name: Begin stage {{ __release_stage_name }}
  ansible.builtin.set_fact:
    __release_reached: "{{ __release_stage_name }}"

- name: Run the hook before the stage
  ansible.builtin.include_tasks: hook.yml
  vars:
    release_event:
      hook: before_stage
      stage: "{{ __release_stage_name }}"
      config_id: "{{ __release_plan.config_id }}"
  when: "'before_stage' in __release_setup.hooks"

- name: Update the fleets
  ansible.builtin.include_role:
    name: slipway.rollout.fleet_update
  vars:
    fleet_update_fleets: "{{ __release_stage['update'] }}"
    fleet_update_timeout: "{{ __release_stage.timeout }}"
    fleet_update_config_id: ""
    fleet_update_supersede: false
  when: __release_stage['update'] is truthy

- name: Shift traffic
  ansible.builtin.import_tasks: traffic.yml
  vars:
    __release_move: Shift traffic
    __release_shift: "{{ __release_stage.shift }}"

- name: Run the checks
  slipway.rollout.release_check:
    checks: "{{ __release_secrets.checks | dict2items | selectattr('key', 'in', __release_stage.checks) | items2dict }}"
    bake: "{{ __release_stage.bake }}"
    interval: "{{ __release_stage.interval }}"
  when: __release_stage.checks is truthy
  register: __release_checked

- name: Wait out a bake time that has no checks
  ansible.builtin.wait_for:
    timeout: "{{ __release_stage.idle }}"
  when: __release_stage.idle > 0

- name: Keep the verdicts
  ansible.builtin.set_fact:
    __release_verdicts: "{{ __release_verdicts | combine({__release_stage_name: __release_checked.checks | default({})}) }}"

- name: Record on the fleets that the stage passed
  slipway.rollout.fleet_state:
    fleets: "{{ __release_stage.record }}"
  when: __release_stage.record is truthy

- name: Record in the rollouts that a stage with no fleets passed
  ansible.builtin.import_tasks: traffic.yml
  vars:
    __release_move: Record in the rollouts that the stage passed
    __release_shift: "{{ __release_stage.mark }}"

- name: Run the hook after the stage
  ansible.builtin.include_tasks: hook.yml
  vars:
    release_event:
      hook: after_stage
      stage: "{{ __release_stage_name }}"
      config_id: "{{ __release_plan.config_id }}"
      checks: "{{ __release_verdicts[__release_stage_name] }}"
  when: "'after_stage' in __release_setup.hooks"
