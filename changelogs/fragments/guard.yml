---
major_changes:
  - >-
    endpoints_service - the guard now compares parameters, request and response bodies, protobuf messages, streaming and
    transcoding bindings. It also finds a new route that lets a routed URL in with less than before,
    ``x-google-allow: all``, ``skipServiceControl`` and a token that moves. These findings will stop some pipelines that
    passed with 1.0.0. The failure lists each finding with an ID. To accept them and keep the guard on, set
    ``release_allow_breaking``, ``endpoints_deploy_allow_breaking`` or the module's ``allow_breaking`` to those IDs, as a
    list or with commas between them. ``true`` still accepts everything. See ``docs/guard.md``.
minor_changes:
  - endpoints_service - each of ``breaking_changes`` has an ``id`` and a ``where``.
  - >-
    endpoints_service - ``api_changes`` also names changed backends, key sets, CORS and quotas, new public URLs, and
    constraints that the guard cannot judge.
  - >-
    endpoints_service - the new ``unchecked`` says what could not be compared, and in check mode that Google could not
    validate the spec.
  - endpoints_service - the new ``compare_with`` names the config that the guard and the diff compare the spec with.
bugfixes:
  - >-
    endpoints_service - an unquoted YAML key that starts or ends with an invisible character, such as a no-break space,
    is refused with its line. It was read as a different key. Delete the character, or quote the key.
  - >-
    endpoints_service - a renamed OpenAPI operation or a new ``info.version`` is no longer a removed method, and spelling
    out the default audience no longer narrows authentication.
