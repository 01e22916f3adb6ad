---
name: Run slipway.rollout
description: Installs the collection, runs one of its playbooks, and puts the report in the job's summary.

inputs:
  playbook:
    description: One of validate, plan, release, rollback and status.
    required: true
  manifest:
    description: The manifest's path in the repository.
    default: release.hcl
  approve:
    description: The stages that are approved, with commas between.
  expect-plan:
    description: The checksum of the plan that was approved.
  note:
    description: Why this is released.
  fail-on-changes:
    description: Whether a plan with something to do, or a status that is not settled, fails.
    default: "false"

outputs:
  status:
    description: How the run ended, such as released or awaiting_approval.
    value: ${{ steps.result.outputs.status }}
  plan-checksum:
    description: The plan's checksum.
    value: ${{ steps.result.outputs.plan-checksum }}

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: "3.13"

    - name: Install the collection and its libraries
      shell: bash
      run: |
        pip install 'ansible-core>=2.19,<2.23'
        ansible-galaxy collection install --requirements-file "$GITHUB_ACTION_PATH/requirements.yml"
        pip install --requirement ~/.ansible/collections/ansible_collections/slipway/rollout/requirements.txt

    - name: Run the playbook
      shell: bash
      env:
        ROLLOUT_PLAYBOOK: ${{ inputs.playbook }}
        ROLLOUT_MANIFEST: ${{ inputs.manifest }}
        ROLLOUT_APPROVE: ${{ inputs.approve }}
        ROLLOUT_EXPECT_PLAN: ${{ inputs.expect-plan }}
        ROLLOUT_NOTE: ${{ inputs.note }}
        ROLLOUT_FAIL_ON_CHANGES: ${{ inputs.fail-on-changes }}
      run: |
        rm -f "$RUNNER_TEMP"/rollout-{result.json,report.md}
        ansible-playbook "slipway.rollout.$ROLLOUT_PLAYBOOK" --extra-vars "@$GITHUB_ACTION_PATH/variables.yml"

    - name: Publish the result
      id: result
      if: always()
      shell: bash
      run: |
        cat "$RUNNER_TEMP/rollout-report.md" >> "$GITHUB_STEP_SUMMARY"
        jq --raw-output '"status=\(.release_status)", "plan-checksum=\(.release_plan_checksum // "")"' \
          "$RUNNER_TEMP/rollout-result.json" >> "$GITHUB_OUTPUT"
