"""A release's plan as a value, and as the arguments of the role's tasks."""

import math
from dataclasses import dataclass

from ...module_utils._durations import seconds
from ...module_utils._module import Json
from .changes import GroupChange, TrafficChange, as_fleets
from .release import Stage


@dataclass(frozen=True)
class StagePlan:
    stage: Stage
    update: list[GroupChange]
    shift: TrafficChange | None
    record: list[GroupChange]
    mark: TrafficChange | None
    earlier: list[GroupChange]  # Only expectations: a rollback or a rival on an earlier stage stops this one.

    def as_arguments(self) -> Json:
        return {
            **{key: getattr(self.stage, key) for key in ("name", "checks", "bake", "interval", "timeout")},
            "update": as_fleets([*self.earlier, *self.update]),
            "shift": self.shift and self.shift.as_arguments(),
            "idle": 0 if self.stage.checks else math.ceil(seconds(self.stage.bake, "bake")),
            "record": as_fleets([*self.earlier, *self.record]),
            "mark": self.mark and self.mark.as_arguments(),
        }


@dataclass(frozen=True)
class ReleasePlan:
    serial: int
    tidy: list[GroupChange]  # The last records of an earlier release, which was stopped while writing them.
    stages: list[StagePlan]  # Those that have not passed.
    gate: Stage | None
    interrupted: bool  # Someone else rolled out since this release began.
    confirm: list[GroupChange]
    promote: TrafficChange | None
    finish: list[GroupChange]
    enable: bool = False

    @property
    def before_gate(self) -> list[StagePlan]:
        stages = [plan.stage for plan in self.stages]
        return self.stages[: stages.index(self.gate)] if self.gate else self.stages

    @property
    def changes_what_serves(self) -> bool:
        return bool(self.stages or self.promote)

    @property
    def has_work(self) -> bool:
        return self.changes_what_serves or bool(self.tidy or self.finish or self.enable)

    @property
    def group_changes(self) -> list[GroupChange]:
        return [*(change for stage in self.stages for change in stage.update), *self.finish]

    def as_arguments(self) -> Json:
        return {
            "serial": self.serial,
            "tidy": as_fleets(self.tidy),
            "stages": [plan.as_arguments() for plan in self.before_gate],
            "gate": self.gate and self.gate.name,
            "confirm": as_fleets(self.confirm),
            "promote": self.promote and self.promote.as_arguments(),
            "finish": as_fleets(self.finish),
            "enable": self.enable,
        }
