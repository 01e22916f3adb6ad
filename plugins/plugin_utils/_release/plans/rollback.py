"""Planning a rollback: one version for the traffic and for every group, or the names of what cannot get there."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from ....module_utils._endpoints.history import Traffic, describe_traffic, main_config
from ....module_utils._words import listing
from ..clouds import Group
from ..ledger import Ledger
from ..records import FORMAT_1_DIGEST, PROGRESS_TAG, Marker, Move, Progress, ReleaseId, State, Version, WayBack
from .changes import Goal, GroupChange, Shift
from .target import Target, siblings


@dataclass(frozen=True)
class RollbackPlan:
    shift: Shift | None = None
    update: list[GroupChange] = field(default_factory=list)
    stranded: list[str] = field(default_factory=list)  # What has nothing to go back to.
    untold: list[str] = field(default_factory=list)  # Groups whose template version on the way back is not known.
    unmoved: list[str] = field(default_factory=list)  # Groups whose way back is the version that they were to run.
    notes: list[str] = field(default_factory=list)

    @property
    def has_work(self) -> bool:
        return bool(self.shift or self.update)

    @property
    def is_idle(self) -> bool:
        return not (self.has_work or self.stranded or self.untold)

    @property
    def record(self) -> list[GroupChange]:
        """Closes each group's record, once it is confirmed to be back."""
        return [
            replace(change, progress=replace(begun, state=State.REVERTED), expected=begun.encode(), is_guarded=True)
            for change in self.update
            if (begun := change.progress) and not change.kept_on_the_release(change.group)
        ]

    def guarded(self) -> "RollbackPlan":
        """Stops at a group whose record changes after this plan. A failed run cannot ask that: its own may lag."""
        update = [replace(one, expected=one.group.value(PROGRESS_TAG), is_guarded=True) for one in self.update]
        return replace(self, update=update)

    def noting(self, *notes: str) -> "RollbackPlan":
        return replace(self, notes=[*self.notes, *notes])


def undo(
    target: Target,
    ledger: Ledger,
    *,
    release: ReleaseId | None = None,
    abandoned: Collection[str] = (),
    has_shifted: bool = False,
    failed: str | None = None,
) -> RollbackPlan:
    """Undoes whatever the ledger shows unfinished.

    `abandoned` are more configs that no group should keep. `has_shifted` is a run's own knowledge that it moved the
    traffic, which a read may not show yet. `failed` names the checks that caused this.
    """
    moving = [*(entry.marker for entry in reversed(ledger.provisional) if entry.marker), *ledger.stuck]
    release = release or (ledger.latest[1] if ledger.latest else None)
    if release is None or ledger.stands(release):
        release = _no_release(target, ledger)
    plan = RollbackPlan()
    if moving or has_shifted:
        promoted = (marker.release for marker in moving if marker.move is Move.PROMOTE)
        marker = Marker(next(promoted, moving[-1].release if moving else release), Move.ROLLBACK)
        shift = Shift(ledger.traffic, ledger.baseline, marker)
        plan = RollbackPlan(shift) if ledger.baseline else RollbackPlan(stranded=["the traffic"])

    config = ledger.way_back_config if target.manifest.service else None
    unwanted = {*abandoned, *_abandoned_configs(ledger)} - {config}
    goals = {group: ledger.way_back(group) for group in ledger.open_groups}
    is_a_release = bool(plan.shift) or not all(map(ledger.is_under_repair, goals))
    left = []
    for group in ledger.groups:
        if group in goals:
            continue
        if goal := _goal_without_a_record(group, target, ledger, config, unwanted, is_a_release=is_a_release):
            goals[group] = goal
        elif is_a_release and config and group.stamp not in (None, config):
            left.append(f"{group.name} ({group.stamp})")
    plan = _with_groups(plan, goals, target, ledger, release, failed)
    if left:
        plan = plan.noting(f"Left as they were, on another config: {listing(left)}.")
    if not plan.shift and plan.update and config and ledger.baseline and main_config(ledger.baseline) != config:
        plan = plan.noting(f"The traffic stays at {describe_traffic(ledger.traffic)}, which someone else rolled out.")
    return plan


def go_back_to(config: str, target: Target, ledger: Ledger) -> RollbackPlan:
    """To a config that the user names, whatever state the records are in."""
    traffic: Traffic = {config: 100}
    moves = not ledger.clouds.history.serves(traffic) or bool(ledger.provisional)
    away = [group for group in ledger.groups if ledger.is_open(group) or not group.is_at(Version(config))]
    if not moves and not away:
        return RollbackPlan(notes=[f"{config} already serves everywhere."])
    goals, untold = {}, []
    for group in away:
        is_released = _has_released_templates(group)
        template = target.template_with(group, config, ledger) if is_released or ledger.is_open(group) else None
        if template is None and ledger.is_open(group):
            template = ledger.way_back(group).template  # Whatever belongs with the config, the unfinished one does not.
            untold += [group.name] if template and is_released else []
        goals[group] = Version(config, template)
    release = _no_release(target, ledger)
    plan = RollbackPlan(Shift(ledger.traffic, traffic, Marker(release, Move.RESTORE)) if moves else None, untold=untold)
    return _with_groups(plan, goals, target, ledger, release, None, is_named=True)


def _no_release(target: Target, ledger: Ledger) -> ReleaseId:
    """An ID for records that undo no known release. With a finished one's ID, they would read as its rollback."""
    return ReleaseId(ledger.next_serial, target.digest)


def _has_released_templates(group: Group) -> bool:
    record, kept = group.progress, group.way_back
    return bool(
        group.fleet.pin_or_image or (record and kept and record.target.template not in (None, kept.version.template))
    )


