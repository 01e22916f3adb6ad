---
- name: Install the listeners' program
  ansible.builtin.copy:
    src: partner_sync_listen.py
    dest: "{{ __partner_sync_listener }}"
    mode: "0644"
  notify: Restart the listeners

- name: Write the listeners' units
  ansible.builtin.template:
    src: listener.service.j2
    dest: "{{ partner_sync_unit_dir }}/partner-sync-{{ item }}.service"
    mode: "0644"
  loop: "{{ __partner_sync_listening }}"
  register: __partner_sync_written
  notify: [Reload systemd, Restart the listeners]

- name: Start the listeners, now and at boot
  ansible.builtin.systemd_service:
    name: partner-sync-{{ item.item }}.service
    state: started
    enabled: true
  loop: "{{ __partner_sync_written.results }}"
  loop_control:
    label: "{{ item.item }}"
  # In check mode, systemd does not know a unit that has yet to be written.
  when: partner_sync_start_listeners | bool and not (ansible_check_mode and item is changed)
