---
- name: "{{ __release_run.title }}"
  slipway.rollout.release_step:
    step: "{{ __release_step }}"
  loop: "{{ __release_run.steps }}"
  loop_control:
    loop_var: __release_step
    label: "{{ __release_done.label | default(__release_step.title) }}"
    break_when: __release_done.halt | default(true)
  register: __release_done

- name: Start the next round
  ansible.builtin.import_tasks: next.yml
