"""What a release writes down in the clouds, in format 3. docs/internals.md describes each field."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import accumulate
from urllib.parse import parse_qs, urlencode

from ....module_utils._core.module import Json
from ..inputs.digests import digest
from .versions import CONTAINER, NOTHING, Template, Version

FORMAT = "3"
RELEASE_TAG, SLOTS_TAG, AUTHOR_TAG = "slipway:release", "slipway:previous", "slipway:by"
NAMED = "named"  # In place of a digest, the ID of a rollback to a config that the user named.
ASK_AGAIN = "ask"  # In a rollout's ID, what `Record.must_ask` is in a tag.

_LONGEST_TAG = 256
_LONGEST_ANNOTATION = 2048  # A container's name is long, and Cloud Run has far more room than this.
_LONGEST_SERVICE = 48
_FROM_PARAMETER = "ssm/"
_MARKER = re.compile(r"slipway3-(\d+)-(shift|pass|reset|promote|rollback|revoke|restore)-(\w+)(?:-(\d+-\w+|ask))?\.")

_NEEDED = ("service", "stable", "roster", "over", "stage", "key", "fleet", "follows")
_FLAGS = ("pinned", "touched", "must_ask", "no_refresh")
_DISPENSABLE = ("revoked", "stamp", "emergency")


def short_digest(value: object) -> str:
    return digest(value, 6)


def short_name(service: str) -> str:
    """A service's name as a record holds it."""
    return service if len(service) <= _LONGEST_SERVICE else f"{service[: _LONGEST_SERVICE - 7]}~{short_digest(service)}"


@dataclass(frozen=True, order=True)
class ReleaseId:
    serial: int  # Orders attempts, and tells two at one version apart.
    digest: str  # Of the config and each fleet's pin or image.


class State(StrEnum):
    WAITING = "waiting"
    STARTED = "started"
    CHECKED = "checked"
    DONE = "done"
    REVERTING = "reverting"
    REVERTED = "reverted"


@dataclass(frozen=True)
class Roster:
    """Enough for any one member to tell that another is missing."""

    size: int
    names: str  # A digest of the members.
    places: str  # A digest of their accounts and regions.

    def __str__(self) -> str:
        return f"{self.size}:{self.names}:{self.places}"


