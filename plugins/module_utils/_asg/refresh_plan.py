"""What to do next about one group's instances."""

from dataclasses import dataclass
from enum import Enum, auto

from .._errors import ConflictError, RolloutError
from .._module import Json
from .._words import count, listing
from .goals import Drift, Goal
from .groups import Group

# A read may lag behind a write, so a contradiction counts only when it has lasted this many looks.
MOST_DOUBTS = 6


@dataclass(frozen=True)
class Refresh:
    refresh_id: str
    status: str
    reason: str = ""
    percent: int = 0

    @classmethod
    def of(cls, refresh: Json) -> "Refresh":
        details = refresh.get("StatusReason", ""), refresh.get("PercentageComplete", 0)
        return cls(refresh["InstanceRefreshId"], refresh["Status"], *details)

    @property
    def cancellable(self) -> bool:
        return self.status in ("Pending", "InProgress", "Baking")

    @property
    def active(self) -> bool:
        return self.cancellable or self.status in ("Cancelling", "RollbackInProgress")


@dataclass(frozen=True)
class Track:
    """What one task knows of a group from its earlier looks."""

    ours: str | None = None
    awaited: str | None = None
    unanswered_after: str | None = None  # The newest refresh ("" for none) when a start went unanswered.
    doubts: int = 0


class Step(Enum):
    DONE = auto()
    START = auto()
    SAVE_VERSION = auto()
    CANCEL = auto()
    WAIT = auto()
    DOUBT = auto()


def next_step(group: Group, goal: Goal, drift: Drift, refreshes: list[Refresh], track: Track) -> Step:
    """`refreshes` are newest first, and were read before the group."""
    if problem := _tags_problem(group, goal):
        return _doubt(track, ConflictError(problem))
    followed_id = track.ours or track.awaited
    followed = next((refresh for refresh in refreshes if refresh.refresh_id == followed_id), None)
    if followed_id and followed is None:
        return _doubt(track, RolloutError(f"AWS no longer lists refresh {followed_id} of {group.name}."))
    if followed and not followed.active and followed.status != "Successful" and (track.ours or not goal.supersede):
        error = ConflictError if followed.status == "Cancelled" else RolloutError
        reason = followed.reason or "AWS gave no reason."
        raise error(f"Refresh {followed_id} of {group.name} ended {followed.status}: {reason}")
    if active := next((refresh for refresh in refreshes if refresh.active), None):
        return Step.CANCEL if goal.supersede and active.cancellable and not track.ours else Step.WAIT
    if drift.instances:
        return _doubt(track, RolloutError(_left_behind(group, drift, track.ours))) if track.ours else Step.START
    if goal.pin and group.template and group.template.version != goal.pin:
        return Step.SAVE_VERSION
    return Step.DONE


def _tags_problem(group: Group, goal: Goal) -> str | None:
    for key, value in goal.tags.items():
        if group.value(key) != value:
            return f'Someone else changed the tag {key} of {group.name} from "{value}" to "{group.value(key)}".'
    return None


def _doubt(track: Track, error: RolloutError) -> Step:
    if track.doubts >= MOST_DOUBTS:
        raise error
    return Step.DOUBT


def _left_behind(group: Group, drift: Drift, refresh_id: str) -> str:
    outdated = set(drift.instances)
    states = [
        f"{instance.instance_id} ({instance.lifecycle_state}{', protected from scale-in' * instance.protected})"
        for instance in group.instances
        if instance.instance_id in outdated
    ]
    left = count(len(states), "outdated instance")
    return f"Refresh {refresh_id} of {group.name} succeeded but left {left}: {listing(states)}."
