"""What a run of the release playbook is: a new release, the rest of one, or a repair."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from ..clouds import Group
from ..ledger import Ledger
from ..records import FORMAT_1_DIGEST, Marker, ReleaseId
from .target import Target


@dataclass(frozen=True)
class Attempt:
    target: Target
    ledger: Ledger

    @cached_property
    def changes_config(self) -> bool:
        return self.target.config is not None and self.ledger.baseline != {self.target.config: 100}

    @cached_property
    def members(self) -> set[Group]:
        """The groups that have work to do. A new config is checked on all, even on one that is stamped with it."""
        return {group for group in self.ledger.groups if self.changes_config or self._has_work(group)}

    @cached_property
    def config_is_current(self) -> bool:
        """False too if the config has the traffic, as after a deploy with gcloud, and no group has had it yet."""
        config, ledger = self.target.config, self.ledger
        if self.changes_config:
            return False
        is_finished = ledger.last_finished and ledger.last_finished.config == config
        if config is None or not ledger.groups or is_finished or ledger.baseline_came_from_us:
            return True
        had = (ledger.way_back(one) if ledger.is_open(one) else one.running() for one in ledger.groups)
        return any(version and version.config == config for version in had) or any(
            map(ledger.is_under_repair, ledger.groups)
        )

    @cached_property
    def release(self) -> ReleaseId:
        """A repair has the ID of the release that it mends, or serial 0 if none is on record."""
        if self._is_repair:
            finished = self.ledger.last_finished
            is_ours = finished and finished.config == self.target.config
            return finished.release if finished and is_ours else ReleaseId(0, self.target.digest)
        resumable = self._unfinished and self._unfinished.digest == self.target.digest
        return (
            self._unfinished
            if self._unfinished and resumable
            else ReleaseId(self.ledger.next_serial, self.target.digest)
        )

    @cached_property
    def repair(self) -> int:
        """The repair's own serial, or 0 if this is a release."""
        if not self._is_repair:
            return 0
        ledger = self.ledger
        records = (group.progress for group in ledger.groups if ledger.is_under_repair(group))
        begun = {one.repair for one in records if one and one.release == self.release and not one.is_backward}
        return ledger.next_serial - 1 if ledger.next_serial - 1 in begun else ledger.next_serial

    @property
    def is_resumed(self) -> bool:
        return (self.repair or self.release.serial) < self.ledger.next_serial

    @cached_property
    def own_markers(self) -> list[Marker]:
        """Of the newest rollouts, as far back as they are this release's and provisional."""
        markers = (entry.marker for entry in self.ledger.provisional if entry.marker)
        return list(takewhile(lambda marker: marker.release == self.release, markers))

    @cached_property
    def is_interrupted(self) -> bool:
        """True if someone else rolled out a config after our first stage began, which voids its checks."""
        ledger, first = self.ledger, self.target.manifest.stages[0]
        if (release := self._unfinished) is None or self._is_repair:
            return False
        if first.fleets:
            records = (group.progress for group in ledger.groups if group.fleet.name in first.fleets)
            return any(one and one.release == release and not ledger.is_over_baseline(one) for one in records)
        return not ledger.provisional and any(one.marker and one.marker.release == release for one in ledger.entries)

    @cached_property
    def _unfinished(self) -> ReleaseId | None:
        """The latest release, if it is of this target and can be resumed."""
        ledger, target = self.ledger, self.target
        if ledger.latest is None:
            return None
        serial, release = ledger.latest
        if serial != release.serial or release in ledger.undone or ledger.has_finished(release, target.config):
            return None
        if release.digest != FORMAT_1_DIGEST:
            return release if release.digest == target.digest else None
        records = [
            (one.progress, one) for one in ledger.open_groups if one.progress and one.progress.release == release
        ]
        rollouts = (entry.rollout for entry in ledger.entries if entry.marker and entry.marker.release == release)
        is_ours = (
            all(target.is_in(*pair) for pair in records)
            if records
            else any(target.config in rollout.traffic for rollout in rollouts)
        )
        return release if is_ours else None

    @cached_property
    def _is_repair(self) -> bool:
        if not self.config_is_current or self._unfinished:
            return False
        finished = self.ledger.last_finished
        if finished and finished.config == self.target.config:
            return self.target.is_same_as(finished, self.ledger)
        return not self.target.has_a_new_template(self.ledger)

    def _has_work(self, group: Group) -> bool:
        failed_its_repair = bool(group.progress and group.progress.repair and group.progress.is_backward)
        return failed_its_repair or self.ledger.is_open(group) or not group.is_at(self.target.version(group))
