---
minor_changes:
  - >-
    The ``partner_sync`` example starts jobs from bucket and Pub/Sub events. Set ``partner_sync_project`` to get a systemd
    listener for each such job, and a Terraform file with the topics, subscriptions and notifications. Without it, the
    example installs what it did before. Its schema now refuses a ``trigger.pubsub`` that is not a topic's name.
