---
- name: Stamp the fleets and replace their outdated instances
  slipway.rollout.fleet_state:
    fleets: "{{ fleet_update_fleets | map('combine', __fleet_update_stamp) }}"
    supersede: "{{ fleet_update_supersede }}"
    timeout: "{{ fleet_update_timeout }}"
  vars:
    __fleet_update_stamp: "{{ {'config_id': fleet_update_config_id} if fleet_update_config_id else {} }}"
  register: fleet_update_result
