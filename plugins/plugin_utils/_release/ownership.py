"""Whose work a rollback would undo."""

from ...module_utils._endpoints.history import main_config
from ...module_utils._module import Json
from .records import PROGRESS_TAG, Marker, Move, State, Version
from .release import Release
from .world import SeenGroup, World


def taken_by_a_rival(world: World, plan: Json) -> list[str]:
    """What has changed in a way that the run with this plan neither found nor planned."""
    known = {None, *plan["known"]["values"]}
    taken = [
        group.name
        for group in world.groups
        if group.progress and not group.progress.is_backward
        if not {group.value(PROGRESS_TAG), group.stamp} <= known
    ]
    moves = [plan["promote"], *(stage[kind] for stage in plan["stages"] for kind in ("shift", "mark"))]
    for rollout, marker in zip(world.history.served[:1], world.markers, strict=False):
        if marker and not marker.is_backward and rollout.rollout_id != plan["known"]["rollout_id"]:
            planned = any(
                move and (move["label"], move["traffic"]) == (marker.label, rollout.traffic) for move in moves
            )
            taken += [] if planned else ["the service"]
    return taken


def is_latest_one(release: Release, world: World, config_id: str | None) -> bool:
    """Whether the manifest describes the latest release."""
    if release.service and (not config_id or _latest_config(world) != config_id):
        return False
    return all(
        group.launches(Version(config_id, release.pinned_version(group.fleet["name"]))) for group in world.groups
    )


def is_unfinished_one(release: Release, world: World, config_id: str | None) -> bool:
    """Whether the manifest describes the unfinished release. Of two releases, the later one holds the first stage."""
    for fleet in (fleet for stage in release.stages for fleet in stage.fleets):
        for group in world.groups:
            if group.fleet["name"] == fleet and group.progress and world.is_open(group):
                target = group.progress.target
                return config_id in (None, target.config) and target.template == release.pinned_version(fleet)
    return config_id is None or config_id in world.history.traffic or world.is_moving


def was_restamped(group: SeenGroup) -> bool:
    """In the other states the record may be ahead of the stamp."""
    progress = group.progress
    return bool(
        progress and progress.state in (State.CHECKED, State.DONE) and progress.target.config not in (None, group.stamp)
    )


def _latest_config(world: World) -> str | None:
    promotion = Marker(world.serial, Move.PROMOTE)
    if promotion in world.markers:
        return main_config(world.history.served[world.markers.index(promotion)].traffic)
    records = (group.progress for group in world.groups if group.progress and group.is_in(world.serial))
    return next((progress.target.config for progress in records), None)
