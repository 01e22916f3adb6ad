"""Stamping a fleet's groups, with a release's records written first."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from .._aws.batches import in_parallel
from .._aws.connection import Accounts, AwsError
from .._core.errors import ConflictError, RolloutError
from .._core.module import Json, diff
from .._core.retries import doubting_conflicts, reread
from .fleets import ConnectedFleet, PartialFailures, find_fleets, naming_fleet
from .groups import Group
from .obstacles import health_obstacles, share_obstacles, unwatched_alarms
from .records import Record
from .replace.goals import GroupGoal
from .replace.refreshes import cancel_refresh, recent_refreshes
from .replace.surges import SURGE_KEY, Surge
from .tags.apply import GroupPlan, Tagger
from .tags.plan import TagPlan, WantedTag, plan_tags, tag_value
from .templates import save_version

# How long a rollback holds every group back for cancelled refreshes to end. A slower one is waited for later.
_SECONDS_FOR_CANCELS = 20


@dataclass(frozen=True)
class Stamping:
    fleet: ConnectedFleet
    group: Group
    goal: GroupGoal
    records: TagPlan
    stamp: TagPlan
    version: str | None  # Saved here by a rollback, or if no refresh will save it.
    alias: str | None = None  # $Latest or $Default, for the group to follow again.

    @property
    def changed(self) -> bool:
        return self.records.changed or self.stamp.changed or bool(self.version or self.alias)

    @property
    def moves_stamp(self) -> bool:
        return self.fleet.tag_key in {*self.stamp.writes, *self.stamp.removed}

    @property
    def writes_goal(self) -> bool:
        return not self.fleet.options["confirm"]

    @property
    def supersedes(self) -> bool:
        return self.writes_goal and self.goal.supersede

    @property
    def is_watched(self) -> bool:
        """Whether there may be instances to replace, a refresh to stop or a surge to remove."""
        return self.supersedes or (self.writes_goal and bool(self.goal.replaces or self.group.value(SURGE_KEY)))

    def diffs(self) -> Iterator[Json]:
        if (tags := TagPlan(self.group.name, self.records.before, self.stamp.after)).changed:
            yield tags.diff
        if (version := self.version or self.alias) and self.group.template:
            yield diff(f"launch template of {self.group.name}", f"{self.group.template.version}\n", f"{version}\n")


def plan_stamping(fleet: ConnectedFleet, group: Group, goal: GroupGoal) -> Stamping:
    if error := goal.conflict_in(group):
        raise error
    record = Record.of(fleet.options["records"] or {}, group.name)
    if fleet.options["confirm"]:
        records = record.plan(group, needed=())
        return Stamping(fleet, group, goal, records, TagPlan(group.name, records.after, records.after), None)
    if surge := Surge.parse(group.value(SURGE_KEY)):
        surge.check_may_take_over(group, goal)
    stamp = {key: WantedTag(value, True) for key, value in goal.tags.items() if value}
    records = record.plan(group, needed={*fleet.tags, *stamp, *([SURGE_KEY] if goal.is_share else [])})
    # A share holds the stamp only while it launches its instances.
    stamped = plan_tags(
        group.name, records.after, fleet.tags | ({} if goal.is_share else stamp), goal.tags.keys() - stamp.keys()
    )
    version = goal.launched.unmet_by(group).version if goal.supersede or not fleet.refresh else None
    return Stamping(fleet, group, goal, records, stamped, version)


def read_and_plan(accounts: Accounts, params: Json, failures: PartialFailures) -> list[Stamping]:
    plans: list[Stamping] = []
    attempt = PartialFailures(failures.tolerated)

    def look() -> None:
        attempt.noted.clear()
        plans[:] = _read_and_plan(accounts, params, attempt)
        if any(one.cause == "conflict" and one not in failures.noted for one in attempt.noted):
            raise ConflictError("A tolerated conflict is doubted like any other.")

    try:
        doubting_conflicts(look)
    except ConflictError:
        if not failures.tolerated:
            raise
    failures.noted += [one for one in attempt.noted if one not in failures.noted]
    return plans


def _read_and_plan(accounts: Accounts, params: Json, failures: PartialFailures) -> list[Stamping]:
    plans = []
    for fleet in find_fleets(accounts, params["fleets"], failures, instances=False, judge=not params["resume"]):
        for group in fleet.groups:
            with failures.apart(fleet.name, group.name):
                with naming_fleet(fleet.name):
                    goal = _goal(fleet, group, params)
                    if goal.rest_version and not params["resume"]:
                        fleet.versions.number(group, goal.rest_version)
                    if not (params["resume"] or goal.supersede or fleet.options["confirm"]):
                        _refuse_to_go_blind(fleet, group, goal)
                plans.append(plan_stamping(fleet, group, goal))
    return plans


def _refuse_to_go_blind(fleet: ConnectedFleet, group: Group, goal: GroupGoal) -> None:
    found = unwatched_alarms(fleet.aws, group, fleet.preferences) if goal.is_share else []
    if goal.replaces and goal.setting.unmet_by(group):
        found += health_obstacles(fleet.aws, group, is_share=goal.is_share)
    if found:
        raise RolloutError(" ".join(found))


def _goal(fleet: ConnectedFleet, group: Group, params: Json) -> GroupGoal:
    key, options = fleet.tag_key, fleet.options
    percent = 100 if options["percent"] is None else options["percent"]
    if not 1 <= percent <= 100:
        raise RolloutError(f"percent must be from 1 to 100, not {percent}.")
    tags = {key: tag_value(key, options["config_id"])} if options["config_id"] else {}
    if options["unstamp"] and (tags or percent < 100):
        raise RolloutError("unstamp cannot go with config_id or percent.")
    if options["follow"] and not (options["confirm"] and fleet.version):
        raise RolloutError("follow needs confirm and launch_template_version.")
    before, record = {key: group.value(key)}, Record.of(options["records"] or {}, group.name)
    failed_config, failed_version = _parts(options["failed"])
    goal = GroupGoal(
        {key: None} if options["unstamp"] else tags,
        fleet.version,
        fleet.version,
        # A group may protect each instance as it launches it, and so would keep a bad release.
        ({"ScaleInProtectedInstances": "Refresh"} if params["supersede"] else {}) | fleet.preferences,
        params["supersede"],
        tags_before=before,
        may_swap=True,
        must_serve=not (options["confirm"] or options["records"] or params["supersede"]),
        timeout=params["timeout"],
        owner=params["owner"],
        replaces=fleet.refresh and bool(tags or options["unstamp"] or fleet.version),
        has_records=group.name in (options["records"] or {}),
        records=record.passing,
        template=record.template,
        failed_tags={key: failed_config} if failed_config else {},
        failed_version=failed_version,
    )
    return replace(_with_rest(goal, fleet, group), percent=percent) if percent < 100 else goal


def _with_rest(goal: GroupGoal, fleet: ConnectedFleet, group: Group) -> GroupGoal:
    rest, key = fleet.options["rest"], fleet.tag_key
    if not fleet.refresh:
        raise RolloutError("percent replaces a share of the instances, so it cannot go with refresh: false.")
    if rest is None and fleet.options["confirm"]:
        return goal
    if rest is None or (goal.version and rest["launch_template_version"] is None):
        raise RolloutError("percent needs rest, with the config ID and template version that the other instances run.")
    config_id, version = _parts(rest)
    moves = goal.version not in (None, version)
    if not fleet.options["confirm"] and (found := share_obstacles(group, moves_version=moves)):
        raise RolloutError(" ".join(found))
    tags = {key: tag_value(key, config_id) if config_id else None} if config_id or goal.tags else {}
    return replace(goal, rest_tags=tags, rest_version=version)


def _parts(version: Json | None) -> tuple[str | None, str | None]:
    """The config ID and the template version of `rest` or `failed`."""
    number = version and version["launch_template_version"]
    return (version["config_id"], None if number is None else str(number)) if version else (None, None)


class Stamper:
    """Writes the plans. A rollback thereby stops the spread on every group, before any instance is replaced."""

    def __init__(self, failures: PartialFailures) -> None:
        self._failures = failures
        self._tagger = Tagger()
        self._unsaved: dict[str, Stamping] = {}
        self.cancelled: set[str] = set()  # The ARNs of the groups whose refresh it stopped.

    @property
    def changed(self) -> bool:
        return bool(self._tagger.changed)

    def apply(self, plans: list[Stamping], timeout: float) -> None:
        def save_versions() -> bool:
            in_parallel(self._save_version, list(self._unsaved.values()))
            return not self._unsaved

        in_parallel(self._stamp, plans)
        reread(save_versions, seconds=min(timeout, _SECONDS_FOR_CANCELS))

    def _stamp(self, plan: Stamping) -> None:
        aws = plan.fleet.aws
        with self._writing(plan):
            if plan.alias:  # First, as the records say that the release is over.
                save_version(aws, plan.group, plan.alias)
                self._tagger.changed.add(plan.group.name)
            self._tagger.apply(aws, GroupPlan(plan.records))
            if plan.supersedes:
                with self._writing(plan):
                    self._cancel(plan)
            if plan.version:
                self._unsaved[plan.group.arn] = plan
            self._tagger.apply(aws, GroupPlan(plan.stamp))

    def _cancel(self, plan: Stamping) -> None:
        aws, group, running = plan.fleet.aws, plan.group, True
        with suppress(AwsError):  # The next look reports that.
            running = any(one.cancellable for one in recent_refreshes(aws, group))
        if running and cancel_refresh(aws, group.name, at_once=True):
            self.cancelled.add(group.arn)
            self._tagger.changed.add(group.name)

    def _save_version(self, plan: Stamping) -> None:
        del self._unsaved[plan.group.arn]
        with self._writing(plan):
            try:
                save_version(plan.fleet.aws, plan.group, str(plan.version))
                self._tagger.changed.add(plan.group.name)
            except AwsError as error:
                if not (plan.supersedes and error.code == "ValidationError"):
                    raise
                self._unsaved[plan.group.arn] = plan  # AWS takes no template until a refresh with its own has ended.

    @contextmanager
    def _writing(self, plan: Stamping) -> Iterator[None]:
        with self._failures.apart(plan.fleet.name, plan.group.name):
            try:
                yield
            except AwsError as error:
                if error.outcome_unknown:
                    self._tagger.changed.add(plan.group.name)
                raise
