# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: release_plan
short_description: Plan a release, rollback or teardown from what was observed
version_added: 1.0.0
author: The slipway.rollout contributors (@slipway)
description:
  - A step of the C(slipway.rollout.release) role, which runs on the controller and reaches no cloud.
  - It is private to that role. Its options and returns may change in any release.
attributes:
  check_mode:
    description: Writes nothing in any mode.
    support: full
options:
  action:
    description: What to plan.
    type: str
    required: true
  release:
    description: From M(slipway.rollout.release_load).
    type: dict
    required: true
  service:
    description: The result of the task that read the service.
    type: dict
    required: true
  fleets:
    description: The result of M(slipway.rollout.fleet_info).
    type: dict
    required: true
  preview:
    description: The manifest's spec as M(slipway.rollout.endpoints_service) saw it before any write.
    type: dict
  failed_plan:
    description: For a rollback, the plan of the run that failed.
    type: dict
  reached:
    description: For a rollback, the last stage that the failed run began.
    type: str
  quiet:
    description: Do not print the plan.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Use the role that this is a step of
  ansible.builtin.include_role:
    name: slipway.rollout.release
"""

RETURN = r"""
plan:
  description: The arguments of the tasks that carry the plan out.
  returned: success
  type: dict
proceed:
  description: Whether those tasks should run.
  returned: success
  type: bool
"""