def _abandoned_configs(ledger: Ledger) -> set[str]:
    """Those of the unfinished release, and the one that the latest rollback took the traffic from."""
    records = (group.progress for group in ledger.open_groups if not ledger.is_under_repair(group))
    configs = {record.target.config for record in records if record and not record.is_backward}
    configs.update(config for entry in ledger.provisional for config in entry.rollout.traffic)
    if len(ledger.entries) > 1 and (marker := ledger.entries[0].marker) and marker.is_backward:
        configs.update(ledger.entries[1].rollout.traffic)
    return {config for config in configs if config and config not in ledger.baseline}


def _goal_without_a_record(
    group: Group, target: Target, ledger: Ledger, config: str | None, unwanted: set[str], *, is_a_release: bool
) -> Version | None:
    """For a group with no open record: it joined later, lost its tags, or is on an older version."""
    record = group.progress
    # Only a move of our own can owe it that. After someone else's deploy, a group that no stage has reached stays.
    is_owed = is_a_release and any(
        one.marker and not one.marker.is_provisional for one in (*ledger.provisional, *ledger.baseline_entries)
    )
    is_where_we_put_it = bool(record and not record.repair and group.stamp == record.target.config)
    if config and (group.has_config(unwanted) or (is_owed and is_where_we_put_it and group.stamp != config)):
        told = target.template_with(group, config, ledger)
        return Version(config, told if told or group.fleet.pin_or_image else (group.running() or Version()).template)
    for sibling in siblings(group, ledger) if record is None else ():
        released = sibling.progress and sibling.progress.target.template
        if ledger.is_open(sibling) and not ledger.is_under_repair(sibling) and released:
            way_back = ledger.way_back(sibling)
            if way_back.template not in (None, released) and group.count(Version(template=released)):
                return way_back
    return None


def _with_groups(
    plan: RollbackPlan,
    goals: dict[Group, Version],
    target: Target,
    ledger: Ledger,
    release: ReleaseId,
    failed: str | None,
    *,
    is_named: bool = False,
) -> RollbackPlan:
    update, stranded, untold, unmoved = [], list(plan.stranded), list(plan.untold), []
    for group, goal in goals.items():
        record = group.progress if ledger.is_open(group) else None
        is_repair = ledger.is_under_repair(group) and not is_named
        if record and record.target.config and not goal.config:
            stranded.append(group.name)
            if not is_repair:
                continue  # A first release. Its record stays open, as it is not known to be good.
            goal = record.target
        elif not is_repair and not is_named:
            goal = _with_a_newcomers_template(group, goal, ledger)
        if not goal.template and _had_a_template_released(group, record, target):
            goal = replace(goal, template=target.template_with(group, goal.config, ledger) if goal.config else None)
            untold += [] if goal.template else [group.name]
        if record and not record.is_backward and str(record.target) and goal.meets(record.target):
            unmoved.append(group)
        progress = Progress(
            record.release if record and (is_repair or not ledger.stands(record.release)) else release,
            State.REVERTING,
            goal,
            over=ledger.baseline_id,
            key=record.key if record else None,
            repair=record.repair if record and is_repair else 0,
            failed=failed or (record.failed if record else None),
        )
        way_back = group.way_back if is_repair else _after_rollback(group, goal, ledger)
        least = group.least_change_to(goal)
        least = replace(least, config=goal.config) if is_named else least
        update.append(GroupChange(group, Goal(least), progress, way_back, is_guarded=False))
    if failed:
        stranded += [one.name for one in unmoved if _is_unproven(one, is_alone=len(unmoved) == len(update))]
    names = [] if is_named else [group.name for group in unmoved]
    return replace(plan, update=update, stranded=list(dict.fromkeys(stranded)), untold=untold, unmoved=names)


def _with_a_newcomers_template(group: Group, goal: Version, ledger: Ledger) -> Version:
    """A group that joined in or after a release has no way back of its own, or only the release's own template."""
    record, kept = group.progress, group.way_back or WayBack()
    if not record or record.is_backward or not record.target.template or goal.config != record.target.config:
        return goal
    if goal.template is not None and (goal.template != record.target.template or kept.earlier):
        return goal
    moved = (one for one in siblings(group, ledger) if one.progress and ledger.is_open(one))
    told = {ledger.way_back(one).template for one in moved} - {None, record.target.template}
    own = kept.before_repair.template if kept.before_repair else None
    return replace(goal, template=told.pop() if len(told) == 1 else goal.template or own)


def _is_unproven(group: Group, *, is_alone: bool) -> bool:
    """The version that it ran before has just failed on it, and nothing else explains that."""
    record = group.progress
    if record is None or record.state is not State.STARTED:
        return False
    return is_alone if record.repair else not (group.way_back and group.way_back.earlier)


def _had_a_template_released(group: Group, record: Progress | None, target: Target) -> bool:
    if record is None:
        return bool(group.fleet.pin_or_image)
    may_be_pinned = group.fleet.pin_or_image or target.manifest.unknown_target
    return bool(record.target.template and (may_be_pinned or record.release.digest == FORMAT_1_DIGEST))


def _after_rollback(group: Group, goal: Version, ledger: Ledger) -> WayBack:
    """Keeps a finished version in mind, as `release_rollback_to` may ask for it again."""
    record, kept = group.progress, group.way_back or WayBack()
    finished = [record.target, kept.version] if record and ledger.is_finished(record) else []
    earlier = (*kept.earlier, *(version for version in finished if version != goal and version not in kept.earlier))
    return WayBack(
        goal,
        kept.stamp if ledger.is_open(group) else group.stamp,
        overtaken=record.target if record and ledger.is_open(group) and not record.is_backward else kept.overtaken,
        earlier=earlier[-4:],
        image=group.images.get(goal.template or "") if group.fleet.image else None,
    )
