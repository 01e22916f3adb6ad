---
collections:
  - name: https://git.example.com/slipway/rollout.git # Your clone of the collection.
    type: git
    version: main # Pin a tag or a commit in production.
