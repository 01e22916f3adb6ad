bugfixes:
  - >-
    release_check - a query that gives infinity, as a division by zero does, no longer passes a ``min`` or ``max``. The
    sample is inconclusive. If infinity is a good answer for your query, wrap it in ``clamp``.
minor_changes:
  - >-
    fleet_info - a group that protects its new instances from scale-in gets a caution, as a rollback could not replace
    them. Set ``scale_in_protected_instances`` to ``Refresh``.
