"""Replacing the outdated instances of many groups, one look at a time."""

import time
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace

from .._errors import RolloutError
from .._module import Json, diff
from .._polling import Wait, poll_pause
from .._words import count, listing
from .batches import in_parallel
from .connection import Aws, AwsError
from .groups import Group, Target, find_groups, read_instance_tags
from .refresh_plan import MOST_DOUBTS, Drift, Goal, Refresh, Step, Track, next_step
from .templates import launch_settings

# A short wait is cheaper here than in another run of the module. It is short because it outlives a cancelled job.
_SECONDS_IN_PROCESS = 3


@dataclass
class Job:
    aws: Aws
    group: Group
    goal: Goal
    track: Track = field(default_factory=Track)
    outdated: list[str] | None = None  # As first seen.
    status: str = "UpToDate"
    percent: int = 0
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
            "changed": self.changed,
            "refresh_id": self.track.ours or self.track.awaited,
            "status": self.status,
            "outdated_instances": self.outdated or [],
        }

    @property
    def diff(self) -> Json:
        before = "".join(f"{instance} is outdated\n" for instance in self.outdated or ())
        version = f"launch template version {self.goal.pin}\n" if self.goal.pin else ""
        return diff(f"instances of {self.group.name}", before, version)


def recent_refreshes(aws: Aws, name: str) -> list[Refresh]:
    listed = aws.call("autoscaling", "DescribeInstanceRefreshes", AutoScalingGroupName=name, MaxRecords=10)
    return [Refresh.of(refresh) for refresh in listed["InstanceRefreshes"]]


def cancel_refresh(aws: Aws, name: str) -> None:
    try:
        aws.call("autoscaling", "CancelInstanceRefresh", AutoScalingGroupName=name)
    except AwsError as error:
        if error.code != "ActiveInstanceRefreshNotFound":
            raise


def save_version(aws: Aws, group: Group, version: str) -> None:
    aws.call(
        "autoscaling", "UpdateAutoScalingGroup", AutoScalingGroupName=group.name, **launch_settings(group, version)
    )


def converge(jobs: list[Job], wait: Wait, *, timeout: float | None, check_mode: bool) -> Json:
    """Works on the jobs for a moment. With a timeout, the result asks to be resumed until they are done."""
    jobs = [job.restored(wait.state[job.group.arn]) if job.group.arn in wait.state else job for job in jobs]
    try:
        while True:
            _advance([job for job in jobs if not job.done], check_mode=check_mode)
            unfinished = [job for job in jobs if not job.done]
            unanswered = any(job.track.unanswered_after is not None for job in jobs)
            if check_mode or not unfinished or not (timeout or unanswered):
                return _result(jobs)
            progress = listing(f"{job.group.name} {job.status} {job.percent}%" for job in unfinished)
            if timeout and wait.elapsed > timeout:
                raise RolloutError(f"Timed out after {timeout:g} s. The refresh goes on: {progress}.")
            if timeout and wait.elapsed > _SECONDS_IN_PROCESS:
                state = {job.group.arn: job.save() for job in jobs}
                progress = f"{len(jobs) - len(unfinished)} of {count(len(jobs), 'group')} done: {progress}"
                return {**_result(jobs), **wait.unfinished(state, progress, poll_pause(wait.elapsed))}
            time.sleep(poll_pause(wait.elapsed))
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
    refreshes = in_parallel(lambda job: recent_refreshes(job.aws, job.group.name), jobs)
    drifts = _look_at_instances(jobs)
    looks = [(job, drifts[job.group.arn], recent) for job, recent in zip(jobs, refreshes, strict=True)]
    steps = [_decide(*look) for look in looks]
    if not check_mode:
        in_parallel(lambda work: _take(work[0], *work[1]), list(zip(steps, looks, strict=True)))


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
    newest = refreshes[0].refresh_id if refreshes else ""
    if job.track.unanswered_after not in (None, newest):
        job.track = Track(ours=newest)
    if job.outdated is None:
        job.outdated = drift.instances
    if not job.track.ours and refreshes and refreshes[0].active:
        job.track = replace(job.track, awaited=newest)
    for refresh in refreshes:
        if refresh.refresh_id == (job.track.ours or job.track.awaited):
            job.status, job.percent = refresh.status, refresh.percent
    step = next_step(job.group, job.goal, drift, refreshes, job.track)
    job.changed |= step in (Step.START, Step.SAVE_VERSION, Step.CANCEL)
    job.done = step in (Step.DONE, Step.SAVE_VERSION)
    if step is Step.START:
        job.status = "Outdated"
    if step is Step.DOUBT:
        job.track = replace(job.track, doubts=job.track.doubts + 1)
    return step


def _take(step: Step, job: Job, drift: Drift, refreshes: list[Refresh]) -> None:
    if step is Step.START:
        _start(job, drift, newest=refreshes[0].refresh_id if refreshes else "")
    elif step is Step.CANCEL:
        cancel_refresh(job.aws, job.group.name)
    elif step is Step.SAVE_VERSION and job.goal.pin:
        save_version(job.aws, job.group, job.goal.pin)


def _start(job: Job, drift: Drift, newest: str) -> None:
    group, goal = job.group, job.goal
    # SkipMatching compares only templates and instance types: with it, a change of tags replaces nothing.
    skip_matching = not drift.by_tag and goal.preferences.get("SkipMatching", True)
    request: Json = {
        "AutoScalingGroupName": group.name,
        "Preferences": goal.preferences | {"SkipMatching": skip_matching},
    }
    # AWS saves a desired configuration only on success, and cannot roll back without one.
    if version := goal.pin or (goal.version if goal.preferences.get("AutoRollback") else None):
        request["DesiredConfiguration"] = launch_settings(group, version)
    try:
        started = job.aws.call("autoscaling", "StartInstanceRefresh", repeatable=False, **request)
    except AwsError as error:
        may_be_running = error.outcome_unknown or error.code == "InstanceRefreshInProgress"
        if not may_be_running or job.track.doubts >= MOST_DOUBTS:
            raise RolloutError(f"Could not refresh {group.name}: {error}.") from error
        # A start has no idempotency token, so the next look tells whether this one arrived.
        after = newest if error.outcome_unknown else job.track.unanswered_after
        job.track = Track(unanswered_after=after, doubts=job.track.doubts + 1)
    else:
        job.track, job.status = Track(ours=started["InstanceRefreshId"]), "Pending"
