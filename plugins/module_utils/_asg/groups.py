"""Finding Auto Scaling groups, and what their instances carry."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

from .._aws.batches import chunks
from .._aws.connection import Aws, AwsError
from .._core.errors import RolloutError
from .._core.module import Json
from .._core.retries import retry
from .._core.words import listing
from .tags.plan import MOST_TAGS, Tag, tag_value

SELECTION_OPTIONS = {"names": {"type": "list", "elements": "str", "aliases": ["name"]}, "selector": {"type": "dict"}}

# Every instance of a group gets this tag, so one without it has tags that EC2 does not show yet.
GROUP_NAME_KEY = "aws:autoscaling:groupName"

_GROUPS_A_PAGE = 100
_MOST_RETRIES = 8
_FILTER_VALUES_A_CALL = 200


@dataclass(frozen=True)
class Template:
    template_id: str
    version: str
    name: str = field(default="", compare=False)

    @classmethod
    def of(cls, specification: Json | None) -> "Template | None":
        if not specification:
            return None
        name = specification.get("LaunchTemplateName", "")  # A refresh may have been given nothing else.
        return cls(specification.get("LaunchTemplateId") or name, specification.get("Version", "$Default"), name)

    @classmethod
    def launched_by(cls, configuration: Json) -> "Template | None":
        """Of a group, or of a refresh's desired configuration."""
        if mixed := configuration.get("MixedInstancesPolicy"):
            return cls.of(mixed.get("LaunchTemplate", {}).get("LaunchTemplateSpecification"))
        return cls.of(configuration.get("LaunchTemplate"))


@dataclass(frozen=True, slots=True)
class Instance:
    instance_id: str
    lifecycle_state: str
    template: Template | None
    protected: bool
    healthy: bool = True  # As the group sees it.
    instance_type: str | None = None
    launch_configuration: str | None = None
    zone: str | None = None

    @classmethod
    def all_of(cls, described: Iterable[Json], *, leaving: bool = False) -> tuple["Instance", ...]:
        return tuple(
            cls(
                instance["InstanceId"],
                instance["LifecycleState"],
                Template.of(instance.get("LaunchTemplate")),
                instance.get("ProtectedFromScaleIn", False),
                instance.get("HealthStatus", "").lower() != "unhealthy",
                instance.get("InstanceType"),
                instance.get("LaunchConfigurationName"),
                instance.get("AvailabilityZone"),
            )
            for instance in described
            if instance["LifecycleState"].removeprefix("Warmed:").startswith(("Terminat", "Detach")) == leaving
        )

    @property
    def warm(self) -> bool:
        return self.lifecycle_state.startswith("Warmed:")

    @property
    def pending(self) -> bool:
        return self.lifecycle_state.startswith("Pending")

    @property
    def standby(self) -> bool:
        return self.lifecycle_state in ("Standby", "EnteringStandby")

    def __str__(self) -> str:
        return f"{self.instance_id} ({self.lifecycle_state}{', protected from scale-in' * self.protected})"


@dataclass(frozen=True)
class Scaling:
    """How large a group is, and how it treats its instances."""

    desired: int = 0
    least: int = 0
    most: int = 0
    weighted: bool = False  # Whether capacity is counted in other units than instances.
    suspended: frozenset[str] = frozenset()
    has_warm_pool: bool = False
    warm_pool_size: int = 0
    protects_new_instances: bool = False
    target_groups: tuple[str, ...] = ()
    classic_balancers: tuple[str, ...] = ()
    lattice_groups: tuple[str, ...] = ()
    health_check_type: str = ""
    grace_period: int = 0
    warmup: int | None = None
    maintenance_policy: Json = field(default_factory=dict)

    @classmethod
    def of(cls, group: Json) -> "Scaling":
        overrides = group.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}).get("Overrides", ())
        weights = {override.get("WeightedCapacity", "1") for override in overrides}
        warmup = group.get("DefaultInstanceWarmup", -1)  # AWS writes -1 for a setting that was cleared.

        def sources(kind: str, listed: Iterable[str] = ()) -> tuple[str, ...]:
            attached = (one["Identifier"] for one in group.get("TrafficSources", ()) if one.get("Type") == kind)
            return tuple(dict.fromkeys([*listed, *attached]))

        return cls(
            group.get("DesiredCapacity", 0),
            group.get("MinSize", 0),
            group.get("MaxSize", 0),
            bool(weights - {"1"}) or group.get("DesiredCapacityType", "units") != "units",
            frozenset(process["ProcessName"] for process in group.get("SuspendedProcesses", ())),
            "WarmPoolConfiguration" in group,
            group.get("WarmPoolSize", 0),
            group.get("NewInstancesProtectedFromScaleIn", False),
            sources("elbv2", group.get("TargetGroupARNs", ())),
            sources("elb", group.get("LoadBalancerNames", ())),
            sources("vpc-lattice"),
            group.get("HealthCheckType", ""),
            group.get("HealthCheckGracePeriod", 0),
            warmup if warmup >= 0 else None,
            {key: value for key, value in group.get("InstanceMaintenancePolicy", {}).items() if value >= 0},
        )

    @property
    def load_balanced(self) -> bool:
        return bool(self.target_groups or self.classic_balancers or self.lattice_groups)

    @property
    def unheeded_checks(self) -> list[str]:
        """The health check types that the group would need, for AWS to notice an instance that serves nothing."""
        needed = {"ELB": self.target_groups or self.classic_balancers, "VPC_LATTICE": self.lattice_groups}
        return [kind for kind, sources in needed.items() if sources and kind not in self.health_check_type]


