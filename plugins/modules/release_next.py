# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: release_next
short_description: Decide a release's next steps, or its ending
version_added: 1.1.0
author: The slipway.rollout contributors (@slipway)
description:
  - A task of the C(slipway.rollout.release) role.
  - It is private to that role. Its options and returns may change in any release.
attributes:
  check_mode:
    description: Writes nothing to a cloud in any mode.
    support: full
"""

EXAMPLES = r"""
- name: Use the role that this is a task of
  ansible.builtin.include_role:
    name: slipway.rollout.release
"""

RETURN = r"""
next:
  description: C(steps), C(hook) or C(ending).
  returned: always
  type: str
"""