@dataclass(frozen=True)
class Record:
    """One member's part in the latest attempt."""

    release: ReleaseId
    state: State
    target: Version
    undo: Version  # What it ran when the attempt began.
    previous: tuple[Version, ...] = ()  # What it ran before the last finished release, and then before the ones before.
    stable: str | None = None  # The digest of the last finished release.
    pinned: bool = False  # The manifest asked for the target's template version. Otherwise it was the member's own.
    run: str | None = None  # Whoever wrote this. A run that finds another's has lost the member.
    service: str | None = None
    roster: Roster | None = None
    over: str | None = None  # A digest of the settled traffic.
    touched: bool = False  # A stage has reached it since it ran `undo`.
    stage: int | None = None  # The position of the last stage that began on it.
    proof: str | None = None  # Of the last stage that passed on it.
    must_ask: bool = False  # An approval that was given before this attempt reached its gate does not count.
    revoked: Version = NOTHING  # What a person has rolled back.
    # How to find and change the member if the manifest no longer says.
    fleet: str | None = None
    key: str | None = None
    no_refresh: bool = False
    follows: str | None = None  # The alias that it follows outside a release.
    # No decision rests on these.
    stamp: str | None = None  # The stamp that it had, if that was not the config of `undo`.
    emergency: bool = False

    @property
    def is_midway(self) -> bool:
        return self.state not in (State.DONE, State.REVERTED)

    @property
    def is_backward(self) -> bool:
        return self.state in (State.REVERTING, State.REVERTED)

    @property
    def is_repair(self) -> bool:
        """The target is that of the last finished release."""
        return self.stable == self.release.digest

    @property
    def released(self) -> Version:
        """The last version that is known to be good."""
        return self.target if self.is_repair else self.undo

    @property
    def brought(self) -> Version:
        return self.target.beyond(self.undo)

    @property
    def asked(self) -> Version:
        """What it brought at the manifest's request."""
        return self.brought if self.pinned else Version(self.brought.config)

    @property
    def remembered(self) -> list[Version]:
        """The versions that have served well, newest first, and then a finished one that a person rolled back."""
        had_finished = self.is_backward and self.touched and self.stage is None
        is_revoked = had_finished and self.revoked and self.revoked == self.asked
        return [self.released, *self.previous, *([self.target] if is_revoked else [])]

    def reverted(self) -> "Record":
        return replace(self, state=State.REVERTED, follows=None)

    def finished(self) -> "Record":
        previous = self.previous if self.is_repair else (self.undo, *self.previous)
        revoked = Version() if self.target.has_part_of(self.revoked) else self.revoked
        closed = replace(self, state=State.DONE, stable=self.release.digest, previous=previous, revoked=revoked)
        return replace(closed, stage=None, must_ask=False)

    @property
    def stored(self) -> str:
        return self.tags[RELEASE_TAG]

    @cached_property
    def tags(self) -> dict[str, str]:
        """The slots go in one tag, the progress in the other, and the rest wherever there is room."""
        tags, has_room = self._packed(self.previous)
        if self.previous and not has_room:  # Config IDs can be long, and the rollouts remember this one too.
            tags, _ = self._packed([Version(template=self.previous[0].template)])
        return tags

    def _packed(self, previous: Sequence[Version]) -> tuple[dict[str, str], bool]:
        release, undo, has_room = self.release, None if self.state is State.DONE else self.undo, True
        templates = (one.template for one in (self.target, self.undo) if one.template)
        most = _LONGEST_ANNOTATION if any(one.id == CONTAINER for one in templates) else _LONGEST_TAG
        progress = [("serial", release.serial), ("id", release.digest), ("state", self.state.value), ("run", self.run)]
        tags = {
            RELEASE_TAG: _encode([*progress, ("target", self.target), ("proof", self.proof)]),
            SLOTS_TAG: _encode([("undo", undo), *(("previous", version) for version in previous[:1])]),
        }
        for name in (*_NEEDED, *_FLAGS, *_DISPENSABLE):
            if (value := getattr(self, name)) or (name == "stage" and value == 0):
                field = _field(name, value)
                key = next((key for key, text in tags.items() if len(text + field) <= most), None)
                has_room = has_room and bool(key or name in _DISPENSABLE[1:])
                if key or name not in _DISPENSABLE:
                    tags[key or SLOTS_TAG] += field
        older = accumulate((_field("previous", version) for version in previous[1:]), initial=tags[SLOTS_TAG])
        return tags | {SLOTS_TAG: max(older, key=lambda text: len(text) if len(text) <= most else 0)}, has_room

    @classmethod
    def decode(cls, fields: "Fields") -> "Record":
        """`fields` are those of both tags. Raises ValueError for what cannot be read."""
        target, state, stage = _version(fields.need("target")), State(fields.need("state")), fields.get("stage")
        size, names, places = (fields.get("roster") or "0::").split(":")
        texts = ("stable", "run", "service", "over", "proof", "fleet", "key", "follows", "stamp")
        plain: Json = {name: fields.get(name) for name in texts}
        plain |= {name: bool(fields.get(name)) for name in (*_FLAGS, "emergency")}
        return cls(
            ReleaseId(int(fields.need("serial")), fields.need("id")),
            state,
            target,
            target if state is State.DONE else _version(fields.need("undo")),
            tuple(map(_version, fields.every("previous"))),
            roster=Roster(int(size), names, places) if names else None,
            stage=int(stage) if stage else None,
            revoked=_version(fields.get("revoked") or ":::"),
            **plain,
        )


