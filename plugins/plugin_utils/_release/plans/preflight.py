"""What makes a release's plan refuse or warn."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import dropwhile

from ....module_utils._core.durations import in_words
from ....module_utils._core.words import listing
from ..inputs.model import Manifest, Stage
from ..state.interpret import ReleaseState
from ..state.observed import Gap, Member, Objection
from ..state.records import RELEASE_TAG, SLOTS_TAG, Record, State, short_digest
from ..state.versions import Version
from .changes import Change, Refusal
from .release import ReleasePlan
from .work import Work

_READ_ONLY = "read-only"  # The credentials may change nothing, which is as it should be for a plan.


def unreadable_records(names: str) -> str:
    return (
        f"The tags {SLOTS_TAG} and {RELEASE_TAG} of {names} cannot be read. If a newer version of "
        "slipway.rollout wrote them, upgrade. If they were edited, remove both, which forgets the way back."
    )


def no_instances(stage: str) -> str:
    return (
        f'Stage "{stage}" has no instance that would run the release, so its checks would prove nothing. '
        "Start one, or set allow_empty = true on the stage."
    )


def former_tag_key(tags: Iterable[str], tag_key: str, record: Record | None) -> str | None:
    """The key under which the record says that a group was stamped, if the manifest now names another."""
    if record is None or record.state is State.REVERTED:
        return None
    return next((key for key in tags if key != tag_key and short_digest(key) == record.key), None)


def lost_members(gap: Gap, state: ReleaseState) -> Refusal:
    case = [sorted({str(record.roster) for record in state.records if record.roster}), gap.subject]
    return Refusal.unless_meant("members-lost", case, f"Cannot find {gap}.")


def about_the_members(work: Work) -> Iterator[Refusal]:
    """These hold even for a run with nothing to change, as `unchanged` would not be known to be true."""
    state, manifest = work.plan.claim.state, work.plan.claim.target.manifest
    if names := state.names(one for one in state.members if one.has_unreadable_record):
        yield Refusal(unreadable_records(listing(names)))
    yield from (lost_members(gap, state) for gap in state.observed.unknown)
    if left := sorted(one.name for one in work.dropped if one.record and one.record.touched and one.record.is_midway):
        yield Refusal.unless_meant(
            "members-dropped",
            [state.next_serial, left],
            f"An unfinished release has reached {listing(left)}, which the manifest no longer has. "
            "Put that back in the manifest, or roll the release back first. Otherwise it keeps what it runs.",
        )
    for owner in sorted(set(state.owners.values())):
        theirs = [one for one in state.members if state.owners.get(one.key) == owner]
        yield Refusal.unless_meant(
            "take-over",
            [owner, manifest.service and manifest.service.name, sorted(one.key for one in theirs)],
            f"{listing(state.names(theirs))}: released to by the service {owner}. Check the manifest's groups. "
            "Going on would hand them to this service, and the other could no longer roll them back.",
        )


def refusals(plan: ReleasePlan) -> Iterator[Refusal]:
    claim, state = plan.claim, plan.claim.state
    midway = state.names(one for one in state.midway if one.record and one.record.target.config and one.record.touched)
    if midway and not claim.target.config:
        yield Refusal(
            f"The release of a config is unfinished on {listing(midway)}, and this manifest has no service. "
            "Finish it or roll it back with its own manifest first."
        )
    if state.traffic.is_baseline_lost:
        yield Refusal(
            "Google no longer lists the last good rollout, so there would be no way back. "
            "Run the rollback playbook with release_rollback_to set to the last good config first."
        )
    for member in state.midway:
        if (
            member.record
            and member.record.touched
            and (key := former_tag_key(member.tags, member.fleet.tag_key, member.record))
        ):
            yield Refusal(
                f'The unfinished release stamped {member.name} with the tag "{key}", but tag_key is now '
                f'"{member.fleet.tag_key}". Change tag_key back, or roll the release back first.'
            )
    for change in _changing(plan):
        yield from map(Refusal, change.member.obstacles)
        yield from _about_the_template(change, claim.records[change.member.key])
    if plan.changes_what_serves and not (claim.is_resumed or claim.is_repair):
        yield from _about_what_was_rolled_back(plan)
        yield from about_the_checks(claim.target.manifest)
        yield from _about_managed_proxies(plan)
        objections = (one for one in _objections(plan) if claim.request.releases or one.kind != _READ_ONLY)
        yield from (Refusal.unless_meant(one.kind, one.case, one.message) for one in objections)


def _objections(plan: ReleasePlan) -> Iterator[Objection]:
    return (one for change in _changing(plan) for one in change.member.objections)


def about_the_checks(manifest: Manifest) -> Iterator[Refusal]:
    def is_dark(stage: Stage) -> bool:
        return not (stage.traffic or any(manifest.fleet(name).refresh for name in stage.fleets))

    if manifest.check_digests and not any(stage.checks for stage in dropwhile(is_dark, manifest.stages)):
        yield Refusal.unless_meant(
            "checks-blind",
            [sorted(manifest.check_digests), [[stage.name, stage.checks] for stage in manifest.stages]],
            "No check can see the release: none runs after a stage has replaced instances or moved traffic. "
            "Name one in such a stage's checks.",
        )
    for name, reason in manifest.misleading.items():
        yield Refusal.unless_meant("check-misleads", manifest.check_digests[name], f'Check "{name}" {reason}')


def _about_managed_proxies(plan: ReleasePlan) -> Iterator[Refusal]:
    config = plan.claim.target.config
    unseen = (stage for stage in plan.stages if config and stage.stage.checks and config not in stage.traffic)
    if names := sorted({one.member.name for stage in unseen for one in stage.update if one.member.follows_rollouts}):
        yield Refusal.unless_meant(
            "managed-proxies",
            names,
            f"The user data of {listing(names)} starts the proxy with --rollout_strategy=managed, so it ignores its "
            "stamp, and the checks would pass on the old config. Start it with --rollout_strategy=fixed and the stamp "
            "as its --version, or give the stage a traffic.",
        )


def failing_already(plan: ReleasePlan, by_the_checks: Mapping[str, str]) -> dict[str, str]:
    """The alarms and background checks that would stop the release for what is not its doing, each with why.

    Once a check has watched the release, its failure is the release's doing, unless that left something out.
    """
    claim, records = plan.claim, plan.claim.state.records
    is_serving = claim.is_resumed and (claim.own_markers or any(record.touched for record in records))
    is_own_doing = is_serving and not claim.is_repair and not any(record.emergency for record in records)
    barring = {
        name: f"The alarm {name} is in {state}, so AWS would replace no instance of {change.member.name}."
        for change in _changing(plan)
        for name, state in change.member.barring_alarms.items()
    }
    is_at_a_gate = (
        plan.stages and plan.stages[0].stage.approval and all(one.state is not State.STARTED for one in records)
    )
    ahead = {one.stage.name for one in (plan.stages if is_at_a_gate else plan.stages[1:])}
    manifest = claim.target.manifest
    watching = (
        check for stage in manifest.stages if is_own_doing and stage.name not in ahead for check in stage.checks
    )
    own = {name for check in watching for name in (check, *manifest.background.get(check, ()))}
    return {name: reason for name, reason in sorted(by_the_checks.items()) if name not in own} | barring


def to_leave_out(name: str, reason: str, checksum: str | None) -> Refusal:
    message = f"{reason} Deal with that first, or release without {name}, as a fix during an incident must."
    return Refusal.unless_meant("failing-already", [name, checksum], message)


def _about_the_template(change: Change, record: Record) -> Iterator[Refusal]:
    member, undo, target = change.member, record.undo.template, record.target.template
    if (
        record.pinned
        and member.alias
        and not member.size
        and not record.is_repair
        and (not undo or undo.is_same(target))
    ):
        yield Refusal(
            f"{member.name} launches {member.alias} and has no instance to tell which version was good. "
            "Set the group to that version's number first, so that there is a way back."
        )
    if change.goal.rest and change.goal.rest.template and not member.can_launch(record.undo):
        parameter = member.parameters.get(record.undo.number or "")
        cause = f"the parameter {parameter} names another image" if parameter else "its template has been replaced"
        yield Refusal(
            f"{member.name} can no longer launch {record.undo.image or 'what it runs'}, as {cause}. "
            "The rest of a share must, so release without percent."
        )
    if target and target.number and member.record and member.record.release == record.release:
        planned, now = member.record.target.image, member.template(target.number).image
        if target.from_parameter and planned and now and planned != now:
            yield Refusal.unless_meant(
                "image-moved",
                [planned, now],
                f"This release was checked on {planned}, but the parameter {member.parameters.get(target.number)} "
                f"now gives {member.name} the image {now}. Roll back, and release again.",
            )


def _about_what_was_rolled_back(plan: ReleasePlan) -> Iterator[Refusal]:
    claim, state = plan.claim, plan.claim.state
    returning = {claim.target.config} & state.traffic.revoked if claim.changes_config else set()
    for record in claim.records.values():
        if record.asked.config and record.asked.config == record.revoked.config:
            returning.add(record.asked.config)
        if Version(template=record.asked.template).has_part_of(record.revoked):
            returning.add(record.revoked.image or str(Version(template=record.revoked.template)))
    if names := sorted(filter(None, returning)):
        author = state.revoker
        who = f"{author.undone_by or 'Someone'} at {author.undone_at}" if author and author.undone_at else "Someone"
        why = f" ({author.why})" if author and author.why else ""
        message = f"{who} rolled back {listing(names)}{why}, and this release would bring that back."
        yield Refusal.unless_meant("rolled-back", [names, author and author.undone_at], message)


def warnings(plan: ReleasePlan) -> Iterator[str]:
    claim, changing = plan.claim, _changing(plan)
    yield from (caution for change in changing for caution in change.member.cautions)
    yield from (one.message for one in _objections(plan))
    longest = sum(one.stage.timeout * bool(one.update) + one.stage.duration for one in plan.before_gate)
    if short := [one.member for one in changing if one.member.key_seconds and one.member.key_seconds < longest]:
        yield (
            f"The session keys for {listing(claim.state.names(short), 5)} cannot be renewed, and may expire within the "
            f"{in_words(longest)} that this run's stages can take. It could then roll nothing back. "
            "Use a profile, or keys that last longer."
        )
    for stage in plan.stages:
        empty = [change.member.name for change in stage.update if not change.member.size]
        if stage.is_empty:
            yield no_instances(stage.stage.name)
        elif empty and stage.stage.checks:
            yield f'{listing(empty)}: the checks of stage "{stage.stage.name}" find no instance there.'
    unknown = (one for one in claim.state.members if _has_no_way_back(one, claim.records[one.key]))
    if names := claim.state.names(unknown):
        yield f"{listing(names)}: the template version to roll back to is unknown, so a rollback cannot restore it."


def _has_no_way_back(member: Member, record: Record) -> bool:
    return bool(member.fleet.pin_or_image and not record.undo.template)


def _changing(plan: ReleasePlan) -> list[Change]:
    """The first change of each member that is not at its target."""
    firsts = {change.member.key: change for change in reversed(plan.updates)}
    return [one for key, one in firsts.items() if not one.member.is_at(plan.claim.records[key].target)]
