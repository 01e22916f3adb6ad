"""Making sure that groups are at their goal, before a release records that they passed."""

from .._errors import RolloutError
from .._polling import Deadline
from .._words import count, listing
from .fleets import Fleet, Setbacks
from .goals import Carried, Drift, Goal
from .groups import Group, Target, find_groups, read_instance_tags, with_warm_pool
from .preferences import treatment
from .stamping import Stamping

PATIENCE_SECONDS = 10


def confirm(plans: list[Stamping], setbacks: Setbacks, timeout: float) -> None:
    deadline = Deadline(min(timeout, PATIENCE_SECONDS))
    for fleet in {plan.fleet.name: plan.fleet for plan in plans}.values():
        with setbacks.apart(fleet.name):
            goals = {plan.group.name: plan.goal for plan in plans if plan.fleet is fleet}
            while (problems := _problems(fleet, goals)) and deadline.remaining > 0:
                deadline.sleep(0.5, "")
            if problems:
                raise RolloutError(" ".join(problems), cause="unconfirmed")


def _problems(fleet: Fleet, goals: dict[str, Goal]) -> list[str]:
    found = find_groups(fleet.aws, Target(tuple(goals), {}), instances=fleet.refresh)
    groups = [with_warm_pool(fleet.aws, group) for group in found] if fleet.refresh else found
    carried = read_instance_tags(fleet.aws, groups, [fleet.tag_key] if fleet.refresh else [])
    return [problem for one in groups if (problem := _problem(one, goals[one.name], carried, refresh=fleet.refresh))]


def _problem(group: Group, goal: Goal, carried: Carried, *, refresh: bool) -> str | None:
    if not goal.is_share:
        for key, value in goal.tags.items():
            if group.value(key) != value:
                return f'The tag {key} of {group.name} is "{group.value(key)}", not "{value}".'
        if goal.pin and group.template and group.template.version != goal.pin:
            return f"{group.name} launches template version {group.template.version}, not {goal.pin}."
    if not refresh:
        return None
    outdated = set(Drift.of(group, goal, carried).instances)
    counted = [one for one in group.instances if treatment(one, goal.preferences) != "Ignore"]
    left = [str(one) for one in counted if one.instance_id in outdated]
    if len(counted) - len(left) < goal.share_of(len(counted)):
        return f"{group.name} has {count(len(left), 'outdated instance')} of {len(counted)}: {listing(left)}."
    return None