@dataclass(frozen=True)
class Author:
    """Who began a release and who undid it. No decision rests on it, so it is cut to fit."""

    serial: int
    by: str = ""
    at: str = ""
    note: str = ""
    emergency: str = ""  # The checks that were skipped, and the bake that was set.
    since: str = ""  # When its last stage began or passed.
    failure: str = ""  # What ended it, if it did not end well.
    undone: int = 0  # The serial of the rollback that the rest is about. One that a person chose outlasts its attempt.
    undone_by: str = ""
    undone_at: str = ""
    why: str = ""
    resumed_by: str = ""  # Who ran it last, if that is not its author.

    @property
    def is_undone(self) -> bool:
        return bool(self.undone_at) and self.undone == self.serial

    def remembering(self, other: "Author | None") -> "Author":
        if other is None:
            return self
        return replace(self, undone=other.undone, undone_by=other.undone_by, undone_at=other.undone_at, why=other.why)

    def encode(self) -> str:
        texts = {
            name: getattr(self, name)
            for name in ("by", "resumed_by", "emergency", "note", "failure", "undone_by", "why")
        }
        while True:
            given = [(name, text) for name, text in texts.items() if text]
            whole = ((name, getattr(self, name) or None) for name in ("at", "since", "undone", "undone_at"))
            fields = [("serial", self.serial), *whole, *given]
            if len(tag := _encode(fields)) <= _LONGEST_TAG:
                return tag
            name, text = max(given, key=lambda field: len(_field(*field)))
            texts[name] = text[:-4][:_LONGEST_TAG] + "..."

    @classmethod
    def decode(cls, fields: "Fields") -> "Author":
        names = ("by", "at", "resumed_by", "note", "emergency", "since", "failure", "undone_by", "undone_at", "why")
        texts = {name: fields.get(name) or "" for name in names}
        return cls(int(fields.need("serial")), undone=int(fields.get("undone") or 0), **texts)


class Move(StrEnum):
    SHIFT = "shift"
    PASS = "pass"  # Repeats the traffic, to record a pass where there is no group to hold it.
    RESET = "reset"  # Repeats the settled traffic before an attempt starts over, so that Google's pruning spares it.
    PROMOTE = "promote"
    ROLLBACK = "rollback"
    REVOKE = "revoke"  # A rollback that a person chose.
    RESTORE = "restore"  # The same, to a config that they named.


@dataclass(frozen=True)
class Marker:
    """What a rollout's ID says about it."""

    release: ReleaseId
    move: Move
    proof: str | None = None

    @property
    def label(self) -> str:
        parts = [f"slipway{FORMAT}", str(self.release.serial), self.move, self.release.digest, self.proof]
        return "-".join(filter(None, parts))

    @property
    def is_provisional(self) -> bool:
        return self.move in (Move.SHIFT, Move.PASS)

    @property
    def is_backward(self) -> bool:
        return self.move in (Move.ROLLBACK, Move.REVOKE, Move.RESTORE)

    @classmethod
    def decode(cls, rollout_id: str) -> "Marker | None":
        match = _MARKER.match(rollout_id)
        return cls(ReleaseId(int(match[1]), match[3]), Move(match[2]), match[4]) if match else None


class Fields:
    """The URL-encoded fields of one or more tags."""

    def __init__(self, *texts: str) -> None:
        self._values = parse_qs("&".join(texts), keep_blank_values=True)

    def every(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def get(self, name: str) -> str | None:
        return next(iter(self.every(name)), None) or None

    def need(self, name: str) -> str:
        if (value := self.get(name)) is None:
            raise ValueError(f"no {name}")
        return value


def _text_of(version: Version) -> str:
    template = version.template or Template(None, None)
    if template.id == CONTAINER:
        return ":".join([version.config or "", CONTAINER, "", str(template.image).replace(":", "~")])
    image = f"{_FROM_PARAMETER * template.from_parameter}{template.image or ''}"
    return ":".join([version.config or "", template.id or "", template.number or "", image])


def _version(text: str) -> Version:
    config, template_id, number, image = text.rsplit(":", 3)
    if template_id == CONTAINER:
        return Version(config or None, Template.of_container(image.replace("~", ":")))
    ami = image.removeprefix(_FROM_PARAMETER)
    template = Template(template_id or None, str(int(number)) if number else None, ami or None, ami != image)
    return Version(config or None, template if number or ami else None)


def _encode(fields: Iterable[tuple[str, object]]) -> str:
    return f"v={FORMAT}" + "".join([_field(name, value) for name, value in fields if value is not None])


@lru_cache(maxsize=1024, typed=True)  # A plan encodes the same few values for each of its groups and stages.
def _field(name: str, value: object) -> str:
    text = _text_of(value) if isinstance(value, Version) else 1 if value is True else value
    return "&" + urlencode([(name, text)], safe=":@/()$")
