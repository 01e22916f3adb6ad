"""Which of a service's rollouts are settled, and which belong to something unfinished."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

from ....module_utils._endpoints.history import Traffic, main_config
from .observed import Entry, Observed, traffic_digest
from .records import Marker, Move, Record, ReleaseId


@dataclass(frozen=True)
class TrafficState:
    """Each list is newest first."""

    provisional: tuple[Entry, ...] = ()  # The newest rollouts, as far as no finished release stands behind them.
    settled: tuple[Entry, ...] = ()
    stuck: tuple[Marker, ...] = ()  # Rollouts of a release that have not ended, and could still take effect.
    revoked: frozenset[str] = frozenset()  # The configs that a person has rolled back.

    @property
    def serving(self) -> Traffic:
        return next((entry.traffic for entry in (*self.provisional, *self.settled)), {})

    @property
    def baseline(self) -> Traffic:
        """The last good traffic."""
        return self.settled[0].traffic if self.settled else {}

    @property
    def config(self) -> str | None:
        return main_config(self.baseline)

    @property
    def is_baseline_lost(self) -> bool:
        """Google has pruned it. A first release has none either, but splits no traffic."""
        return not self.settled and any(len(entry.traffic) > 1 for entry in self.provisional)

    @property
    def unsettled_configs(self) -> set[str]:
        return {config for entry in self.provisional for config in entry.traffic} - self.baseline.keys()

    def config_replaced_by(self, digest: str | None) -> str | None:
        """What served before the settled config, if the promotion of that release brought it."""
        for entry, before in pairwise(self.settled):
            if before.config != self.config:
                marker = entry.marker
                return (
                    before.config if marker and (marker.move, marker.release.digest) == (Move.PROMOTE, digest) else None
                )
        return None

    def has_settled_on(self, config: str | None) -> bool:
        return any(entry.config == config for entry in self.settled)


def read_traffic(
    observed: Observed, release: ReleaseId | None, config: str | None, records: list[Record], *, is_undone: bool
) -> TrafficState:
    """`release` is the latest attempt unless that has finished, with its config and its records."""
    entries = observed.served
    depth = len(list(takewhile(lambda entry: entry.is_provisional, entries)))
    if release:
        has_ended = any(one.marker and one.marker.release == release and one.marker.is_backward for one in entries)
        is_open = not is_undone or (any(record.is_midway for record in records) if records else not has_ended)
        depth = max(depth, _since_it_began(entries, release, config, records) if is_open else 0)
    if release and is_undone:
        depth = max(depth, _down_to_its_promotion(entries, depth, release, config, records))
    depth += len(list(takewhile(lambda entry: entry.is_provisional, entries[depth:])))
    running = (entry.marker for entry in observed.entries if entry.rollout.running)
    return TrafficState(
        tuple(entries[:depth]),
        tuple(entry for entry in entries[depth:] if not entry.is_provisional),
        tuple(marker for marker in running if marker and not marker.is_backward),
        frozenset(_revoked(entries)),
    )


def _since_it_began(entries: list[Entry], release: ReleaseId, config: str | None, records: list[Record]) -> int:
    """While an attempt is open, a rollout of its config by hand settles nothing. Nor does a late promotion."""
    started_over = {record.over for record in records}
    own = [index for index, entry in enumerate(entries) if entry.marker and entry.marker.release == release]
    starts = (
        at for at, one in enumerate(entries) if not one.is_provisional and traffic_digest(one.traffic) in started_over
    )
    start = next(starts, own[-1] + 1 if own else 0)

    def settles_nothing(entry: Entry) -> bool:
        if entry.marker:
            return entry.marker.is_provisional or entry.marker.move is Move.PROMOTE
        return config in entry.traffic

    return len(list(takewhile(settles_nothing, entries[:start])))


def _down_to_its_promotion(
    entries: list[Entry], depth: int, release: ReleaseId, config: str | None, records: list[Record]
) -> int:
    """A rollback of a finished release takes back its promotion, if that brought the config and still serves."""
    keeping = sum(record.is_repair or record.undo.config == config for record in records)
    if 2 * keeping > len(records):
        return 0
    found = 0
    for index, entry in enumerate(entries[depth:], depth + 1):
        marker = entry.marker
        if not entry.is_provisional and (
            entry.config != config or (marker and marker.is_backward and marker.release == release)
        ):
            break
        if marker and marker.move is Move.PROMOTE and marker.release.digest == release.digest:
            found = index
    return found


def _revoked(entries: list[Entry]) -> Iterator[str]:
    released_since: set[str] = set()
    for position, entry in enumerate(entries):
        move = entry.marker and entry.marker.move
        if move in (Move.PROMOTE, Move.REVOKE, Move.RESTORE):
            released_since.update(entry.traffic)
        if move in (Move.REVOKE, Move.RESTORE):
            older = entries[position + 1 :]
            settled = [one.config for one in older if not one.is_provisional]
            # Going back over several releases takes them all back.
            passed_over = settled[: settled.index(entry.config)] if entry.config in settled else []
            yield from {*filter(None, passed_over), *(older[0].traffic if older else ())} - released_since
