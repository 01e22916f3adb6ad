"""Planning a release, or the rest of one."""

from dataclasses import dataclass, replace
from functools import cached_property

from ...module_utils._endpoints.history import Traffic, main_config
from ...module_utils._errors import RolloutError
from ...module_utils._module import Json
from .changes import GroupChange, TrafficChange, as_fleets, still_ours
from .records import PROGRESS_TAG, Marker, Move, Progress, State, Version
from .release import Release, Stage, digest
from .world import SeenGroup, World


@dataclass(frozen=True)
class StagePlan:
    stage: Stage
    update: list[GroupChange]
    shift: TrafficChange | None
    record: list[GroupChange]
    mark: TrafficChange | None

    def as_arguments(self) -> Json:
        return {
            **{key: getattr(self.stage, key) for key in ("name", "checks", "bake", "interval", "timeout")},
            "update": as_fleets(self.update),
            "shift": self.shift and self.shift.as_arguments(),
            "record": as_fleets(self.record),
            "mark": self.mark and self.mark.as_arguments(),
        }


@dataclass(frozen=True)
class ReleasePlan:
    serial: int
    over: str | None
    stages: list[StagePlan]  # Those that have not passed.
    gate: Stage | None
    interrupted: bool  # Someone else rolled out since this release began.
    confirm: list[GroupChange]
    promote: TrafficChange | None
    finish: list[GroupChange]
    own_records: list[str]  # The progress tags that this run found or may write.

    @property
    def before_gate(self) -> list[StagePlan]:
        stages = [plan.stage for plan in self.stages]
        return self.stages[: stages.index(self.gate)] if self.gate else self.stages

    @property
    def changes_what_serves(self) -> bool:
        return bool(self.stages or self.promote)

    @property
    def has_work(self) -> bool:
        return self.changes_what_serves or bool(self.finish)

    def as_arguments(self) -> Json:
        return {
            "serial": self.serial,
            "over": self.over,
            "stages": [plan.as_arguments() for plan in self.before_gate],
            "gate": self.gate and self.gate.name,
            "confirm": as_fleets(self.confirm),
            "promote": self.promote and self.promote.as_arguments(),
            "finish": as_fleets(self.finish),
            "own_records": self.own_records,
        }


