---
# Needs the awx.awx collection, CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN.
- name: Create the release workflow in AWX
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - workflow.yml
  vars:
    project_name: Orders API
    project_url: https://git.example.com/acme/orders.git
    # These must exist already.
    organization: Default
    inventory: Demo Inventory
    credentials: [AWS releases, Google releases]
    execution_environment: slipway.rollout
  tasks:
    - name: Create the project
      awx.awx.project:
        name: "{{ project_name }}"
        organization: "{{ organization }}"
        scm_type: git
        scm_url: "{{ project_url }}"
        default_environment: "{{ execution_environment }}"

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        playbook: "{{ item.playbook }}"
        organization: "{{ organization }}"
        project: "{{ project_name }}"
        inventory: "{{ inventory }}"
        credentials: "{{ credentials }}"
        ask_variables_on_launch: true # Or AWX refuses a node's extra_data.
        allow_simultaneous: true # One service's rollback must not queue behind another's.
        diff_mode: true
        job_slice_count: 1
      loop: "{{ workflow_job_templates }}"

    - name: Create the workflow
      awx.awx.workflow_job_template:
        name: Release {{ project_name }}
        organization: "{{ organization }}"
        allow_simultaneous: false # One release of a service at a time.
        survey_enabled: true
        survey_spec: "{{ workflow_survey }}"
        workflow_nodes: "{{ workflow_nodes }}"
