"""Which checks are asked when, and of which instances: in a bake, in the background, and again later."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ....module_utils._core.module import Json
from .. import steps
from ..fleets import every
from ..inputs.model import Stage
from ..run_log import RunLog
from ..state.observed import Member
from ..state.records import Record
from ..state.versions import Version
from ..steps import Step


def new_version(record: Record) -> Version:
    """What tells an instance of the release from the others."""
    return record.target if record.pinned else Version(record.target.config)


@dataclass(frozen=True)
class Watching:
    log: RunLog
    versions: dict[Member, Version]  # That of each member's new instances. With an empty one, all are new.

    def trial(self, stages: Sequence[Stage], *, calls_the_service: bool) -> Step | None:
        """Before anything is new. The background checks of the stages that have passed will be asked too."""
        every = self.log.manifest.stages
        names = [*(name for stage in stages for name in stage.checks), *self._in_background(every)]
        if not (stages and names):
            return None
        planned = [{"name": one.name, "checks": one.checks, **self._timing(one)} for one in stages if one.checks]
        context = self._context(stages[0].name, [fleet.name for fleet in self.log.manifest.fleets])
        return steps.try_checks(list(dict.fromkeys(names)), planned, context | {"probe_service": calls_the_service})

    def bake(self, stage: Stage, seconds: float) -> Step | None:
        """The stage's own checks, or its wait, with the earlier stages' in the background."""
        if stage.checks:
            context = self._context(stage.name, self._scope(stage)) | self._timing(stage)
            step = steps.check(stage, seconds, context)
        elif seconds:
            step = steps.wait(seconds, f"Wait{steps.for_time(seconds)}")
        else:
            return None
        return self.with_background(step, stage, but_for=stage.checks)

    def with_background(self, step: Step, stage: Stage, *, but_for: Collection[str] = ()) -> Step:
        so_far = self._up_to(stage)
        if not (names := [name for name in self._in_background(so_far) if name not in but_for]):
            return step
        interval = min(one.interval for one in so_far if not set(names).isdisjoint(one.checks))
        context = self._context(stage.name, [fleet for one in so_far for fleet in one.fleets])
        context["without_delay"] = self._in_background(so_far[:-1])
        watcher = steps.check_in_background(replace(stage, checks=names, interval=interval), context)
        return replace(step, checks_beside=(watcher,))

    def again(self, stages: Sequence[Stage], seconds: float) -> Step | None:
        """These stages' checks, all at once and each on what its stage looked at."""
        asked: set[tuple[str, frozenset[str]]] = set()
        found = []
        for stage in reversed(stages):
            scope = frozenset(self._scope(stage))
            due = (name for name in stage.checks if name not in self.log.request.skip_checks)
            if names := [name for name in due if (name, scope) not in asked]:
                asked.update((name, scope) for name in names)
                found.append(steps.recheck(replace(stage, checks=names), seconds, self._context(stage.name, scope)))
        return steps.all_at_once(found[::-1], seconds) if found else None

    def _in_background(self, stages: Sequence[Stage]) -> list[str]:
        request, background = self.log.request, self.log.manifest.background
        names = dict.fromkeys(name for stage in stages for name in stage.checks if name in background)
        # An alarm check goes on with the rest of its alarms.
        watched = (name for name in names if not set(background[name] or [name]) <= set(request.left_out))
        return [name for name in watched if name not in request.skip_checks]

    def _up_to(self, stage: Stage) -> list[Stage]:
        stages = self.log.manifest.stages
        return stages[: [one.name for one in stages].index(stage.name) + 1]

    def _scope(self, stage: Stage) -> list[str]:
        """A stage with no fleets watches all that has the release so far."""
        return stage.fleets or [fleet for one in self._up_to(stage) for fleet in one.fleets]

    def _timing(self, stage: Stage) -> Json:
        """Only release_bake ends a bake before its checks can see the release."""
        timing, service = {"bake": f"{stage.duration:f}", "interval": f"{stage.interval:f}"}, self.log.manifest.service
        pick_up = service.pick_up_seconds if service and stage.traffic and not stage.fleets else 0
        return timing | ({"serving_after": f"{pick_up}s"} if self.log.request.bake is None else {})

    def _context(self, stage: str, fleets: Collection[str]) -> Json:
        """What a check's placeholders stand for, and what it may do."""
        log = self.log
        return {
            "facts": {"stage": stage, "config_id": log.config_id, "previous_config_id": log.previous_config_id},
            **every.watched(self.versions, fleets),
            "without_alarms": log.request.left_out,
            "allow_commands": log.request.allow_commands,
            "folder": log.manifest.folder,
        }
