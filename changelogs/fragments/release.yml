---
major_changes:
  - >-
    release role - the records on groups and rollouts have a new format, which 1.0.0 cannot read. It refuses such groups,
    and takes such rollouts for another tool's. Upgrade every machine and execution environment that runs a manifest before
    its next release. Whatever 1.0.0 began can be resumed or rolled back. See ``docs/records.md``.
  - >-
    release role - a release that 1.0.0 left at a gate still takes the ``release_expect_plan`` that it printed, but checks
    the earlier stages again. Allow for their bake times, or finish it before you upgrade.
  - >-
    release role - a stage's pass counts only for what was checked. Editing its checks, its settings or its groups voids it
    and the passes after it, and the next run checks those stages again. A stage with no pass runs its checks before a later
    one writes, even if its fleets have nothing to change.
  - >-
    release role - a stage with checks and fleets but no instance now ends ``stopped``. Start an instance, or set
    ``allow_empty = true`` on the stage.
  - >-
    release role - ``status`` ends with the new status ``drifted``, where it said ``settled``, if the traffic or a group is not
    as the last release left it. It still exits 0. Add the value to any pipeline that reads ``release_status``.
  - >-
    release role - a rollback that cannot tell which template version a group should go back to now ends ``stopped`` and
    names the group, where it said ``rolled_back``. Pin the version that you want, and release it.
  - >-
    release role - the reason of a failure is printed once, and the last task's own ``msg`` only points to it. Inside a
    block with ``rescue`` or ``always``, ``ansible_failed_result.msg`` is still the whole reason.
  - >-
    release role - it calls the modules itself, and no longer goes through the roles ``endpoints_deploy`` and
    ``fleet_update``. Their variables have no effect on a release, so use the manifest. Both roles still work on their own.
    The tasks have new names, and the steps are items of a loop.
minor_changes:
  - >-
    release role - a fleet's ``image_id`` releases an AMI, and a stage's ``percent`` moves a share of each group. See
    ``docs/images.md``.
  - release role - ``service.spec_vars`` makes specs templates, and ``service.access`` grants roles during a release.
  - >-
    release role - ``release_by`` and ``release_note`` go into an optional third ``slipway:`` tag, ``slipway:by``, which is
    left out where a group has no room. If Terraform ignores our tags by name, have it ignore the prefix ``slipway:``.
  - >-
    release role - the new ``history`` playbook lists earlier releases. ``status`` also says who started the latest, which
    check failed, which approval it waits for, and how far a refresh is.
  - >-
    release role - add ``release_result_file``, ``release_report_file`` (Markdown or HTML) and ``release_fail_on_changes``.
    See ``docs/pipelines.md``.
  - release role - add ``release_skip_checks`` and ``release_bake`` for emergencies, and ``release_allow_commands``.
  - release role - a misspelt ``release_*`` variable gets a warning, and ``plan --diff`` shows the diffs.
  - >-
    release role - a first release gives its config the traffic, and with ``enable`` enables the service, before its first
    fleets and checks. That rollout is no way back until the release has finished.
  - >-
    On Linux, a local task with no ``become`` or ``async`` runs our modules inside Ansible's worker process if its interpreter
    is Ansible's own. That saves starting Python for each task and each sample.
bugfixes:
  - >-
    release role - the way back is the template version that most instances ran, not the one that the group would launch,
    and is never the version being released. A rollback restores it also without a pin, so a group on ``$Latest`` can end on
    a number. The message then says so.
  - >-
    release role - bringing a new or drifted group to the released version is a repair. A later rollback undoes the release
    on every group, not only on that one.
  - >-
    release role - ``release_hook_after_stage`` runs before the stage's pass is recorded. If it fails, a rerun repeats the
    checks and the hook, where it skipped both. Make the hook safe to repeat.
  - >-
    release role - a run reads both clouds back before it says ``released``, ``awaiting_approval``, ``rolled_back`` or
    ``torn_down``. A failing release rolls back even if its tags were removed meanwhile.
  - >-
    release role - ``status`` and ``rollback`` go on past a cloud, region or group that cannot be read, and name it. They
    work without the ``release_vars`` that only a check uses.
  - >-
    release role - ``release_rollback_to`` also restores the template version that served with that config. An unknown ID
    ends ``failed``, with the nearest ones.
  - release role - the last good traffic is found even behind more than 100 rollouts of unfinished releases.
  - >-
    release role - a release is refused if ``tag_key`` was edited while one is unfinished, and ``validate`` refuses
    ``launch_template_version = 0``.
