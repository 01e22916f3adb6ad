"""Stamping a fleet's groups, with a release's records written first."""

from collections.abc import Iterator
from dataclasses import dataclass

from .._errors import ConflictError, RolloutError
from .._module import Json, diff
from .._polling import doubting_conflicts
from .batches import in_parallel
from .connection import Accounts
from .fleets import Fleet, Setbacks, find_fleets, naming_fleet
from .goals import Goal
from .groups import Group
from .records import Record
from .refresh_calls import save_version
from .surges import SURGE_KEY
from .tagging import GroupPlan, Tagger
from .tags import TagPlan, WantedTag, plan_tags, tag_value


@dataclass(frozen=True)
class Stamping:
    fleet: Fleet
    group: Group
    goal: Goal
    records: TagPlan
    stamp: TagPlan
    version: str | None  # Saved here only if no refresh will save it.

    @property
    def changed(self) -> bool:
        return self.records.changed or self.stamp.changed or self.version is not None

    @property
    def replaces_instances(self) -> bool:
        return self.fleet.refresh and bool(self.goal.tags or self.goal.version) and not self.fleet.options["confirm"]

    def diffs(self) -> Iterator[Json]:
        if (tags := TagPlan(self.group.name, self.records.before, self.stamp.after)).changed:
            yield tags.diff
        if self.version and self.group.template:
            yield diff(f"launch template of {self.group.name}", f"{self.group.template.version}\n", f"{self.version}\n")


def plan_stamping(fleet: Fleet, group: Group, goal: Goal, record: Record) -> Stamping:
    record.check(group)
    if fleet.options["confirm"]:
        records = record.plan(group, needed=())
        return Stamping(fleet, group, goal, records, TagPlan(group.name, records.after, records.after), None)
    stamp = {key: WantedTag(value, True) for key, value in goal.tags.items() if value}
    records = record.plan(group, needed={*fleet.tags, *stamp, *([SURGE_KEY] if goal.is_share else [])})
    # A share holds the stamp only while it launches its instances.
    stamped = plan_tags(group.name, records.after, fleet.tags | ({} if goal.is_share else stamp), remove=())
    saved = fleet.refresh or group.template is None or group.template.version == fleet.version
    return Stamping(fleet, group, goal, records, stamped, None if saved else fleet.version)


def read_and_plan(accounts: Accounts, options: list[Json], setbacks: Setbacks, *, supersede: bool) -> list[Stamping]:
    plans: list[Stamping] = []
    attempt = Setbacks(setbacks.tolerated)

    def look() -> None:
        attempt.noted.clear()
        plans[:] = _read_and_plan(accounts, options, attempt, supersede=supersede)
        if any(one.cause == "conflict" and one not in setbacks.noted for one in attempt.noted):
            raise ConflictError("A tolerated conflict is doubted like any other.")

    try:
        doubting_conflicts(look)
    except ConflictError:
        if not setbacks.tolerated:
            raise
    setbacks.noted += [one for one in attempt.noted if one not in setbacks.noted]
    return plans


def _read_and_plan(accounts: Accounts, options: list[Json], setbacks: Setbacks, *, supersede: bool) -> list[Stamping]:
    plans = []
    for fleet in find_fleets(accounts, options, setbacks, instances=False):
        for group in fleet.groups:
            with setbacks.apart(fleet.name, group.name):
                with naming_fleet(fleet.name):
                    goal = _goal(fleet, group, supersede=supersede)
                plans.append(plan_stamping(fleet, group, goal, Record.of(fleet.options["records"] or {}, group.name)))
    return plans


def _goal(fleet: Fleet, group: Group, *, supersede: bool) -> Goal:
    config_id, percent = fleet.options["config_id"], fleet.options["percent"]
    if percent not in (None, 100) and not fleet.options["confirm"]:
        raise RolloutError("percent below 100 can only be confirmed.")
    tags = {fleet.tag_key: tag_value(fleet.tag_key, config_id)} if config_id else {}
    return Goal(tags, fleet.version, fleet.version, fleet.preferences, supersede, percent or 100)


def apply_stampings(plans: list[Stamping], setbacks: Setbacks) -> bool:
    """Whether anything was written."""
    tagger = Tagger()

    def stamp(plan: Stamping) -> None:
        with setbacks.apart(plan.fleet.name, plan.group.name):
            tagger.apply(plan.fleet.aws, GroupPlan(plan.records))
            tagger.apply(plan.fleet.aws, GroupPlan(plan.stamp))
            if plan.version:
                save_version(plan.fleet.aws, plan.group, plan.version)
                tagger.changed.add(plan.group.name)

    try:
        in_parallel(stamp, plans)
    except RolloutError as error:
        error.details["changed"] = bool(tagger.changed)
        raise
    return bool(tagger.changed)
