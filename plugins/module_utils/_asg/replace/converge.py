"""Replacing the outdated instances of many groups, one look at a time."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, replace

from ..._aws.batches import in_parallel, raise_worst
from ..._aws.connection import Aws
from ..._core.durations import in_words
from ..._core.errors import ConflictError, RolloutError
from ..._core.module import Json
from ..._core.polling import Wait
from ..._core.retries import reread
from ..._core.words import count, listing
from ..fleets import PartialFailures
from ..groups import GROUP_NAME_KEY, Group, Selection, read_groups, read_instance_tags, with_warm_pool
from ..health import Health, read_health
from ..obstacles import barring_alarms, suspensions
from .act import act
from .decide import decide, will_write
from .decide_swap import decide_undo
from .decisions import Action, Decision
from .goals import Outdated
from .launches import recent_launches
from .observe import Observation
from .refreshes import ADVANCING, MOST_DOUBTS, Refresh, recent_refreshes
from .replacements import Replacement, naming_what_goes_on
from .surges import SURGE_KEY

# A short wait is cheaper here than in another run of the module. It is short because it outlives a cancelled job.
_SECONDS_IN_PROCESS = 3
# The next look may follow these at once.
_QUICK = (Action.CLAIM, Action.GROW, Action.END_LAUNCH, Action.SHRINK, Action.RESIZE, Action.EVICT)


def converge(
    works: list[Replacement], wait: Wait, *, timeout: float | None, check_mode: bool, failures: PartialFailures
) -> Json:
    """Works on the groups for a moment. With a timeout, the result asks to be resumed until they are done."""
    works = [work.restored(wait.state[work.group.arn]) if work.group.arn in wait.state else work for work in works]
    found = {work.group.arn for work in works}
    lost = {arn: saved for arn, saved in wait.state.items() if arn not in found}

    def state() -> Json:
        return lost | {work.group.arn: work.save() for work in works}

    with naming_what_goes_on(lambda: state().values()):
        try:
            _note_lost(list(lost.values()), failures)
            if pause := _run(works, wait, timeout, failures, check_mode=check_mode):
                unfinished = [work.progress for work in works if not work.done]
                progress = f"{len(works) - len(unfinished)} of {count(len(works), 'group')} done: {listing(unfinished)}"
                result = {**_result(works), **wait.unfinished(state(), progress, pause)}
                result["resume"]["setbacks"] = list(map(asdict, failures.noted))
                return result
            failures.raise_any()
            return _result(works)
        except RolloutError as error:
            if error.cause != "conflict":
                _undo_swaps([work for work in works if not work.done])
            # A start that was not answered may have arrived.
            changed = any(work.changed or work.refresh.unanswered_after is not None for work in works)
            error.details |= {"changed": changed, "groups": [work.as_result() for work in works]}
            raise


def _run(
    works: list[Replacement], wait: Wait, timeout: float | None, failures: PartialFailures, *, check_mode: bool
) -> float | None:
    """The seconds after which the task is to be resumed, or None if it is over."""
    began = time.monotonic()
    while True:
        looking, moving = [work for work in works if not work.done], []
        while looking:
            looking = moving = _advance(looking, failures, check_mode=check_mode)
            if time.monotonic() >= began + _SECONDS_IN_PROCESS:
                looking = [work for work in moving if work.swap and work.swap.size_unchecked]
        unfinished = _end_failed(works, failures)
        # Even a task that does not wait must find out whether its refresh has started.
        unsure = any(work.doubts or work.refresh.unanswered for work in unfinished)
        if check_mode or not unfinished or not (timeout or unsure):
            return None
        if timeout and wait.elapsed > timeout:
            _time_out(unfinished, timeout, failures)
            _end_failed(works, failures)
            return None
        pause = 0.01 if moving else max(0.01, wait.pause_within(timeout or math.inf))
        if timeout and wait.elapsed > _SECONDS_IN_PROCESS:
            return pause
        time.sleep(pause)


def _end_failed(works: list[Replacement], failures: PartialFailures) -> list[Replacement]:
    """Returns those that go on."""
    failed = [work for work in works if not (work.done or failures.unaffected(work.fleet, work.group.name))]
    _undo_swaps([work for work in failed if not failures.is_conflict(work.fleet, work.group.name)])
    for work in failed:
        work.done = True
    return [work for work in works if not work.done]


def _time_out(works: list[Replacement], timeout: float, failures: PartialFailures) -> None:
    for stuck in [[work] for work in works] if failures.tolerated else [works]:
        what = "The refresh goes on" if all(work.status in ADVANCING for work in stuck) else "Not finished"
        with failures.apart(stuck[0].fleet, stuck[0].group.name):
            raise RolloutError(
                f"Timed out after {in_words(timeout)}. {what}: {listing(one.progress for one in stuck)}."
            )


def _note_lost(lost: list[Json], failures: PartialFailures) -> None:
    for saved in lost:
        if failures.unaffected(saved["fleet"], saved["name"]):
            with failures.apart(saved["fleet"], saved["name"]):
                raise ConflictError(f"Someone else deleted or retagged {saved['name']} during the wait.")


def _result(works: list[Replacement]) -> Json:
    changed = [work for work in works if work.changed]
    spared = [
        f"{work.group.name} keeps {count(len(work.spared), 'outdated instance')}, as the preferences say to ignore "
        f"protected or Standby ones: {listing(work.spared)}."
        for work in works
        if work.spared and work.done and not work.goal.is_share
    ]
    ailing = [f"Not every instance of {work.group.name} is healthy: {work.ailing}." for work in works if work.ailing]
    return {
        "changed": bool(changed),
        "groups": [work.as_result() for work in works],
        "draining": [
            {"fleet": work.fleet, "group": work.group.name, "count": work.draining} for work in works if work.draining
        ],
        "diff": [work.diff for work in changed],
        "warnings": [*(warning for work in works for warning in work.warnings), *spared, *ailing],
    }


def _advance(works: list[Replacement], failures: PartialFailures, *, check_mode: bool) -> list[Replacement]:
    """One look and one decision for each group. Returns those that may have another at once."""
    refreshes: dict[str, list[Refresh]] = {}
    decisions: dict[str, Decision] = {}

    def read_refreshes(work: Replacement) -> None:
        refreshes[work.group.arn] = recent_refreshes(work.aws, work.group)
        # With no pin, the version to run is the group's own, which a refresh that is running may be about to change.
        for one in refreshes[work.group.arn] if work.goal.version and not work.goal.pin else ():
            if one.status in ADVANCING and one.template and one.template.version.isdigit():
                work.goal = replace(work.goal, version=one.template.version)

    # Refreshes first: one that ends between the two reads must not seem to have left instances behind.
    _for_each(
        read_refreshes, [work for work in works if work.goal.supersede or not (work.swap and work.swap.asked)], failures
    )
    looks, errors = _look(works, failures, refreshes), []
    for work in works:
        try:
            with failures.apart(work.fleet, work.group.name):
                if seen := looks.get(work.group.arn):
                    decision = decisions[work.group.arn] = decide(work, seen)
                    work.changed |= check_mode and will_write(decision, seen)
                    work.cancelled |= check_mode and decision.action is Action.CANCEL
        except RolloutError as error:
            errors.append(error)
    raise_worst(errors)
    writing = [] if check_mode else [one for one in works if (made := decisions.get(one.group.arn)) and made.writes]
    put_off: set[str] = set()

    def write(work: Replacement) -> None:
        if not act(work, decisions[work.group.arn], looks[work.group.arn]):
            put_off.add(work.group.arn)

    _for_each(write, writing, failures)
    return [work for work in writing if decisions[work.group.arn].action in _QUICK and work.group.arn not in put_off]


def _look(
    works: list[Replacement], failures: PartialFailures, refreshes: dict[str, list[Refresh]]
) -> dict[str, Observation]:
    by_account = defaultdict(list)
    for work in works:
        if failures.unaffected(work.fleet, work.group.name):
            by_account[work.aws].append(work)
    looks: dict[str, Observation] = {}
    for aws, neighbours in by_account.items():
        try:
            looks |= _look_in(aws, neighbours, failures)
        except RolloutError as error:
            for work in neighbours:
                with failures.apart(work.fleet, work.group.name):
                    raise error
    return {arn: replace(seen, refreshes=refreshes.get(arn, [])) for arn, seen in looks.items()}


def _look_in(aws: Aws, works: list[Replacement], failures: PartialFailures) -> dict[str, Observation]:
    selection = Selection(tuple(work.group.name for work in works), {})
    found = {group.name: group for group in read_groups(aws, selection, instances=True)}
    groups: dict[str, Group] = {}
    looks: dict[str, Observation] = {}

    def complete(work: Replacement) -> None:
        if (group := found.get(work.group.name)) is None:
            raise RolloutError(selection.not_found(aws.region, [work.group.name]), missing=True)
        watched = work.goal.replaces or work.swap or group.value(SURGE_KEY)
        groups[work.group.arn] = with_warm_pool(aws, group) if watched else replace(group, instances=(), leaving=())

    def see(work: Replacement) -> None:
        group, goal, now = groups[work.group.arn], work.goal, time.time()
        work.times.note(group, now)
        busy = goal.is_share or work.outdated or group.value(SURGE_KEY) or Outdated.of(group, goal, carried).instances
        is_judged = busy or goal.needs_health or (goal.must_be_whole and suspensions(group))
        health = read_health(aws, group) if is_judged and goal.timeout else Health()
        is_waiting = bool((busy or (group.is_short and goal.must_be_whole)) and goal.timeout)
        is_guarded = is_waiting and not (goal.supersede or work.refresh.ours)
        alarms = barring_alarms(aws, group, goal.preferences) if is_guarded else {}
        may_fail = work.earlier_launches is None or work.refresh.ours or group.is_short
        launches = recent_launches(aws, group) if is_waiting and may_fail else None
        looks[work.group.arn] = Observation(group, goal, carried, work.times, now, health, alarms, launches)

    _for_each(complete, works, failures)
    keys = {key for work in works for key in (*work.goal.tags, *work.goal.rest_tags)}
    keys |= {SURGE_KEY for work in works if work.took_over and work.swap}
    running = [replace(group, instances=group.instances + group.leaving) for group in groups.values()]
    carried = read_instance_tags(aws, running, keys and {*keys, GROUP_NAME_KEY})
    _for_each(see, works, failures)
    return looks


def _for_each(do: Callable[[Replacement], None], works: list[Replacement], failures: PartialFailures) -> None:
    def attempt(work: Replacement) -> None:
        with failures.apart(work.fleet, work.group.name):
            do(work)

    in_parallel(attempt, [work for work in works if failures.unaffected(work.fleet, work.group.name)])


def _undo_swaps(works: list[Replacement]) -> None:
    """Takes back the instances that were added and are not yet relied on, as far as AWS still answers."""
    ignored, actions = PartialFailures(tolerated=True), []
    looks: dict[str, Observation] = {}

    def undo(work: Replacement) -> None:
        if work.swap:
            decision = decide_undo(work, work.swap, looks[work.group.arn])
            is_put_off = decision.writes and not act(work, decision, looks[work.group.arn])
            actions.append(Action.DOUBT if is_put_off else decision.action)

    def is_settled() -> bool:
        while True:
            swapping = [work for work in works if work.swap]
            actions.clear()
            looks.update(_look(swapping, ignored, {}))
            _for_each(undo, swapping, ignored)
            if not any(action in _QUICK for action in actions):
                return Action.DOUBT not in actions

    reread(is_settled, looks=MOST_DOUBTS + 2)
