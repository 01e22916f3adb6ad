---
- name: Deploy a spec, and bring the groups to it with the modules alone
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  tasks:
    - name: Deploy
      slipway.rollout.endpoints_service:
        project: "{{ project }}"
        config_files: ["{{ spec }}"]
      register: deployed

    - name: Stamp
      slipway.rollout.asg_tags:
        region: "{{ region }}"
        names: "{{ names }}"
        tags:
          endpoints-service-config-id: "{{ deployed.config_id }}"

    - name: Refresh
      slipway.rollout.asg_refresh:
        region: "{{ region }}"
        names: "{{ names }}"
        match_tags: [endpoints-service-config-id]
        preferences: "{{ preferences }}"
