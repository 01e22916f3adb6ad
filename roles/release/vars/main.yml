---
__release_inputs:
  action: "{{ release_action }}"
  playbook: "{{ __release_playbook | default('') }}"
  manifest: "{{ release_manifest }}"
  vars: "{{ release_vars }}"
  approve: "{{ release_approve }}"
  allow_breaking: "{{ release_allow_breaking }}"
  expect_plan: "{{ release_expect_plan }}"
  rollback_to: "{{ release_rollback_to }}"
  rollback_unfinished_only: "{{ release_rollback_unfinished_only }}"
  confirm_teardown: "{{ release_confirm_teardown }}"
  hooks:
    before_stage: "{{ release_hook_before_stage }}"
    after_stage: "{{ release_hook_after_stage }}"
    after_rollback: "{{ release_hook_after_rollback }}"

__release_steps:
  plan: release.yml
  release: release.yml
  rollback: rollback.yml
  status: survey.yml
  teardown: teardown.yml

__release_setup: "{{ __release_loaded.release | default({}) }}"
__release_service: "{{ __release_setup.service }}"
__release_plan: "{{ __release_planned.plan | default({}) }}"
__release_rollback: "{{ __release_rollback_left.plan | default(__release_rollback_planned.plan) | default({}) }}"

__release_run:
  action: "{{ release_action }}"
  release: "{{ __release_setup }}"
  plan: "{{ __release_plan }}"
  stage: "{{ __release_reached }}"
  verdicts: "{{ __release_verdicts }}"
  failure: "{{ __release_failure if __release_setup else __release_loaded }}"
  rollback: "{{ __release_rollback }}"
  rollback_failure: "{{ __release_rollback_failure }}"
