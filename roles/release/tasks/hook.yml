---
- name: Run the user's hook
  block:
    - name: "{{ __release_run.title }}"
      ansible.builtin.include_tasks: "{{ __release_run.hook_file }}"
      vars:
        release_event: "{{ __release_run.event }}"

    - name: Note that the hook succeeded
      ansible.builtin.set_fact:
        __release_done: {results: [{step: {}}]}
  rescue:
    - name: Note that the hook failed
      ansible.builtin.set_fact:
        __release_done: {results: [{step: {error: failed}}]}

- name: Start the next round
  ansible.builtin.import_tasks: next.yml
