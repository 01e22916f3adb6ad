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
  2.0.0:
    changes:
      breaking_changes:
        - A release of an image is refused while a newer template version has other
          settings, which it would drop. Give ``launch_template_version`` beside ``image_id``,
          or the refusal's ID as ``release_accept``.
        - A release of an image or a template version is refused if the image that
          runs now has been deregistered. It was a warning. To go on with no way back,
          give the refusal's ID as ``release_accept``.
        - The collection needs boto3 1.45, requests 2.32.3 and urllib3 2.6, or later,
          and PyYAML with libyaml, as its wheels have it. Run ``pip install -r requirements.txt``
          again, or rebuild the execution environment.
        - 'asg_refresh - fails on a group that has the stamp but does not propagate
          it, where it said ``UpToDate`` of instances with an old one. Propagate the
          tag, or set ``match_tags: []`` for the old behaviour.'
        - 'asg_refresh - with ``match_tags`` unset, instances whose stamp ``endpoints-service-config-id``
          differs from their group''s are replaced, where the task reported ``UpToDate``.
          For the old behaviour, set ``match_tags: []``.'
        - 'asg_refresh - with ``wait: false``, the task fails if a refresh is running
          that will not do what it asks, where it reported ok and did nothing. Set
          ``wait: true`` to wait for that refresh and then start one.'
        - 'asg_refresh, fleet_state, fleet_update role - with nothing to replace,
          the task waits until at least half of a group''s instances are healthy,
          and fails if they do not become so. A rerun after a timeout said ``ok``
          while none was. ``wait: false`` on ``asg_refresh`` does not wait for that.'
        - 'asg_refresh, fleet_state, release - a group of one launches its next instance
          before the old one goes, so it needs room for two. For the old behaviour,
          set ``min_healthy_percentage: 0``.'
        - asg_refresh, fleet_state, release - a group whose only instances are in
          a warm pool that cannot be read fails, where it was called up to date with
          a warning. Allow ``autoscaling:DescribeWarmPool``.
        - asg_tags - ``update_instances`` also tags the instances of a warm pool,
          so a group with one needs ``autoscaling:DescribeWarmPool``.
        - asg_tags - the keys ``true``, ``false`` and ``null`` in a dict are refused,
          as YAML makes them of ``on``, ``no`` and the like. Quote the key. For a
          tag that has such a name, give ``tags`` as a list.
        - 'endpoints_service - with ``allow_breaking`` unset, a spec that opens the
          API is refused, and the guard''s other findings are warnings. For the old
          behaviour, set ``allow_breaking: true``.'
        - endpoints_service, endpoints_deploy role - a spec's file is looked for on
          the controller first, as ``copy`` does, so one in ``files/`` comes before
          one beside the playbook or on the task's host. If you have both, remove
          the wrong one. The release role asks for an absolute path in that case.
        - endpoints_service, release - a listed ``.proto`` file that differs from
          the descriptor set fails, where it warned. Run ``protoc`` again, or do not
          list the file.
        - 'endpoints_service, release - an OpenAPI 2 operation whose ``security``
          names a scheme that is not defined is refused, as Google would leave it
          open. Correct the name, or write ``security: []``.'
        - endpoints_service_iam - a revocation on a service that cannot be found fails,
          as the service may only be hidden. Revoke before you delete a service, or
          run the task only if ``endpoints_service_info`` returns ``exists``.
        - 'endpoints_service_iam - with no ``condition``, ``state: absent`` and ``purge_members``
          take the role away under every condition. For the old behaviour, set ``condition:
          {}``.'
        - fleet_image, fleet_info and releases - ``image_id`` goes on a copy of the
          version that the group launches, where it was the one that most instances
          run. So a version that someone has set, or that ``$Latest`` means, now ships
          with the image, and the plan shows what it changes. To keep the running
          settings, give their ``launch_template_version`` beside ``image_id``.
        - 'fleet_state, asg_refresh - a task that is no part of a release fails on
          a group with that release''s surge, where it removed the surge. Finish or
          roll back the release, or set ``supersede: true`` on ``fleet_state``.'
        - fleet_state, release - a share is refused if its ``preferences.alarms``
          cannot be read, where it went ahead unwatched with a warning. Allow ``cloudwatch:DescribeAlarms``,
          or remove ``alarms``.
        - fleet_state, release - a swap also raises the group's minimum size, so that
          no scaling policy takes its extra instances back. Do not apply Terraform
          during a swap, which then starts again.
        - fleet_state, release - replacing is refused if nothing could tell whether
          a new instance serves, as the load balancer's health cannot be read. It
          was a warning. Allow the action that the refusal names.
        - fleet_update role - refuses a fleet that would get no config ID, unless
          ``fleet_update_config_id`` is not set and the fleet has a ``launch_template_version``.
          Use ``fleet_state`` to replace instances with no stamp.
        - 'guard - a new method that needs no API key and no token, in an API where
          others do, is the finding ``public_route_added``. If it is meant, give it
          ``security: []``, or for gRPC name it in a ``usage`` rule.'
        - guard - an operation that moves to another path or verb and loses its key
          or token is ``api_key_dropped`` or ``authentication_dropped``. ``endpoints_service``
          looks for openings against every config of a split. If the change is meant,
          accept the finding's ID.
        - manifest - a key that one HCL object has twice is refused. Remove the first,
          or use ``merge``.
        - manifest - with a schema, an optional YAML key with no value, such as ``approval:``,
          is refused. For the old behaviour, write ``null`` after it.
        - manifests - in YAML and JSON, ``${var.name}`` is filled in, and ``$${``
          becomes ``${``. A YAML release manifest may not hold ``{{ }}``. Put ``!unsafe``
          before text that is meant as it stands.
        - 'partner_sync example - a delivered file stays at the source under its hidden
          name for seven days, and fails the job if it changes in that time. ``partner_sync_keep_days:
          0`` deletes it in the same run, as before.'
        - partner_sync example - a job now claims a file by renaming it to ``.JOB.ID.NAME.held``
          at the source, so its account needs the right to rename there, which in
          a bucket is the right to create and delete objects. A file that cannot be
          delivered waits under that name. Get the right from each partner, install
          rclone 1.60 or later, and run the playbook again. The manifest and ``jobs.json``
          need no change.
        - partner_sync example - downloads over SFTP read one block at a time, which
          is slower from a distant server, but works with one that deletes a file
          as it is opened. ``concurrent_reads = true`` in ``sftp-server`` gives the
          old speed.
        - partner_sync example - the schema and the role refuse a cron range that
          runs backwards, which never fired, and a POSIX class in a pattern, which
          matched other names. For ``22-2`` write ``22-23,0-2``, and for ``[[:digit:]]``
          write ``[0-9]``.
        - release - ``preferences.alarms`` that are not ``OK`` are refused by the
          plan, as AWS would start no refresh. To release without such an alarm, set
          the ``release_accept`` that is printed.
        - release - ``service.access.consumers`` are granted after the last stage,
          and no longer before the first. To grant them earlier, use a ``slipway.rollout.endpoints_service_iam``
          task.
        - release - ``status`` ends ``unhealthy`` in place of ``settled`` where most
          of a group's instances are unhealthy in their load balancer.
        - release - a ``rollback`` that declines, as the latest release is not of
          its manifest, ends ``failed`` and not ``unchanged``. ``release_rollback_unfinished_only=true``
          still ends ``unchanged``.
        - release - a group with no pin that follows ``$Latest`` or ``$Default`` is
          held at the planned number during a release, and follows the alias again
          afterwards unless that has moved. AWS asks for ``ec2:RunInstances`` for
          that, as it does for a pin.
        - release - a manifest has at most 100 stages, 100 fleets and 1,000 named
          groups, a ``bake`` is at most 24h, and the name of a stage, fleet or check
          has no control character. Split a larger release. A rollback has none of
          these limits.
        - release - a manifest whose checks cannot see the release is refused, and
          so is one that checks proxies which follow the rollouts. The refusal prints
          the ``release_accept`` that overrules it.
        - release - a near miss of a safeguard that is unset, such as ``release_expected_plan``,
          fails the run. Rename a variable of your own that is taken for one.
        - release - a plan's checksum from 1.0.0 or 1.1.0 is no longer accepted. Finish
          a release that waits at a gate before you upgrade, or plan and approve it
          again. Its passes still count.
        - release - a plan's checksum is for one attempt. After a rollback, or once
          another release has begun, plan again for a new ``release_expect_plan``.
        - release - a rollback replaces instances that the group protected as it launched
          them. For the old behaviour, set ``scale_in_protected_instances = "Wait"``
          in ``rollback_preferences``.
        - 'release - a rollback terminates bad instances before their replacements
          are up: a share of up to half whole, and otherwise as many as ``min_healthy_percentage``
          spares. If a group cannot lose its canary''s capacity for one launch, use
          a smaller ``percent``. For a larger share, ``rollback_preferences`` sets
          the floor.'
        - release - a run that takes the place of a release which has passed a stage
          stops at its gate, even with ``release_approve``. Pass its own checksum
          as ``release_expect_plan`` to go straight through.
        - release - a run whose gate is not approved ends ``stopped``, and names the
          group, if a group past the gate has the release already.
        - release - a stage with checks and no fleets stops if the stages before it
          have no instance. Set ``allow_empty = true`` to go on.
        - release - a stage with checks and no ``bake`` now bakes for ten intervals,
          and any bake lasts until its checks can see the release. Set ``bake = "0s"``
          for one sample, or ``release_bake`` to cut a bake short.
        - release - alarm checks also watch while instances are replaced and through
          later stages, and one that fires before the release is a refusal. Set ``background
          = false`` on the check for the old behaviour.
        - release - before a stage with ``approval`` writes, the earlier stages' checks
          are asked again. So the job after a gate needs their variables and access,
          and ``release_allow_commands`` if one is a command.
        - release - bringing back a config, pin or image that a person rolled back
          is refused, and so is releasing to groups of another service, or dropping
          a group that an unfinished release has reached. The message has the ``release_accept=ID``
          that overrules it. A pipeline's own clean-up should set ``release_rollback_unfinished_only=true``,
          which needs no acceptance afterwards.
        - release - in ``release_vars`` given as text, ``true``, ``false`` and ``null``
          keep their types. Quote them to get text.
        - release - in a stage with ``traffic`` and no fleets, a check waits for the
          proxies to pick up the rollout, which takes six minutes for ESP and one
          for ESPv2. Set the check's ``delay = "0s"`` to ask at once.
        - release - records are written in format 3, which earlier versions cannot
          read. Upgrade every runner of a service together. What 1.0.0 and 1.1.0 stored
          is read, resumed and rolled back.
        - release role - a fraction in ``release_vars`` is refused where it is used
          as text, since ``1.10`` became ``1.1``. Quote it, or declare it with ``type
          = number``.
        - release_check - a CloudWatch metric with no data now makes the sample inconclusive,
          also inside an expression. It was taken for 0, which passed a misspelt or
          late metric. Load balancers' own counts of errors are still 0. For a metric
          of your own that has no zeros, write ``FILL(errors, 0)``. For one that comes
          late, set ``offset``.
        - release_check - a certificate must now have the name in the check's ``Host``
          header, if it has one. To hold it to the URL's host as before, give that
          as ``server_name``.
        - release - a PromQL query with no range may give a point that is five minutes
          old, so its bake lasts at least that long. Give the query a range, as in
          ``last_over_time(x[1m])``, for a shorter one.
        - release_check - a proxy that cannot be reached is an ``error``, which stops
          a release, where it was a failure that rolled it back.
        - release_check - a relative ``ca_path`` now starts at the manifest's folder,
          or the task's ``folder``. Make it absolute if the file is elsewhere.
        - 'release_check - an unset ``bake`` is now ten intervals, as one good sample
          proves little. ``bake: 0s`` gives one sample.'
        - validate - an AWS region that botocore does not know, and that is close
          to one that it does, is refused. For a new region, upgrade botocore or set
          the ``release_accept`` that is printed.
      bugfixes:
        - A group, stage or check whose name holds a credential's text, as with an
          emulator's keys ``test``, is now released. Masked text was passed on to
          the next step.
        - A task's ``profile`` or access keys win over those in the environment, and
          an empty variable such as ``AWS_PROFILE=""`` counts as unset.
        - An ``http`` or ``prometheus`` check honours address ranges in ``no_proxy``,
          and unpacks a gzip answer. An ``http`` check's ``body`` is found in the
          character set that the server declares.
        - Every AWS module refuses a botocore older than 1.45, which erased the settings
          of a mixed instances policy that it did not know.
        - The collection needs google-auth 2.23.1 or later. No older one can be installed
          beside the urllib3 that it needs.
        - The collection no longer imports ``remove_values``, ``module_utils.testing``
          or ``_apply_action_arg_defaults`` from ansible-core, which may remove them.
        - The documented IAM policy could not release an image. Use ``release_policy``.
          The plan now refuses credentials that EC2's dry runs deny, and only warns
          of those that can do nothing but read.
        - The plan refuses a fleet's tag that would fail every launch, where instance
          metadata tags are on.
        - asg_refresh - one stale read just after ``asg_tags`` no longer fails the
          task as a conflict, or hides a first stamp.
        - asg_refresh - with no ``launch_template_version``, waiting for someone's
          refresh to another version no longer fails.
        - asg_refresh, fleet_image, fleet_state - a failed task reports a change if
          one of its writes got no answer.
        - asg_refresh, fleet_state - a launch that fails ends the wait with AWS's
          reason. Allow ``autoscaling:DescribeScalingActivities``.
        - asg_refresh, fleet_state - a refresh is cancelled when AWS keeps replacing
          its unhealthy instances.
        - asg_refresh, fleet_state - naming the template version that a group has
          already needs no further permission.
        - asg_tags - ``purge_tags`` spares the stamp that a release's record names.
          A key that would fail every launch, as the template has instance metadata
          tags on, is refused. ``update_instances`` tags an instance that launches
          during the task.
        - asg_tags, endpoints_service - a failure after a write whose reply was lost
          says ``changed``.
        - endpoints_deploy role - a refusal advises ``endpoints_deploy_allow_breaking``,
          and not the module's option.
        - endpoints_rollout - ``expected_traffic`` is compared before each attempt,
          so a retry after a 429 or 503 no longer overwrites a rollout that someone
          made meanwhile.
        - endpoints_service - a rollout that someone makes after the guard's comparison
          fails the task, and is not overwritten.
        - endpoints_service - the project in the service's name is used to create
          and enable it, whatever ``GCP_PROJECT`` says.
        - endpoints_service_iam - after a lost reply, ``added``, ``removed`` and the
          diff hold only the task's own changes. A workload pool's ``group:POOL.svc.id.goog:/allAuthenticatedUsers/``
          can be granted.
        - fleet_image - an existing version is known as the copy by its contents.
          One that only inherited the description is no longer taken for it.
        - fleet_image and the plan refuse an image of another architecture than the
          instance type, one that is too large for its disk, and one whose root device
          is not the one that the template sets up. Allow ``ec2:DescribeInstanceTypes``
          for the first.
        - fleet_info - ``images`` has the AMI that a Systems Manager parameter names,
          in place of ``resolve:ssm:...``.
        - fleet_state - a desired capacity that a policy or schedule sets while a
          swap ends is kept, and a termination whose reply is lost is not sent twice.
        - fleet_state - a group that picks its instance types by attributes can be
          released and rolled back.
        - fleet_state - a rerun waits out the warmup of the instances that a killed
          task had launched.
        - fleet_state - a rollback in mid-swap retires the bad instances, also protected
          ones, and no good one.
        - fleet_state - a swap asks Classic Load Balancers and VPC Lattice too, and
          waits out a termination that AWS refuses.
        - fleet_state - a task stops as soon as another has written its record on
          a group, also during a wait.
        - fleet_state - the replacement of a canary that died is no longer taken for
          a scale-out.
        - fleet_state - with ``keep_going``, a timeout takes back the instances that
          a swap had added.
        - fleet_state - with ``supersede``, every group's refresh is cancelled and
          its stamp and template version are saved before any instance is replaced.
          A rollback that then fails no longer leaves a group launching the bad version.
        - guard - a public ``OPTIONS /**``, as for CORS, is no longer ``all_paths_opened``.
        - guard - finds a removed enum value that HTTP callers can send, and a new
          value in a required proto2 enum of a response. It lets pass one optional
          field that moves into a new oneof, an ``allOf`` member with only optional
          properties, and the header parameters that OpenAPI 3 ignores.
        - manifests, specs - errors name a comment or trailing comma in JSON, a tab
          in YAML, and a template's ``$${`` escape.
        - partner_sync example - a file is no longer delivered again because the receiver
          collected it at once, the source could not be deleted, or the job was killed.
          An upload to a bucket whose outcome is unknown is repeated, with a report.
        - partner_sync example - a job no longer deletes a file that grew or was replaced,
          loses one that the server deletes once it is read, or overwrites a name
          that appears while it uploads to a folder or a server.
        - partner_sync example - a push encrypts to every current key in its key file,
          and no longer to the first alone.
        - partner_sync example - a source folder that cannot be listed is named, and
          holds up no other. A matching link, and a name that is not UTF-8, fail the
          job with the cause.
        - release - Google's pruning of old rollouts no longer loses the way back,
          and a share that someone gives an unfinished config by hand is none.
        - release - ``release_expect_plan`` also stops grants and tags, and a new
          optional key in the schema changes no checksum.
        - release - a group that was retagged, dropped from the manifest or is in
          another default region is rolled back, or named.
        - release - a line of a note that a CI system would obey as a command stays
          text.
        - release - a rollback cancels a refresh that has replaced nothing yet, and
          a release cancels that of an image which it drops.
        - release - a rollback restores the AMI that ran, also after the template
          was replaced or a Systems Manager parameter has moved.
        - release - a run whose check fails does not undo a release that another run
          has finished meanwhile.
        - release - a teardown first removes a surge and cancels a refresh of an unfinished
          release.
        - release - an image is copied onto the last good template version, never
          onto that of an unfinished or failed release.
        - release - the guard also compares with the last finished config that the
          instances run.
        - release - the requests of a release grow in proportion to its stages.
        - release_check - ``RATE`` and ``DIFF`` in a CloudWatch query get the period
          before, which they need.
        - release_check - ``target_health`` and ``$(address)`` no longer fail an instance
          that is still starting, and ``Elb.InternalError`` is inconclusive. They
          may now call ``ec2:DescribeInstances`` and ``elasticloadbalancing:DescribeTargetHealth``
          to tell.
        - release_check - a ``request_body`` that is a dict or a list is sent as JSON.
        - release_check - a canary whose average is over the tolerance no longer passes
          because most of its samples are good.
        - release_check - time for which the task stood still no longer counts as
          part of the bake.
      major_changes:
        - A fleet may be Cloud Run services, with ``cloud_run``. A release pins the
          config with no image build, or deploys an image. ``percent`` is an exact
          share of the requests there, and 0 is a dark launch.
        - release - ``lock`` names an object in S3 or Cloud Storage that lets one
          run write at a time. The ``hold`` and ``unhold`` playbooks freeze releases
          in it, and ``release_lock_timeout`` waits for it.
        - release - ``release_promote_from`` refuses anything but what an earlier
          result, with its ``release_contents``, has passed.
        - release - a second judge confirms ``released``, ``unchanged``, ``awaiting_approval``,
          ``rolled_back`` and ``settled`` against the contents of the clouds, running
          refreshes included.
      minor_changes:
        - A secret in a module's result is shown as ``***`` on every version of ansible-core.
        - Checks have the placeholders ``$(url)``, ``$(new_revisions)`` and ``$(old_revisions)``,
          and an ``http`` check has ``id_token``.
        - Durations in messages are written as in a manifest, such as ``1h30m``.
        - The AWX and GitHub examples promote from staging, verify on a schedule,
          and no longer end green or pass a gate when they should not. Copy them again.
          The AWX workflow now takes a commit's SHA, and both expect a ``staging.hcl``.
        - The ``init`` playbook writes a first manifest from a spec and the groups
          or Cloud Run services that exist.
        - The ``validate`` and ``plan`` playbooks return ``release_policy``, the IAM
          policy and the Google roles that the manifest needs.
        - The manual is ten pages, so links to the earlier ones need changing.
        - The recipes for Prometheus and for an Application Load Balancer now see
          what ESPv2 itself answers, dropped connections and the first value of a
          new series. Copy them again from docs/checks.md.
        - '``make rehearse`` takes Cloud Run fleets, and with ``PLAYBOOK`` runs a
          playbook of yours on the sandbox.'
        - '``meta/release.schema.json`` describes a release manifest to editors. The
          ``json_schema`` lookup makes one from your own schema.'
        - 'asg_tags, asg_tags_info, asg_refresh - ``names: []`` is nothing to do.
          It was an error.'
        - endpoints_service, endpoints_deploy role - new ``spec_vars``. A descriptor
          set may end in ``.binpb``, ``.protoset`` or ``.desc``.
        - fleet_image, fleet_info - a fleet's ``image_sources`` names the template
          version to copy.
        - fleet_image, fleet_info and releases - ``launch_template_version`` beside
          ``image_id`` names the version that is copied.
        - fleet_info - returns ``objections``, ``template_changes``, ``rollout_strategy``,
          ``image_digest``, ``barring_alarms`` and ``health``.
        - fleet_info - returns each group's ``account``, the fleets' ``places``, the
          template and AMI that each cohort really runs, ``image_parameters``, ``image_source``,
          and what a running refresh launches. ``others_with_tag`` finds groups that
          are in no fleet.
        - fleet_state - ``owner`` is named in the tag of a surge, ``follow`` puts
          a confirmed group back on ``$Latest`` or ``$Default``, and an expected record
          may be a list of values.
        - fleet_state - the tag ``slipway:surge`` names its owner, and the instances
          that a surge launches carry it. A tag that 1.1.0 left is still read. Confirming
          a share no longer needs ``ec2:DescribeInstances``.
        - manifests - an HCL manifest may declare its variables with ``variable``
          blocks. Only ``sensitive`` ones are then hidden.
        - manifests, schemas and specs - a file that ``ansible-vault`` has encrypted
          is decrypted.
        - modules - ansible-lint checks their options, and ``ansible-doc -l`` no longer
          lists the release role's private tasks.
        - release - ``release_rollback_to=previous`` undoes the latest release with
          no spec and no variables.
        - release - ``service.access.exclusive`` revokes the two roles from anyone
          whom the manifest does not name, and the plan names them.
        - release - ``status`` and ``history`` give the image, the stage and since
          when, and the reason for a rollback.
        - release - ``status`` and ``history`` say who rolled a release back, when
          and why.
        - release - ``status`` ends ``drifted``, and not ``unfinished``, if a group
          of the unfinished release is no longer as it was left.
        - release - ``validate`` takes a list of manifests, and there is a pre-commit
          hook for it.
        - release - a failed hook's message is in ``release_message``, and a failure's
          reason is the last task's ``msg``.
        - release - a group that joins a fleet with a pin or an image gets the fleet's
          way back at the next release, which ends ``released``.
        - release - a rollback takes back the other groups where someone else has
          stamped one, and names that one.
        - release - a run that is overtaken or rolled back stops within a minute,
          also in a bake, and says by whom.
        - release - a stage with no fleets checks all that has the release so far.
        - release - reads print no line unless Ansible is verbose, and a wait no longer
          runs ``ansible.builtin.wait_for``.
        - release - the ``verify`` playbook asks the checks of what serves now, and
          with ``release_rollback_on_failure`` rolls back.
        - release - the keys ``background`` on a check, ``recheck`` on a stage and
          ``rollback_preferences`` on a fleet.
        - release - the result names its service in ``release_service``.
        - release - the warning about AWS keys that may expire counts every timeout
          and bake of the run. ``fleet_info`` returns ``key_seconds`` in place of
          that caution, and ``image_copied_from``.
        - release role - ``release_manifest`` may be a dict, and the ``manifest``
          lookup holds any dict to a schema.
        - release role - all steps up to a hook run in one task, which takes less
          time and prints less. A round's title is a heading inside that task. With
          hooks, the cost grows in proportion to the stages.
        - release_check - a canary is now rolled back only if it measures nearly ``tolerance``
          times its baseline, or more. One with 1.5 times the errors can therefore
          pass. ``tolerance = 1.2`` rolls it back.
        - release_check - a dimension of a CloudWatch metric takes a list such as
          ``$(new_instances)``, and a ``SEARCH`` that is too long for CloudWatch is
          read in parts.
        - release_check - add ``mode``, ``serving_after``, ``without_alarms`` and
          ``probe_service``, and ``background`` on a check.
        - roles - on many hosts, those with the same inputs act once and all get the
          result. They raced.
        - validate - refuses an operation with no ``operationId``, and a project that
          cannot be a project's ID.
      release_summary: Releases to Cloud Run, takes bad instances out of traffic in
        seconds, and adds a lock, holds, promotion, ``init`` and ``verify``. Many
        defaults are safer. To upgrade from 1.1.0, first finish any release that waits
        at a gate. Then install ``requirements.txt`` again, upgrade every runner of
        a service together, run ``validate`` on each manifest, and replace your IAM
        policy with its ``release_policy``. The next section has each changed default,
        and what to do. It is still tested against emulators only.
      security_fixes:
        - A secret in ``release_vars`` no longer shows in the log, the report or the
          result file when it is in a check's URL path, body or command, or in a spec,
          such as in a backend's query. Nor does what a function makes of it, or the
          value that it replaces in the spec that serves. Services, groups, regions,
          images, versions and tags are shown as they are.
        - On ansible-core 2.22, the registered result of a module that ran in Ansible's
          worker held the task's credentials under ``_ansible_new_secrets``. Rotate
          any key whose result you have written to a file or to AWX's artifacts.
        - partner_sync example - a pull that decrypts refuses a file that was only
          stored or signed, and never encrypted.
        - partner_sync example - a stopped job no longer leaves plaintext and a copy
          of the private key behind. Delete any ``partner-sync-*`` folders that earlier
          versions left in ``/tmp`` or ``TMPDIR``.
    fragments:
      - 2.0.0.yml
      - ansible-side.yml
      - authoring.yml
      - cloud-run.yml
      - evidence-of-the-release.yml
      - fleet-modules.yml
      - guard-and-modules.yml
      - http-checks.yml
      - images-and-permissions.yml
      - ordinary-plays.yml
      - partner-hand-over.yml
      - refresh-says-ok.yml
      - release-state.yml
      - replacing-instances.yml
      - watching.yml
    plugins:
      lookup:
        - description: Turn a manifest's HCL schema into a JSON Schema, for editors
          name: json_schema
          namespace: null
    release_date: '2026-12-31'
