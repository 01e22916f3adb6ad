#!/usr/bin/python
# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: fleet_info
short_description: See which config and template version the instances of fleets run
version_added: 1.0.0
author: The slipway.rollout contributors (@slipway)
description:
  - Reads the groups of several fleets, across regions and accounts, in one task.
  - Fails on whatever M(slipway.rollout.fleet_state) would refuse, such as a missing group or template version.
extends_documentation_fragment: [slipway.rollout.aws, slipway.rollout.aws.fleets]
attributes:
  check_mode:
    description: Only reads.
    support: full
"""

EXAMPLES = r"""
- name: See what two fleets serve
  slipway.rollout.fleet_info:
    fleets:
      - {name: europe, region: eu-west-1, selector: {app: orders}}
      - {name: america, region: us-east-1, groups: [orders-main]}
  register: orders
"""

RETURN = r"""
groups:
  description: One entry for each group.
  returned: success
  type: list
  elements: dict
  contains:
    fleet:
      description: The fleet's name.
      type: str
    name:
      description: The group's name.
      type: str
    region:
      description: The group's region.
      type: str
    tags:
      description: Its keys and values.
      type: dict
    propagated_tags:
      description: The keys that new instances get.
      type: list
      elements: str
    launch_template_version:
      description: The version that it launches, or null if it has no launch template.
      type: str
    instances:
      description: The C(count) of instances for each C(config_id) and C(launch_template_version), largest first.
      type: list
      elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._asg.connection import AWS_OPTIONS, Accounts
from ..module_utils._asg.fleets import FLEET_OPTIONS, describe_fleet, find_fleets
from ..module_utils._module import Json, finish

OPTIONS = {**AWS_OPTIONS, "fleets": {"type": "list", "elements": "dict", "required": True, "options": FLEET_OPTIONS}}


def run(params: Json) -> Json:
    accounts = Accounts(params)
    fleets = find_fleets(accounts, params["fleets"], instances=True)
    groups = [group for fleet in fleets for group in describe_fleet(fleet)]
    return {"changed": False, "groups": groups, **accounts.debug_result()}


def main() -> None:
    module = AnsibleModule(OPTIONS, supports_check_mode=True)
    finish(module, lambda: run(module.params))


if __name__ == "__main__":
    main()
