"""Fleets: sets of groups, each in its own region and account, that are stamped with the config they serve."""

from collections import Counter
from dataclasses import dataclass

from .._errors import RolloutError
from .._module import Json
from .connection import PLACE_OPTIONS, Accounts, Aws
from .groups import Group, Target, find_groups, read_instance_tags
from .preferences import PREFERENCES_OPTION, check_reversible, parse_preferences
from .tags import WantedTag, describe_tags, parse_tags
from .templates import Versions, versions_running

FLEET_OPTIONS = {
    **PLACE_OPTIONS,
    "name": {"type": "str", "required": True},
    "groups": {"type": "list", "elements": "str"},
    "selector": {"type": "dict"},
    "tag_key": {"type": "str", "default": "endpoints-service-config-id", "no_log": False},
    "tags": {"type": "dict"},
    "launch_template_version": {"type": "int"},
    "refresh": {"type": "bool", "default": True},
    "preferences": PREFERENCES_OPTION,
}


@dataclass(frozen=True)
class Fleet:
    name: str
    aws: Aws
    groups: list[Group]
    tag_key: str
    tags: dict[str, WantedTag]
    version: str | None
    refresh: bool
    preferences: Json


def find_fleets(accounts: Accounts, options: list[Json], *, instances: bool) -> list[Fleet]:
    fleets = [_find(accounts, fleet, instances) for fleet in options]
    owners: dict[str, Fleet] = {}
    for fleet in fleets:
        for group in fleet.groups:
            if (owner := owners.setdefault(group.arn, fleet)) is not fleet:
                raise RolloutError(f'The group {group.name} is in two fleets: "{owner.name}" and "{fleet.name}".')
    return fleets


def describe_fleet(fleet: Fleet) -> list[Json]:
    carried = read_instance_tags(fleet.aws, fleet.groups, [fleet.tag_key])
    stamps = {instance_id: tags.get(fleet.tag_key) for instance_id, tags in carried.items()}
    return [
        {
            "fleet": fleet.name,
            "name": group.name,
            "region": fleet.aws.region,
            **describe_tags(group.tags),
            "launch_template_version": group.template.version if group.template else None,
            "instances": _census(group, stamps),
        }
        for group in fleet.groups
    ]


def _census(group: Group, stamps: dict[str, str | None]) -> list[Json]:
    versions = versions_running(group)
    own = group.template.version if group.template else None
    ids = (instance.instance_id for instance in group.instances)
    kinds = Counter((stamps.get(one), versions.get(one, own)) for one in ids)
    return [
        {"config_id": config_id, "launch_template_version": version, "count": number}
        for (config_id, version), number in kinds.most_common()
    ]


def _find(accounts: Accounts, options: Json, instances: bool) -> Fleet:
    pin = options["launch_template_version"]
    version = None if pin is None else str(pin)
    try:
        target = Target.of(options["groups"], options["selector"])
        tags, preferences = parse_tags(options["tags"] or {}), parse_preferences(options["preferences"])
        if parse_tags({options["tag_key"]: ""}).keys() & tags.keys():
            raise RolloutError(f'tags holds "{options["tag_key"]}", which is the stamp\'s key.')
        aws = accounts.connect(options)
        groups, versions = find_groups(aws, target, instances=instances), Versions(aws)
        for group in groups:
            check_reversible(group, preferences)
            if version:
                versions.number(group, version)
    except RolloutError as error:
        raise RolloutError(f'Fleet "{options["name"]}": {error}') from error
    return Fleet(options["name"], aws, groups, options["tag_key"], tags, version, options["refresh"], preferences)
