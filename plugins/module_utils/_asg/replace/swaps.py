"""Replacing chosen instances, which a refresh cannot do.

A swap grows the group by a batch, waits until the new instances are ready, and then terminates as many old ones.
So the group never has fewer ready instances than it began with, however the new ones turn out.
"""

from dataclasses import dataclass, field
from typing import cast

from ..._core.errors import RolloutError
from ..._core.words import listing
from ..tags.plan import room
from .observe import Observation, ObservedInstance
from .surges import SURGE_KEY, Surge


@dataclass
class Swap:
    """What the task that owns a surge knows of it, beyond its tag."""

    record: str  # The value of the surge's tag.
    brings_goal: bool | None = True  # False for the rest, in place of strays. None for neither.
    temporary: bool = False  # Whether the group is to go back to what it launched,
    tags_before: dict[str, str | None] = field(default_factory=dict)  # which was this.
    version_before: str | None = None
    before: list[str] | None = None  # The instances that are not the surge's, once that is known.

    claim_seen: bool = False  # A read has shown the tag.
    reclaimed: bool = False  # It was written again, over a rival's.
    asked: bool = False  # The larger group may have been asked for,
    grown: bool = False  # and a read has shown it.
    over: bool = False  # The desired capacity is the group's own again.
    abandoned: bool = False  # The surge's own instances are the ones to go.
    orphaned: bool = False  # The group grew after someone had removed the tag.

    retiring: str | None = None  # An instance whose termination the next look must check,
    expected: int | None = None  # and the desired capacity that this should have left.

    @property
    def surge(self) -> Surge:
        return cast("Surge", Surge.parse(self.record))

    @property
    def must_restore_launch(self) -> bool:
        return self.temporary and bool(self.tags_before or self.version_before)

    @property
    def size_unchecked(self) -> bool:
        return bool(self.retiring) or (self.asked and not self.grown)

    def may_be_unseen(self, seen: Observation) -> bool:
        """Whether the read may be from before the request for the larger group, which also raises its minimum."""
        surge, scaling = self.surge, seen.group.scaling
        is_ours = self.before is not None and scaling.desired == surge.desired + surge.by
        is_someone_elses_size = scaling.least == surge.min and not is_ours
        return scaling.desired == surge.desired or (is_someone_elses_size and not self.grown)

    def left(self, seen: Observation) -> int:
        return self.surge.left_in(seen.group) if self.asked and not (self.over or self.may_be_unseen(seen)) else 0

    def added(self, seen: Observation) -> list[ObservedInstance]:
        if self.before is None:
            protects_new = seen.group.scaling.protects_new_instances
            return [one for one in seen.capacity if one.in_surge and (one.replaceable or protects_new)]
        before = set(self.before)
        return [one for one in seen.capacity if one.name not in before]

    def newcomers(self, seen: Observation) -> list[ObservedInstance]:
        """The added instances that run what the surge was to bring."""
        brings = self.brings_goal
        return [one for one in self.added(seen) if brings is None or (one.on_goal if brings else one.on_rest)]

    def adopt(self, seen: Observation) -> None:
        """Goes on with another task's surge if its instances are what ours would have been. Otherwise they go."""
        goal, added = seen.goal, self.added(seen)
        launched = goal.setting and len(added) >= self.left(seen) and not seen.group.is_short
        within_share = not goal.is_share or len(seen.canaries) <= seen.share(self.surge.desired)
        if launched and within_share and all(one.on_goal for one in added):
            self.brings_goal = True
        elif launched and seen.strays and all(one.on_rest for one in added):
            self.brings_goal = False
        else:
            self.brings_goal, self.abandoned = None, True
            added = [one for one in added if not _is_way_back(one, seen)]
        self.before = sorted({one.name for one in seen.instances} - {one.name for one in added})


def can_swap(seen: Observation) -> bool:
    """Whether swaps can replace every outdated instance of a group that is to be replaced whole."""
    goal, group = seen.goal, seen.group
    outdated = set(seen.outdated.instances)
    return (
        goal.may_swap
        and not (group.scaling.has_warm_pool or group.scaling.weighted)
        and not (seen.health.denied and not group.scaling.unheeded_checks)  # A refresh can tell what we cannot.
        and (SURGE_KEY in group.tags or room(group.tags) > 0)
        and all(one.replaceable for one in seen.instances if one.name in outdated)
    )


def needs_trial(seen: Observation) -> bool:
    """A refresh of a group that ignores its target groups would not stop for instances that serve nothing."""
    unproven = not any(one.ready for one in seen.canaries)
    blind = seen.health.problems is not None and bool(seen.group.scaling.unheeded_checks)
    return blind and unproven and not seen.goal.supersede


def refresh_would_overdo(seen: Observation) -> bool:
    """Whether a refresh would replace instances that are up to date."""
    if not any(one.replaceable for one in seen.canaries) or not seen.goal.preferences.get("SkipMatching", True):
        return False
    return not seen.outdated.visible_to_aws or seen.group.picks_by_attributes


def next_of_share(seen: Observation) -> tuple[int, bool]:
    """How many instances a share still has to replace, and whether by the goal."""
    short = seen.share() - len(seen.canaries)
    free = sum(one.replaceable and not one.on_goal for one in seen.capacity)
    needed = [one for one in seen.capacity if not one.on_goal] if short > free else seen.strays
    if held := [str(one.instance) for one in needed if not one.replaceable and one.treatment != "Ignore"]:
        raise RolloutError(
            f"{seen.group.name} cannot reach {seen.goal.percent}% without replacing {listing(held)}. "
            "Free them, or set scale_in_protected_instances or standby_instances in preferences."
        )
    return (short, True) if short > 0 else (len(seen.strays), False)


def batch_size(seen: Observation) -> int:
    """As many as a refresh would replace at once."""
    least, most = seen.healthy_percentages
    return max(1, len(seen.capacity) * (most - 100 or 100 - least) // 100)


def retirees(seen: Observation, swap: Swap) -> list[str]:
    """The instances to terminate to end a surge."""
    left = swap.left(seen)
    number = min(left, len(seen.capacity) - (seen.group.scaling.desired - left))
    added, newcomers = ({one.name for one in some} for some in (swap.added(seen), swap.newcomers(seen)))

    def urgency(one: ObservedInstance) -> tuple[bool, ...]:
        is_added = one.name in added
        brought = one.name in newcomers or (is_added and one.tags_lag)
        return (
            is_added and bool(one.problem) and (swap.abandoned or not _is_way_back(one, seen)),
            swap.abandoned and brought and not _is_way_back(one, seen),
            not (one.on_goal or one.tags_lag),
            not one.on_goal,
            not one.on_rest,
            not one.ready,
            is_added,
        )

    return seen.worst_first([one for one in seen.capacity if one.replaceable or one.name in added], number, urgency)


def _is_way_back(one: ObservedInstance, seen: Observation) -> bool:
    return seen.goal.supersede and bool(seen.goal.setting) and one.on_goal
