---
- name: Reload systemd
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: partner_sync_start_listeners | bool and not ansible_check_mode

- name: Restart the listeners
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: restarted
  loop: "{{ __partner_sync_units }}"
  when: partner_sync_start_listeners | bool and not ansible_check_mode
