minor_changes:
  - >-
    release_check - a metric check can compare the canary with a ``baseline``, by counts with ``total`` or by value. It
    rolls back when the canary is worse, and passes only on evidence that it is within ``tolerance``.
  - >-
    release_check - add ``command``, ``cloud_monitoring`` and ``target_health`` checks, and metric queries for
    ``cloudwatch``, which also finds log alarms now. They need the permissions in ``docs/checks.md``.
  - >-
    release_check - any check takes ``delay``, ``report_only`` and ``in_a_row``, and ``http`` takes ``method``,
    ``request_body`` and ``requests``. A check's result has a ``series`` over the whole bake.
  - >-
    release_check - ``$(stage)``, ``$(config_id)``, ``$(previous_config_id)``, ``$(groups)``, ``$(new_instances)``,
    ``$(old_instances)`` and ``$(address)`` in a check are filled in. Any other ``$(...)`` stays as it is.
  - release_check - the progress line changes only when a check's state does.
bugfixes:
  - >-
    release_check - a Prometheus answer that has ``warnings`` or ``isPartial``, or is over ten minutes old, is now
    inconclusive, and so is an alarm that is ``OK`` with a faulty evaluation. If your release stops on one, mend the
    source or raise ``inconclusive_limit``.
  - >-
    release_check - a Prometheus answer with an error status, or one that is huge or deeply nested, is an error sample.
    An HTTP answer whose headers arrive after ``timeout`` has failed.
  - release_check - a server's text is cut short, cleared of terminal escapes, and never repeats a header or a token.
