---
galaxy_info:
  author: The slipway.rollout contributors
  description: Releases a Cloud Endpoints config and its fleets in checked stages, with rollback
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
