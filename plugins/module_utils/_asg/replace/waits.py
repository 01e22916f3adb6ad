"""Waiting for instances to launch and to become ready, and when to give that up."""

from dataclasses import replace

from ..._core.errors import RolloutError
from ..._core.words import count, listing
from ..obstacles import suspensions
from .decisions import Action, Decision
from .launches import held_up_by_draining, launch_failure
from .observe import Observation, ObservedInstance
from .refreshes import ADVANCING
from .replacements import Replacement
from .swaps import can_swap

MOST_LOSSES = 2


def await_ready(seen: Observation, awaited: list[ObservedInstance]) -> Decision | None:
    check_health(seen, awaited)
    unready = listing((str(one) for one in awaited if not one.ready), 3)
    return Decision(Action.WAIT, unready) if unready else None


def await_replacements(seen: Observation) -> Decision | None:
    """Each one that becomes ready lets another bad instance go. A group that may grow swaps meanwhile."""
    if seen.group.is_short and not seen.group.scaling.weighted:
        check_processes(seen)
        return await_scaling(seen)
    if not seen.outdated.instances:
        return await_ready(seen, [one for one in seen.canaries if one.problem and (one.new or one.instance.pending)])
    may_grow = seen.healthy_percentages[1] > 100 and can_swap(seen)
    return None if may_grow else await_ready(seen, [one for one in seen.canaries if one.new and not one.overdue])


def await_tags(work: Replacement, seen: Observation) -> Decision | None:
    if lagging := [one.name for one in seen.instances if one.tags_lag]:
        work.still_doubts(seen.now, 0)
        return Decision(Action.DOUBT, f"EC2 does not show the tags of {listing(lagging)} yet")
    return None


def await_scaling(seen: Observation) -> Decision:
    return Decision(Action.WAIT, f"it is scaling from {len(seen.capacity)} to {seen.group.scaling.desired}")


def judged_newcomers(seen: Observation) -> list[ObservedInstance]:
    """Those that a traffic source can judge."""
    return [one for one in seen.canaries if one.new and seen.health.problems is not None]


def check_processes(seen: Observation) -> None:
    if seen.goal.timeout and (stalled := suspensions(seen.group)):
        raise RolloutError(" ".join(stalled))


def check_health(seen: Observation, instances: list[ObservedInstance], noun: str = "new instance") -> None:
    if overdue := [str(one) for one in instances if one.overdue]:
        raise RolloutError(
            f"{count(len(overdue), noun)} of {seen.group.name} did not become healthy: {listing(overdue)}."
        )


def on_new_instances(work: Replacement, seen: Observation, decision: Decision) -> Decision | None:
    """Ends a wait for instances that cannot launch, or that AWS replaces as fast as they fail its health checks."""
    active, new = seen.active_refresh, [one for one in seen.canaries if one.new]
    is_ours = active is None or (active.refresh_id == work.refresh.ours and active.status in ADVANCING)
    if not is_ours or decision.action is Action.SET_LAUNCH:  # The group may have been launching something else.
        work.earlier_launches = None
        return None
    if (launches := seen.launches) is not None:
        earlier = [one.activity_id for one in launches] if work.earlier_launches is None else work.earlier_launches
        work.earlier_launches = sorted({*earlier, *held_up_by_draining(seen.group, launches)})
    accounted_for = {*work.retired, *(one.name for one in seen.instances)}
    lost = {name: ailment for name, ailment in work.unready.items() if name not in accounted_for}
    work.unready = lost | {one.name: f"{one.name} was {one.problem}" for one in new if one.problem}
    if decision.action is not Action.WAIT:
        return None
    reason = launch_failure(seen.group, launches or [], work.earlier_launches or ())
    if not reason and len(lost) >= max(MOST_LOSSES, len(new)):
        if work.still_doubts(seen.now, 0):
            return replace(decision, action=Action.DOUBT)
        reason = f"New instances of {seen.group.name} keep going before they are ready: {listing(lost.values(), 3)}."
    if reason and (work.goal.supersede or not active):
        raise RolloutError(reason)
    return Decision(Action.HALT, reason) if reason else None
