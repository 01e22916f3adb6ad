"""Stamping a fleet's groups, with a release's records written first."""

from collections.abc import Iterator
from dataclasses import dataclass

from .._errors import ConflictError, RolloutError
from .._module import Json, diff
from .batches import in_parallel
from .connection import Accounts
from .fleets import Fleet, find_fleets
from .groups import Group
from .refresh_calls import save_version
from .tagging import GroupPlan, Tagger
from .tags import TagPlan, WantedTag, plan_tags, tag_value


@dataclass(frozen=True)
class Stamping:
    fleet: Fleet
    group: Group
    config_id: str | None
    records: TagPlan
    stamp: TagPlan
    version: str | None  # Saved here only if no refresh will save it.

    @property
    def changed(self) -> bool:
        return self.records.changed or self.stamp.changed or self.version is not None

    @property
    def replaces_instances(self) -> bool:
        return self.fleet.refresh and bool(self.config_id or self.fleet.version)

    def diffs(self) -> Iterator[Json]:
        if (tags := TagPlan(self.group.name, self.records.before, self.stamp.after)).changed:
            yield tags.diff
        if self.version and self.group.template:
            yield diff(f"launch template of {self.group.name}", f"{self.group.template.version}\n", f"{self.version}\n")


def plan_stamping(fleet: Fleet, group: Group, config_id: str | None, record: Json) -> Stamping:
    writes = record.get("write", {})
    for key, expected in record.get("expect", {}).items():
        if group.value(key) not in (expected, writes.get(key, expected)):
            raise ConflictError(
                f'Someone else is releasing to {group.name}: its tag {key} is "{group.value(key)}", not "{expected}".'
            )
    kept = {key: WantedTag(tag_value(key, value), False) for key, value in writes.items() if value is not None}
    records = plan_tags(group.name, group.tags, kept, remove=writes.keys() - kept.keys())
    stamp = {fleet.tag_key: WantedTag(tag_value(fleet.tag_key, config_id), True)} if config_id else {}
    saved = fleet.refresh or group.template is None or group.template.version == fleet.version
    stamped = plan_tags(group.name, records.after, fleet.tags | stamp, remove=())
    return Stamping(fleet, group, config_id, records, stamped, None if saved else fleet.version)


def read_and_plan(accounts: Accounts, options: list[Json]) -> list[Stamping]:
    return [
        plan_stamping(fleet, group, given["config_id"], _record(given["records"] or {}, group.name))
        for fleet, given in zip(find_fleets(accounts, options, instances=False), options, strict=True)
        for group in fleet.groups
    ]


def _record(records: Json, name: str) -> Json:
    record = records.get(name, {})
    if isinstance(record, dict) and all(key in ("write", "expect") and isinstance(record[key], dict) for key in record):
        return record
    raise RolloutError(f"records: the entry for {name} takes write and expect, each a dict of tags.")


def apply_stampings(plans: list[Stamping]) -> None:
    tagger = Tagger()

    def stamp(plan: Stamping) -> None:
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
