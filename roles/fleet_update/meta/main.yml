---
galaxy_info:
  author: The slipway.rollout contributors
  description: Stamps Auto Scaling groups with a config ID and replaces their instances
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
