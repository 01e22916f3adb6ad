"""What the records and the rollouts say together: the state of the release."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import dropwhile

from ....module_utils._core.words import listing
from .observed import Entry, Member, MemberKey, Observed, labels
from .records import NAMED, Author, Marker, Move, Record, ReleaseId, State, short_name
from .traffic import TrafficState, read_traffic
from .versions import CONFIG_IN_IMAGE, Version


class Phase(StrEnum):
    UNFINISHED = "unfinished"
    FINISHED = "finished"
    ROLLED_BACK = "rolled back"  # Its rollback has begun. It has ended once nothing is midway.


@dataclass(frozen=True)
class Attempt:
    """A release, or the rollback of a finished one."""

    release: ReleaseId
    phase: Phase
    config: str | None = None  # Its target's. For a rollback to a named config, that config.
    is_repair: bool = False
    is_revoked: bool = False  # A person chose to roll it back.

    @property
    def named(self) -> str | None:
        return self.config if self.release.digest == NAMED else None


@dataclass(frozen=True)
class ReleaseState:
    observed: Observed
    current: Attempt | None  # The latest.
    stable: str | None  # The digest of the last finished release, unless that has been rolled back.
    traffic: TrafficState
    members: tuple[Member, ...]  # Each with its record brought up to date with what the others' show.
    overdue: frozenset[MemberKey]  # Those whose stored record is behind in that way.
    owners: Mapping[MemberKey, str]  # The other services that members belong to. Their records are left out.

    @property
    def next_serial(self) -> int:
        return self.current.release.serial + 1 if self.current else 1

    @cached_property
    def records(self) -> list[Record]:
        """Those of the current attempt."""
        release = self.current.release if self.current else None
        return [one.record for one in self.members if one.record and one.record.release == release]

    @cached_property
    def midway(self) -> list[Member]:
        return [one for one in self.members if one.record and one.record.is_midway]

    @property
    def reached(self) -> list[Member]:
        return [one for one in self.midway if one.record and one.record.touched]

    @property
    def own_members(self) -> list[Member]:
        return [one for one in self.members if one.key not in self.owners]

    @property
    def is_midway(self) -> bool:
        is_open = self.current and self.current.phase is Phase.UNFINISHED
        return bool(is_open or self.midway or self.traffic.provisional or self.traffic.stuck)

    @cached_property
    def doubted(self) -> list[Version]:
        """What an unfinished or undone release brought. Being live does not make it good."""
        records = (one.record for one in self.members if one.record and not one.record.is_repair)
        configs = {*self.traffic.unsettled_configs, *self.traffic.revoked}
        found = {*(record.brought for record in records), *map(Version, configs)}
        return [version for one in found if (version := one.beyond(Version(self.traffic.config)))]

    @property
    def author(self) -> Author | None:
        return self.author_of(self.next_serial - 1)

    @cached_property
    def revoker(self) -> Author | None:
        """Whoever chose a rollback of which nothing has been released again."""
        authors = (one.author for one in self.members if one.author and one.record and one.record.revoked)
        return max(authors, key=lambda author: author.undone_at, default=None)

    @property
    def templates(self) -> list[str]:
        """The pins and images of the current attempt, in words."""
        config = (self.current and self.current.config) or CONFIG_IN_IMAGE
        pinned = (
            (one.fleet.pin, one.record.target)
            for one in self.members
            if one.record in self.records and one.record and one.record.pinned
        )
        names = (its.image if its.image and not pin else str(its.template) for pin, its in pinned)
        return list(dict.fromkeys(name.replace(CONFIG_IN_IMAGE, config) for name in names))

    @property
    def version(self) -> str:
        """What the current attempt releases, in words."""
        config = self.current.config if self.current and not self.current.named else None
        return listing(filter(None, [config, *self.templates])) or "the fleets"

    def author_of(self, serial: int) -> Author | None:
        authors = [one.author for one in self.members if one.author and one.author.serial == serial and one.record]
        return max(authors, key=lambda one: (one.undone_at, one.since, one.failure), default=None)

    def names(self, members: Iterable[Member]) -> list[str]:
        return [self._labels[member.key] for member in members]

    @cached_property
    def _labels(self) -> dict[MemberKey, str]:
        return labels(self.members)


def interpret(observed: Observed, service: str | None, *, undoing: Attempt | None = None) -> ReleaseState:
    """With `undoing`, it reads as if that rollback had begun."""
    ours = short_name(service) if service else None
    owners = {
        one.key: one.record.service
        for one in observed.members
        if ours and one.record and one.record.service and one.record.service != ours
    }
    members = [replace(one, record=None) if one.key in owners else one for one in observed.members]
    attempts = _attempts([one.record for one in members if one.record], observed)
    if undoing:
        attempts[undoing.release] = undoing
    current = undoing or (attempts[max(attempts)] if attempts else None)
    updated = [
        replace(one, record=_up_to_date(one, one.record, attempts, current)) if one.record else one for one in members
    ]
    overdue = (new.key for old, new in zip(members, updated, strict=True) if old.record != new.record)
    records = [one.record for one in updated if one.record and current and one.record.release == current.release]
    if current and current.phase is not Phase.FINISHED and not current.named:
        is_undone = current.phase is Phase.ROLLED_BACK
        traffic = read_traffic(observed, current.release, current.config, records, is_undone=is_undone)
    else:
        traffic = read_traffic(observed, None, None, [], is_undone=False)
    return ReleaseState(
        observed, current, _stable(current, updated, traffic), traffic, tuple(updated), frozenset(overdue), owners
    )


def _attempts(records: list[Record], observed: Observed) -> dict[ReleaseId, Attempt]:
    evidence: dict[ReleaseId, tuple[list[Record], list[tuple[Marker, Entry]]]] = {}
    for record in records:
        evidence.setdefault(record.release, ([], []))[0].append(record)
    for entry in observed.entries:
        if entry.marker and (entry.rollout.served or (entry.rollout.running and not entry.marker.is_backward)):
            evidence.setdefault(entry.marker.release, ([], []))[1].append((entry.marker, entry))
    return {release: _attempt(release, *found, observed) for release, found in evidence.items()}


def _attempt(
    release: ReleaseId, records: list[Record], marked: list[tuple[Marker, Entry]], observed: Observed
) -> Attempt:
    """Any one record or rollout can show that it has finished, or that its rollback has begun."""
    moves = {marker.move for marker, entry in marked if entry.rollout.served}
    if any(marker.is_backward for marker, _ in marked) or any(record.is_backward for record in records):
        phase = Phase.ROLLED_BACK
    elif Move.PROMOTE in moves or any(record.state is State.DONE for record in records):
        phase = Phase.FINISHED
    else:
        phase = Phase.UNFINISHED
    configs = [(record.undo if release.digest == NAMED else record.target).config for record in records]
    return Attempt(
        release,
        phase,
        next(filter(None, configs), None) or _config_in_rollouts(release, observed),
        is_repair=any(record.is_repair and record.state is not State.DONE for record in records),
        is_revoked=bool(moves & {Move.REVOKE, Move.RESTORE})
        or any(record.is_backward and record.revoked and record.revoked == record.brought for record in records),
    )


def _config_in_rollouts(release: ReleaseId, observed: Observed) -> str | None:
    """With no record, it is the config to which the release's rollouts gave traffic that the settled ones did not."""
    for position, entry in enumerate(observed.entries):
        marker = entry.marker
        if marker and marker.release.digest == release.digest and marker.release.serial <= release.serial:
            if marker.move in (Move.PROMOTE, Move.RESTORE):
                return entry.config
            below = (one for one in observed.entries[position:] if one.rollout.served and not one.is_provisional)
            if marker.is_provisional and (new := entry.traffic.keys() - {next((one.config for one in below), None)}):
                return max(new)
    return None