@dataclass(frozen=True)
class Group:
    name: str
    arn: str
    tags: dict[str, Tag]
    instances: tuple[Instance, ...] = ()  # Without those that are leaving.
    template: Template | None = None
    mixed_policy: Json | None = None
    launch_configuration: str | None = None
    scaling: Scaling = field(default_factory=Scaling)
    leaving: tuple[Instance, ...] = ()  # They run on while they drain, and while a lifecycle hook holds them.
    subnets: tuple[str, ...] = ()
    unread_in_warm_pool: int = 0  # How many instances a denied read has left out.

    @classmethod
    def of(cls, group: Json) -> "Group":
        return cls(
            group["AutoScalingGroupName"],
            group["AutoScalingGroupARN"],
            {tag["Key"]: Tag(tag.get("Value", ""), tag["PropagateAtLaunch"]) for tag in group.get("Tags", ())},
            Instance.all_of(group.get("Instances", ())),
            Template.launched_by(group),
            group.get("MixedInstancesPolicy"),
            group.get("LaunchConfigurationName"),
            Scaling.of(group),
            Instance.all_of(group.get("Instances", ()), leaving=True),
            tuple(filter(None, group.get("VPCZoneIdentifier", "").split(","))),
        )

    @property
    def overrides(self) -> list[Json]:
        return list((self.mixed_policy or {}).get("LaunchTemplate", {}).get("Overrides", ()))

    @property
    def picks_by_attributes(self) -> bool:
        """A refresh of such a group takes no desired configuration, and cannot skip matching instances."""
        return any("InstanceRequirements" in override for override in self.overrides)

    @property
    def capacity(self) -> list[Instance]:
        """The instances that count towards the desired capacity."""
        return [instance for instance in self.instances if not (instance.warm or instance.standby)]

    @property
    def is_short(self) -> bool:
        return len(self.capacity) < self.scaling.desired

    def value(self, key: str) -> str | None:
        return self.tags[key].value if key in self.tags else None


@dataclass(frozen=True)
class Selection:
    names: tuple[str, ...]
    selector: dict[str, str]

    @classmethod
    def of(cls, names: list[str] | None, selector: Json | None, *, may_be_empty: bool = False) -> "Selection":
        if may_be_empty and names == [] and selector is None:
            return cls((), {})
        if bool(names) == bool(selector):
            raise RolloutError("Give either group names or a selector. An empty selector would match every group.")
        if not all(names or ()):
            raise RolloutError("A group's name is empty.")
        return cls(
            tuple(dict.fromkeys(names or ())), {key: tag_value(key, value) for key, value in (selector or {}).items()}
        )

    def missing_from(self, groups: Iterable[Group]) -> list[str]:
        found = {group.name for group in groups}
        return [name for name in self.names if name not in found]

    def not_found(self, region: str, names: Iterable[str]) -> str:
        quoted = listing(f'"{name}"' for name in names)
        selector = ", ".join(f"{key}={value}" for key, value in self.selector.items())
        sought = f"is named {quoted}" if quoted else f"matches the selector {selector}"
        return f"No Auto Scaling group in {region} {sought}."


