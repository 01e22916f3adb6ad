"""One group's part in a rollback."""

from dataclasses import dataclass, replace
from functools import cached_property

from ..clouds import Group
from ..ledger import Ledger
from ..records import FORMAT_1_DIGEST, Progress, ReleaseId, State, Version, WayBack
from .changes import Goal, GroupChange
from .target import Target, siblings

_EARLIER_KEPT = 4


@dataclass(frozen=True)
class Reversal:
    group: Group
    way_back: Version
    target: Target
    ledger: Ledger
    is_named: bool  # The user has named the config.

    @cached_property
    def record(self) -> Progress | None:
        """That of what is being undone. A group that has joined since, or lost its tags, has none."""
        return self.group.progress if self.ledger.is_open(self.group) else None

    @property
    def is_repair(self) -> bool:
        return self.ledger.is_under_repair(self.group) and not self.is_named

    @property
    def has_no_config_to_go_to(self) -> bool:
        return bool(self.record and self.record.target.config and not self.way_back.config)

    @cached_property
    def goal(self) -> Version:
        if self.is_untold and self.record and self.group.way_back:
            return replace(self._told, template=self.group.way_back.version.template)  # Better than the target's.
        return self._told

    @cached_property
    def _told(self) -> Version:
        goal = self.way_back
        if self.record and self.has_no_config_to_go_to:
            goal = self.record.target
        elif not self.is_repair and not self.is_named:
            goal = _with_a_newcomers_template(self.group, goal, self.ledger)
        if goal.config and not goal.template and self._needs_a_template:
            return replace(goal, template=self.target.template_with(self.group, goal.config, self.ledger))
        return goal

    @property
    def is_untold(self) -> bool:
        return not self._told.template and self._needs_a_template

    @property
    def is_unmoved(self) -> bool:
        """Its way back is the version that it was to run."""
        record = self.record
        return bool(record and not record.is_backward and str(record.target) and self.goal.meets(record.target))

    def is_unproven(self, *, others_move: bool) -> bool:
        """After a failed check: the version that it ran before has failed on it, and nothing else explains that."""
        if not (self.record and self.record.state is State.STARTED and self.is_unmoved):
            return False
        return not others_move if self.record.repair else not (self.group.way_back and self.group.way_back.earlier)

    def change(self, release: ReleaseId, failed: str | None) -> GroupChange:
        """`release` is the ID to write where the group has none that is being undone."""
        group, record, ledger = self.group, self.record, self.ledger
        untold = self.is_untold and not self.goal.template
        progress = Progress(release, State.REVERTING, self.goal, over=ledger.baseline_id, failed=failed, untold=untold)
        if record:
            progress = replace(
                progress,
                release=record.release if self.is_repair or not ledger.stands(record.release) else release,
                key=record.key,
                repair=record.repair if self.is_repair else 0,
                failed=failed or record.failed,
            )
        least = group.least_change_to(self.goal)
        least = replace(least, config=self.goal.config) if self.is_named else least
        way_back = group.way_back if self.is_repair else self._way_back_afterwards()
        return GroupChange(group, Goal(least), progress, way_back, is_guarded=False)

    @property
    def _needs_a_template(self) -> bool:
        if self.record is None or self.record.untold:
            return self.group.fleet.releases_templates
        return bool(
            self.record.target.template
            and (self.group.fleet.releases_templates or self.record.release.digest == FORMAT_1_DIGEST)
        )

    def _way_back_afterwards(self) -> WayBack:
        """Keeps a finished version in mind, as `release_rollback_to` may ask for it again."""
        group, goal, kept = self.group, self.goal, self.group.way_back or WayBack()
        last = group.progress
        has_served = last and (self.ledger.is_finished(last) or (last.state is State.REVERTED and not last.repair))
        finished = dict.fromkeys([last.target, kept.version]) if last and has_served else ()
        earlier = (*kept.earlier, *(version for version in finished if version not in (goal, *kept.earlier)))
        if self.record:
            undone = kept.overtaken if self.record.is_backward else self.record.target
        else:
            undone = group.running() if self.is_untold else kept.overtaken
        return WayBack(
            goal,
            kept.stamp if self.record else group.stamp,
            overtaken=undone,
            earlier=earlier[-_EARLIER_KEPT:],
            image=group.images.get(goal.template or "") if group.fleet.image else None,
        )


def _with_a_newcomers_template(group: Group, goal: Version, ledger: Ledger) -> Version:
    """A group that joined in or after a release has no way back of its own, or only the release's own template."""
    record, kept = group.progress, group.way_back or WayBack()
    if not record or record.is_backward or not record.target.template or goal.config != record.target.config:
        return goal
    if goal.template is not None and (goal.template != record.target.template or kept.earlier):
        return goal
    moved = (one for one in siblings(group, ledger) if one.progress and ledger.is_open(one))
    told = {ledger.way_back(one).template for one in moved} - {None, record.target.template}
    own = kept.before_repair.template if kept.before_repair else None
    return replace(goal, template=told.pop() if len(told) == 1 else goal.template or own)
