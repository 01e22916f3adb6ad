"""Carrying out the decisions that write. Each request leaves a state from which a later task can remove a surge."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ..._aws.batches import chunks
from ..._aws.connection import Aws, AwsError
from ..._core.errors import RolloutError
from ..._core.module import Json
from ..groups import Group, write_to_group
from ..templates import launch_settings
from .decisions import Action, Decision
from .goals import Setting
from .observe import Observation
from .refreshes import MOST_DOUBTS, RefreshProgress, cancel_refresh, start_refresh
from .replacements import Replacement
from .surges import SURGE_KEY
from .swaps import Swap, retirees

_TERMINATE = "TerminateInstanceInAutoScalingGroup"
_BUSY = "ScalingActivityInProgress"
_INSTANCES_A_CALL = 100


def act(work: Replacement, decision: Decision, seen: Observation) -> bool:
    """False if AWS is too busy with the group, so that a later look must decide anew."""
    if decision.action is Action.START:
        _start(work, seen)
        return True
    try:
        if work.swap and decision.action in (Action.GROW, Action.END_LAUNCH, Action.SHRINK, Action.RESIZE):
            _act_on_swap(work, work.swap, decision, seen)
        elif decision.swap:
            _claim(work, decision.swap, seen.group)
        elif decision.action is Action.EVICT:
            _evict(work, decision.instances)
        elif decision.action is Action.SET_LAUNCH:
            _set_launch(work.aws, seen.group, decision.setting)
        else:
            cancel_refresh(work.aws, seen.group.name, at_once=True)
            work.status, work.cancelled = "Cancelling", True
    except AwsError as error:
        work.changed |= error.outcome_unknown
        if error.code == _BUSY:
            work.reason = str(error)
            return False
        raise RolloutError(f"Could not replace instances of {seen.group.name}: {error}.") from error
    work.changed = True
    if decision.action is Action.HALT:
        raise RolloutError(f"{decision.reason} The refresh was cancelled.")
    return True


def _act_on_swap(work: Replacement, swap: Swap, decision: Decision, seen: Observation) -> None:
    if decision.action is Action.GROW:
        _grow(work, swap, seen)
    elif decision.action is Action.RESIZE:
        _resize(work, swap, decision.size)
    elif decision.action is Action.END_LAUNCH:
        _restore_launch(work, swap, seen.group)
    else:
        # A group that is short would fill up once it can launch, and the shrink would then cost it an old instance.
        if not seen.group.is_short:
            _restore_launch(work, swap, seen.group)
        _shrink(work, swap, seen)


def _restore_launch(work: Replacement, swap: Swap, group: Group) -> None:
    if swap.must_restore_launch:
        _set_launch(work.aws, group, Setting(swap.tags_before, swap.version_before))
        swap.temporary = False


def _start(work: Replacement, seen: Observation) -> None:
    if seen.outdated.by_tag and work.goal.preferences.get("AutoRollback"):
        work.goal = replace(work.goal, preferences=work.goal.preferences | {"AutoRollback": False})
        work.warnings.append(
            f"auto_rollback is off for this refresh of {work.group.name}. AWS does not restore tags, "
            "so it would launch the old template version with the new ones."
        )
    try:
        refresh_id = start_refresh(work.aws, seen.group, work.goal, seen.outdated)
    except AwsError as error:
        progress = work.refresh
        may_be_running = error.outcome_unknown or error.code == "InstanceRefreshInProgress"
        if not may_be_running or progress.unanswered >= MOST_DOUBTS:
            work.changed |= error.outcome_unknown
            raise RolloutError(f"Could not refresh {work.group.name}: {error}.") from error
        # A start has no idempotency token, so the next look tells whether this one arrived.
        newest = seen.refreshes[0].refresh_id if seen.refreshes else ""
        after = newest if error.outcome_unknown else progress.unanswered_after
        work.refresh = RefreshProgress(unanswered_after=after, unanswered=progress.unanswered + 1)
    else:
        work.refresh, work.changed = RefreshProgress(ours=refresh_id), True
        work.status, work.percent, work.reason = "Pending", 0, ""


def _evict(work: Replacement, names: tuple[str, ...]) -> None:
    request: Json = {"AutoScalingGroupName": work.group.name, "ShouldDecrementDesiredCapacity": False}
    for some in chunks(names, _INSTANCES_A_CALL):
        try:
            work.aws.call("autoscaling", _TERMINATE, repeatable=False, InstanceIds=some, **request)
        except AwsError as error:
            if error.code == _BUSY:
                raise
            work.refusals += 1
            # A ValidationError means that one has gone already. The next look tells which are left.
            if work.refusals > MOST_DOUBTS or not (error.outcome_unknown or error.code == "ValidationError"):
                _fall_back(work, error)
            return
        work.retired += some
        work.refusals = 0


def _claim(work: Replacement, swap: Swap, group: Group) -> None:
    """Writes the tag alone. A look follows before the group grows, in which a task that has lost it can still stop."""
    work.swap = swap
    try:
        _write_tags(work.aws, group, {SURGE_KEY: swap.record})
    except AwsError as error:
        if not error.outcome_unknown:
            work.swap = None
        if swap.asked or error.outcome_unknown or not (error.denied or error.code == "LimitExceeded"):
            raise
        _fall_back(work, error)


def _grow(work: Replacement, swap: Swap, seen: Observation) -> None:
    group, surge = seen.group, swap.surge
    launch = seen.goal.setting.unmet_by(group) if swap.brings_goal else Setting({}, None)
    swap.asked, swap.before = True, [one.name for one in seen.instances]
    swap.tags_before = {key: group.value(key) for key in launch.tags}
    swap.version_before = group.template.version if launch.version and group.template else None
    sizes = {"DesiredCapacity": surge.desired + surge.by, "MinSize": surge.raised_min}
    if surge.raised_max != surge.max:
        sizes["MaxSize"] = surge.raised_max
    try:
        _set_launch(work.aws, group, launch, sizes)
    except AwsError as error:
        if seen.goal.is_share or error.outcome_unknown or not (error.denied or error.code == "LimitExceeded"):
            raise
        _forget(work, group)
        _fall_back(work, error)


def _shrink(work: Replacement, swap: Swap, seen: Observation) -> None:
    """Ends the surge, unless the answer to a termination calls for another look first."""
    group, surge, chosen, denial = seen.group, swap.surge, retirees(seen, swap), None
    desired, own = group.scaling.desired, group.scaling.desired - swap.left(seen)
    if chosen and not surge.shrinking:
        swap.record = str(replace(surge, shrinking=1))
        _write_tags(work.aws, group, {SURGE_KEY: swap.record})
    # If no read has shown the larger group, this one may be older than our request for it.
    unsure, least, sizes = swap.asked and not swap.grown, group.scaling.least, {}
    if swap.asked and (least == surge.raised_min or (unsure and least == surge.min)):
        _update(work.aws, group, {"MinSize": (least := surge.min)})
    try:
        for name in chosen:
            if not _terminate(work, swap, name, desired):
                return
            desired -= 1
    except AwsError as error:
        if not error.denied:
            raise
        denial = error  # AWS then chooses the instances.
    if desired != own or unsure:
        sizes["DesiredCapacity"] = own
    most = group.scaling.most
    if swap.asked and surge.raised_max != surge.max and (most == surge.raised_max or (unsure and most == surge.max)):
        sizes["MaxSize"] = max(surge.max, least)
    _update(work.aws, group, sizes)
    _restore_launch(work, swap, group)
    _forget(work, group)
    if denial and not swap.abandoned:
        _fall_back(work, denial)


def _terminate(work: Replacement, swap: Swap, name: str, desired: int) -> bool:
    """Whether AWS confirms that this lowered the desired capacity from `desired`."""
    request: Json = {"InstanceId": name, "ShouldDecrementDesiredCapacity": True}
    try:
        # Never repeated unseen, as each repeat might lower the capacity again.
        answer = work.aws.call("autoscaling", _TERMINATE, repeatable=False, **request)
    except AwsError as error:
        work.refusals += error.code != _BUSY
        # A ValidationError means that the instance has gone already, or that the minimum has risen.
        if work.refusals > MOST_DOUBTS or not (error.outcome_unknown or error.code == "ValidationError"):
            raise
        swap.retiring, swap.expected = name, desired - 1 if error.outcome_unknown else None
        return False
    work.retired.append(name)
    work.refusals = 0
    if not (stated := re.search(r"capacity from (\d+) to", answer.get("Activity", {}).get("Cause", ""))):
        swap.retiring, swap.expected = name, desired - 1
    elif int(stated[1]) != desired:
        _resize(work, swap, int(stated[1]))
    return not (swap.retiring or swap.over)


def _resize(work: Replacement, swap: Swap, size: int) -> None:
    """Gives back what a termination took from a capacity that someone else had just set."""
    swap.over = True
    _update(work.aws, work.group, {"DesiredCapacity": size})


def _forget(work: Replacement, group: Group) -> None:
    try:
        _write_tags(work.aws, group, {SURGE_KEY: None})
    except AwsError as error:
        if not error.denied:
            raise
        _write_tags(work.aws, group, {SURGE_KEY: ""})  # A policy needs DeleteTags only for a teardown.
    work.swap, work.ended_surge = None, work.swap and work.swap.record


def _fall_back(work: Replacement, error: AwsError) -> None:
    if work.goal.is_share:
        raise error
    work.goal = replace(work.goal, may_swap=False)
    work.warnings.append(f"Single instances of {work.group.name} cannot be replaced, so a refresh does it: {error}.")


def _set_launch(aws: Aws, group: Group, setting: Setting, sizes: Json | None = None) -> None:
    _write_tags(aws, group, setting.tags)
    _update(aws, group, (sizes or {}) | (launch_settings(group, setting.version) if setting.version else {}))


def _write_tags(aws: Aws, group: Group, tags: Mapping[str, str | None]) -> None:
    place = {"ResourceId": group.name, "ResourceType": "auto-scaling-group"}
    written = [
        {**place, "Key": key, "Value": value, "PropagateAtLaunch": bool(value)}
        for key, value in tags.items()
        if value is not None
    ]
    if written:
        write_to_group(aws, "CreateOrUpdateTags", Tags=written)
    if removed := [{**place, "Key": key} for key, value in tags.items() if value is None]:
        write_to_group(aws, "DeleteTags", Tags=removed)


def _update(aws: Aws, group: Group, changes: Json) -> None:
    if changes:
        write_to_group(aws, "UpdateAutoScalingGroup", AutoScalingGroupName=group.name, **changes)
