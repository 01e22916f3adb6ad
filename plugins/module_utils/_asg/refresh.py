"""Replacing the outdated instances of many groups, one look at a time."""

import math
import time
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace

from .._errors import ConflictError, RolloutError
from .._module import Json, diff
from .._polling import Wait
from .._words import count, listing
from .batches import in_parallel, raise_worst
from .connection import Aws, AwsError
from .fleets import Setbacks
from .goals import Drift, Goal
from .groups import Group, Target, find_groups, read_instance_tags
from .refresh_calls import cancel_refresh, recent_refreshes, save_version, start_refresh
from .refresh_plan import MOST_DOUBTS, Refresh, Step, Track, next_step

# A short wait is cheaper here than in another run of the module. It is short because it outlives a cancelled job.
_SECONDS_IN_PROCESS = 3


@dataclass
class Job:
    aws: Aws
    group: Group
    goal: Goal
    fleet: str = ""
    track: Track = field(default_factory=Track)
    outdated: list[str] | None = None  # As first seen.
    status: str = "Unknown"
    percent: int = 0
    reason: str = ""
    changed: bool = False
    done: bool = False

    def save(self) -> Json:
        fields = ("outdated", "status", "percent", "changed", "done")
        return {
            "track": asdict(self.track),
            "goal": asdict(self.goal),
            **{name: getattr(self, name) for name in fields},
        }

    def restored(self, saved: Json) -> "Job":
        fields: Json = {**saved, "track": Track(**saved["track"]), "goal": Goal(**saved["goal"])}
        return replace(self, **fields)

    def as_result(self) -> Json:
        return {
            "name": self.group.name,
            "region": self.aws.region,
            "changed": self.changed,
            "refresh_id": self.track.ours or self.track.awaited,
            "status": self.status,
            "outdated_instances": self.outdated or [],
        }

    @property
    def progress(self) -> str:
        return f"{self.group.name} {self.status} {self.percent}%{f' ({self.reason})' if self.reason else ''}"

    @property
    def diff(self) -> Json:
        before = "".join(f"{instance} is outdated\n" for instance in self.outdated or ())
        version = f"launch template version {self.goal.pin}\n" if self.goal.pin else ""
        return diff(f"instances of {self.group.name}", before, version)


@dataclass(frozen=True)
class Move:
    """A step that writes, with the look that called for it."""

    job: Job
    step: Step
    drift: Drift
    newest: str  # The ID of the group's newest refresh, or "".


def converge(jobs: list[Job], wait: Wait, *, timeout: float | None, check_mode: bool, setbacks: Setbacks) -> Json:
    """Works on the jobs for a moment. With a timeout, the result asks to be resumed until they are done."""
    jobs = [job.restored(wait.state[job.group.arn]) if job.group.arn in wait.state else job for job in jobs]
    try:
        if (lost := wait.state.keys() - {job.group.arn for job in jobs}) and not setbacks.tolerated:
            names = listing(sorted(arn.partition(":autoScalingGroupName/")[2] for arn in lost))
            raise ConflictError(f"Someone else deleted or retagged {names} during the wait.")
        while True:
            waiting = [job for job in jobs if not job.done]
            for batch in [[job] for job in waiting] if setbacks.tolerated else [waiting]:
                noted = len(setbacks.noted)
                with setbacks.apart(batch[0].fleet, batch[0].group.name) if batch else nullcontext():
                    _advance(batch, check_mode=check_mode)
                if len(setbacks.noted) > noted:
                    batch[0].done = True
            unfinished = [job for job in jobs if not job.done]
            # Even a task that does not wait must find out whether its refresh has started.
            unsure = any(job.track.doubts for job in unfinished)
            if check_mode or not unfinished or not (timeout or unsure):
                return _result(jobs)
            progress = listing(job.progress for job in unfinished)
            if timeout and wait.elapsed > timeout:
                raise RolloutError(f"Timed out after {timeout:g} s. The refresh goes on: {progress}.")
            pause = wait.pause_within(timeout or math.inf)
            if timeout and wait.elapsed > _SECONDS_IN_PROCESS:
                state = {job.group.arn: job.save() for job in jobs}
                progress = f"{len(jobs) - len(unfinished)} of {count(len(jobs), 'group')} done: {progress}"
                return {**_result(jobs), **wait.unfinished(state, progress, pause)}
            time.sleep(pause)
    except RolloutError as error:
        error.details |= {key: value for key, value in _result(jobs).items() if key != "diff"}
        raise


