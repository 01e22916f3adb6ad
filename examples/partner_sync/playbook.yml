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

    - name: Show which events to wire to which jobs
      ansible.builtin.debug:
        var: exchange.wiring
