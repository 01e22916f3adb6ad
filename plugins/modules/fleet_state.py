#!/usr/bin/python
# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: fleet_state
short_description: Stamp fleets with a config ID and replace their outdated instances
version_added: 1.0.0
author: The slipway.rollout contributors (@slipway)
description:
  - Does what M(slipway.rollout.asg_tags) and then M(slipway.rollout.asg_refresh) would, for several fleets at once,
    across regions and accounts.
  - Ends when every instance carries its fleet's config ID and runs its launch template version.
extends_documentation_fragment: [slipway.rollout.aws, slipway.rollout.aws.fleet_states, slipway.rollout.waiting]
attributes:
  check_mode:
    description: Returns the changes, and neither writes nor waits.
    support: full
  diff_mode:
    description: Shows the tags, and the outdated instances of groups whose stamp stays.
    support: full
options:
  supersede:
    description: Whether to cancel a refresh that is already running, as a rollback must. By default it is waited for.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for the instances. The refresh goes on after a timeout.
    type: int
    default: 3600
"""

EXAMPLES = r"""
- name: Serve a config in two accounts
  slipway.rollout.fleet_state:
    fleets:
      - name: europe
        region: eu-west-1
        selector: {app: orders}
        config_id: 2026-03-02r4
      - name: america
        region: us-east-1
        role_arn: arn:aws:iam::222222222222:role/release
        groups: [orders-main]
        config_id: 2026-03-02r4
"""

RETURN = r"""
groups:
  description: The groups whose instances were looked at, as M(slipway.rollout.asg_refresh) returns them.
  returned: success, and when a refresh fails
  type: list
  elements: dict
cause:
  description: C(conflict) if someone else changed the groups or cancelled the refresh, and otherwise C(failure).
  returned: failure
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._asg.connection import AWS_OPTIONS, Accounts
from ..module_utils._asg.fleets import FLEET_OPTIONS
from ..module_utils._asg.refresh import Job, converge
from ..module_utils._asg.refresh_plan import Goal
from ..module_utils._asg.stamping import Stamping, apply_stampings, read_and_plan
from ..module_utils._asg.tags import metadata_warnings
from ..module_utils._errors import RolloutError
from ..module_utils._module import Json, finish
from ..module_utils._polling import Wait, doubting_conflicts, positive_timeout

STATE_OPTIONS = {**FLEET_OPTIONS, "config_id": {"type": "str"}, "records": {"type": "dict"}}
OPTIONS = {
    **AWS_OPTIONS,
    "fleets": {"type": "list", "elements": "dict", "required": True, "options": STATE_OPTIONS},
    "supersede": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 3600},
    "resume": {"type": "dict"},
}


def job_for(plan: Stamping, *, supersede: bool) -> Job:
    fleet = plan.fleet
    tags = {fleet.tag_key: plan.config_id} if plan.config_id else {}
    return Job(fleet.aws, plan.group, Goal(tags, fleet.version, fleet.version, fleet.preferences, supersede))


def run(params: Json, *, check_mode: bool) -> Json:
    accounts, wait, timeout = Accounts(params), Wait.of(params["resume"]), positive_timeout(params["timeout"])
    plans = doubting_conflicts(lambda: read_and_plan(accounts, params["fleets"]))
    # A resumed wait writes no tag: if one differs by now, someone else changed it.
    changes = [] if params["resume"] else [plan for plan in plans if plan.changed]
    if not check_mode:
        apply_stampings(changes)
    watched = [plan for plan in plans if plan.replaces_instances and wait.includes(plan.group.arn)]
    jobs = [job_for(plan, supersede=params["supersede"]) for plan in watched if not (check_mode and plan.stamp.changed)]
    try:
        result = converge(jobs, wait, timeout=timeout, check_mode=check_mode)
    except RolloutError as error:
        error.details["changed"] |= bool(changes)
        raise
    diffs = [*(diff for plan in changes for diff in plan.diffs()), *result["diff"]]
    return {
        **result,
        "changed": result["changed"] or bool(changes),
        "diff": diffs,
        "warnings": metadata_warnings(plan.stamp for plan in changes),
        **accounts.debug_result(),
    }


def main() -> None:
    module = AnsibleModule(OPTIONS, supports_check_mode=True)
    finish(module, lambda: run(module.params, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
