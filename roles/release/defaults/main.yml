---
release_action: release
release_manifest: ""
release_vars: {}
release_approve: []
release_allow_breaking: false
release_expect_plan: ""
release_rollback_to: ""
release_rollback_unfinished_only: false
release_confirm_teardown: ""
release_hook_before_stage: ""
release_hook_after_stage: ""
release_hook_after_rollback: ""
