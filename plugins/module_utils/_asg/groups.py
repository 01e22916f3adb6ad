"""Finding Auto Scaling groups, and what their instances carry."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from .._errors import RolloutError
from .._module import Json
from .._words import listing
from .batches import chunks
from .connection import Aws
from .tags import MOST_TAGS, Tag, tag_value

TARGET_OPTIONS = {"names": {"type": "list", "elements": "str", "aliases": ["name"]}, "selector": {"type": "dict"}}

_GROUPS_A_PAGE = 100
_FILTER_VALUES_A_CALL = 200


@dataclass(frozen=True)
class Template:
    template_id: str
    version: str

    @classmethod
    def of(cls, specification: Json | None) -> "Template | None":
        if not specification:
            return None
        return cls(specification["LaunchTemplateId"], specification.get("Version", "$Default"))


@dataclass(frozen=True, slots=True)
class Instance:
    instance_id: str
    lifecycle_state: str
    template: Template | None
    protected: bool


@dataclass(frozen=True)
class Group:
    name: str
    arn: str
    tags: dict[str, Tag]
    instances: tuple[Instance, ...] = ()  # Without those that are leaving.
    template: Template | None = None
    mixed_policy: Json | None = None

    @classmethod
    def of(cls, group: Json) -> "Group":
        mixed = group.get("MixedInstancesPolicy")
        instances = tuple(
            Instance(
                instance["InstanceId"],
                instance["LifecycleState"],
                Template.of(instance.get("LaunchTemplate")),
                instance.get("ProtectedFromScaleIn", False),
            )
            for instance in group.get("Instances", ())
            if not instance["LifecycleState"].startswith(("Terminat", "Detach"))
        )
        return cls(
            group["AutoScalingGroupName"],
            group["AutoScalingGroupARN"],
            {tag["Key"]: Tag(tag.get("Value", ""), tag["PropagateAtLaunch"]) for tag in group.get("Tags", ())},
            instances,
            Template.of(
                mixed["LaunchTemplate"]["LaunchTemplateSpecification"] if mixed else group.get("LaunchTemplate")
            ),
            mixed,
        )

    def value(self, key: str) -> str | None:
        return self.tags[key].value if key in self.tags else None


@dataclass(frozen=True)
class Target:
    names: tuple[str, ...]
    selector: dict[str, str]

    @classmethod
    def of(cls, names: list[str] | None, selector: Json | None) -> "Target":
        if bool(names) == bool(selector):
            raise RolloutError("Give either group names or a selector. An empty one would match every group.")
        if not all(names or ()):
            raise RolloutError("A group's name is empty.")
        return cls(
            tuple(dict.fromkeys(names or ())), {key: tag_value(key, value) for key, value in (selector or {}).items()}
        )


def read_groups(aws: Aws, target: Target, *, instances: bool) -> list[Group]:
    """The groups that exist: in the order named, or by name."""
    if target.selector:
        filters = [{"Name": f"tag:{key}", "Values": [value]} for key, value in target.selector.items()]
        described = _describe(aws, instances, Filters=filters)
    else:
        # A full page can come with a token for an empty one.
        pages = chunks(target.names, _GROUPS_A_PAGE)
        described = (
            one for page in pages for one in islice(_describe(aws, instances, AutoScalingGroupNames=page), len(page))
        )
    # Status is set only on a group that is being deleted.
    found = {one["AutoScalingGroupName"]: Group.of(one) for one in described if not one.get("Status")}
    return [found[name] for name in target.names or sorted(found) if name in found]


def find_groups(aws: Aws, target: Target, *, instances: bool) -> list[Group]:
    groups = read_groups(aws, target, instances=instances)
    found = {group.name for group in groups}
    if missing := [f'"{name}"' for name in target.names if name not in found]:
        raise RolloutError(f"No Auto Scaling group in {aws.region} is named {listing(missing)}.")
    if not groups:
        selector = ", ".join(f"{key}={value}" for key, value in target.selector.items())
        raise RolloutError(f"No Auto Scaling group in {aws.region} matches the selector {selector}.")
    return groups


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


def _describe(aws: Aws, instances: bool, **arguments: object) -> Iterator[Json]:
    if not instances and aws.accepts("autoscaling", "DescribeAutoScalingGroups", "IncludeInstances"):
        arguments["IncludeInstances"] = False
    return aws.pages(
        "autoscaling", "DescribeAutoScalingGroups", "AutoScalingGroups", MaxRecords=_GROUPS_A_PAGE, **arguments
    )
