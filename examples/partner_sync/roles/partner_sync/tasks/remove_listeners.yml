---
- name: Find the listeners that this role installed and that are not listed
  ansible.builtin.find:
    paths: ["{{ partner_sync_unit_dir }}"]
    patterns: partner-sync-*.service
    excludes: "{{ __partner_sync_units }}"
    contains: "# Written by the Ansible role partner_sync"
  register: __partner_sync_unwanted

- name: Stop them
  ansible.builtin.systemd_service:
    name: "{{ item | basename }}"
    state: stopped
    enabled: false
  loop: "{{ __partner_sync_unwanted.files | map(attribute='path') }}"
  when: partner_sync_start_listeners | bool

- name: Remove their units
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ __partner_sync_unwanted.files | map(attribute='path') }}"
  notify: Reload systemd
