"""Reading what any version has stored. Formats 1 and 2 become format 3 here, and nothing else knows them."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from ....module_utils._endpoints.history import Rollout
from .observed import Entry, Member, traffic_digest
from .records import (
    AUTHOR_TAG,
    FORMAT,
    NAMED,
    RELEASE_TAG,
    SLOTS_TAG,
    Author,
    Fields,
    Marker,
    Move,
    Record,
    ReleaseId,
    State,
    short_digest,
)
from .versions import NO_STAMP, Template, Version

_OLD_MARKER = re.compile(r"slipway([12])-(\d+)-(shift|pass|promote|rollback|restore)(?:-(\w+))?(?:-(\d+-\w+))?\.")


def read_entries(rollouts: Iterable[Rollout]) -> tuple[Entry, ...]:
    return tuple(Entry(one, Marker.decode(one.rollout_id) or _old_marker(one.rollout_id)) for one in rollouts)


def with_record(member: Member, entries: tuple[Entry, ...]) -> Member:
    """The member with what its tags say."""
    author = None
    with suppress(ValueError):
        author = Author.decode(Fields(member.tags.get(AUTHOR_TAG, "")))
    progress, slots = (Fields(member.tags.get(key, "")) for key in (RELEASE_TAG, SLOTS_TAG))
    try:
        if member.stored is None:
            return member
        if progress.get("v") in ("1", "2"):
            record = _old_record(member, progress, slots, entries)
            if failed := progress.get("failed"):
                author = replace(author or Author(record.release.serial), failure=f"The check {failed} did not pass.")
            return replace(member, record=record, author=author)
        return replace(member, record=current_record(member.tags), author=author)
    except ValueError:
        return replace(member, has_unreadable_record=True)


def current_record(tags: Mapping[str, str]) -> Record:
    fields = Fields(tags.get(RELEASE_TAG, ""), tags.get(SLOTS_TAG, ""))
    if set(fields.every("v")) != {FORMAT}:
        raise ValueError("not a known format")
    return Record.decode(fields)


def _old_marker(rollout_id: str) -> Marker | None:
    if not (match := _OLD_MARKER.match(rollout_id)):
        return None
    serial, move = int(match[2]), Move(match[3])
    digest = NAMED if move is Move.RESTORE else match[4] if match[1] == "2" else _format_1_digest(serial)
    return Marker(ReleaseId(serial, digest), move, match[5] if match[1] == "2" else None)


def _format_1_digest(serial: int) -> str:
    """Format 1 knew a release by its serial alone. This sorts before the `rollback_to` that shares the serial."""
    return f"first{serial}"


def _old_record(member: Member, progress: Fields, slots: Fields, entries: tuple[Entry, ...]) -> Record:
    is_format_1, state = progress.get("v") == "1", State(progress.need("state"))
    if slots.get("v") not in (None, "1", "2"):
        raise ValueError("not a known format")
    serial, repair = int(progress.need("serial")), int(progress.get("repair") or 0)
    digest = progress.get("id") or _format_1_digest(serial)
    is_backward = state in (State.REVERTING, State.REVERTED)
    if is_backward and Marker(ReleaseId(serial, NAMED), Move.RESTORE) in (entry.marker for entry in entries):
        digest = NAMED

    def pairs(name: str) -> list[Version]:
        return [_old_version(member, *pair.rpartition(":")[::2]) for pair in slots.every(name)]

    written = _old_version(member, progress.get("config"), progress.get("template"), progress.get("image"))
    way_back = _old_version(member, slots.get("config"), slots.get("template"), slots.get("image"))
    target, undo, previous = written, way_back, pairs("earlier")
    if is_backward:
        # The fields of the target held the way back.
        settled = [Version(entry.config) for entry in entries if entry.rollout.served and not entry.is_provisional]
        known = settled[:1] if repair and written.config else pairs("overtaken")
        target, undo = _undone(member, known[0] if known else Version(), written), written
    elif repair:
        undo = next(iter(pairs("before_repair")), Version())
    elif is_format_1 and not target.template and member.alias and (member.running() or Version()).number != "1":
        target = replace(target, template=(member.running() or Version()).template)  # It may have moved, unrecorded.
    if state is State.DONE and not target.template:
        target = replace(target, template=way_back.template)  # It would have stored one that it had moved.
    if repair or state is State.DONE:
        previous = [way_back, *previous] if way_back else previous
    stamp = (slots.get("stamp") or NO_STAMP) if slots.every("stamp") else None
    if stamp == NO_STAMP and undo.config and state is not State.DONE:
        undo, stamp = replace(undo, config=NO_STAMP), None
    return Record(
        ReleaseId(repair or serial, digest),
        state,
        target,
        undo,
        tuple(previous),
        stable=digest if repair or state is State.DONE else None,
        over=_old_over(progress.get("over"), entries, is_whole_id=is_format_1),
        pinned=bool(written.template) and (state is not State.DONE or member.fleet.releases_templates),
        touched=True,
        stage=_old_stage(progress.get("proof"), state),
        proof=progress.get("proof"),
        key=progress.get("key") or _format_1_key(member, written),
        stamp=stamp,
        emergency=bool(progress.get("emergency")),
    )


def _undone(member: Member, known: Version, way_back: Version) -> Version:
    """A part of the undone target that was not stored is whatever the member has besides its way back."""
    others = [one.beyond(way_back) for one in (member.launches, *(cohort.version for cohort in member.cohorts))]
    config = known.config or (way_back.config and next((one.config for one in others if one.config), way_back.config))
    moved = next((member.template(one.number) for one in others if one.number and way_back.template), None)
    return Version(config, known.template or moved)


def _old_version(member: Member, config: str | None, number: str | None, image: str | None = None) -> Version:
    """No template was stored, so the number is taken for one of the present template, unless the image differs."""
    if not number:
        return Version(config or None)
    template = member.template(str(int(number)))
    if image and image.startswith("ami-") and template.image != image:
        template = Template(None if template.image else template.id, template.number, image)
    return Version(config or None, template)


def _old_over(over: str | None, entries: tuple[Entry, ...], *, is_whole_id: bool) -> str:
    """It named the settled rollout, and now names its traffic."""
    wanted = short_digest(over) if over and is_whole_id else over
    found = (traffic_digest(one.traffic) for one in entries if short_digest(one.rollout.rollout_id) == wanted)
    return next(found, wanted) if wanted else traffic_digest({})


def _old_stage(proof: str | None, state: State) -> int | None:
    passed = int(proof.partition("-")[0]) if proof else -1
    return {State.STARTED: passed + 1, State.CHECKED: max(passed, 0)}.get(state)


def _format_1_key(member: Member, written: Version) -> str | None:
    """Format 1 does not name the stamp's key. If the manifest's is absent, it is the one that holds the config."""
    keys = (key for key in member.propagated if member.stamp is None and member.tags[key] == written.config)
    return next(map(short_digest, keys), None)
