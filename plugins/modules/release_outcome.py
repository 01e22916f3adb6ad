# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: release_outcome
short_description: Say how a run of the release role ended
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
  run:
    description: The action, its plans, verdicts and failures.
    type: dict
    required: true
  quiet:
    description: Do not print the ending.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Use the role that this is a step of
  ansible.builtin.include_role:
    name: slipway.rollout.release
"""

RETURN = r"""
ok:
  description: Whether the run succeeded.
  returned: success
  type: bool
artifacts:
  description: What the role publishes.
  returned: success
  type: dict
"""
