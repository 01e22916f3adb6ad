---
galaxy_info:
  author: The slipway.rollout contributors
  description: Deploys a Cloud Endpoints config, and refuses breaking changes
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
