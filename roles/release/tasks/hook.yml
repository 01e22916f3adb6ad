---
- name: Run the hook {{ release_event.hook }}
  block:
    - name: Include the user's tasks
      ansible.builtin.include_tasks: "{{ __release_setup.hooks[release_event.hook] }}"
  rescue:
    # The task's own result may hold what its no_log hides, so it goes no further.
    - name: Fail for the hook
      ansible.builtin.fail:
        msg: The hook {{ release_event.hook }} failed.
