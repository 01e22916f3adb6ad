"""Planned changes to groups and traffic, and the module arguments that carry them out."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...module_utils._asg.connection import PLACE_OPTIONS
from ...module_utils._asg.tags import TagPlan, WantedTag, parse_tags, plan_tags, tag_value
from ...module_utils._endpoints.history import Traffic
from ...module_utils._module import Json
from .records import PROGRESS_TAG, WAY_BACK_TAG, Marker, Progress, Version
from .world import SeenGroup


@dataclass(frozen=True)
class TrafficChange:
    before: Traffic
    after: Traffic
    marker: Marker

    def as_arguments(self) -> Json:
        return {"traffic": self.after, "expected": self.before, "label": self.marker.label}


@dataclass(frozen=True)
class GroupChange:
    group: SeenGroup
    target: Version = field(default_factory=Version)
    write: dict[str, str | None] = field(default_factory=dict)
    expect: dict[str, str | None] = field(default_factory=dict)
    describe: bool = False  # Also set the fleet's descriptive tags.

    @classmethod
    def begin(cls, group: SeenGroup, progress: Progress, way_back: Version, *, describe: bool) -> "GroupChange":
        write: dict[str, str | None] = {WAY_BACK_TAG: way_back.encode(), PROGRESS_TAG: progress.encode()}
        return cls(group, progress.target, write, {PROGRESS_TAG: group.value(PROGRESS_TAG)}, describe)

    @classmethod
    def record(cls, group: SeenGroup, before: Progress, after: Progress) -> "GroupChange":
        return cls(group, write={PROGRESS_TAG: after.encode()}, expect=still_ours(group, before))

    @property
    def tags(self) -> TagPlan:
        """Raises for what AWS would refuse, so that a plan fails where the release would."""
        wanted = {
            key: WantedTag(tag_value(key, value), False) for key, value in self.write.items() if value is not None
        }
        removed = self.write.keys() - wanted.keys()
        if self.describe:
            wanted |= parse_tags(self.group.fleet["tags"])
        if self.target.config:
            wanted[self.group.fleet["tag_key"]] = WantedTag(self.target.config, True)
        return plan_tags(self.group.name, self.group.tags, wanted, removed)


def still_ours(group: SeenGroup, progress: Progress) -> dict[str, str | None]:
    stamp = {group.fleet["tag_key"]: progress.target.config} if progress.target.config else {}
    return {PROGRESS_TAG: progress.encode(), **stamp}


def as_fleets(changes: Iterable[GroupChange], *, hurry: bool = False) -> list[Json]:
    """The `fleets` of fleet_state. Groups go by name, so that a selector cannot widen after the plan."""
    alike = defaultdict(list)
    for change in changes:
        alike[change.group.fleet["name"], change.target, change.describe].append(change)
    return [_as_fleet(members, hurry) for members in alike.values()]


def _as_fleet(members: list[GroupChange], hurry: bool) -> Json:
    fleet, target = members[0].group.fleet, members[0].target
    # A rollback must not pause, nor be stopped by the alarm that caused it.
    slow = ("checkpoint_percentages", "checkpoint_delay", "bake_time", "alarms", "auto_rollback") if hurry else ()
    arguments = {
        **{key: fleet.get(key) for key in ("name", "tag_key", "refresh", *PLACE_OPTIONS)},
        "groups": [member.group.name for member in members],
        "config_id": target.config,
        "launch_template_version": target.template and int(target.template),
        "tags": fleet["tags"] if members[0].describe else None,
        "preferences": {key: value for key, value in fleet["preferences"].items() if key not in slow},
        "records": {member.group.name: {"write": member.write, "expect": member.expect} for member in members},
    }
    return {key: value for key, value in arguments.items() if value is not None}