def _up_to_date(
    member: Member, record: Record, attempts: Mapping[ReleaseId, Attempt], current: Attempt | None
) -> Record:
    """Records are written one at a time, so a run that was killed leaves some behind the others."""
    if record.is_midway and attempts[record.release].phase is Phase.FINISHED:
        record = record.finished()
    if current is None or current.phase is not Phase.ROLLED_BACK or current.is_repair:
        return record
    if not current.named:
        is_undone = record.stable == current.release.digest
        return _turned_back(member, record, current, list(record.previous or [record.undo])) if is_undone else record
    is_there = record.released.config == current.named and member.is_at(Version(current.named))
    if record.release == current.release or (is_there and not (record.is_midway and record.touched)):
        return record
    older = list(dropwhile(lambda version: version.config != current.named, record.remembered))
    return _turned_back(member, record, current, older or [Version(current.named, record.released.template)])


def _turned_back(member: Member, record: Record, rollback: Attempt, slots: list[Version]) -> Record:
    """The record of a rollback that goes further than to `undo`. `slots` are the way back, and what came before it."""
    target, way_back = record.target if record.is_midway and record.touched else record.released, slots[0]
    running = (member.running() or Version()).template
    if way_back.template and target.config != way_back.config:  # A repair forgets what the new config's instances got.
        target = replace(target, template=target.template or running)
    if not member.fleet.releases_templates and not target.beyond(way_back).template:
        # No release has moved its template, so it keeps the one that it runs.
        target, way_back = Version(target.config, running), Version(way_back.config, running)
    target = replace(target, template=target.template or running)
    previous = tuple(version for version in slots[1:] if version != record.target)
    turned = replace(record, release=rollback.release, state=State.REVERTING, target=target, undo=way_back)
    return replace(turned, previous=previous, touched=True, stable=None, proof=None, stamp=None)


def _stable(current: Attempt | None, members: list[Member], traffic: TrafficState) -> str | None:
    if current and current.phase is Phase.FINISHED:
        return current.release.digest
    if records := [member.record for member in members if member.record]:
        return max(records, key=lambda record: (bool(record.stable), record.release)).stable
    top = traffic.settled[0].marker if traffic.settled else None
    return top.release.digest if top and top.move is Move.PROMOTE else None
