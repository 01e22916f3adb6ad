---
minor_changes:
  - >-
    endpoints_service - an OpenAPI 2 spec's ``$ref`` files deploy with it when they are listed in ``config_files`` or
    ``service.specs``. A reference to a file that is not listed now fails before anything is sent, so list the file.
  - >-
    endpoints_service - warns when a listed ``.proto`` file differs from the descriptor set beside it. Run ``protoc``
    again.
  - endpoints_service - a syntax error that an invisible character causes names the character and its line.
  - >-
    endpoints_service_info - returns ``absence_reason``, as ``exists=false`` means only that the service is not among
    those that the credentials can list.
  - endpoints_rollout - warns of a share under 0.5, which ESP rounds to no traffic.
bugfixes:
  - >-
    Endpoints modules - every error in Google's credentials, such as a stale identity in workload identity federation,
    is a failure with a message and no longer a traceback. An outage of federation or impersonation is retried.
  - >-
    Endpoints modules - a 403 keeps Google's reason, and one that is about the caller, such as a disabled API or a
    quota project, is never taken for a missing service or config.
  - >-
    endpoints_service - a small spec could take gigabytes of memory. With aliases expanded and nesting indented, a file
    may now be 10 times its size plus 10 MiB, and the limit of 2 million values also holds without aliases. If a spec is
    refused, share its large parts with ``$ref``.
