"""How a rollback stops the harm: bad instances are terminated at once, and the group launches good ones after."""

from .decisions import Action, Decision
from .observe import Observation, ObservedInstance
from .replacements import Replacement


def on_harm(work: Replacement, seen: Observation) -> Decision | None:
    chosen = evictees(work, seen)
    return Decision(Action.EVICT, instances=tuple(chosen)) if chosen else None


def evictees(work: Replacement, seen: Observation) -> list[str]:
    goal = work.goal
    # Until the spread has stopped, what the group launches in place of an instance is bad too.
    if _may_spread(seen) or goal.launched.unmet_by(seen.group):
        return []
    # A group that keeps launching bad instances all the same is left to a refresh, which ends.
    is_futile = len(work.retired) > 2 * (len(work.outdated or ()) + len(seen.instances))
    if not (goal.supersede and goal.may_swap) or goal.is_share or work.refresh.ours or is_futile:
        return []
    failed = [one for one in _bad(seen) if goal.may_have_failed(seen.group, one.instance, seen.carried)]
    # Decided once, or the second half of a whole fleet would pass for a share.
    if work.whole_share is None:
        work.whole_share = _is_small_share(seen, failed)
    share = _dispensable(seen, failed, whole_share=True) if work.whole_share else []
    return share or _dispensable(seen, _bad(seen), whole_share=False)


def _may_spread(seen: Observation) -> bool:
    """A refresh that is being cancelled replaces no more, but its template may still be what the group launches."""
    if (refresh := seen.active_refresh) is None:
        return False
    return refresh.status != "Cancelling" or refresh.template not in (None, seen.group.template)


def _is_small_share(seen: Observation, bad: list[ObservedInstance]) -> bool:
    """Whether the bad instances are at most half of the group, and of those that serve."""
    serving = _serving(seen)
    bad_and_serving = sum(one.name in serving for one in bad)
    return 2 * len(bad) <= len(seen.capacity) and 2 * bad_and_serving <= len(serving)


def _dispensable(seen: Observation, bad: list[ObservedInstance], *, whole_share: bool) -> list[str]:
    """The bad instances that the group can spare now. Those that do not serve cost it nothing."""
    scaling, serving = seen.group.scaling, _serving(seen)
    if scaling.weighted or "Terminate" in scaling.suspended or (seen.health.denied and not whole_share):
        return []
    size = seen.surge.desired if seen.surge else scaling.desired
    floor = 0 if whole_share else -(-size * seen.healthy_percentages[0] // 100)
    # An instance whose tags EC2 does not show yet may be a good one.
    bad = [one for one in bad if one.replaceable and (not one.tags_lag or one.name in seen.outdated.by_version)]
    spare = seen.worst_first([one for one in bad if one.name in serving], len(serving) - max(floor, 1))
    return [one.name for one in bad if one.name not in serving] + spare


def _bad(seen: Observation) -> list[ObservedInstance]:
    outdated = set(seen.outdated.instances)
    return [one for one in seen.capacity if one.name in outdated]


def _serving(seen: Observation) -> set[str]:
    """A good instance counts once it is ready, and a bad one as soon as it gets requests."""
    serving = {one.name for one in seen.capacity if (one.ready if one.on_goal else not one.problem)}
    # With no healthy target, a load balancer sends requests to them all.
    return serving or {one.name for one in _bad(seen) if one.instance.lifecycle_state == "InService"}
