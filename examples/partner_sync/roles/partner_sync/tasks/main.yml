---
- name: Refuse text that cron or a shell could misread
  ansible.builtin.assert:
    that: __partner_sync_refused | length == 0
    fail_msg: "Refused {{ __partner_sync_refused | to_json }}. {{ item.advice }}"
    quiet: true
  vars:
    __partner_sync_refused: "{{ item.texts | reject('match', item.regex) }}"
  loop: "{{ __partner_sync_rules }}"
  loop_control:
    label: "{{ item.advice }}"

- name: Refuse jobs that share a name
  ansible.builtin.assert:
    that: __partner_sync_names | unique(case_sensitive=true) == __partner_sync_names
    fail_msg: "Each job needs a name of its own, but the names are {{ __partner_sync_names | sort | join(', ') }}."
    quiet: true

- name: Refuse a regular expression that Python cannot compile
  ansible.builtin.assert:
    that: ('' is match(item)) is boolean
    quiet: true
  loop: "{{ partner_sync_jobs | map(attribute='patterns') | flatten | map(attribute='regex') }}"

- name: Create the install and data folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop:
    - "{{ partner_sync_install_dir }}"
    - "{{ partner_sync_data_dir }}"

- name: Create each job's folder
  ansible.builtin.file:
    path: "{{ partner_sync_data_dir }}/{{ item }}"
    state: directory
    owner: "{{ partner_sync_user }}"
    mode: "2770"
  loop: "{{ __partner_sync_names }}"

- name: Install the program
  ansible.builtin.copy:
    src: partner_sync.py
    dest: "{{ __partner_sync_program }}"
    mode: "0755"

# All jobs share these two files, so writing them also removes the jobs that are no longer wanted.
- name: Write the jobs
  ansible.builtin.copy:
    content: "{{ __partner_sync_config | to_nice_json(ensure_ascii=false) }}\n"
    dest: "{{ partner_sync_install_dir }}/jobs.json"
    mode: "0644"

- name: Write the schedules
  ansible.builtin.template:
    src: cron.j2
    dest: "{{ partner_sync_cron_dir }}/partner_sync"
    mode: "0644"
