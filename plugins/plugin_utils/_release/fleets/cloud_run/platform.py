"""Cloud Run services as a platform.

A service serves its revisions' shares of the requests, and launches its template, which the next deploy inherits.
A baked image is known with $(config_id) in its name, so that the manifest's image is one version whatever the config.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from .....module_utils._core.module import Json
from .....module_utils._core.module import diff as as_diff
from .....module_utils._core.words import listing
from ...inputs.model import Fleet, Manifest
from ...plans.changes import Change
from ...state.migration import current_record, with_record
from ...state.observed import Cohort, Entry, Member, Observed
from ...state.records import AUTHOR_TAG, RELEASE_TAG, SLOTS_TAG, Record, short_digest
from ...state.versions import ANY_CONFIG, CONFIG_IN_IMAGE, UNKNOWN_CONFIG, Template, Version
from ...steps import Module, OnFailure, Step, given
from ..platform import Sources

ENDS_HARM_AT_ONCE = True


def checked(fleet: Fleet, *, is_recovery: bool) -> Fleet:
    return fleet


# Reading.


def read_for_a_plan(manifest: Manifest, fleets: Sequence[Fleet], sources: Sources, *, details: bool) -> Step:
    return _reading(fleets)


def read(fleets: Sequence[Fleet], *, health: bool = False) -> Step:
    return _reading(fleets, partial=True).optional()


def search(fleets: Sequence[Fleet]) -> Step:
    return _reading(fleets, partial=True, others=True).optional()


def observed_in(result: Json, manifest: Manifest, entries: tuple[Entry, ...], unlisted: Sequence[Fleet]) -> Observed:
    extra = {(fleet.name, name, fleet.region): fleet for fleet in unlisted for name in fleet.groups or ()}
    members = []
    for seen in result["services"]:
        own = extra.get((seen["fleet"], seen["name"], seen["region"]))
        member = with_record(_member(seen, own or manifest.fleet(seen["fleet"]), is_listed=not own), entries)
        # Where an unfinished release of ours has moved requests, its tag is there too.
        members.append(_respecting_a_deploy(member) if seen["rerouted"] or not seen["dark"] else member)
    return Observed.of(members, entries, result)


def others_in(result: Json, manifest: Manifest) -> Iterator[tuple[Fleet, Record]]:
    fleets = {short_digest(fleet.name)[:4]: fleet for fleet in manifest.fleets}
    for other in result.get("others", ()):
        with suppress(ValueError):
            record, reached_by = current_record(other["records"]), manifest.fleet(other["fleet"])
            is_baked = CONFIG_IN_IMAGE in (record.target.image or "")
            proxy = "none" if not record.key else "baked" if is_baked else "pin"
            dropped = replace(reached_by, name=Fleet.DROPPED, image=None, container=None, proxy=proxy)
            fleet = fleets.get(record.fleet or "", replace(dropped, has_unknown_template=record.pinned))
            yield replace(fleet, groups=[other["name"]], region=other["region"], project=other["project"]), record


def _reading(fleets: Sequence[Fleet], **options: bool) -> Step:
    arguments = _task(fleets[0], [_place(fleet) | {"image": fleet.image} for fleet in fleets], **options)
    title = f"Read the fleets {listing(dict.fromkeys(fleet.name for fleet in fleets), 5)}"
    return Step(Module.CLOUD_RUN_INFO, title, arguments, OnFailure.STOP, only_reads=True)


def _respecting_a_deploy(member: Member) -> Member:
    """A version that someone has given all requests in mid-release, such as a hotfix, is the way back from then on."""
    record, serving = member.record, {one.version for one in member.cohorts if one.count}
    if not (record and record.is_midway and len(serving) == 1):
        return member
    (theirs,) = serving
    if theirs.meets(record.undo) or theirs.has_part_of(record.brought):
        return member
    config = theirs.config if member.has_a_proxy and record.undo.config else record.undo.config
    hotfix = Version(config, theirs.template)
    # A rollback that has begun goes on to where it said.
    return replace(member, hotfix=hotfix, record=record if record.is_backward else replace(record, undo=hotfix))


def _member(seen: Json, fleet: Fleet, *, is_listed: bool) -> Member:
    def version(one: Json) -> Version:
        config, image = one["config_id"], one["image"]
        image = image.replace(config, CONFIG_IN_IMAGE) if config and fleet.proxy == "baked" else image
        return Version(ANY_CONFIG if fleet.proxy == "none" else config or UNKNOWN_CONFIG, Template.of_container(image))

    # A split that a rollback has restored is as its user had it, whatever its smaller shares run.
    theirs = seen["serving"][1:] if seen["restored"] else []
    shares = {one["revision"]: one for one in (*seen["serving"], *filter(None, [seen["dark"]]))}
    wanted = Template.of_container(fleet.image) if fleet.image else None
    return Member(
        replace(fleet, project=seen["project"]),
        seen["name"],
        seen["project"],
        seen["region"],
        version(seen["template"]),
        tuple(Cohort(version(one), one["percent"], ignored=one in theirs) for one in shares.values()),
        is_listed=is_listed,
        counts_requests=True,
        is_disturbed=seen["rerouted"] or seen["new_settings"],
        tags=seen["records"],
        templates={wanted.number: wanted} if wanted and wanted.number else {},
        image_version=wanted.number if wanted else None,
        obstacles=tuple(seen["obstacles"]),
        cautions=tuple(seen["cautions"]),
    )


# Writing.


def update(title: str, changes: Sequence[Change], timeout: int, owner: str, *, left_out: Sequence[str] = ()) -> Step:
    return _writing(title, changes, timeout=timeout)


def roll_back(title: str, changes: Sequence[Change], timeout: int, owner: str) -> Step:
    return _writing(title, changes, timeout=timeout, supersede=True, keep_going=True)


def record(title: str, changes: Sequence[Change]) -> Step:
    return _writing(title, changes, confirm=True)


def diff(change: Change, *, described: bool) -> Json | None:
    member, goal = change.member, change.goal
    if not goal.version or member.is_at(goal.version):
        return None
    before = "".join(f"{one.count}% {one.version}\n" for one in member.cohorts)
    after = f"{goal.percent}% {member.its_part_of(goal.version)}\n"
    return as_diff(f"requests of {member.name}", before, after)


def watched(inside: Mapping[Member, Version], outside: Mapping[Member, Version]) -> Json:
    fleets = [_place(one.alone) | _version(one, version) for one, version in inside.items()]
    return {"cloud_run": _task(next(iter(inside)).fleet, fleets)} if inside else {}


def left_by_releases(member: Member, *, with_stamp: bool) -> list[str]:
    """Its proxy keeps its config, as it could not start without one."""
    return [key for key in (SLOTS_TAG, RELEASE_TAG, AUTHOR_TAG) if key in member.tags]


def remove(keys: Mapping[Member, list[str]]) -> list[Step]:
    every = [SLOTS_TAG, RELEASE_TAG, AUTHOR_TAG]
    fleets = [_place(one.alone) | {"records": {one.name: {"remove": every}}, "follow": True} for one in keys]
    title = f"Remove the release's records from {listing((one.name for one in keys), 5)}"
    return [Step(Module.CLOUD_RUN, title, _task(next(iter(keys)).fleet, fleets))]


def _writing(title: str, changes: Sequence[Change], *, confirm: bool = False, **options: object) -> Step:
    fleets = [_place(one.member.alone) | _goal(one) | {"confirm": confirm} for one in changes]
    return Step(Module.CLOUD_RUN, title, _task(changes[0].member.fleet, fleets, **options))


def _goal(change: Change) -> Json:
    member, goal = change.member, change.goal
    share = {"rest": goal.rest, "found": member.running()} if goal.rest is not None else {}
    return {
        **_version(member, goal.version),
        "unstamp": goal.version.config == UNKNOWN_CONFIG,
        "refresh": goal.replaces,
        "records": {member.name: change.records},
        "follow": bool(change.record and not change.record.is_midway),
        "percent": goal.percent,
        **{name: _version(member, version) for name, version in share.items() if version is not None},
    }


def _version(member: Member, version: Version) -> Json:
    config = None if version.config == UNKNOWN_CONFIG else member.its_part_of(version).config
    image = version.image and version.image.replace(CONFIG_IN_IMAGE, config or member.launches.config or "")
    return given({"config_id": config, "image": image})


def _place(fleet: Fleet) -> Json:
    settings = {"project": fleet.project, "container": fleet.container, "proxy": fleet.proxy}
    return {"name": fleet.name, "region": fleet.region, "services": fleet.groups, **settings}


def _task(fleet: Fleet, fleets: list[Json], **options: object) -> Json:
    return given({"service_name": fleet.service, "fleets": list(map(given, fleets)), **options})
