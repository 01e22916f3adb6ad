"""What the two clouds say about a release."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from ...module_utils._asg.tags import Tag
from ...module_utils._endpoints.history import History, Rollout, Traffic
from ...module_utils._errors import RolloutError
from ...module_utils._module import Json
from .records import BACKWARD_MOVES, PROGRESS_TAG, WAY_BACK_TAG, Marker, Move, Progress, State, Version
from .release import Release


@dataclass(frozen=True, eq=False)
class SeenGroup:
    fleet: Json
    name: str
    region: str
    tags: dict[str, Tag]
    template: str | None
    instances: dict[Version, int]
    way_back: Version | None
    progress: Progress | None

    @classmethod
    def of(cls, group: Json, release: Release, *, read_records: bool = True) -> "SeenGroup":
        tags = group["tags"]
        try:
            way_back = Version.decode(tags[WAY_BACK_TAG]) if read_records and WAY_BACK_TAG in tags else None
            progress = Progress.decode(tags[PROGRESS_TAG]) if read_records and PROGRESS_TAG in tags else None
        except ValueError as error:
            raise RolloutError(
                f"The tags {WAY_BACK_TAG} and {PROGRESS_TAG} of {group['name']} cannot be read. If a newer version of "
                "slipway.rollout wrote them, upgrade. If they were edited, remove both, which forgets the way back."
            ) from error
        return cls(
            release.fleet(group["fleet"]),
            group["name"],
            group["region"],
            {key: Tag(value, key in group["propagated_tags"]) for key, value in tags.items()},
            group["launch_template_version"],
            {Version(kind["config_id"], kind["launch_template_version"]): kind["count"] for kind in group["instances"]},
            way_back,
            progress,
        )

    def value(self, key: str) -> str | None:
        return self.tags[key].value if key in self.tags else None

    @property
    def stamp(self) -> str | None:
        return self.value(self.fleet["tag_key"])

    @property
    def running_template(self) -> str | None:
        """A number. $Latest may already mean the version that is about to be released."""
        versions = [self.template, *(version.template for version in self.instances)]
        return next((version for version in versions if version and version.isdigit()), None)

    @property
    def is_stamped_by_record(self) -> bool:
        """Its record is of a release with a config, and not only a template version."""
        return bool(self.progress and self.progress.target.config)

    def is_in(self, serial: int) -> bool:
        """That release changed it, and has not been undone on it."""
        return bool(self.progress and self.progress.serial == serial and self.progress.state is not State.REVERTED)

    def outdated(self, target: Version) -> int:
        if not self.fleet["refresh"]:
            return 0
        return sum(number for version, number in self.instances.items() if not _meets(version, target))

    def launches(self, target: Version) -> bool:
        stamp = self.tags.get(self.fleet["tag_key"])
        return _meets(Version(stamp.value if stamp and stamp.propagate else None, self.template), target)

    def is_at(self, target: Version) -> bool:
        return self.launches(target) and not self.outdated(target)

    def recording(self, progress: Progress) -> "SeenGroup":
        return replace(self, progress=progress, tags=self.tags | {PROGRESS_TAG: Tag(progress.encode(), False)})


def _meets(version: Version, target: Version) -> bool:
    return target.config in (None, version.config) and target.template in (None, version.template)


@dataclass(frozen=True)
class World:
    groups: list[SeenGroup]
    history: History

    @classmethod
    def of(cls, release: Release, service: Json, groups: list[Json]) -> "World":
        rollouts = tuple(Rollout(**rollout) for rollout in service.get("rollouts", ()))
        return cls([SeenGroup.of(group, release) for group in groups], History(rollouts))

    @cached_property
    def markers(self) -> list[Marker | None]:
        """One for each rollout that served, newest first. None is a rollout that no release made."""
        return [Marker.in_rollout_id(rollout.rollout_id) for rollout in self.history.served]

    @cached_property
    def provisional(self) -> list[Marker]:
        """The rollouts of an unfinished release, on top of the baseline."""
        return [marker for marker in takewhile(lambda marker: marker and marker.provisional, self.markers) if marker]

    @cached_property
    def settled(self) -> list[Rollout]:
        pairs = zip(self.history.served, self.markers, strict=True)
        return [rollout for rollout, marker in pairs if not (marker and marker.provisional)]

    @property
    def baseline(self) -> Traffic:
        """The last good traffic."""
        return self.settled[0].traffic if self.settled else {}

    @property
    def baseline_id(self) -> str | None:
        return self.settled[0].rollout_id if self.settled else None

    @cached_property
    def _running(self) -> list[Marker]:
        markers = (Marker.in_rollout_id(rollout.rollout_id) for rollout in self.history.rollouts if rollout.running)
        return [marker for marker in markers if marker and not marker.is_backward]

    @property
    def is_moving(self) -> bool:
        """A release's rollout is stuck, and could still take effect."""
        return bool(self._running)

    @cached_property
    def _events(self) -> set[tuple[int, State | Move]]:
        states = {(group.progress.serial, group.progress.state) for group in self.groups if group.progress}
        return {*states, *((marker.serial, marker.move) for marker in self.markers if marker)}

    @property
    def serial(self) -> int:
        """The latest release's, or 0."""
        return max([0, *(serial for serial, _ in self._events), *(marker.serial for marker in self._running)])

    def is_undone(self, serial: int) -> bool:
        """Its rollback has at least begun."""
        return any((serial, event) in self._events for event in (State.REVERTING, State.REVERTED, *BACKWARD_MOVES))

    def is_finished(self, serial: int) -> bool:
        return any((serial, event) in self._events for event in (State.DONE, Move.PROMOTE)) and not self.is_undone(
            serial
        )

    @property
    def can_resume(self) -> bool:
        return self.serial > 0 and not self.is_finished(self.serial) and not self.is_undone(self.serial)

    def is_open(self, group: SeenGroup) -> bool:
        """A release or rollback left it midway, so its way back is still the last good version."""
        progress = group.progress
        return progress is not None and progress.state is not State.REVERTED and not self.is_finished(progress.serial)
