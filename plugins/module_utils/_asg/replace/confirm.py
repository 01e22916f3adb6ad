"""Making sure that groups are at their goal, before a release records that they passed."""

import time
from collections import defaultdict
from dataclasses import replace

from ..._aws.batches import in_parallel
from ..._core.errors import RolloutError
from ..._core.retries import reread
from ..._core.words import count, listing
from ..fleets import ConnectedFleet, PartialFailures
from ..groups import GROUP_NAME_KEY, Group, Selection, find_groups, read_instance_tags, with_warm_pool
from ..health import Health, read_health
from ..stamping import Stamping, plan_stamping
from .observe import InstanceTimes, Observation
from .surges import SURGE_KEY

PATIENCE_SECONDS = 10
_PATIENCE_FOR_TAGS = 60

_Look = list[tuple[Stamping, Observation]]


def confirm(plans: list[Stamping], failures: PartialFailures, timeout: float) -> list[Stamping]:
    """The plans anew, from one last look at every group: a rival may have written its record during the wait."""
    if not any(plan.fleet.options["confirm"] for plan in plans):
        return plans
    began = time.monotonic()

    def is_last(look: _Look) -> bool:
        troubled = [seen for plan, seen in look if plan.goal.conflict_in(seen.group) or _problem(plan, seen)]
        lagging = any(one.tags_lag for seen in troubled for one in seen.instances if seen.goal.replaces)
        return not troubled or time.monotonic() >= began + (_PATIENCE_FOR_TAGS if lagging else PATIENCE_SECONDS)

    look = reread(lambda: _look(plans, failures), is_last, seconds=min(timeout, _PATIENCE_FOR_TAGS))
    confirmed, problems = [], defaultdict(list)
    for plan, seen in look:
        with failures.apart(plan.fleet.name, plan.group.name):
            anew = plan_stamping(plan.fleet, seen.group, plan.goal)
            if problem := _problem(plan, seen):
                problems[plan.fleet.name].append(problem)
            elif _may_follow(plan.fleet, seen) and not _follows(plan.fleet, seen.group):
                anew = replace(anew, alias=plan.fleet.options["follow"])
            confirmed.append(anew)
    for name, found in problems.items():
        with failures.apart(name):
            raise RolloutError(" ".join(found), cause="unconfirmed")
    needy = [(plan, seen) for plan, seen in look if plan.fleet.options["needs_an_instance"] and not plan.writes_goal]
    if needy and not any(seen.canaries if plan.fleet.refresh else seen.instances for plan, seen in needy):
        names = listing(plan.group.name for plan, _ in needy)
        raise RolloutError(f"There is no instance left in {names}.", cause="unconfirmed")
    return confirmed


def _look(plans: list[Stamping], failures: PartialFailures) -> _Look:
    # Several entries may have one name, when a fleet's groups have different goals.
    entries, look = defaultdict(list), []
    for plan in plans:
        if failures.unaffected(plan.fleet.name, plan.group.name):
            entries[id(plan.fleet)].append(plan)
    for entry in entries.values():
        with failures.apart(entry[0].fleet.name):
            look += _look_at(entry[0].fleet, {plan.group.name: plan for plan in entry})
    return look


def _look_at(fleet: ConnectedFleet, plans: dict[str, Stamping]) -> _Look:
    aws, closely = fleet.aws, fleet.refresh and fleet.options["confirm"]
    fleet.versions.forget_aliases()
    groups = find_groups(aws, Selection(tuple(plans), {}), instances=closely or fleet.options["needs_an_instance"])
    groups = [with_warm_pool(aws, group) for group in groups] if closely else groups
    carried = read_instance_tags(aws, groups, [fleet.tag_key, GROUP_NAME_KEY, SURGE_KEY] if closely else [])

    def see(group: Group) -> tuple[Stamping, Observation]:
        plan, times = plans[group.name], InstanceTimes()
        times.note(group, now := time.time())
        health = read_health(aws, group) if closely else Health()
        return plan, Observation(group, plan.goal, carried, times, now, health)

    return in_parallel(see, groups)


def _follows(fleet: ConnectedFleet, group: Group) -> bool:
    return group.template is not None and group.template.version == fleet.options["follow"]


def _may_follow(fleet: ConnectedFleet, seen: Observation) -> bool:
    """Whether the fleet's alias now means the version that the group is to launch."""
    alias, template = fleet.options["follow"], seen.group.template
    meant = fleet.versions.find_if_allowed(replace(template, version=alias)) if alias and template else None
    return meant is not None and meant.number == seen.goal.launched.version


def _problem(plan: Stamping, seen: Observation) -> str | None:
    fleet, group, goal = plan.fleet, seen.group, seen.goal
    if plan.writes_goal:
        return None
    followed = _follows(fleet, group) and _may_follow(fleet, seen)
    if unmet := (replace(goal.launched, version=None) if followed else goal.launched).unmet_by(group):
        return f"{group.name} is not set to launch {unmet}."
    if not fleet.refresh:
        return None
    if group.value(SURGE_KEY):
        return f"{group.name} has an unfinished surge."
    if strays := [str(one.instance) for one in seen.strays]:
        return f"{group.name} has {count(len(strays), 'outdated instance')}: {listing(strays)}."
    ready = sum(one.ready for one in seen.canaries)
    if goal.is_share:
        # A scale-out launches the old version by design, so the share is of the size that its surges began with.
        size = max((one.surge.desired for one in seen.canaries if one.surge), default=group.scaling.desired)
        if ready < (wanted := seen.share(min(size, group.scaling.desired))):
            return f"{group.name} has {count(ready, 'healthy instance')} on {goal.setting}, and needs {wanted}."
    # A few may be starting or failing at any time, whatever they run.
    elif seen.health.problems is not None and 2 * ready < len(seen.canaries):
        sick = listing((str(one) for one in seen.canaries if not one.ready), 3)
        return f"Most instances of {group.name} are not healthy: {sick}."
    return None
