"""Planning a release, or the rest of one."""

from dataclasses import replace
from functools import cached_property

from ...module_utils._endpoints.history import Traffic, main_config
from ...module_utils._errors import RolloutError
from ...module_utils._module import Json
from ...module_utils._words import listing
from .changes import GroupChange, TrafficChange, still_ours
from .records import PROGRESS_TAG, Marker, Move, Progress, State, Version
from .release import Release, Stage, digest
from .stages import ReleasePlan, StagePlan
from .world import SeenGroup, World


class Planner:
    def __init__(self, release: Release, world: World, config_id: str | None) -> None:
        # These records are completed first: this release may overwrite the others that show theirs finished.
        done = {
            group: replace(group.progress, state=State.DONE)
            for group in world.groups
            if group.progress and group.progress.state is State.CHECKED and not world.is_open(group)
        }
        self._tidy = [GroupChange.record(group, group.progress, done[group]) for group in done if group.progress]
        self._world = World(
            [group.recording(done[group]) if group in done else group for group in world.groups], world.history
        )
        self._release = release
        self._config_id = config_id
        self._serial = world.serial + (not world.can_resume)
        self._config_changes = config_id is not None and world.baseline != {config_id: 100}

    def plan(self) -> ReleasePlan:
        self._refuse_half_of_another_release()
        serving, stages = self._world.history.traffic, []
        for stage in self._release.stages:
            if self._is_pending(stage):
                stages.append(plan := self._plan_stage(stage, serving))
                serving = plan.shift.after if plan.shift else serving
        promote = None
        if self._config_id and (self._config_changes or self._world.provisional or any(plan.mark for plan in stages)):
            promote = TrafficChange(serving, {self._config_id: 100}, Marker(self._serial, Move.PROMOTE))
        return ReleasePlan(
            self._serial,
            self._tidy,
            stages,
            gate=next((plan.stage for plan in stages if self._needs_approval(plan.stage)), None),
            interrupted=self._interrupted,
            confirm=[replace(self._still_checked(group), target=self._target(group)) for group in self._members],
            promote=promote,
            finish=[change for change in map(self._finish, self._world.groups) if change],
        )

    def checksum(self, spec_checksum: str | None) -> str:
        """Of what would be released over what. The release's own progress does not change it."""
        groups = sorted((group.fleet["name"], group.name, str(self._way_back(group))) for group in self._world.groups)
        traffic = {config_id: float(share) for config_id, share in self._world.baseline.items()}
        return digest([self._release.checksum, spec_checksum, traffic, groups])[:16]

    def known(self) -> Json:
        """What this run found or may write, by which its rollback can tell a rival's work."""
        found = {value for group in self._world.groups for value in (group.value(PROGRESS_TAG), group.stamp)}
        written = {self._progress(group, state).encode() for group in self._members for state in State}
        return {
            "values": sorted(filter(None, {*found, *written, self._config_id})),
            "baseline_id": self._world.baseline_id,
            "rollout_id": next((rollout.rollout_id for rollout in self._world.history.served), None),
        }

    @cached_property
    def _repairs(self) -> list[SeenGroup]:
        """Groups whose finished release this is, with stray instances. Their records, and so their way back, stay."""
        return [
            group
            for group in self._world.groups
            if not self._config_changes and not self._world.is_open(group)
            if group.progress and group.progress.target.config == self._config_id
            if group.launches(self._target(group)) and group.outdated(self._target(group))
        ]

    @cached_property
    def _members(self) -> list[SeenGroup]:
        """The groups that take part. A new config is checked on all of them, even one that is already stamped."""
        return [
            group
            for group in self._world.groups
            if self._config_changes or self._world.is_open(group) or not group.is_at(self._target(group))
            if group not in self._repairs
        ]

    @cached_property
    def _interrupted(self) -> bool:
        """Judged by the first stage alone, as running that again is what clears it."""
        world, first = self._world, self._release.stages[0]
        if not world.can_resume:
            return False
        if first.fleets:
            records = (group.progress for group in _within([first], self._members) if group.progress)
            return any(record.serial == self._serial and record.over != world.baseline_id for record in records)
        return not world.provisional and any(marker and marker.serial == self._serial for marker in world.markers)

    def _refuse_half_of_another_release(self) -> None:
        midway = [group.name for group in self._members if self._world.is_open(group) and group.is_stamped_by_record]
        if midway and not self._config_id:
            raise RolloutError(
                f"The release of a config is unfinished on {listing(midway)}, and this manifest has no service. "
                "Finish it or roll it back with its own manifest first."
            )

    def _needs_approval(self, stage: Stage) -> bool:
        # An approval rests on the checks before it, which someone else's rollout has made void.
        void = self._interrupted and stage is not self._release.stages[0]
        return stage.approval and (void or stage.name not in self._release.approve)

    def _target(self, group: SeenGroup) -> Version:
        return Version(self._config_id, self._release.pinned_version(group.fleet["name"]))

    def _progress(self, group: SeenGroup, state: State) -> Progress:
        return Progress(self._serial, state, self._target(group), self._world.baseline_id)

    def _way_back(self, group: SeenGroup) -> Version:
        target = self._target(group)
        kept = group.way_back if self._world.is_open(group) else None
        config = (kept.config if kept else target.config and group.stamp) or main_config(self._world.baseline)
        return Version(config, (kept and kept.template) or (target.template and group.running_template))

    def _marker(self, stage: Stage, move: Move) -> Marker:
        pins = [fleet.get("launch_template_version") for fleet in self._release.fleets]
        return Marker(self._serial, move, digest([stage.name, stage.traffic, self._config_id, pins])[:8])

    def _has_passed(self, group: SeenGroup) -> bool:
        return group.progress == self._progress(group, State.CHECKED) and group.is_at(self._target(group))

    def _is_pending(self, stage: Stage) -> bool:
        if not stage.fleets:
            releasing = self._config_changes or bool(self._members)
            return releasing and self._marker(stage, Move.PASS) not in self._world.provisional
        stages = self._release.stages
        # A gate guards the later stages too, even if its own fleets have no change.
        guarded = stages[stages.index(stage) :] if stage.approval and not _within([stage], self._members) else [stage]
        return bool(_within([stage], self._repairs)) or not all(map(self._has_passed, _within(guarded, self._members)))

    def _plan_stage(self, stage: Stage, serving: Traffic) -> StagePlan:
        update = [
            GroupChange(group, self._target(group), expect={PROGRESS_TAG: group.value(PROGRESS_TAG)}, describe=True)
            for group in _within([stage], self._repairs)
        ]
        record = []
        for group in _within([stage], self._members):
            started = self._progress(group, State.STARTED)
            update.append(GroupChange.begin(group, started, self._usable_way_back(group), describe=True))
            record.append(GroupChange.record(group, started, self._progress(group, State.CHECKED)))
        shift = self._shift(stage, serving)
        after = shift.after if shift else serving
        mark = TrafficChange(after, after, self._marker(stage, Move.PASS)) if after and not stage.fleets else None
        earlier = _within(self._release.stages[: self._release.stages.index(stage)], self._members)
        return StagePlan(stage, update, shift, record, mark, list(map(self._still_checked, earlier)))

    def _still_checked(self, group: SeenGroup) -> GroupChange:
        return GroupChange(group, expect=still_ours(group, self._progress(group, State.CHECKED)))

    def _usable_way_back(self, group: SeenGroup) -> Version:
        way_back = self._way_back(group)
        if self._target(group).template and not way_back.template:
            raise RolloutError(
                f"{group.name} launches {group.template} and has no instance to tell which version was good. "
                "Set the group to that version's number first, so that there is a way back."
            )
        return way_back

    def _shift(self, stage: Stage, serving: Traffic) -> TrafficChange | None:
        new, share = self._config_id, stage.traffic
        if not (new and share and self._config_changes) or serving.get(new, 0) >= share:
            return None
        old = main_config(self._world.baseline, other_than=new)
        traffic: Traffic = {old: 100 - share, new: share} if old and share < 100 else {new: 100}
        return TrafficChange(serving, traffic, self._marker(stage, Move.SHIFT))

    def _finish(self, group: SeenGroup) -> GroupChange | None:
        if group in self._members:
            checked, done = (self._progress(group, state) for state in (State.CHECKED, State.DONE))
            return replace(GroupChange.record(group, checked, done), describe=True)
        described = GroupChange(group, describe=True)
        return described if described.tags.changed else None


def _within(stages: list[Stage], groups: list[SeenGroup]) -> list[SeenGroup]:
    fleets = {fleet for stage in stages for fleet in stage.fleets}
    return [group for group in groups if group.fleet["name"] in fleets]
