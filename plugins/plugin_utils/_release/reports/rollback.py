"""A rollback as text for people."""

from collections.abc import Iterable, Iterator

from ....module_utils._core.module import Json
from ....module_utils._core.words import count, listing
from ....module_utils._endpoints.history import describe_traffic, main_config
from ..plans.rollback import RollbackPlan
from ..state.versions import Version
from ..verify import Verdict
from .members import describe_members, in_words


def describe_rollback(plan: RollbackPlan) -> Iterator[str]:
    if plan.shift and plan.shift.before != plan.shift.after:
        yield f"Traffic: {describe_traffic(plan.shift.before)} -> {describe_traffic(plan.shift.after)}"
    yield from describe_members(plan.moving)


def rolled_back(plan: RollbackPlan, verdict: Verdict) -> str:
    """What has gone back, as far as the judge agrees."""
    doubted = {fault.member and fault.member.key for fault in verdict.faults}
    names: dict[str, list[str]] = {}
    for change in plan.moving:
        if change.member.key not in doubted:
            names.setdefault(in_words(change), []).extend(plan.state.names([change.member]))
    moves = [f"traffic to {describe_traffic(plan.shift.after)}"] if plan.shift and None not in doubted else []
    return "; ".join([*moves, *(f"{listing(members, 100)} to {version}" for version, members in names.items())])


def describe_draining(reports: Iterable[Iterable[Json]]) -> str:
    """By the latest word on each member."""
    counts = {one["group"]: one["count"] for report in reports for one in report}
    draining = listing(f"{count(number, 'instance')} of {name}" for name, number in counts.items())
    return draining and f"Out of traffic, but still draining: {draining}."


def rollback_notes(plan: RollbackPlan) -> Iterator[str]:
    yield from _what_is_left_as_it_was(plan)
    state, names = plan.state, plan.state.names
    if plan.has_no_way_back and state.traffic.is_baseline_lost:
        yield "Google no longer lists the last good rollout. Set release_rollback_to to the last good config."
    elif plan.has_no_way_back:
        stranded = listing(["the traffic", *names(state.reached if not plan.records else ())])
        yield f"There is nothing to go back to for {stranded}: this is a first release. Release a version that works."
    if plan.untold:
        yield (
            f"The template version to roll back to is unknown for {listing(names(plan.untold))}. Put the good spec, "
            "and the good launch_template_version or image_id, in the manifest. Then run slipway.rollout.release."
        )
    if plan.restamped:
        restamped = listing(names(plan.restamped))
        yield f"Someone else has stamped {restamped} since, so it is left. To overrule them, set release_rollback_to."


def _what_is_left_as_it_was(plan: RollbackPlan) -> Iterator[str]:
    state, config = plan.state, Version(plan.state.traffic.config)
    for member, record in plan.records.items():
        is_elsewhere = record.brought.template or not member.launches.meets(Version(template=record.undo.template))
        if record.touched and is_elsewhere and (alias := member.alias or record.follows):
            yield f"{member.name} no longer follows {alias}."
        if record.touched and not member.fleet.refresh and (others := member.size - member.count(record.undo)):
            yield f"{member.name} has refresh = false, and keeps {count(others, 'instance')} on another version."
    if left := state.names(one for one, record in plan.records.items() if not (record.touched or one.is_at(config))):
        yield f"Left as they were, on another config: {listing(left)}."
    yield from (f"Groups of the service {owner} are left alone." for owner in sorted(set(state.owners.values())))
    ways_back = {change.goal.version.config for change in plan.moving} - {None}
    if ways_back and state.traffic.serving and not plan.shift and main_config(state.traffic.serving) not in ways_back:
        yield f"The traffic stays at {describe_traffic(state.traffic.serving)}."