def _result(jobs: list[Job]) -> Json:
    changed = [job for job in jobs if job.changed]
    return {
        "changed": bool(changed),
        "groups": [job.as_result() for job in jobs],
        "diff": [job.diff for job in changed],
    }


def _advance(jobs: list[Job], *, check_mode: bool) -> None:
    # Refreshes first: one that ends between the two reads must not seem to have left instances behind.
    histories = in_parallel(lambda job: recent_refreshes(job.aws, job.group.name), jobs)
    drifts = _look_at_instances(jobs)
    moves, errors = [], []
    for job, refreshes in zip(jobs, histories, strict=True):
        drift = drifts[job.group.arn]
        try:
            step = _decide(job, drift, refreshes)
        except RolloutError as error:
            errors.append(error)
            continue
        if step in (Step.START, Step.CANCEL, Step.SAVE_VERSION):
            moves.append(Move(job, step, drift, newest=refreshes[0].refresh_id if refreshes else ""))
    raise_worst(errors)
    if check_mode:
        for move in moves:
            move.job.changed = True
    else:
        in_parallel(_make, moves)


def _look_at_instances(jobs: list[Job]) -> dict[str, Drift]:
    by_account = defaultdict(list)
    for job in jobs:
        by_account[job.aws].append(job)
    drifts = {}
    for aws, neighbours in by_account.items():
        groups = find_groups(aws, Target(tuple(job.group.name for job in neighbours), {}), instances=True)
        carried = read_instance_tags(aws, groups, {key for job in neighbours for key in job.goal.tags})
        for job, group in zip(neighbours, groups, strict=True):
            job.group = group
            drifts[group.arn] = Drift.of(group, job.goal, carried)
    return drifts


def _decide(job: Job, drift: Drift, refreshes: list[Refresh]) -> Step:
    if job.outdated is None:
        job.outdated = drift.instances
    if refreshes and job.track.unanswered_after not in (None, refreshes[0].refresh_id):
        job.track, job.changed = Track(ours=refreshes[0].refresh_id), True
    # One that was already on its way out says nothing about our goal, however it ends.
    if refreshes and refreshes[0].cancellable and not job.track.ours:
        job.track = replace(job.track, awaited=refreshes[0].refresh_id)
    followed = job.track.ours or job.track.awaited
    if shown := next((one for one in refreshes if (one.refresh_id == followed if followed else one.active)), None):
        job.status, job.percent, job.reason = shown.status, shown.percent, shown.reason
    elif not followed:
        job.status = "Outdated" if drift.instances else "UpToDate"
    step = next_step(job.group, job.goal, drift, refreshes, job.track)
    job.done = step is Step.DONE
    if step is not Step.START:
        job.track = replace(job.track, doubts=job.track.doubts + 1 if step is Step.DOUBT else 0)
    return step


def _make(move: Move) -> None:
    job = move.job
    if move.step is Step.START:
        _start(move)
    elif move.step is Step.CANCEL:
        cancel_refresh(job.aws, job.group.name)
        job.changed = True
    elif job.goal.pin:
        save_version(job.aws, job.group, job.goal.pin)
        job.changed = job.done = True


def _start(move: Move) -> None:
    job = move.job
    try:
        refresh_id = start_refresh(job.aws, job.group, job.goal, move.drift)
    except AwsError as error:
        may_be_running = error.outcome_unknown or error.code == "InstanceRefreshInProgress"
        if not may_be_running or job.track.doubts >= MOST_DOUBTS:
            raise RolloutError(f"Could not refresh {job.group.name}: {error}.") from error
        # A start has no idempotency token, so the next look tells whether this one arrived.
        after = move.newest if error.outcome_unknown else job.track.unanswered_after
        job.track = Track(unanswered_after=after, doubts=job.track.doubts + 1)
    else:
        job.track, job.changed = Track(ours=refresh_id), True
        job.status, job.percent, job.reason = "Pending", 0, ""
