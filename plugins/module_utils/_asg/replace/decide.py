"""What to do next about one group. Nothing here makes a request."""

from dataclasses import replace

from ..._core.errors import ConflictError, RolloutError
from ..._core.words import count, listing
from . import observe
from .decide_swap import begin_swap, on_last_write, on_leftovers, on_swap, surge_of_another
from .decisions import Action, Decision, doubt
from .evictions import on_harm
from .goals import Setting
from .observe import Observation
from .refreshes import ADVANCING, Refresh
from .replacements import Replacement
from .swaps import batch_size, can_swap, needs_trial, next_of_share, refresh_would_overdo
from .waits import (
    await_ready,
    await_replacements,
    await_scaling,
    await_tags,
    check_health,
    check_processes,
    judged_newcomers,
    on_new_instances,
)


def decide(work: Replacement, seen: Observation) -> Decision:
    work.reason = ""
    if work.outdated is None:
        work.outdated = seen.outdated.instances
    work.spared, work.draining = sorted(seen.outdated.spared), len(seen.draining)
    _follow(work, seen)
    decision = (
        on_last_write(work, seen)
        or _on_rivals(work, seen)
        or _on_launching(work, seen)
        or (on_swap(work, work.swap, seen) if work.swap else None)
        or _on_refreshes(work, seen)
        or on_leftovers(work, seen)
        or on_harm(work, seen)
        or (await_tags(work, seen) if work.goal.replaces else None)
        or (_on_share(work, seen) if work.goal.is_share else _on_whole(work, seen))
    )
    decision = on_new_instances(work, seen, decision) or decision
    if decision.action is not Action.DOUBT:
        work.doubts, work.doubting_since = 0, 0
    work.reason = decision.reason or work.reason
    work.done = decision.action is Action.DONE
    if work.done and not (work.refresh.ours or work.refresh.awaited):
        work.status = "Successful" if work.ended_surge or work.retired else "UpToDate"
    return decision


def will_write(decision: Decision, seen: Observation) -> bool:
    """For check mode, which does not wait: whether the task writes now, or would after the wait."""
    if decision.writes or decision.action is Action.DONE:
        return decision.writes
    if seen.surge:
        return True
    if seen.goal.is_share:
        return len(seen.canaries) < seen.share() or any(not one.tags_lag for one in seen.strays)
    if active := seen.active_refresh:
        return not _is_enough(active, seen)
    lagging = {one.name for one in seen.instances if one.tags_lag}
    return bool(seen.outdated.by_version or set(seen.outdated.instances) - lagging)


def _follow(work: Replacement, seen: Observation) -> None:
    progress, newest = work.refresh, seen.refreshes[0] if seen.refreshes else None
    if newest and progress.unanswered_after not in (None, newest.refresh_id) and _saves_pin(newest, seen):
        progress.ours, progress.awaited, work.changed = newest.refresh_id, None, True
        progress.unanswered_after, progress.unanswered = None, 0
    # One that was already on its way out says nothing about our goal, however it ends.
    if newest and newest.status in ADVANCING and not progress.ours:
        progress.awaited, progress.unanswered = newest.refresh_id, 0
    followed = progress.ours or progress.awaited
    shown = next((one for one in seen.refreshes if (one.refresh_id == followed if followed else one.active)), None)
    if shown:
        work.status, work.percent, work.reason = shown.status, shown.percent, shown.reason
    if work.swap or ((work.ended_surge or work.retired) and not progress.ours):
        work.status, work.percent = "Replacing", 100 * len(seen.canaries) // max(1, len(seen.capacity))
    elif not (shown or followed):
        work.status = "Outdated" if seen.outdated.instances else "UpToDate"


def _on_rivals(work: Replacement, seen: Observation) -> Decision | None:
    goal, group, theirs = work.goal, seen.group, surge_of_another(work, seen)
    if error := goal.conflict_in(group):
        return doubt(work, seen, error)
    # A release that a rollback has overtaken in mid-swap may still get one write in, which is set right again.
    for key, value in () if goal.supersede and (theirs or work.took_over) else goal.tags.items():
        found, before = group.value(key), goal.tags_before.get(key, value)
        if found not in ((value, goal.rest_tags[key], before) if goal.is_share else (value,)):
            error = ConflictError(f'Someone else changed the tag {key} of {group.name} from "{value}" to "{found}".')
            return doubt(work, seen, error, observe.SHORT_LAG_SECONDS if found == before and not work.looked else 0)
    # Our claim may not show yet. A surge that appears later than our first look belongs to a task that is running.
    if theirs and (work.swap or (work.looked and not (goal.supersede or goal.has_records))):
        if work.swap and goal.supersede and not (work.swap.reclaimed or work.swap.surge.is_same(theirs)):
            return Decision(Action.CLAIM, swap=replace(work.swap, reclaimed=True))
        unseen = work.swap and not work.swap.claim_seen
        error = ConflictError(f"Someone else is replacing instances of {group.name}.")
        return doubt(work, seen, error, observe.SHORT_LAG_SECONDS if unseen else 0)
    work.looked |= not theirs
    return None


def _on_launching(work: Replacement, seen: Observation) -> Decision | None:
    """A rollback, and a share between its swaps, keep the group from launching anything else."""
    goal, active = work.goal, seen.active_refresh
    if active and goal.supersede and active.cancellable and active.refresh_id != work.refresh.ours:
        return Decision(Action.CANCEL)
    # AWS takes no template while a refresh has one of its own.
    if (active and (active.template or not goal.supersede)) or (work.swap and work.swap.must_restore_launch):
        return None
    unmet = goal.launched.unmet_by(seen.group) if goal.is_share or goal.supersede else None
    return Decision(Action.SET_LAUNCH, setting=unmet) if unmet else None


