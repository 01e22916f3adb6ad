---
# Plan, approval, canary, approval, the rest. It suits a manifest whose one stage with `approval = true` is "everyone".
workflow_job_templates:
  - {name: Rollout plan, playbook: playbooks/plan.yml}
  - {name: Rollout release, playbook: playbooks/release.yml}
  - {name: Rollout rollback, playbook: playbooks/rollback.yml}
  # For whoever is on call. The workflow does not use these two.
  - {name: Rollout status, playbook: playbooks/status.yml}
  - {name: Rollout history, playbook: playbooks/history.yml}

# An answer overrides a node's variables and earlier jobs' artifacts, so never ask for release_approve or
# release_expect_plan here.
workflow_survey:
  name: Release
  description: What to release
  spec:
    - variable: release_manifest
      question_name: Manifest
      question_description: Its path from the project's root.
      type: text
      required: true
      default: release.hcl
      min: 1
      max: 1024
    - variable: release_vars
      question_name: Variables
      question_description: What the manifest sees as var, in YAML or JSON. AWX shows them, so give no secret.
      type: textarea
      required: false
      default: ""
      min: 0
      max: 4096
    - variable: release_allow_breaking
      question_name: Breaking changes to accept
      question_description: The IDs that a failed plan listed, with commas between. "true" accepts all.
      type: text
      required: false
      default: ""
      min: 0
      max: 4096
    - variable: release_note
      question_name: Note
      question_description: Why this is released. It is stored in a tag, so give no secret.
      type: text
      required: false
      default: ""
      min: 0
      max: 150

workflow_nodes:
  # Nothing is written until the canary, so these two have nothing to roll back.
  - identifier: plan
    unified_job_template: {name: Rollout plan, type: job_template}
    related:
      success_nodes: [{identifier: approve-plan}]

  - identifier: approve-plan
    unified_job_template:
      name: Approve the plan
      description: Read release_report in the plan job's artifacts.
      type: workflow_approval
      timeout: 86400
    related:
      success_nodes: [{identifier: canary}]

  # The plan's release_expect_plan artifact holds both releases to what was approved. This one ends at the gate.
  - identifier: canary
    unified_job_template: {name: Rollout release, type: job_template}
    related:
      success_nodes: [{identifier: approve-everyone}]
      failure_nodes: [{identifier: rollback}]

  - identifier: approve-everyone
    unified_job_template:
      name: Release to everyone
      description: The canary has passed its checks. A denial or a timeout rolls it back.
      type: workflow_approval
      timeout: 86400
    related:
      success_nodes: [{identifier: everyone}]
      failure_nodes: [{identifier: rollback}]

  - identifier: everyone
    unified_job_template: {name: Rollout release, type: job_template}
    extra_data: {release_approve: everyone}
    related:
      failure_nodes: [{identifier: rollback}]

  - identifier: rollback
    unified_job_template: {name: Rollout rollback, type: job_template}
    extra_data: {release_rollback_unfinished_only: true}
