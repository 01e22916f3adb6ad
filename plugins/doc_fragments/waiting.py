# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  resume:
    description: Leave this out. The action plugin sets it to carry a long wait from one run of the module to the next.
    type: dict
notes:
  - A long wait prints its progress, and ends when C(ansible-playbook) is gone. It cannot be run with C(async).
"""
