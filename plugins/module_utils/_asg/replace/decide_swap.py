"""The next step of a swap, from its claim until the group has its own size again. Nothing here makes a request."""

from dataclasses import replace
from random import randrange

from ..._core.errors import RolloutError
from ..._core.words import count, listing
from . import observe
from .decisions import Action, Decision, doubt
from .evictions import evictees, on_harm
from .observe import Observation
from .replacements import Replacement
from .surges import SURGE_KEY, Surge
from .swaps import Swap
from .waits import MOST_LOSSES, await_ready, await_tags, check_health, check_processes


def begin_swap(seen: Observation, size: int, *, brings_goal: bool, temporary: bool) -> Decision:
    check_processes(seen)
    scaling, owner = seen.group.scaling, seen.goal.owner
    surge = Surge(
        scaling.desired, scaling.most, size, int(seen.now), owner=owner, id=randrange(10**6), min=scaling.least
    )
    return Decision(Action.CLAIM, swap=Swap(str(surge), brings_goal, temporary))


def on_leftovers(work: Replacement, seen: Observation) -> Decision | None:
    """What an earlier swap, or an earlier task, has left."""
    group, goal, surge = seen.group, work.goal, seen.surge
    if surge is None:
        return None
    if surge.owner == goal.owner and surge.is_same(Surge.parse(work.ended_surge)):
        return doubt(work, seen, RolloutError(f"AWS still shows {SURGE_KEY} in {group.name}."), observe.LAG_SECONDS)
    surge.check_may_take_over(group, goal)
    if not goal.timeout:
        raise RolloutError(f"{group.name} has extra instances from an unfinished task. wait: true removes them.")
    work.took_over = True
    record = str(replace(surge, owner=goal.owner))
    return Decision(Action.CLAIM, swap=Swap(record, asked=True, grown=bool(surge.shrinking)))


def on_swap(work: Replacement, swap: Swap, seen: Observation) -> Decision:
    """The one decision about a surge, whether this task began it or took it over."""
    surge, scaling = swap.surge, seen.group.scaling
    swap.claim_seen |= surge.is_same(seen.surge)
    if not swap.asked:
        if not swap.claim_seen and work.still_doubts(seen.now, observe.SHORT_LAG_SECONDS):
            return Decision(Action.DOUBT, f"AWS does not show {SURGE_KEY} yet")
        sizes = scaling.least, scaling.desired, scaling.most
        as_planned = swap.claim_seen and sizes == (surge.min, surge.desired, surge.max)
        # Someone else's refresh would give every instance what the swap sets the group to launch.
        is_alone = work.goal.supersede or not seen.active_refresh
        return Decision(Action.GROW if as_planned and is_alone else Action.SHRINK)
    if not swap.left(seen):
        # The request for the larger group may be ours, or that of the task whose surge we took over.
        patience = 0 if swap.grown or swap.before is None else observe.LAG_SECONDS
        if swap.may_be_unseen(seen) and not swap.over and work.still_doubts(seen.now, patience):
            return on_harm(work, seen) or Decision(Action.DOUBT, "AWS does not show the larger group yet")
        return Decision(Action.SHRINK)
    if swap.before is None:
        if decision := await_tags(work, seen):
            return on_harm(work, seen) or decision
        swap.adopt(seen)
    if swap.abandoned and not work.goal.supersede and any(one.warming and not one.problem for one in swap.added(seen)):
        return Decision(Action.WAIT, "new instances are warming up")
    return Decision(Action.SHRINK) if swap.abandoned or surge.shrinking else _on_newcomers(work, swap, seen)


def _on_newcomers(work: Replacement, swap: Swap, seen: Observation) -> Decision:
    group, newcomers, needed = seen.group, swap.newcomers(seen), swap.left(seen)
    if firing := listing(name for name, state in seen.alarms.items() if state == "ALARM"):
        raise RolloutError(f"The alarm {firing} fired while instances of {group.name} were replaced.")
    if len(evictees(work, seen)) >= needed:
        return Decision(Action.SHRINK)
    check_health(seen, newcomers)
    # An instance in service has its tags, even while EC2 does not show them.
    unread = [one for one in swap.added(seen) if one.tags_lag and one.instance.lifecycle_state == "InService"]
    if len({*newcomers, *unread}) >= needed and swap.must_restore_launch:
        return Decision(Action.END_LAUNCH)
    if len(newcomers) >= needed:
        return await_ready(seen, newcomers) or Decision(Action.SHRINK)
    if group.is_short or any(one.tags_lag for one in swap.added(seen)):
        return Decision(Action.WAIT, f"{len(newcomers)} of {count(needed, 'new instance')} launched")
    if work.still_doubts(seen.now, 0):
        return Decision(Action.DOUBT)
    work.losses += 1
    if work.losses >= MOST_LOSSES:
        raise RolloutError(f"New instances of {group.name} keep going before they are ready. See its activity.")
    return Decision(Action.SHRINK)


def on_last_write(work: Replacement, seen: Observation) -> Decision | None:
    """AWS has no conditional write, so a size that our last one made wrong is corrected, whoever has the group now."""
    swap, scaling, names = work.swap, seen.group.scaling, {one.name for one in seen.instances}
    if lingering := sorted(names.intersection(work.retired)):
        error = RolloutError(f"AWS still shows {listing(lingering)} in {seen.group.name}.")
        return doubt(work, seen, error, observe.LAG_SECONDS)
    if swap is None:
        return None
    if name := swap.retiring:
        if name in names and work.still_doubts(seen.now, 0):
            return Decision(Action.DOUBT, f"AWS has not said that {name} is terminating")
        swap.retiring = None
        if name not in names and swap.expected is not None:
            swap.over = scaling.desired == swap.expected == swap.surge.desired
            never_arrived = name not in work.retired and scaling.desired == swap.expected + 1
            # Someone set a capacity just before our request or just after. One too many is the safer guess.
            if scaling.desired != swap.expected and not never_arrived:
                return Decision(Action.RESIZE, size=min(scaling.desired + 1, scaling.most))
    if swap.asked and not swap.grown and swap.left(seen) and not seen.surge:
        # Someone removed the tag just before we grew the group, so nobody else knows of these instances.
        swap.orphaned = swap.abandoned = swap.temporary = True
    swap.grown |= swap.asked and not swap.may_be_unseen(seen)
    return Decision(Action.SHRINK) if swap.orphaned and not surge_of_another(work, seen) else None


def decide_undo(work: Replacement, swap: Swap, seen: Observation) -> Decision:
    """After a failure, the instances that were added go again, unless the group is no longer ours."""
    if decision := on_last_write(work, seen):
        return decision
    if work.goal.conflict_in(seen.group) or surge_of_another(work, seen):
        return Decision(Action.DONE)
    if swap.grown and not swap.over and swap.may_be_unseen(seen) and work.still_doubts(seen.now, 0):
        return Decision(Action.DOUBT)  # A read may be older than the one before it.
    swap.abandoned = True
    return Decision(Action.SHRINK)


def surge_of_another(work: Replacement, seen: Observation) -> Surge | None:
    return seen.surge if seen.surge and seen.surge.owner != work.goal.owner else None