def read_groups(aws: Aws, selection: Selection, *, instances: bool) -> list[Group]:
    """The groups that exist: in the order named, or by name."""
    if selection.selector:
        filters = [{"Name": f"tag:{key}", "Values": [value]} for key, value in selection.selector.items()]
        described = _describe(aws, instances, Filters=filters)
    else:
        # A full page can come with a token for an empty one.
        pages = chunks(selection.names, _GROUPS_A_PAGE)
        described = (
            one for page in pages for one in islice(_describe(aws, instances, AutoScalingGroupNames=page), len(page))
        )
    # Status is set only on a group that is being deleted.
    found = {one["AutoScalingGroupName"]: Group.of(one) for one in described if not one.get("Status")}
    return [found[name] for name in selection.names or sorted(found) if name in found]


def find_groups(aws: Aws, selection: Selection, *, instances: bool) -> list[Group]:
    groups = read_groups(aws, selection, instances=instances)
    missing = selection.missing_from(groups)
    if missing or (selection.selector and not groups):
        raise RolloutError(selection.not_found(aws.region, missing))
    return groups


def all_groups(aws: Aws, *, with_tag: str | None = None) -> list[Group]:
    filters = {"Filters": [{"Name": "tag-key", "Values": [with_tag]}]} if with_tag else {}
    return [Group.of(one) for one in _describe(aws, instances=False, **filters) if not one.get("Status")]


def with_warm_pool(aws: Aws, group: Group) -> Group:
    """The group with its warm pool's members among its instances, as a scale-out would put them in service."""
    if group.scaling.has_warm_pool:
        with aws.unless_denied("autoscaling:DescribeWarmPool", "instances in warm pools are not looked at"):
            pool = Instance.all_of(
                aws.pages("autoscaling", "DescribeWarmPool", "Instances", AutoScalingGroupName=group.name)
            )
            known = {instance.instance_id for instance in group.instances}
            return replace(group, instances=(*group.instances, *(one for one in pool if one.instance_id not in known)))
        return replace(group, unread_in_warm_pool=group.scaling.warm_pool_size)
    return group


def read_instance_tags(aws: Aws, groups: Iterable[Group], keys: Collection[str] | None) -> dict[str, dict[str, str]]:
    """Each instance's tags with these keys, or all of its tags."""
    tags: dict[str, dict[str, str]] = {instance.instance_id: {} for group in groups for instance in group.instances}
    if keys is not None and not keys:
        return tags
    # EC2 reads these characters as wildcards, so such keys are picked out here.
    asked = list(keys) if keys and len(keys) <= MOST_TAGS and set("*?\\").isdisjoint("".join(keys)) else []
    by_key = [{"Name": "key", "Values": asked}] if asked else []
    for ids in chunks(list(tags), _FILTER_VALUES_A_CALL - len(asked)):
        filters = [{"Name": "resource-id", "Values": ids}, *by_key]
        for tag in aws.pages("ec2", "DescribeTags", "Tags", Filters=filters, MaxResults=1000):
            if keys is None or tag["Key"] in keys:
                tags[tag["ResourceId"]][tag["Key"]] = tag.get("Value", "")
    return tags


def describe_instances(aws: Aws, ids: list[str]) -> dict[str, Json]:
    """What EC2 says of each instance that it knows."""
    return {
        instance["InstanceId"]: instance
        for page in chunks(ids, _FILTER_VALUES_A_CALL)
        for reservation in aws.pages(
            "ec2", "DescribeInstances", "Reservations", Filters=[{"Name": "instance-id", "Values": page}]
        )
        for instance in reservation["Instances"]
    }


def write_to_group(aws: Aws, operation: str, **arguments: Any) -> None:
    """A write that is safe to repeat. If a repeat is refused, the error still says that the first may have arrived."""
    unanswered = False

    def may_repeat(error: RolloutError, retries: int) -> bool:
        nonlocal unanswered
        if not isinstance(error, AwsError):
            return False
        again = error.outcome_unknown and retries < _MOST_RETRIES
        error.outcome_unknown = unanswered = unanswered or error.outcome_unknown
        return again

    retry(partial(aws.call, "autoscaling", operation, repeatable=False, **arguments), may_repeat)


def _describe(aws: Aws, instances: bool, **arguments: object) -> Iterator[Json]:
    if not instances:
        arguments["IncludeInstances"] = False
    return aws.pages(
        "autoscaling", "DescribeAutoScalingGroups", "AutoScalingGroups", MaxRecords=_GROUPS_A_PAGE, **arguments
    )
