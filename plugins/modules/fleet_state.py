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
  - Ends when every instance carries its fleet's config ID and runs its launch template version. With
    O(fleets[].percent), it ends when that share does, and the group is back on launching O(fleets[].rest).
  - If all instances of a group are outdated, an instance refresh replaces them. If only some are, only those go.
    Where a refresh cannot tell them apart, the group grows by a batch, and the old instances are terminated once the
    new ones are ready.
  - The tag C(slipway:surge) records that growth, and its O(owner). A later task finishes it or takes it back. If a
    release owns it, that task must have O(supersede), or O(fleets[].records) for the group.
  - The expected O(fleets[].records) are compared at every look. Once they differ, the task leaves the group alone.
  - Where a group has load balancers or other traffic sources, a new instance counts only once it is healthy there.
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
    description:
      - Whether to take the groups over, as a rollback must. By default a running refresh is waited for.
      - On every group, also one with no goal or O(fleets[].refresh=false), the task then writes the records, cancels
        any refresh, and saves the stamp and template version. Only after that does it replace instances.
      - Outdated instances are then terminated before any replacement is waited for. If they are at most half of the
        group they all go, and otherwise as many as O(fleets[].preferences.min_healthy_percentage) allows.
      - Protected instances go too, unless O(fleets[].preferences.scale_in_protected_instances) says otherwise.
      - Once it has begun to write, a group that fails stops no other.
    type: bool
    default: false
  owner:
    description:
      - Whom the tag C(slipway:surge) names while this task has grown a group. Up to 64 letters, digits and C(._-).
      - By default a random name for each task. A release gives its serial and its run, such as V(7.ab12).
    type: str
    version_added: 2.0.0
  keep_going:
    description:
      - Whether to do all that can be done, as a rollback must. A group that cannot be read or changed then stops no
        other, and the task fails at the end, naming each.
    type: bool
    default: false
    version_added: 1.1.0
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
  description:
    - The groups whose instances were looked at, as M(slipway.rollout.asg_refresh) returns them.
    - Where no refresh does the work, C(status) is C(Replacing) and then C(Successful).
  returned: success, and when a refresh fails
  type: list
  elements: dict
draining:
  description:
    - The C(fleet), C(group) and C(count) of outdated instances that were terminated and still run.
    - They get no new connection, but keep their open ones while they drain, and a lifecycle hook may hold them.
  returned: success
  type: list
  elements: dict
  version_added: 2.0.0
cause:
  description:
    - C(conflict) if someone else changed the groups or cancelled the refresh.
    - C(unconfirmed) if a fleet with O(fleets[].confirm) is not at its goal. Otherwise C(failure).
  returned: failure
  type: str
setbacks:
  description:
    - With O(keep_going) or O(supersede), the C(fleet), C(group), C(message) and C(cause) of each thing that went wrong.
    - C(group) is null for a whole fleet. C(missing) is true only if AWS answered that there is no such group.
    - C(cause) is C(no_version) if the launch template does not have the version.
  returned: failure
  type: list
  elements: dict
  version_added: 1.1.0
"""

from ..module_utils._asg.fleets import FLEET_OPTIONS, PartialFailure, PartialFailures
from ..module_utils._asg.replace.confirm import confirm
from ..module_utils._asg.replace.converge import converge
from ..module_utils._asg.replace.replacements import Replacement, naming_what_goes_on
from ..module_utils._asg.replace.surges import owner_of
from ..module_utils._asg.stamping import Stamper, read_and_plan
from ..module_utils._asg.tags.plan import metadata_warnings
from ..module_utils._aws.connection import AWS_OPTIONS, Accounts
from ..module_utils._core.errors import RolloutError
from ..module_utils._core.module import Frame, Json
from ..module_utils._core.polling import Wait, positive_timeout

VERSION_OPTIONS = {"config_id": {"type": "str"}, "launch_template_version": {"type": "int"}}
STATE_OPTIONS = {
    **FLEET_OPTIONS,
    "config_id": {"type": "str"},
    "records": {"type": "dict"},
    "confirm": {"type": "bool", "default": False},
    "follow": {"type": "str", "choices": ["$Latest", "$Default"]},
    "needs_an_instance": {"type": "bool", "default": False},
    "unstamp": {"type": "bool", "default": False},
    "percent": {"type": "int"},
    "rest": {"type": "dict", "options": VERSION_OPTIONS},
    "failed": {"type": "dict", "options": VERSION_OPTIONS},
}
OPTIONS = {
    **AWS_OPTIONS,
    "fleets": {"type": "list", "elements": "dict", "required": True, "options": STATE_OPTIONS},
    "supersede": {"type": "bool", "default": False},
    "owner": {"type": "str"},
    "keep_going": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 3600},
    "resume": {"type": "dict"},
}


def run(params: Json, *, check_mode: bool) -> Json:
    accounts, wait, timeout = Accounts(params), Wait.of(params["resume"]), positive_timeout(params["timeout"])
    params = params | {"owner": owner_of(params["owner"])}
    earlier = (params["resume"] or {}).get("setbacks", ())
    failures = PartialFailures(params["keep_going"], [PartialFailure(**one) for one in earlier])
    with naming_what_goes_on(wait.state.values):
        plans = read_and_plan(accounts, params, failures)
    due = []
    # A resumed wait writes no tag: if one differs by now, someone else changed it.
    if not params["resume"]:
        plans = confirm(plans, failures, timeout)
        due = [plan for plan in plans if failures.unaffected(plan.fleet.name, plan.group.name)]
    changes = [plan for plan in due if plan.changed]
    failures.tolerated |= params["supersede"]  # Once a rollback has begun to write, no group stops another.
    stamper = Stamper(failures)
    try:
        stamper.apply([] if check_mode else due, timeout)
        works = [
            Replacement(plan.fleet.aws, plan.group, plan.goal, plan.fleet.name, cancelled=cancelled, changed=cancelled)
            for plan in plans
            for cancelled in [plan.group.arn in stamper.cancelled]
            if (plan.group.arn in wait.state if params["resume"] else plan.is_watched)
            and not (check_mode and plan.moves_stamp)
        ]
        result = converge(works, wait, timeout=timeout, check_mode=check_mode, failures=failures)
    except RolloutError as error:
        error.details["changed"] = error.details.get("changed", False) or stamper.changed
        raise
    return {
        **result,
        "changed": result["changed"] or stamper.changed or (check_mode and bool(changes)),
        "diff": [*(diff for plan in changes for diff in plan.diffs()), *result["diff"]],
        "warnings": [*metadata_warnings(plan.stamp for plan in changes), *result["warnings"], *accounts.warnings],
        **accounts.debug_result(),
    }


FRAME = Frame(OPTIONS, run)


def main() -> None:
    FRAME.main()


if __name__ == "__main__":
    main()
