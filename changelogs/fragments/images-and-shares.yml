minor_changes:
  - >-
    fleet_state - ``percent`` and ``rest`` bring a share of each group to a config or template version, and leave the
    group launching the old one. ``keep_going``, ``confirm`` and the records' ``expect_if_present`` and ``write_if_room``
    are new too.
  - >-
    fleet_state - when only some instances are outdated, only those are replaced. The group may grow by a batch
    meanwhile, which the tag ``slipway:surge`` records. That needs ``autoscaling:TerminateInstanceInAutoScalingGroup``,
    and without it a refresh replaces all, as before. Checkpoints and ``bake_time`` pace only a refresh.
  - >-
    fleet_info - add ``partial``, ``details``, ``refreshes``, ``caller`` and a fleet's ``image_id``, ``timeout`` and
    ``percent``. Each group has its ``cohorts``, ``obstacles`` and ``cautions``.
  - asg_refresh - add ``force``, and the return ``spared_instances``.
bugfixes:
  - >-
    asg_refresh, fleet_state - a new instance counts only once it is healthy in the group's target groups, and a refresh
    whose instances stay unhealthy is cancelled. ``fleet_state`` first tries one instance if the group ignores that
    health. Allow ``elasticloadbalancing:DescribeTargetHealth``, or you get a warning and no such check.
  - >-
    asg_refresh, fleet_state - instances in a warm pool are seen and renewed. Allow ``autoscaling:DescribeWarmPool``, or
    you get a warning.
  - >-
    asg_refresh, fleet_state - protected and Standby instances that the preferences say to ``Ignore`` are named in a
    warning, and no longer fail the task.
  - >-
    asg_refresh, fleet_state - a suspended process that would stall a refresh, and more than ten alarms, are refused.
    Resume the process first.
  - >-
    asg_refresh, fleet_state - tags or refreshes that AWS is slow to show start no refresh and fail no task, and
    ``ScalingActivityInProgress`` is retried. A task that ends while a refresh goes on says how to stop it.
  - >-
    asg_refresh - instances of an earlier launch configuration, or of a type that a mixed instances policy no longer
    lists, are outdated. The next run replaces them. ``state=cancelled`` also stops a rollback in progress.
  - fleet_state - ``supersede`` no longer waits for the launches of the refresh that it cancels.
  - >-
    fleet_info - an instance of an override's own launch template is no longer reported at the group's version, and an
    override with its own version of the same template no longer fails a pin.
  - asg_tags - ``purge_tags`` spares ``KubernetesCluster``.