@dataclass(frozen=True)
class Planner:
    release: Release
    world: World
    config_id: str | None

    def plan(self) -> ReleasePlan:
        serving, stages = self.world.history.traffic, []
        for stage in self.release.stages:
            if not self._has_passed(stage):
                stages.append(plan := self._plan_stage(stage, serving))
                serving = plan.shift.after if plan.shift else serving
        promote = None
        if self.config_id and (self._config_changes or self.world.provisional or any(plan.mark for plan in stages)):
            promote = TrafficChange(serving, {self.config_id: 100}, Marker(self._serial, Move.PROMOTE))
        found = {group.value(PROGRESS_TAG) for group in self.world.groups}
        written = {self._progress(group, state).encode() for group in self._members for state in State}
        return ReleasePlan(
            self._serial,
            self.world.baseline_id,
            stages,
            gate=next((plan.stage for plan in stages if self._needs_approval(plan.stage)), None),
            interrupted=self._interrupted,
            confirm=[
                GroupChange(group, self._target(group), expect=still_ours(group, self._progress(group, State.CHECKED)))
                for group in self._members
            ],
            promote=promote,
            finish=[change for change in map(self._finish, self.world.groups) if change],
            own_records=sorted(filter(None, found | written)),
        )

    def checksum(self, spec_checksum: str | None) -> str:
        """Of what would be released over what. The release's own progress does not change it."""
        groups = sorted((group.fleet["name"], group.name, str(self._way_back(group))) for group in self.world.groups)
        traffic = {config_id: float(share) for config_id, share in self.world.baseline.items()}
        return digest([self.release.checksum, spec_checksum, traffic, groups])[:16]

    @cached_property
    def _serial(self) -> int:
        return self.world.serial + (not self.world.can_resume)

    @cached_property
    def _config_changes(self) -> bool:
        return self.config_id is not None and self.world.baseline != {self.config_id: 100}

    @cached_property
    def _members(self) -> list[SeenGroup]:
        """The groups that take part. A new config is checked on all of them, even one that is already stamped."""
        return [
            group
            for group in self.world.groups
            if self._config_changes or self.world.is_open(group) or not group.is_at(self._target(group))
        ]

    @cached_property
    def _interrupted(self) -> bool:
        """Judged by the first stage alone, as running that again is what clears it."""
        first = self.release.stages[0]
        if not self.world.can_resume:
            return False
        if first.fleets:
            return any(
                group.progress
                and group.progress.serial == self._serial
                and group.progress.over != self.world.baseline_id
                for group in self._members_of(first)
            )
        return not self.world.provisional and any(
            marker and marker.serial == self._serial for marker in self.world.markers
        )

    def _needs_approval(self, stage: Stage) -> bool:
        # An approval rests on the checks before it, which someone else's rollout has made void.
        void = self._interrupted and stage is not self.release.stages[0]
        return stage.approval and (void or stage.name not in self.release.approve)

    def _members_of(self, stage: Stage) -> list[SeenGroup]:
        return [group for group in self._members if group.fleet["name"] in stage.fleets]

    def _target(self, group: SeenGroup) -> Version:
        return Version(self.config_id, self.release.pinned_version(group.fleet["name"]))

    def _progress(self, group: SeenGroup, state: State) -> Progress:
        return Progress(self._serial, state, self._target(group), self.world.baseline_id)

    def _way_back(self, group: SeenGroup) -> Version:
        target = self._target(group)
        kept = group.way_back if self.world.is_open(group) else None
        config = (kept.config if kept else target.config and group.stamp) or main_config(self.world.baseline)
        return Version(config, (kept and kept.template) or (target.template and group.running_template))

    def _marker(self, stage: Stage, move: Move) -> Marker:
        pins = [fleet.get("launch_template_version") for fleet in self.release.fleets]
        return Marker(self._serial, move, digest([stage.name, stage.traffic, self.config_id, pins])[:8])

    def _has_passed(self, stage: Stage) -> bool:
        if stage.fleets:
            return all(
                group.progress == self._progress(group, State.CHECKED) and group.is_at(self._target(group))
                for group in self._members_of(stage)
            )
        if not (self._config_changes or self._members) or not (stage.checks or stage.approval or stage.traffic):
            return True
        return self._marker(stage, Move.PASS) in self.world.provisional

    def _plan_stage(self, stage: Stage, serving: Traffic) -> StagePlan:
        update, record = [], []
        for group in self._members_of(stage):
            started = self._progress(group, State.STARTED)
            update.append(GroupChange.begin(group, started, self._checked_way_back(group), describe=True))
            record.append(GroupChange.record(group, started, self._progress(group, State.CHECKED)))
        shift = self._shift(stage, serving)
        after = shift.after if shift else serving
        mark = TrafficChange(after, after, self._marker(stage, Move.PASS)) if after and not stage.fleets else None
        return StagePlan(stage, update, shift, record, mark)

    def _checked_way_back(self, group: SeenGroup) -> Version:
        way_back = self._way_back(group)
        if self._target(group).template and not way_back.template:
            raise RolloutError(
                f"{group.name} launches {group.template} and has no instance to tell which version was good. "
                "Set the group to that version's number first, so that there is a way back."
            )
        return way_back

    def _shift(self, stage: Stage, serving: Traffic) -> TrafficChange | None:
        if (
            not (self.config_id and self._config_changes and stage.traffic)
            or serving.get(self.config_id, 0) >= stage.traffic
        ):
            return None
        old = main_config(self.world.baseline, other_than=self.config_id)
        split = {old: 100 - stage.traffic, self.config_id: stage.traffic} if old and stage.traffic < 100 else None
        return TrafficChange(serving, split or {self.config_id: 100}, self._marker(stage, Move.SHIFT))

    def _finish(self, group: SeenGroup) -> GroupChange | None:
        checked = self._progress(group, State.CHECKED) if group in self._members else group.progress
        if checked and checked.state is State.CHECKED:
            return replace(GroupChange.record(group, checked, replace(checked, state=State.DONE)), describe=True)
        described = GroupChange(group, describe=True)
        return described if described.tags.changed else None