def _on_refreshes(work: Replacement, seen: Observation) -> Decision | None:
    progress, name, supersede = work.refresh, seen.group.name, work.goal.supersede
    followed_id = progress.ours or progress.awaited
    followed = next((refresh for refresh in seen.refreshes if refresh.refresh_id == followed_id), None)
    if followed_id and followed is None:
        error = RolloutError(f"AWS no longer lists refresh {followed_id} of {name}.")
        return doubt(work, seen, error, observe.LAG_SECONDS)
    if followed and (progress.ours or not supersede):
        followed.check_ending(name)
    if (active := seen.active_refresh) is None:
        return None
    if active.refresh_id != progress.ours and not (work.goal.timeout or _is_enough(active, seen)):
        raise ConflictError(
            f"Refresh {active.refresh_id} of {name} is {active.status}, and will not do what this task asks. "
            "AWS runs one at a time. Use wait: true, or cancel it first."
        )
    if active.refresh_id == progress.ours and active.status in ADVANCING and not supersede:
        try:
            check_health(seen, judged_newcomers(seen))
        except RolloutError as error:
            return Decision(Action.HALT, str(error))
    return on_harm(work, seen) or Decision(Action.WAIT)


def _saves_pin(refresh: Refresh, seen: Observation) -> bool:
    saved, pin = seen.group.template, seen.goal.pin
    return not (pin and saved) or (refresh.template or saved) == replace(saved, version=pin)


def _is_enough(refresh: Refresh, seen: Observation) -> bool:
    """Whether a refresh that is running leaves nothing to do."""
    outdated, advancing = seen.outdated, refresh.status in ADVANCING
    reaches_all = advancing and refresh.runs_to_the_end and (outdated.visible_to_aws or not refresh.skips_matching)
    # Those that it has replaced already may have got an earlier tag.
    in_time = refresh.remaining is None or len(outdated.instances) <= refresh.remaining
    saves = _saves_pin(refresh if advancing else replace(refresh, template=None), seen)
    return saves and (not outdated.instances or (reaches_all and in_time))


def _on_share(work: Replacement, seen: Observation) -> Decision:
    if len(seen.capacity) != seen.group.scaling.desired:
        return await_scaling(seen)
    size, brings_goal = next_of_share(seen)
    if sum(one.ready for one in seen.canaries) < seen.share() and (decision := await_ready(seen, seen.canaries)):
        return decision
    if size:
        return begin_swap(seen, min(size, batch_size(seen)), brings_goal=brings_goal, temporary=True)
    if len(seen.canaries) > seen.share():
        work.warnings.append(
            f"{seen.group.name} has {len(seen.canaries)} of {len(seen.capacity)} instances on the new version "
            f"already, where {work.goal.percent}% is {seen.share()}. They stay."
        )
    return Decision(Action.DONE)


def _on_whole(work: Replacement, seen: Observation) -> Decision:
    group, goal, outdated = seen.group, work.goal, seen.outdated.instances
    if outdated and work.refresh.ours:
        left = listing(str(one) for one in group.instances if one.instance_id in outdated)
        message = f"Refresh {work.refresh.ours} of {group.name} succeeded but left"
        error = RolloutError(f"{message} {count(len(outdated), 'outdated instance')}: {left}.")
        return doubt(work, seen, error, observe.LAG_SECONDS)
    is_short = goal.must_be_whole and not outdated and group.is_short
    if goal.supersede and (work.retired or is_short) and (decision := await_replacements(seen)):
        return decision
    # A rollback does not hold back for one sick instance, but it is not done until all are well.
    sick = [one for one in judged_newcomers(seen) if one.problem]
    if work.outdated and not (goal.supersede and outdated) and (decision := await_ready(seen, sick)):
        return decision
    if goal.replaces and group.unread_in_warm_pool and not group.instances:
        raise RolloutError(
            f"All instances of {group.name} are in its warm pool, and what they run is unknown. "
            "Allow autoscaling:DescribeWarmPool, and run it again."
        )
    if not outdated:
        unsaved = Setting({}, goal.pin).unmet_by(group)
        return Decision(Action.SET_LAUNCH, setting=unsaved) if unsaved else _on_up_to_date(work, seen)
    trial = needs_trial(seen)
    if not (can_swap(seen) and (trial or goal.supersede or (refresh_would_overdo(seen) and not work.tried))):
        check_processes(seen)
        barring = listing(f"{name} is {state}" for name, state in seen.alarms.items())
        if "ALARM" in seen.alarms.values():
            raise RolloutError(f"AWS starts no refresh of {group.name} until its alarms are OK: {barring}.")
        return Decision(Action.WAIT, f"the alarm {barring}") if barring else Decision(Action.START)
    if len(seen.capacity) > group.scaling.desired:
        return await_scaling(seen)
    work.tried |= trial
    # After a trial the refresh saves the version, so that AWS can still roll back to the old one.
    return begin_swap(seen, 1 if trial else min(len(outdated), batch_size(seen)), brings_goal=True, temporary=trial)


def _on_up_to_date(work: Replacement, seen: Observation) -> Decision:
    """An earlier run may have launched these instances, and given up on them. A few may be failing at any time."""
    ailing = [one for one in seen.canaries if one.problem and work.goal.needs_health]
    work.ailing = listing(map(str, ailing), 3) if ailing else ""
    if work.goal.must_be_whole and any(one.problem for one in seen.canaries):
        check_processes(seen)
    if 2 * len(ailing) <= len(seen.canaries):
        return Decision(Action.DONE)
    check_health(seen, ailing, "instance")
    return Decision(Action.WAIT, work.ailing)
