---
minor_changes:
  - >-
    ``examples/github_actions`` has workflows that plan on a pull request, release with an approval, and look for drift
    every night.
  - >-
    ``make test-live``, in a clone, runs the modules, a release and a rollback on a Google Cloud project and an AWS account
    that you name. See ``docs/live-test.md``.
bugfixes:
  - The ``make`` commands work in a folder whose path has a space.
