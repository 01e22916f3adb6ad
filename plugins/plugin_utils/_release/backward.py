"""Planning a rollback."""

from dataclasses import dataclass, replace

from ...module_utils._endpoints.history import Traffic, describe_traffic, main_config
from ...module_utils._errors import ConflictError
from ...module_utils._module import Json
from ...module_utils._words import listing
from .changes import GroupChange, TrafficChange, as_fleets
from .ownership import is_latest_one, is_unfinished_one, taken_by_a_rival, was_restamped
from .records import Marker, Move, Progress, State, Version
from .release import Release
from .world import SeenGroup, World


@dataclass(frozen=True)
class RollbackPlan:
    shift: TrafficChange | None = None
    update: tuple[GroupChange, ...] = ()
    record: tuple[GroupChange, ...] = ()
    stranded: tuple[str, ...] = ()  # What has nothing to go back to.
    note: str = ""

    @classmethod
    def of(cls, world: World, marker: Marker, traffic: Traffic, targets: dict[SeenGroup, Version]) -> "RollbackPlan":
        update, record = [], []
        for group, target in targets.items():
            reverting = Progress(marker.serial, State.REVERTING, target)
            update.append(GroupChange.begin(group, reverting, target, describe=False))
            record.append(GroupChange.record(group, reverting, replace(reverting, state=State.REVERTED)))
        shift = TrafficChange(world.history.traffic, traffic, marker) if traffic else None
        return cls(shift, tuple(update), tuple(record))

    @property
    def has_work(self) -> bool:
        return bool(self.shift or self.update)

    @property
    def steps(self) -> list[str]:
        names: dict[Version, list[str]] = {}
        for change in self.update:
            names.setdefault(change.target, []).append(change.group.name)
        traffic = [f"traffic to {describe_traffic(self.shift.after)}"] if self.shift else []
        return [*traffic, *(f"{listing(groups, 100)} to {version}" for version, groups in names.items())]

    def as_arguments(self) -> Json:
        return {
            # With no expectation, a rollout of ours that is stuck is replaced instead of being taken for a rival's.
            "shift": self.shift and self.shift.as_arguments() | {"expected": None},
            "update": as_fleets(self.update, hurry=True),
            "record": as_fleets(self.record),
            "steps": self.steps,
            "stranded": list(self.stranded),
            "note": self.note,
        }


def undo_failed_run(world: World, plan: Json, reached: str | None) -> RollbackPlan:
    """`plan` is the failed run's, and `reached` the last stage that it began."""
    if taken := taken_by_a_rival(world, plan):
        raise ConflictError(f"Someone else is releasing to {listing(taken)}, and a rollback would undo their work.")
    names = [stage["name"] for stage in plan["stages"]]
    begun = plan["stages"][: names.index(reached) + 1] if reached in names else []
    # The run knows that it shifted traffic, even if this read lags behind.
    shifted = world.baseline_id == plan["known"]["baseline_id"] and any(stage["shift"] for stage in begun)
    # A promotion can take effect although its task failed.
    return _undo(world, plan["serial"], finished_too=True, shifted=shifted)


def undo_release(release: Release, world: World, config_id: str | None, *, sees_fleets: bool) -> RollbackPlan:
    """Undoes what is unfinished, and the latest release only if it is this manifest's.

    Otherwise a rollback after a release that died before its first write would undo the good one before it.
    `config_id` is the manifest's: "" if it was never submitted, and None if that is unknown or there is no service.
    """
    restored = world.markers[:1] == [Marker(world.serial, Move.RESTORE)] and main_config(world.baseline)
    if restored and any(map(world.is_open, world.groups)):
        return go_back_to(world, restored)
    if release.unfinished_only and world.can_resume and not is_unfinished_one(release, world, config_id):
        return RollbackPlan(note="The unfinished release is not of this manifest, so it is left alone.")
    finished_too = sees_fleets and not release.unfinished_only and is_latest_one(release, world, config_id)
    plan = _undo(world, world.serial, finished_too=finished_too)
    if restamped := [change.group.name for change in plan.update if was_restamped(change.group)]:
        raise ConflictError(
            f"Someone else has stamped {listing(restamped)} since. To overrule that, set release_rollback_to."
        )
    if plan.has_work or plan.stranded or plan.note:
        return plan
    if world.is_undone(world.serial):
        return replace(plan, note="The latest release is already rolled back.")
    if release.unfinished_only:
        return replace(plan, note="No release is unfinished.")
    older = world.history.config_before(main_config(world.history.traffic))
    advice = f"set release_rollback_to={older}" if older else "release the version that you want"
    return replace(
        plan, note=f"No release is unfinished, and the latest is not of this manifest. To go back, {advice}."
    )


def go_back_to(world: World, config_id: str) -> RollbackPlan:
    def target(group: SeenGroup) -> Version:
        """The template version goes back too where the way back is known to belong with it."""
        way_back = group.way_back or Version()
        belongs = world.is_open(group) or way_back.config == config_id != group.stamp
        return Version(config_id, way_back.template if belongs else None)

    moves = not world.history.serves({config_id: 100}) or bool(world.provisional)
    away = [group for group in world.groups if world.is_open(group) or not group.is_at(target(group))]
    if not moves and not away:
        return RollbackPlan(note=f"{config_id} already serves everywhere.")
    targets = {group: target(group) for group in world.groups if group in away or group.is_in(world.serial)}
    return RollbackPlan.of(
        world, Marker(max(world.serial, 1), Move.RESTORE), {config_id: 100} if moves else {}, targets
    )


def _undo(world: World, serial: int, *, finished_too: bool, shifted: bool = False) -> RollbackPlan:
    finished = finished_too and world.is_finished(serial)
    traffic, note = None, ""
    if finished and world.markers[:1] == [Marker(serial, Move.PROMOTE)]:
        traffic = world.settled[1].traffic if len(world.settled) > 1 else {}
    elif shifted or world.provisional or world.is_moving:
        traffic = world.baseline
    elif (finished or world.can_resume) and any(marker and marker.serial == serial for marker in world.markers):
        note = f"The traffic stays at {describe_traffic(world.history.traffic)}, which someone else rolled out."
    groups = [group for group in world.groups if world.is_open(group) or (finished and group.is_in(serial))]
    targets = {group: group.way_back for group in groups if group.way_back and _can_go_back(group)}
    stranded = (*(["the traffic"] if traffic == {} else []), *(group.name for group in groups if group not in targets))
    return replace(
        RollbackPlan.of(world, Marker(serial, Move.ROLLBACK), traffic or {}, targets), stranded=stranded, note=note
    )


def _can_go_back(group: SeenGroup) -> bool:
    way_back = group.way_back or Version()
    return bool(way_back.config or (way_back.template and not group.is_stamped_by_record))
