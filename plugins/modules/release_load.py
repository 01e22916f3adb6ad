# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: release_load
short_description: Load and check a release manifest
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
  inputs:
    description: The role's variables, without their prefix.
    type: dict
    required: true
  secrets:
    description: Return the checks, which may hold secrets, in place of the release.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Use the role that this is a step of
  ansible.builtin.include_role:
    name: slipway.rollout.release
"""

RETURN = r"""
release:
  description: The normalised manifest and variables.
  returned: unless O(secrets=true)
  type: dict
checks:
  description: The checks' definitions.
  returned: when O(secrets=true)
  type: dict
"""
