---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. It deploys Cloud Endpoints configs, tags
        and refreshes Auto Scaling groups, and releases both in checked stages with
        rollback, from one HCL or YAML manifest. It is tested against emulators, not
        the real clouds.
    fragments:
      - 1.0.0.yml
    modules:
      - description: Replace the outdated instances of AWS Auto Scaling groups
        name: asg_refresh
        namespace: ''
      - description: Manage the tags of AWS Auto Scaling groups
        name: asg_tags
        namespace: ''
      - description: Read the tags of AWS Auto Scaling groups
        name: asg_tags_info
        namespace: ''
      - description: Split or move the traffic of a Google Cloud Endpoints service
        name: endpoints_rollout
        namespace: ''
      - description: Deploy a Google Cloud Endpoints service config
        name: endpoints_service
        namespace: ''
      - description: Read a Google Cloud Endpoints service
        name: endpoints_service_info
        namespace: ''
      - description: See which config and template version the instances of fleets
          run
        name: fleet_info
        namespace: ''
      - description: Stamp fleets with a config ID and replace their outdated instances
        name: fleet_state
        namespace: ''
      - description: Watch HTTP, Prometheus and CloudWatch checks for a bake time
        name: release_check
        namespace: ''
    plugins:
      lookup:
        - description: Load an HCL, YAML or JSON manifest, and check it against a
            schema
          name: manifest
          namespace: null
    release_date: '2026-12-25'
