"""What a group's instances are to run, and which of them do not."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..._core.errors import ConflictError
from ..._core.module import Json
from ..groups import Group, Instance
from ..preferences import treatment
from ..templates import has_own_template, version_running

Carried = Mapping[str, Mapping[str, str]]  # Each instance's tags.


@dataclass(frozen=True)
class Setting:
    """What a group launches, or an instance runs. A tag of None is absent, and a version of None is any."""

    tags: Mapping[str, str | None]
    version: str | None

    def has_tags_of(self, tags: Mapping[str, str]) -> bool:
        return all(tags.get(key) == value for key, value in self.tags.items())

    def has_version_of(self, group: Group, instance: Instance) -> bool:
        return self.version in (None, version_running(group, instance)) or has_own_template(group, instance)

    def is_run_by(self, group: Group, instance: Instance, carried: Carried) -> bool:
        return self.has_tags_of(carried[instance.instance_id]) and self.has_version_of(group, instance)

    def unmet_by(self, group: Group) -> "Setting":
        """The part of it that the group does not launch."""
        tags = {
            key: value
            for key, value in self.tags.items()
            if group.value(key) != value or (value is not None and not group.tags[key].propagate)
        }
        return Setting(tags, self.version if group.template and group.template.version != self.version else None)

    def __bool__(self) -> bool:
        return bool(self.tags or self.version)

    def __str__(self) -> str:
        tags = [f"{key}={value}" if value else f"no {key}" for key, value in self.tags.items()]
        return ", ".join([*tags, *([f"launch template version {self.version}"] if self.version else [])])


@dataclass(frozen=True)
class GroupGoal:
    tags: Mapping[str, str | None]  # What the group and every instance carry.
    version: str | None = None  # The number of the template version that every instance runs.
    pin: str | None = None  # The version to save on the group.
    preferences: Json = field(default_factory=dict)
    supersede: bool = False  # Cancel a refresh that is already running, where otherwise it is waited for.
    percent: int = 100  # Below 100, only this share runs the goal. The others run the rest, which the group launches.
    rest_tags: Mapping[str, str | None] = field(default_factory=dict)
    rest_version: str | None = None
    tags_before: Mapping[str, str | None] = field(default_factory=dict)  # The group's, when the task began.
    may_swap: bool = False  # Replace chosen instances ourselves, where a refresh would replace too many.
    as_configured: bool = False  # Instances must also have the group's launch configuration and instance types.
    must_serve: bool = False  # Most instances must be healthy, also if none is replaced. A release confirms that.
    condemned: list[str] = field(default_factory=list)  # Instances to replace whatever they run.
    timeout: float = 0  # How long the task waits for the end, if it does.
    owner: str = ""  # Whom the tag of a surge names.
    replaces: bool = True  # Or else the task only removes a surge, and as a rollback stops any refresh.
    has_records: bool = False  # Whether the task is part of a release,
    records: Mapping[str, list[str | None]] = field(default_factory=dict)  # and what they are while it holds the group.
    template: str = ""  # How the ID of the launch template ends that the version numbers belong to.
    failed_tags: Mapping[str, str] = field(default_factory=dict)  # What the release that a rollback undoes brought.
    failed_version: str | None = None

    @property
    def is_share(self) -> bool:
        return self.percent < 100

    @property
    def needs_health(self) -> bool:
        return self.must_serve and self.replaces

    @property
    def must_be_whole(self) -> bool:
        """An earlier run of a rollback may have terminated the bad instances, and got none that serve for them."""
        return self.supersede and self.replaces

    @property
    def setting(self) -> Setting:
        return Setting(self.tags, self.version)

    @property
    def rest(self) -> Setting:
        return Setting(self.rest_tags, self.rest_version)

    @property
    def launched(self) -> Setting:
        """What the group launches when the task is done."""
        return self.rest if self.is_share else self.setting

    def conflict_in(self, group: Group) -> ConflictError | None:
        """Why the group is no longer this task's."""
        for key, values in self.records.items():
            if group.value(key) not in values:
                return ConflictError(f"Someone else is releasing to {group.name}: its tag {key} has changed.")
        if not (group.template.template_id if group.template else "").endswith(self.template):
            return ConflictError(f"Someone else has given {group.name} another launch template.")
        return None

    def may_have_failed(self, group: Group, instance: Instance, carried: Carried) -> bool:
        """Unless it is known to have no part of the release that has failed. Its tags may not show yet."""
        parts = [carried[instance.instance_id].get(key) in (value, None) for key, value in self.failed_tags.items()]
        parts += [version_running(group, instance) == self.failed_version] if self.failed_version else []
        return not parts or any(parts)

    def share_of(self, size: int) -> int:
        return -(-size * self.percent // 100)


@dataclass(frozen=True)
class Outdated:
    by_tag: frozenset[str] = frozenset()
    by_version: frozenset[str] = frozenset()  # Or by instance type. AWS's skip matching sees these, and no others.
    otherwise: frozenset[str] = frozenset()
    spared: frozenset[str] = frozenset()  # Outdated, but the preferences say to leave them.

    @classmethod
    def of(cls, group: Group, goal: GroupGoal, carried: Carried) -> "Outdated":
        setting, condemned = goal.setting, set(goal.condemned)
        by_tag, by_version, otherwise = set(), set(), set()
        for instance in group.instances if goal.replaces else ():
            name = instance.instance_id
            if not setting.has_tags_of(carried.get(name, {})):
                by_tag.add(name)
            if not setting.has_version_of(group, instance) or (goal.as_configured and _has_old_type(group, instance)):
                by_version.add(name)
            if name in condemned or (goal.as_configured and _has_old_configuration(group, instance)):
                otherwise.add(name)
        ignored = {one.instance_id for one in group.instances if treatment(one, goal.preferences) == "Ignore"}
        kinds = (
            by_tag - ignored,
            by_version - ignored,
            otherwise - ignored,
            (by_tag | by_version | otherwise) & ignored,
        )
        return cls(*map(frozenset, kinds))

    @property
    def instances(self) -> list[str]:
        return sorted({*self.by_tag, *self.by_version, *self.otherwise})

    @property
    def visible_to_aws(self) -> bool:
        """Whether a refresh that skips matching instances would replace every outdated one."""
        return self.by_tag | self.otherwise <= self.by_version


def _has_old_type(group: Group, instance: Instance) -> bool:
    # With instance requirements in place of types, only AWS knows what is allowed.
    types = {override.get("InstanceType") for override in group.overrides}
    return bool(types) and types.isdisjoint({None, instance.instance_type})


def _has_old_configuration(group: Group, instance: Instance) -> bool:
    return group.launch_configuration not in (None, instance.launch_configuration)
