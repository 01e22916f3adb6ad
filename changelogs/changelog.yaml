---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. It deploys Cloud Endpoints configs, tags
        and refreshes Auto Scaling groups, and releases both in checked stages with
        rollback, from one HCL or YAML manifest. It is tested against emulators, not
        the real clouds.
    fragments:
      - 1.0.0.yml
    modules:
      - description: Replace the outdated instances of AWS Auto Scaling groups
        name: asg_refresh
        namespace: ''
      - description: Manage the tags of AWS Auto Scaling groups
        name: asg_tags
        namespace: ''
      - description: Read the tags of AWS Auto Scaling groups
        name: asg_tags_info
        namespace: ''
      - description: Split or move the traffic of a Google Cloud Endpoints service
        name: endpoints_rollout
        namespace: ''
      - description: Deploy a Google Cloud Endpoints service config
        name: endpoints_service
        namespace: ''
      - description: Read a Google Cloud Endpoints service
        name: endpoints_service_info
        namespace: ''
      - description: See which config and template version the instances of fleets
          run
        name: fleet_info
        namespace: ''
      - description: Stamp fleets with a config ID and replace their outdated instances
        name: fleet_state
        namespace: ''
      - description: Watch HTTP, Prometheus and CloudWatch checks for a bake time
        name: release_check
        namespace: ''
    plugins:
      lookup:
        - description: Load an HCL, YAML or JSON manifest, and check it against a
            schema
          name: manifest
          namespace: null
    release_date: '2026-12-25'
  1.1.0:
    changes:
      bugfixes:
        - Endpoints modules - a 403 keeps Google's reason, and one that is about the
          caller, such as a disabled API or a quota project, is never taken for a
          missing service or config.
        - Endpoints modules - every error in Google's credentials, such as a stale
          identity in workload identity federation, is a failure with a message and
          no longer a traceback. An outage of federation or impersonation is retried.
        - The ``make`` commands work in a folder whose path has a space.
        - asg_refresh - instances of an earlier launch configuration, or of a type
          that a mixed instances policy no longer lists, are outdated. The next run
          replaces them. ``state=cancelled`` also stops a rollback in progress.
        - asg_refresh, fleet_state - a new instance counts only once it is healthy
          in the group's target groups, and a refresh whose instances stay unhealthy
          is cancelled. ``fleet_state`` first tries one instance if the group ignores
          that health. Allow ``elasticloadbalancing:DescribeTargetHealth``, or you
          get a warning and no such check.
        - asg_refresh, fleet_state - a suspended process that would stall a refresh,
          and more than ten alarms, are refused. Resume the process first.
        - asg_refresh, fleet_state - instances in a warm pool are seen and renewed.
          Allow ``autoscaling:DescribeWarmPool``, or you get a warning.
        - asg_refresh, fleet_state - protected and Standby instances that the preferences
          say to ``Ignore`` are named in a warning, and no longer fail the task.
        - asg_refresh, fleet_state - tags or refreshes that AWS is slow to show start
          no refresh and fail no task, and ``ScalingActivityInProgress`` is retried.
          A task that ends while a refresh goes on says how to stop it.
        - asg_tags - ``purge_tags`` spares ``KubernetesCluster``.
        - endpoints_service - a renamed OpenAPI operation or a new ``info.version``
          is no longer a removed method, and spelling out the default audience no
          longer narrows authentication.
        - endpoints_service - a small spec could take gigabytes of memory. With aliases
          expanded and nesting indented, a file may now be 10 times its size plus
          10 MiB, and the limit of 2 million values also holds without aliases. If
          a spec is refused, share its large parts with ``$ref``.
        - endpoints_service - an unquoted YAML key that starts or ends with an invisible
          character, such as a no-break space, is refused with its line. It was read
          as a different key. Delete the character, or quote the key.
        - fleet_info - an instance of an override's own launch template is no longer
          reported at the group's version, and an override with its own version of
          the same template no longer fails a pin.
        - fleet_state - ``supersede`` no longer waits for the launches of the refresh
          that it cancels.
        - manifest lookup - the error for two operators in a row, as in ``!-var.pin``,
          no longer shows a value from context.
        - release role - ``release_hook_after_stage`` runs before the stage's pass
          is recorded. If it fails, a rerun repeats the checks and the hook, where
          it skipped both. Make the hook safe to repeat.
        - release role - ``release_rollback_to`` also restores the template version
          that served with that config. An unknown ID ends ``failed``, with the nearest
          ones.
        - release role - ``status`` and ``rollback`` go on past a cloud, region or
          group that cannot be read, and name it. They work without the ``release_vars``
          that only a check uses.
        - release role - a release is refused if ``tag_key`` was edited while one
          is unfinished, and ``validate`` refuses ``launch_template_version = 0``.
        - release role - a run reads both clouds back before it says ``released``,
          ``awaiting_approval``, ``rolled_back`` or ``torn_down``. A failing release
          rolls back even if its tags were removed meanwhile.
        - release role - bringing a new or drifted group to the released version is
          a repair. A later rollback undoes the release on every group, not only on
          that one.
        - release role - the last good traffic is found even behind more than 100
          rollouts of unfinished releases.
        - release role - the way back is the template version that most instances
          ran, not the one that the group would launch, and is never the version being
          released. A rollback restores it also without a pin, so a group on ``$Latest``
          can end on a number. The message then says so.
        - release_check - a Prometheus answer that has ``warnings`` or ``isPartial``,
          or is over ten minutes old, is now inconclusive, and so is an alarm that
          is ``OK`` with a faulty evaluation. If your release stops on one, mend the
          source or raise ``inconclusive_limit``.
        - release_check - a Prometheus answer with an error status, or one that is
          huge or deeply nested, is an error sample. An HTTP answer whose headers
          arrive after ``timeout`` has failed.
        - release_check - a check whose bake is cut short by another is now ``inconclusive``
          in the results, where it said ``passed``. The task's own verdict is as before.
        - release_check - a login in a URL is sent also if it has no user name, and
          keeps percent-encoded bytes that are not UTF-8.
        - release_check - a query that gives infinity, as a division by zero does,
          no longer passes a ``min`` or ``max``. The sample is inconclusive. If infinity
          is a good answer for your query, wrap it in ``clamp``.
        - release_check - a server's text is cut short, cleared of terminal escapes,
          and never repeats a header or a token.
      major_changes:
        - 'endpoints_service - the guard now compares parameters, request and response
          bodies, protobuf messages, streaming and transcoding bindings. It also finds
          a new route that lets a routed URL in with less than before, ``x-google-allow:
          all``, ``skipServiceControl`` and a token that moves. These findings will
          stop some pipelines that passed with 1.0.0. The failure lists each finding
          with an ID. To accept them and keep the guard on, set ``release_allow_breaking``,
          ``endpoints_deploy_allow_breaking`` or the module''s ``allow_breaking``
          to those IDs, as a list or with commas between them. ``true`` still accepts
          everything. See ``docs/guard.md``.'
        - release role - ``status`` ends with the new status ``drifted``, where it
          said ``settled``, if the traffic or a group is not as the last release left
          it. It still exits 0. Add the value to any pipeline that reads ``release_status``.
        - release role - a release that 1.0.0 left at a gate still takes the ``release_expect_plan``
          that it printed, but checks the earlier stages again. Allow for their bake
          times, or finish it before you upgrade.
        - release role - a rollback that cannot tell which template version a group
          should go back to now ends ``stopped`` and names the group, where it said
          ``rolled_back``. Pin the version that you want, and release it.
        - release role - a stage with checks and fleets but no instance, before or
          after its bake, now ends ``stopped``. Start an instance, or set ``allow_empty
          = true`` on the stage.
        - release role - a stage's pass counts only for what was checked. Editing
          its checks, its settings or its groups voids it and the passes after it,
          and the next run checks those stages again. A stage with no pass runs its
          checks before a later one writes, even if its fleets have nothing to change.
        - release role - it calls the modules itself, and no longer goes through the
          roles ``endpoints_deploy`` and ``fleet_update``. Their variables have no
          effect on a release, so use the manifest. Both roles still work on their
          own. The tasks have new names, and the steps are items of a loop.
        - release role - the reason of a failure is printed once, and the last task's
          own ``msg`` only points to it. Inside a block with ``rescue`` or ``always``,
          ``ansible_failed_result.msg`` is still the whole reason.
        - release role - the records on groups and rollouts have a new format, which
          1.0.0 cannot read. It refuses such groups, and takes such rollouts for another
          tool's. Upgrade every machine and execution environment that runs a manifest
          before its next release. Whatever 1.0.0 began can be resumed or rolled back.
          See ``docs/records.md``.
      minor_changes:
        - On Linux, a local task with no ``become`` or ``async`` runs our modules
          inside Ansible's worker process if its interpreter is Ansible's own. That
          saves starting Python for each task and each sample.
        - The ``partner_sync`` example starts jobs from bucket and Pub/Sub events.
          Set ``partner_sync_project`` to get a systemd listener for each such job,
          and a Terraform file with the topics, subscriptions and notifications. Without
          it, the example installs what it did before. Its schema now refuses a ``trigger.pubsub``
          that is not a topic's name.
        - '``examples/github_actions`` has workflows that plan on a pull request,
          release with an approval, and look for drift every night.'
        - '``make test-live``, in a clone, runs the modules, a release and a rollback
          on a Google Cloud project and an AWS account that you name. See ``docs/live-test.md``.'
        - asg_refresh - add ``force``, and the return ``spared_instances``.
        - endpoints_rollout - warns of a share under 0.5, which ESP rounds to no traffic.
        - endpoints_service - ``api_changes`` also names changed backends, key sets,
          CORS and quotas, new public URLs, and constraints that the guard cannot
          judge.
        - endpoints_service - a syntax error that an invisible character causes names
          the character and its line.
        - endpoints_service - an OpenAPI 2 spec's ``$ref`` files deploy with it when
          they are listed in ``config_files`` or ``service.specs``. A reference to
          a file that is not listed now fails before anything is sent, so list the
          file.
        - endpoints_service - each of ``breaking_changes`` has an ``id`` and a ``where``.
        - endpoints_service - the new ``compare_with`` names the config that the guard
          and the diff compare the spec with.
        - endpoints_service - the new ``unchecked`` says what could not be compared,
          and in check mode that Google could not validate the spec.
        - endpoints_service - warns when a listed ``.proto`` file differs from the
          descriptor set beside it. Run ``protoc`` again.
        - endpoints_service_info - returns ``absence_reason``, as ``exists=false``
          means only that the service is not among those that the credentials can
          list.
        - fleet_info - a group that protects its new instances from scale-in gets
          a caution, as a rollback could not replace them. Set ``scale_in_protected_instances``
          to ``Refresh``.
        - fleet_info - add ``partial``, ``details``, ``refreshes``, ``caller`` and
          a fleet's ``image_id``, ``timeout`` and ``percent``. Each group has its
          ``cohorts``, ``obstacles`` and ``cautions``.
        - fleet_state - ``percent`` and ``rest`` bring a share of each group to a
          config or template version, and leave the group launching the old one. ``keep_going``,
          ``confirm``, ``needs_an_instance``, ``unstamp`` and the records' ``expect_if_present``
          and ``write_if_room`` are new too.
        - fleet_state - when only some instances are outdated, only those are replaced.
          The group may grow by a batch meanwhile, which the tag ``slipway:surge``
          records. That needs ``autoscaling:TerminateInstanceInAutoScalingGroup``,
          and without it a refresh replaces all, as before. Checkpoints and ``bake_time``
          pace only a refresh.
        - manifest lookup - HCL loads faster and no longer needs ``python-hcl2``.
          Remove the step that runs ``import hcl2`` from your execution environment's
          definition, or its next build will fail.
        - manifest lookup - ``dialect='terraform'`` reads a ``variables.tf`` as a
          schema, with null as a value of every type.
        - manifest lookup - a schema's variables take ``nullable`` and ``sensitive``.
          No error shows a sensitive value.
        - manifest lookup - an invisible character behind a syntax error, such as
          a no-break space, is named with its line.
        - manifest lookup - regular expressions now run on RE2 itself, so ``\p{Greek}``
          works and no pattern backtracks. If your own manifests or schemas use ``regex``,
          ``regexall`` or ``replace`` with a pattern, install the new requirement
          ``google-re2`` (``pip install -r requirements.txt``) or rebuild your execution
          environment. The built-in release schema does not need it.
        - release role - ``release_by`` and ``release_note`` go into an optional third
          ``slipway:`` tag, ``slipway:by``, which is left out where a group has no
          room. If Terraform ignores our tags by name, have it ignore the prefix ``slipway:``.
        - release role - ``service.spec_vars`` makes specs templates, and ``service.access``
          grants roles during a release.
        - release role - a first release gives its config the traffic, and with ``enable``
          enables the service, before its first fleets and checks. That rollout is
          no way back until the release has finished.
        - release role - a fleet's ``image_id`` releases an AMI, and a stage's ``percent``
          moves a share of each group. See ``docs/images.md``.
        - release role - a misspelt ``release_*`` variable gets a warning, and ``plan
          --diff`` shows the diffs.
        - release role - add ``release_result_file``, ``release_report_file`` (Markdown
          or HTML) and ``release_fail_on_changes``. See ``docs/pipelines.md``.
        - release role - add ``release_skip_checks`` and ``release_bake`` for emergencies,
          and ``release_allow_commands``.
        - release role - the new ``history`` playbook lists earlier releases. ``status``
          also says who started the latest, which check failed, which approval it
          waits for, and how far a refresh is.
        - release_check - ``$(stage)``, ``$(config_id)``, ``$(previous_config_id)``,
          ``$(groups)``, ``$(new_instances)``, ``$(old_instances)`` and ``$(address)``
          in a check are filled in. Any other ``$(...)`` stays as it is.
        - release_check - a metric check can compare the canary with a ``baseline``,
          by counts with ``total`` or by value. It rolls back when the canary is worse,
          and passes only on evidence that it is within ``tolerance``.
        - release_check - add ``command``, ``cloud_monitoring`` and ``target_health``
          checks, and metric queries for ``cloudwatch``, which also finds log alarms
          now. They need the permissions in ``docs/checks.md``.
        - release_check - any check takes ``delay``, ``report_only`` and ``in_a_row``,
          and ``http`` takes ``method``, ``request_body`` and ``requests``. A check's
          result has a ``series`` over the whole bake.
        - release_check - the progress line changes only when a check's state does.
      release_summary: Releases an AMI, and canaries inside one group. Checks can
        compare a canary with its baseline, the guard reads request and response bodies,
        and pipelines get a result file and a report. A run now reads both clouds
        back before it says how it ended. Read the major changes before you upgrade.
        It is still tested against emulators, not the real clouds.
    fragments:
      - 1.1.0.yml
      - checks.yml
      - evidence.yml
      - google-access-and-spec-files.yml
      - guard.yml
      - images-and-shares.yml
      - manifests.yml
      - partner-events.yml
      - pipelines.yml
      - release.yml
    modules:
      - description: Grant and revoke roles on a Google Cloud Endpoints service
        name: endpoints_service_iam
        namespace: ''
      - description: Read who has which role on a Google Cloud Endpoints service
        name: endpoints_service_iam_info
        namespace: ''
      - description: Make the launch template versions that give fleets a new image
        name: fleet_image
        namespace: ''
    release_date: '2026-12-26'
