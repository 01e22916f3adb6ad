---
fleet_update_config_id: ""
fleet_update_supersede: false
fleet_update_timeout: 3600
