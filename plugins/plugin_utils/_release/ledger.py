"""What the records and rollouts say together: which releases are finished, and what the way back is."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from ...module_utils._endpoints.history import Rollout, Traffic, main_config
from .clouds import Clouds, Group
from .records import Marker, Move, Progress, ReleaseId, State, Version, short_digest


@dataclass(frozen=True)
class Entry:
    """A rollout that served. One with no marker is someone else's."""

    rollout: Rollout
    marker: Marker | None

    @property
    def config(self) -> str | None:
        return main_config(self.rollout.traffic)

    def is_a(self, move: Move) -> bool:
        return self.marker is not None and self.marker.move is move


@dataclass(frozen=True)
class Finished:
    release: ReleaseId
    config: str | None


class Ledger:
    def __init__(self, clouds: Clouds, *, undoing: ReleaseId | None = None) -> None:
        """With `undoing`, it reads as if the rollback of that release had begun."""
        self.clouds = clouds
        self.groups = clouds.groups
        self.traffic = clouds.history.traffic
        self.entries = [Entry(one, Marker.in_rollout_id(one.rollout_id)) for one in clouds.history.served]
        self._markers = [entry.marker for entry in self.entries if entry.marker]
        self._records = [group.progress for group in clouds.groups if group.progress]
        self._traffic_undone = {marker.release for marker in self._markers if marker.move is Move.ROLLBACK}
        self.undone = {
            *self._traffic_undone,
            *(record.release for record in self._records if record.is_backward and not record.repair),
            *([undoing] if undoing else []),
        }

    # The traffic.

    @cached_property
    def provisional(self) -> list[Entry]:
        """The newest rollouts, which no finished release stands behind."""
        staged = list(takewhile(lambda entry: entry.marker and entry.marker.is_provisional, self.entries))
        below = self.entries[len(staged) :]
        for depth, entry in enumerate(_with_one_traffic(below), len(staged) + 1):
            if entry.marker and entry.marker.move in (Move.PROMOTE, Move.RESTORE):
                being_undone = entry.marker.release in self.undone - self._traffic_undone
                return self.entries[:depth] if being_undone and entry.is_a(Move.PROMOTE) else staged
        return staged

    @cached_property
    def settled(self) -> list[Entry]:
        return _settled(self.entries[len(self.provisional) :])

    @property
    def baseline(self) -> Traffic:
        """The last good traffic."""
        return self.settled[0].rollout.traffic if self.settled else {}

    @cached_property
    def baseline_entries(self) -> list[Entry]:
        """A rollback, or a repeated deploy, gives the same traffic a new rollout."""
        return _with_one_traffic(self.settled)

    @property
    def baseline_came_from_us(self) -> bool:
        """By a promotion or a rollback, and not by another tool's deploy that a rollback has only repeated."""
        return bool(self.baseline_entries and self.baseline_entries[-1].marker)

    @cached_property
    def baseline_id(self) -> str | None:
        return short_digest(self.settled[0].rollout.rollout_id) if self.settled else None

    def is_over_baseline(self, record: Progress) -> bool:
        """False if another config has been given the traffic since the record was written."""
        return record.over in self._baseline_ids

    @cached_property
    def stuck(self) -> list[Marker]:
        """Rollouts of a release that have not ended, and could still take effect."""
        markers = (Marker.in_rollout_id(one.rollout_id) for one in self.clouds.history.rollouts if one.running)
        return [marker for marker in markers if marker and not marker.is_backward]

    # Releases.

    @cached_property
    def latest(self) -> tuple[int, ReleaseId] | None:
        """The newest release or repair: its serial, and the release that it is of."""
        markers = [(marker.release.serial, marker.release) for marker in (*self.stuck, *self._markers)]
        events = [*((record.serial, record.release) for record in self._records), *markers]
        return max(events, key=lambda event: event[0], default=None)

    @property
    def next_serial(self) -> int:
        return self.latest[0] + 1 if self.latest else 1

    @cached_property
    def last_finished(self) -> Finished | None:
        """The newest release that finished, unless it has been rolled back since."""
        last = max(self._finished, key=lambda one: (one.release, one.config or ""), default=None)
        if last is None or last.release in self.undone or not last.release.serial:
            return None
        restored = any(one.move is Move.RESTORE and one.release.serial >= last.release.serial for one in self._markers)
        return None if restored else last

    def is_finished(self, record: Progress) -> bool:
        return record.state is State.DONE if record.repair else self.has_finished(record.release, record.target.config)

    def has_finished(self, release: ReleaseId, config: str | None) -> bool:
        return Finished(release, config) in self._finished

    def stands(self, release: ReleaseId) -> bool:
        """It has finished, and no rollback of it has begun."""
        return release not in self.undone and any(one.release == release for one in self._finished)

    def was_promoted(self, release: ReleaseId) -> bool:
        return Marker(release, Move.PROMOTE) in self._markers

    def is_open(self, group: Group) -> bool:
        """A release, repair or rollback has left the group midway."""
        record = group.progress
        if record is None:
            return False
        if record.state is State.REVERTED and record.repair:
            return record.release in self.undone
        if record.state is not State.REVERTED and (record.release in self.undone or not self.is_finished(record)):
            return True
        markers = (entry.marker for entry in self.baseline_entries if entry.marker)
        is_being_restored = any(one.move is Move.RESTORE and one.release.serial >= record.serial for one in markers)
        is_elsewhere = record.target.config not in (None, main_config(self.baseline))
        return record.state is State.REVERTING or (is_being_restored and is_elsewhere)

    def is_under_repair(self, group: Group) -> bool:
        record = group.progress
        return bool(record and record.repair and self._is_midway(record) and record.release not in self.undone)

    @cached_property
    def open_groups(self) -> list[Group]:
        return [group for group in self.groups if self.is_open(group)]

    # The way back.

    @cached_property
    def way_back_config(self) -> str | None:
        """An unfinished release's records keep it. Otherwise it is the settled traffic's."""
        kept = (self.way_back(group).config for group in self.open_groups if not self.is_under_repair(group))
        return next(filter(None, kept), main_config(self.baseline))

    def way_back(self, group: Group) -> Version:
        """Where a rollback takes a group that is open."""
        record, kept = group.progress, group.way_back
        if record is None:
            return Version()
        if record.state is State.REVERTING and (not record.repair or self.is_under_repair(group)):
            version = record.target
        elif self.is_under_repair(group):
            version = (kept and kept.before_repair) or Version()
            if self.is_over_baseline(record):
                return version
        else:
            version = kept.version if kept else Version()
            if record.state is State.DONE and version.template == record.target.template:
                version = Version(version.config, self._running_template(group))  # The release did not move it.
        config = main_config(self.baseline)
        if record.target.config and config and version.config != config and self._traffic_outranks(record, version):
            told = self._overtaken_template(group, config) or self.template_with(group, config)
            return Version(config, told or (None if group.fleet.releases_templates else version.template))
        return version

    def template_with(self, group: Group, config: str | None) -> str | None:
        """The template version with which the group served that config, if it or its records show one."""
        record, kept = group.progress, group.way_back
        known = [kept.version, kept.before_repair, *kept.earlier] if kept else []
        finished = record.target if record and (self.is_finished(record) or record.is_backward) else None
        if record and self.is_under_repair(group) and record.target.config == config:
            # Its way back is that of the release under repair, and may be the same config with an older template.
            versions = [kept and kept.before_repair, record.target]
        elif self.is_open(group):
            versions = [*known, finished]
        else:
            versions = [group.running(), finished, *known, *(one.version for one in group.cohorts if not one.spared)]
        return next((one.template for one in versions if one and one.config == config and one.template), None)

    def _traffic_outranks(self, record: Progress, way_back: Version) -> bool:
        """True if we ourselves have settled the traffic on another config since the way back was recorded."""
        if way_back.config is None or any(entry.is_a(Move.PROMOTE) for entry in self.provisional):
            return True
        is_ours = any(entry.marker for entry in self.baseline_entries)
        return is_ours and (not self.is_over_baseline(record) or self.was_promoted(record.release))

    def _overtaken_template(self, group: Group, config: str) -> str | None:
        """That of a release which was promoted after all. Any other that was overtaken is not known to be good."""
        overtaken = group.way_back.overtaken if group.way_back else None
        was_promoted = any(entry.is_a(Move.PROMOTE) for entry in self.baseline_entries)
        return overtaken.template if overtaken and overtaken.config == config and was_promoted else None

    @staticmethod
    def _running_template(group: Group) -> str | None:
        return (group.running() or Version()).template

    @staticmethod
    def _is_midway(record: Progress) -> bool:
        return record.state not in (State.DONE, State.REVERTED)

    @cached_property
    def _baseline_ids(self) -> set[str | None]:
        return {short_digest(entry.rollout.rollout_id) for entry in self.baseline_entries} or {None}

    @cached_property
    def _finished(self) -> set[Finished]:
        promotions = (entry for entry in self.entries if entry.is_a(Move.PROMOTE))
        # Only a finished release is repaired, so a repair's record shows that too.
        records = (one for one in self._records if one.state is State.DONE or (one.repair and not one.is_backward))
        return {
            *(Finished(entry.marker.release, entry.config) for entry in promotions if entry.marker),
            *(Finished(record.release, record.target.config) for record in records),
        }


def _settled(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if not (entry.marker and entry.marker.is_provisional)]


def _with_one_traffic(entries: list[Entry]) -> list[Entry]:
    """The first entries, up to where the settled traffic differs."""
    traffic = entries[0].rollout.traffic if entries else {}

    def belongs(entry: Entry) -> bool:
        return entry.rollout.traffic == traffic or bool(entry.marker and entry.marker.is_provisional)

    return list(takewhile(belongs, entries))
