"""Plans and states as text for people."""

from collections.abc import Iterable, Iterator

from ...module_utils._asg.tags import OUR_PREFIX, metadata_warnings
from ...module_utils._durations import seconds
from ...module_utils._endpoints.history import describe_traffic
from ...module_utils._module import Json
from ...module_utils._words import count, listing
from .backward import RollbackPlan
from .changes import GroupChange
from .records import State, Version
from .release import Release
from .stages import ReleasePlan, StagePlan
from .world import SeenGroup, World

_MOST_API_CHANGES = 30


def describe_plan(release: Release, plan: ReleasePlan, service: Json) -> Iterator[str]:
    if not plan.has_work:
        return
    if plan.interrupted:
        yield "Someone else rolled out since this release began, so every stage is checked again."
    if release.service and plan.promote:
        yield from _describe_service(service)
    pending = {stage_plan.stage.name: stage_plan for stage_plan in plan.stages}
    for stage in release.stages:
        if stage.name in pending:
            yield f'Stage "{stage.name}"' + (" (stops here for approval)" if stage is plan.gate else "")
            yield from (f"  {line}" for line in _describe_stage(pending[stage.name]))
        elif stage.fleets or stage.checks:
            yield f'Stage "{stage.name}": nothing to do'
    if plan.promote:
        yield f"Promote: {describe_traffic(plan.promote.after)}"
    updated = {change.group for stage_plan in plan.stages for change in stage_plan.update}
    if lines := list(
        _describe_groups([change for change in [*plan.tidy, *plan.finish] if change.group not in updated])
    ):
        yield "Finish"
        yield from (f"  {line}" for line in lines)
    if plan.enable:
        yield f"Enable {service['service_name']}"


def plan_warnings(plan: ReleasePlan) -> list[str]:
    changes = [change for stage_plan in plan.stages for change in stage_plan.update]
    alone = [
        change.group.name
        for change in changes
        if change.group.outdated(change.target) == sum(change.group.instances.values()) == 1
        and change.group.fleet["preferences"].get("min_healthy_percentage") != 100
    ]
    outage = (
        f"{listing(alone)}: replacing a group's only instance can be an outage. "
        "Set min_healthy_percentage = 100 and max_healthy_percentage = 200 in the fleet's preferences."
    )
    return [*metadata_warnings(change.tags for change in plan.group_changes), *([outage] if alone else [])]


def describe_rollback(plan: RollbackPlan) -> Iterator[str]:
    if plan.shift:
        yield f"Traffic: {describe_traffic(plan.shift.before)} -> {describe_traffic(plan.shift.after)}"
    yield from _describe_groups(plan.update)
    if not plan.has_work:
        yield "Nothing to roll back."


def describe_status(release: Release, world: World) -> Iterator[str]:
    if release.service:
        yield f"{release.service['name']} serves {describe_traffic(world.history.traffic)}"
        if world.provisional:
            yield f"Its traffic is in mid-release. The way back is {describe_traffic(world.baseline)}"
    if world.groups:
        header = ["FLEET", "GROUP", "REGION", "LAUNCHES", "INSTANCES", "RELEASE", "WAY BACK"]
        rows = [header, *(_status_row(world, group) for group in world.groups)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _status_row(world: World, group: SeenGroup) -> list[str]:
    def short(version: Version | None) -> str:
        return " ".join(filter(None, [version.config, version.template and f"v{version.template}"])) if version else ""

    state = ""
    if group.progress:
        state = "done" if world.is_finished(group.progress.serial) else group.progress.state.value
        if world.is_open(group):
            undone = world.is_undone(group.progress.serial)
            state = f"UNFINISHED ({State.REVERTING if undone else group.progress.state})"
    instances = ", ".join(f"{number} x {short(version) or 'unstamped'}" for version, number in group.instances.items())
    launches = short(Version(group.stamp, group.template))
    cells = [group.fleet["name"], group.name, group.region, launches, instances, state, short(group.way_back)]
    return [cell or "-" for cell in cells]


def _describe_service(service: Json) -> Iterator[str]:
    config = f"a new config, likely {service['config_id']}" if service["config_id_predicted"] else service["config_id"]
    yield f"{service['service_name']}: {describe_traffic(service['traffic'])} -> {config}"
    yield from (f"  {change}" for change in service["api_changes"][:_MOST_API_CHANGES])
    if (more := len(service["api_changes"]) - _MOST_API_CHANGES) > 0:
        yield f"  and {more} more"
    yield from (f"  BREAKING: {change['message']}" for change in service["breaking_changes"])


def _describe_stage(plan: StagePlan) -> Iterator[str]:
    yield from _describe_groups(plan.update)
    if plan.shift:
        yield f"traffic: {describe_traffic(plan.shift.after)}"
    baking = f" for {plan.stage.bake}" if seconds(plan.stage.bake, "bake") else ""
    if plan.stage.checks or baking:
        yield (f"check {', '.join(plan.stage.checks)}" if plan.stage.checks else "wait") + baking


def _describe_groups(changes: Iterable[GroupChange]) -> Iterator[str]:
    alike: dict[str, list[GroupChange]] = {}
    for change in changes:
        alike.setdefault(", ".join(_differences(change)) or "only the release's record", []).append(change)
    for differences, members in alike.items():
        outdated = sum(member.group.outdated(member.target) for member in members)
        replacing = f"; replace {count(outdated, 'instance')}" if outdated else ""
        yield f"{listing((member.group.name for member in members), 5)}: {differences}{replacing}"


def _differences(change: GroupChange) -> Iterator[str]:
    group = change.group
    for key, tag in change.tags.writes.items():
        if not key.startswith(OUR_PREFIX):
            yield f"{key} {group.value(key) or '(none)'} -> {tag.value}"
    if change.target.template not in (None, group.template):
        yield f"template version {group.template} -> {change.target.template}"
