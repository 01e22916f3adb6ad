---
- name: Install the partner file exchange
  hosts: exchange
  gather_facts: false
  vars:
    manifest: partners.hcl
  vars_files:
    - resources.yml
  tasks:
    - name: Load the manifest
      ansible.builtin.set_fact:
        exchange: "{{ lookup('slipway.rollout.manifest', manifest, schema='schema.hcl', context=cloud_resources) }}"

    - name: Install the jobs
      ansible.builtin.include_role:
        name: partner_sync
      vars:
        partner_sync_jobs: "{{ exchange.jobs }}"
        partner_sync_subscriptions: "{{ exchange.subscriptions }}"

    - name: Write what the triggers need in Google Cloud
      ansible.builtin.copy:
        content: "{{ exchange.terraform | combine(in_our_project, recursive=true) | to_nice_json }}\n"
        dest: "{{ terraform_file | default(playbook_dir ~ '/partner_sync.tf.json') }}"
        mode: "0644"
      vars:
        in_our_project: {variable: {partner_sync_project: {default: "{{ partner_sync_project }}"}}}
      when: partner_sync_project | default('') | length > 0
      delegate_to: localhost
      become: false

    - name: Show which events to wire to which jobs
      ansible.builtin.debug:
        var: exchange.wiring
