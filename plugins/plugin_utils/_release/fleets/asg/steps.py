"""The steps that read and change Auto Scaling groups."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from .....module_utils._core.module import Json
from .....module_utils._core.words import listing
from ...inputs.model import Fleet, Manifest
from ...plans.changes import Change
from ...state.observed import Member
from ...state.records import RELEASE_TAG
from ...state.versions import NEW_NUMBER, NO_STAMP, Version
from ...steps import Module, OnFailure, Step, given
from ..platform import Sources

Item = TypeVar("Item")

# A rollback must not pause, nor be stopped by the alarm that caused it.
_SLOW_PREFERENCES = ("checkpoint_percentages", "checkpoint_delay", "bake_time", "alarms", "auto_rollback")


def read_for_a_plan(manifest: Manifest, fleets: Sequence[Fleet], sources: Sources, *, details: bool) -> Step:
    """Fails on whatever a release could not do."""

    def question(fleet: Fleet) -> Json:
        stages = [stage for stage in manifest.stages if fleet.name in stage.fleets] or manifest.stages
        asked = {"launch_template_version": fleet.pin and int(fleet.pin), "tags": fleet.tags, **_image(fleet, sources)}
        return given(_whole(fleet) | asked | {"timeout": stages[-1].timeout, "percent": stages[0].percent})

    arguments = {"fleets": list(map(question, fleets)), "details": details, "refreshes": details}
    return Step(Module.FLEET_INFO, f"Read the fleets {_names(fleets)}", arguments, only_reads=True)


def read(fleets: Sequence[Fleet], *, health: bool = False) -> Step:
    """Reads what it can, and judges no pin: the version of a bad release may have been deleted."""
    # Two releases may have one image, and then only the contents of its source tell which version is meant.
    asked = [given(_whole(one) | (_image(one, {}) if one.source else {})) for one in fleets]
    arguments = {"fleets": asked, "partial": True, "details": True, "refreshes": True, "health": health}
    return Step(Module.FLEET_INFO, f"Read the fleets {_names(fleets)}", arguments, OnFailure.GO_ON, only_reads=True)


def search(fleets: Sequence[Fleet]) -> Step:
    arguments = {"fleets": [given(_whole(one)) for one in fleets], "partial": True, "others_with_tag": RELEASE_TAG}
    return Step(Module.FLEET_INFO, "Look for the release's other groups", arguments, OnFailure.GO_ON, only_reads=True)


def identify_caller(fleet: Fleet) -> Step:
    arguments = {"fleets": [given(_whole(fleet))], "caller": True, "partial": True}
    return Step(Module.FLEET_INFO, "Ask AWS who is releasing", arguments, OnFailure.GO_ON, only_reads=True)


def create_versions(fleets: Sequence[Fleet], sources: Sources) -> Step:
    images = listing(dict.fromkeys(fleet.image for fleet in fleets if fleet.image))
    arguments = {"fleets": [given(_whole(fleet) | _image(fleet, sources)) for fleet in fleets]}
    return Step(Module.IMAGE, f"Create launch template versions with {images}", arguments)


def copy_version(member: Member, way_back: Version) -> Step:
    """Finds or makes a version of the member's present template that has the way back's image."""
    is_own = way_back.template and way_back.template.id == member.template_id
    source = way_back.number if is_own else member.launches.number
    sources = {member.fleet.name: {member.name: int(source)}} if source else {}
    step = create_versions([replace(member.alone, image=way_back.image, source=None)], sources)
    return replace(step, title=f"Find or create a version with {way_back.image} for {member.name}").optional()


def update(title: str, changes: Sequence[Change], timeout: int, owner: str, *, left_out: Sequence[str] = ()) -> Step:
    """`left_out` are the alarms not to heed."""
    fleets = _fleet_states(changes)
    for fleet in fleets:
        alarms = [name for name in fleet["preferences"].get("alarms", ()) if name not in left_out]
        fleet["preferences"] = given(fleet["preferences"] | {"alarms": alarms or None})
    return Step(Module.FLEETS, title, {"fleets": fleets, "timeout": timeout, "owner": owner})


def roll_back(title: str, changes: Sequence[Change], timeout: int, owner: str) -> Step:
    arguments: Json = update(title, changes, timeout, owner).arguments | {"supersede": True, "keep_going": True}
    fleets = {change.member.fleet.name: change.member.fleet for change in changes}
    for fleet in arguments["fleets"]:
        fleet["preferences"] = preferences_for_a_rollback(fleets[fleet["name"]])
    return Step(Module.FLEETS, title, arguments)


def preferences_for_a_rollback(fleet: Fleet) -> Json:
    """AWS takes a maximum of at most 100 above the minimum, so a lower minimum brings the usual maximum down."""
    usual = {key: value for key, value in fleet.preferences.items() if key not in _SLOW_PREFERENCES}
    least = fleet.rollback_preferences.get("min_healthy_percentage")
    if "max_healthy_percentage" in usual and least is not None:
        usual["max_healthy_percentage"] = min(usual["max_healthy_percentage"], least + 100)
    return usual | fleet.rollback_preferences


def record(title: str, changes: Sequence[Change]) -> Step:
    """Writes the records only if every group is at its goal."""
    fleets = [fleet | {"confirm": True} for fleet in _fleet_states(changes)]
    return Step(Module.FLEETS, title, {"fleets": fleets})


def cancel_refreshes(members: Iterable[Member]) -> list[Step]:
    return [
        _on(Module.REFRESH, f"Cancel an earlier release's refresh of {_names(alike)}", alike, state="cancelled")
        for alike in _by_fleet(members)
    ]


def describe(members: Iterable[Member]) -> list[Step]:
    return [
        _on(
            Module.TAGS,
            f"Tag {_names(alike)} with {listing(tags)}",
            alike,
            tags=[{"key": key, "value": tags[key]} for key in tags],
        )
        for alike in _by_fleet(members)
        for tags in [alike[0].fleet.tags]
    ]


def remove(keys: Mapping[Member, list[str]]) -> list[Step]:
    return [
        _on(Module.TAGS, f"Remove the release's tags from {_names(alike)}", alike, tags=sorted(every), state="absent")
        for alike in _by_fleet(keys)
        for every in [{key for member in alike for key in keys[member]}]
    ]


def watched(inside: Mapping[Member, Version], outside: Mapping[Member, Version]) -> Json:
    return {"fleets": _instances_of(inside), "baseline_fleets": _instances_of(outside)}


def _instances_of(versions: Mapping[Member, Version]) -> list[Json]:
    """Tells a check where the instances are, and which of them are new."""
    return [
        given({"name": one.fleet.name, **_place(one.alone), "tag_key": one.fleet.tag_key, **_version(versions[one])})
        | {"groups": [member.name for member in alike]}
        for alike in _alike(versions, lambda member: (_where(member), versions[member].config, versions[member].number))
        for one in alike[:1]
    ]


def _on(module: Module, title: str, members: list[Member], **arguments: object) -> Step:
    return Step(module, title, given({"names": [one.name for one in members], **_place(members[0].alone), **arguments}))


def _alike(items: Iterable[Item], kind_of: Callable[[Item], Hashable]) -> list[list[Item]]:
    kinds: dict[Hashable, list[Item]] = defaultdict(list)
    for item in items:
        kinds[kind_of(item)].append(item)
    return list(kinds.values())


def _by_fleet(members: Iterable[Member]) -> list[list[Member]]:
    return _alike(members, _where)


def _where(member: Member) -> Hashable:
    return member.fleet.name, member.account, member.region, member.fleet.tag_key, member.fleet.refresh


def _place(fleet: Fleet) -> Json:
    return {"region": fleet.region, "profile": fleet.profile, "role_arn": fleet.role_arn}


def _whole(fleet: Fleet) -> Json:
    settings = {"tag_key": fleet.tag_key, "refresh": fleet.refresh, "preferences": fleet.preferences}
    return {"name": fleet.name, **_place(fleet), "groups": fleet.groups, "selector": fleet.selector, **settings}


def _image(fleet: Fleet, sources: Sources) -> Json:
    source = {"launch_template_version": fleet.source and int(fleet.source), "image_sources": sources.get(fleet.name)}
    return {"image_id": fleet.image, **source} if fleet.image else {}


def _fleet_states(changes: Iterable[Change]) -> list[Json]:
    """Groups go by name, so that a selector cannot widen after the plan."""
    goals = {change: _goal(change) for change in changes}
    return [
        given(_whole(alike[0].member.alone))
        | {
            "groups": [change.member.name for change in alike],
            "records": {change.member.name: _records(change) for change in alike},
            **goals[alike[0]],
        }
        for alike in _alike(goals, lambda change: (_where(change.member), str(goals[change])))
    ]


def _records(change: Change) -> Json:
    """On another launch template, the goal's number would mean something else."""
    return change.records | ({"template": change.member.template_id} if change.goal.version.number else {})


def _goal(change: Change) -> Json:
    goal = change.goal
    return given(
        {
            **_version(goal.version),
            "unstamp": goal.version.config == NO_STAMP or None,
            "refresh": None if goal.replaces else False,
            "needs_an_instance": goal.needs_an_instance or None,
            "follow": goal.follow,
            "failed": _version(goal.failed) or None,
            **({} if goal.rest is None else {"percent": goal.percent, "rest": _version(goal.rest)}),
        }
    )


def _version(version: Version) -> Json:
    config, number = None if version.config == NO_STAMP else version.config, version.number
    return given(
        {"config_id": config, "launch_template_version": int(number) if number and number != NEW_NUMBER else None}
    )


def _names(named: Iterable[Member | Fleet]) -> str:
    return listing(dict.fromkeys(one.name for one in named), 5)
