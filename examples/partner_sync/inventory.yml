---
# An inventory for trying the example. Everything goes into one folder, which neither cron nor systemd reads.
exchange:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      trial_dir: "{{ (inventory_dir ~ '/../../build/partner_sync') | normpath }}"
      partner_sync_install_dir: "{{ trial_dir }}"
      partner_sync_data_dir: "{{ trial_dir }}/data"
      partner_sync_cron_dir: "{{ trial_dir }}"
      partner_sync_unit_dir: "{{ trial_dir }}"
      partner_sync_start_listeners: false
      partner_sync_project: example-data
      terraform_file: "{{ trial_dir }}/partner_sync.tf.json"
      partner_sync_user: "{{ lookup('ansible.builtin.pipe', 'id -un') }}"
