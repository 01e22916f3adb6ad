"""What each of the release role's actions would do, given what was observed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...module_utils._endpoints.changes import refusal
from ...module_utils._endpoints.history import main_config
from ...module_utils._errors import RolloutError
from ...module_utils._module import Json
from ...module_utils._words import listing
from . import reports
from .backward import RollbackPlan, go_back_to, undo_failed_run, undo_release
from .changes import GroupChange, as_fleets
from .forward import Planner
from .records import PROGRESS_TAG, WAY_BACK_TAG
from .release import Release
from .world import SeenGroup, World


@dataclass(frozen=True)
class Observed:
    release: Release
    service: Json  # From endpoints_service in check mode, or from endpoints_service_info.
    fleets: Json  # From fleet_info, which may have failed before a rollback.
    preview: Json  # The manifest's spec, as endpoints_service saw it before any write.
    failed_plan: Json  # For the rollback of a failed run.
    reached: str | None  # The last stage that it began.

    @property
    def groups(self) -> list[Json]:
        return list(self.fleets.get("groups", ()))

    @property
    def world(self) -> World:
        return World.of(self.release, self.service, self.groups)


def plan_release(observed: Observed) -> Json:
    release, service, world = observed.release, observed.service, observed.world
    planner = Planner(release, world, service.get("config_id"))
    plan = replace(planner.plan(), enable=bool(observed.preview.get("newly_enabled")))
    checksum = planner.checksum(service.get("spec_checksum"))
    problem = refusal(service.get("breaking_changes", []), release.allow_breaking, "release_allow_breaking")
    if plan.changes_what_serves and release.expect_plan not in (None, checksum):
        problem = (
            f"This is not the plan that was approved: its checksum is {checksum}, not {release.expect_plan}. "
            "The manifest, the specs or what is serving has changed. Plan again."
        )
    first_changes = {change.group: change.tags for change in reversed(plan.group_changes)}
    return {
        **plan.as_arguments(),
        "has_work": plan.has_work,
        "checksum": checksum,
        "known": planner.known(),
        "config_id": service.get("config_id"),
        "previous_config_id": main_config(world.baseline, service.get("config_id"))
        or service.get("previous_config_id"),
        "lines": list(reports.describe_plan(release, plan, service)),
        "warnings": reports.plan_warnings(plan),
        "diff": [tags.diff for tags in reversed(first_changes.values()) if tags.changed],
        "refusal": problem,
    }


def plan_rollback(observed: Observed) -> Json:
    release, world = observed.release, observed.world
    if observed.failed_plan:
        plan = undo_failed_run(world, observed.failed_plan, observed.reached)
    elif release.rollback_to:
        if not observed.service.get("exists"):
            raise RolloutError("release_rollback_to names a config, but the manifest has no service that exists.")
        plan = go_back_to(world, release.rollback_to)
    else:
        plan = _undo_release(observed, world)
    serving, unread = main_config(world.history.traffic), observed.fleets.get("failed") and observed.fleets["msg"]
    return {
        **plan.as_arguments(),
        # Trouble at AWS must not keep the traffic on a bad config.
        **({"steps": [*plan.steps, "the fleets, which could not be read"], "unread": unread} if unread else {}),
        "has_work": plan.has_work or bool(unread),
        "config_id": main_config(plan.shift.after) if plan.shift else serving,
        "previous_config_id": serving if plan.shift else None,
        "timeout": max(stage.timeout for stage in release.stages),
        "lines": list(reports.describe_rollback(plan)),
        "diff": [change.tags.diff for change in plan.update],
    }


def _undo_release(observed: Observed, world: World) -> RollbackPlan:
    preview = observed.preview
    config_id = "" if preview.get("config_id_predicted") else preview.get("config_id")
    plan = undo_release(observed.release, world, config_id, sees_fleets=not observed.fleets.get("failed"))
    undecided = not plan.has_work and not observed.release.unfinished_only and world.is_finished(world.serial)
    if preview.get("failed") and undecided:
        raise RolloutError(
            f"Cannot tell whether the latest release is of this manifest: {preview['msg']}\n"
            "Set release_rollback_to, which needs no spec."
        )
    return plan


def plan_status(observed: Observed) -> Json:
    world = observed.world
    unfinished = [*(["the traffic"] if world.provisional else []), *(g.name for g in world.groups if world.is_open(g))]
    return {
        "has_work": False,
        "config_id": observed.service.get("config_id"),
        "previous_config_id": observed.service.get("previous_config_id"),
        "unfinished": unfinished,
        "lines": list(reports.describe_status(observed.release, world)),
    }


def plan_teardown(observed: Observed) -> Json:
    release, changes = observed.release, []
    for described in observed.groups:
        ours = [
            WAY_BACK_TAG,
            PROGRESS_TAG,
            *([release.fleet(described["fleet"])["tag_key"]] if release.service else []),
        ]
        if present := [key for key in ours if key in described["tags"]]:
            # Records that cannot be read can still be removed.
            group = SeenGroup.of(described, release, read_records=False)
            changes.append(GroupChange(group, write=dict.fromkeys(present)))
    name = release.service["name"] if release.service else "fleets"
    exists = bool(observed.service.get("exists"))
    lines = [
        *([f"Remove the release's tags from {listing(change.group.name for change in changes)}"] if changes else []),
        *([f"Delete {name}. Its proxies will answer 500."] if exists else []),
    ]
    return {
        "has_work": bool(lines),
        "untag": as_fleets(changes),
        "lines": lines or ["Nothing to tear down."],
        "diff": [change.tags.diff for change in changes],
        "refusal": None if release.confirm_teardown == name else f"To tear down, set release_confirm_teardown={name}.",
    }


PLANNERS: dict[str, Callable[[Observed], Json]] = {
    "plan": plan_release,
    "release": plan_release,
    "rollback": plan_rollback,
    "status": plan_status,
    "teardown": plan_teardown,
}
