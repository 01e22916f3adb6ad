"""What a group's instances are to run, and which of them do not."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .._module import Json
from .groups import Group
from .templates import versions_running

Carried = Mapping[str, Mapping[str, str]]  # Each instance's tags.


@dataclass(frozen=True)
class Goal:
    tags: Mapping[str, str | None]  # What the group and every instance carry.
    version: str | None = None  # The number of the template version that every instance runs.
    pin: str | None = None  # The version to save on the group.
    preferences: Json = field(default_factory=dict)
    supersede: bool = False  # Cancel a refresh that is already running, where otherwise it is waited for.
    percent: int = 100

    @property
    def is_share(self) -> bool:
        return self.percent < 100

    def share_of(self, size: int) -> int:
        return -(-size * self.percent // 100)


@dataclass(frozen=True)
class Drift:
    by_tag: tuple[str, ...] = ()
    by_version: tuple[str, ...] = ()

    @classmethod
    def of(cls, group: Group, goal: Goal, carried: Carried) -> "Drift":
        ids = [instance.instance_id for instance in group.instances]
        return cls(
            tuple(one for one in ids if any(carried[one].get(key) != value for key, value in goal.tags.items())),
            tuple(one for one, version in versions_running(group).items() if goal.version not in (None, version)),
        )

    @property
    def instances(self) -> list[str]:
        return sorted({*self.by_tag, *self.by_version})
