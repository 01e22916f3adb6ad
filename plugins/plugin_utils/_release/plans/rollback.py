"""Planning a rollback: the traffic and every member go to their way back, or are named."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ....module_utils._endpoints.history import Traffic, main_config
from ..inputs.model import Request
from ..state.interpret import Attempt, ReleaseState
from ..state.observed import Member
from ..state.records import Author, Marker, Move, Record, State
from ..state.versions import NO_STAMP, NOTHING, Template, Version
from .changes import Change, Goal, Shift
from .target import Target
from .way_back import choose_undo, is_ahead, is_good_config, with_config


@dataclass(frozen=True)
class RollbackPlan:
    state: ReleaseState  # As it reads once the rollback has begun.
    shift: Shift | None
    records: Mapping[Member, Record]
    author: Author
    has_no_way_back: bool  # The service has no good traffic to go back to.
    guessed: list[Member]  # No record has their template version for the named config.
    restamped: list[Member]  # Someone else has put another config on them.

    @property
    def update(self) -> list[Change]:
        return [
            Change(one, (one.stored,), Goal(_goal(its), failed=self._failed(one, its)), its, self.author)
            for one, its in self.records.items()
        ]

    def _failed(self, member: Member, record: Record) -> Version:
        """A person may be rolling back for what an earlier release has left. Another template's number says nothing."""
        is_chosen, template = self.state.current and self.state.current.is_revoked, record.brought.template
        return NOTHING if is_chosen or (template and template.id != member.template_id) else record.brought

    @property
    def closing(self) -> list[Change]:
        """Closes each record, once every member is seen to be back."""
        return [
            Change(one, (one.stored, its.stored), _goal_to_confirm(one, its), its.reverted())
            for one, its in self.records.items()
        ]

    @property
    def moving(self) -> list[Change]:
        """The changes that take something away."""
        changes = (change for change in self.update if change.goal.version)
        return [one for one in changes if self.records[one.member].brought or not one.member.is_at(one.goal.version)]

    @property
    def untold(self) -> list[Member]:
        """Those whose template version to go back to is unknown."""
        lacking = (
            one for one, its in self.records.items() if its.touched and its.target.template and not its.undo.template
        )
        return list(dict.fromkeys([*lacking, *self.guessed]))

    @property
    def needs_a_copy(self) -> dict[Member, Version]:
        """The ways back whose number no longer gives their image: the template was replaced, or a parameter moved."""
        return {one: its.undo for one, its in self.records.items() if its.touched and not one.can_launch(its.undo)}

    def without(self, deleted: set[tuple[str, str]]) -> "RollbackPlan":
        """The way back's version of these fleets' members is deleted. Only an image of its own can stand for it."""
        records = dict(self.records)
        for member, record in self.records.items():
            if (member.fleet.name, member.name) in deleted:
                image = None if record.undo.image == record.target.image else record.undo.image
                records[member] = replace(
                    record, undo=Version(record.undo.config, Template(None, record.undo.number, image))
                )
        return replace(self, records=records)

    def with_copies(self, numbers: Mapping[Member, str | None]) -> "RollbackPlan":
        """`numbers` are the versions that have those images. A member with none keeps its template version."""
        records = dict(self.records)
        for member, undo in self.needs_a_copy.items():
            template = Template(member.template_id, numbers[member], undo.image) if numbers.get(member) else None
            records[member] = replace(records[member], undo=Version(undo.config, template), follows=None)
        return replace(self, records=records)


def plan_rollback(
    target: Target, state: ReleaseState, attempt: Attempt, author: Author, run: str, *, has_shifted: bool
) -> RollbackPlan:
    """`state` reads as if the rollback of `attempt` had begun.

    `has_shifted` is a run's own knowledge that it moved the traffic, which a read may not show yet.
    """
    traffic, shift = _traffic_to_return_to(state, attempt), None
    if traffic and not state.observed.is_service_unknown and (has_shifted or _must_shift(state, traffic)):
        move = Move.RESTORE if attempt.named else Move.REVOKE if attempt.is_revoked else Move.ROLLBACK
        shift = Shift(state.traffic.serving, traffic, Marker(attempt.release, move))

    records, restamped = {}, []
    kept = attempt.config if attempt.config in traffic and _is_kept(state, attempt.config) else None
    for member in state.own_members:
        if found := _record_of(member, target, state, attempt):
            record = _reverting(member, found, traffic, attempt, kept)
            if not attempt.named and _is_restamped(member, record, target, state):
                restamped.append(member)
            else:
                records[member] = replace(record, run=run)

    is_stranded = bool(attempt.config) and not traffic and not state.observed.is_service_unknown
    unstamped = (one for one, its in records.items() if its.undo.config == NO_STAMP and one.has_a_proxy)
    if is_stranded and (state.traffic.is_baseline_lost or any(unstamped)):
        records = {}  # After a first release they stay open, as no member is known to be good.
    guessed = [member for member in records if attempt.named and _is_a_guess(member, attempt.named, state)]
    return RollbackPlan(state, shift, records, author, is_stranded, guessed, restamped)


def _goal(record: Record) -> Version:
    return record.undo if record.touched else Version()


def _goal_to_confirm(member: Member, record: Record) -> Goal:
    """One that was not reached must still launch what it did."""
    if record.touched:
        return Goal(record.undo, follow=record.follows)
    config = member.stamp if record.target.config and member.stamp == member.launches.config else None
    return Goal(
        Version(config, member.launches.template if record.pinned and not member.alias else None), replaces=False
    )


def author_of_the_rollback(state: ReleaseState, attempt: Attempt, request: Request, now: str, failure: str) -> Author:
    """Whoever finishes a rollback does not become the one who chose it."""
    serial = attempt.release.serial
    author = replace(state.author_of(serial) or state.author_of(serial - 1) or Author(serial), serial=serial)
    author = replace(author, since="", failure=failure or author.failure)
    if author.is_undone or (state.revoker and not attempt.is_revoked):
        return author
    why = request.note if request.action.is_recovery else ""
    return replace(author, undone=serial, undone_by=request.by, undone_at=now, why=why)


def _traffic_to_return_to(state: ReleaseState, attempt: Attempt) -> Traffic:
    baseline, config = state.traffic.baseline, attempt.named or state.traffic.config
    # Where a person takes the members off the config that our own rollout has settled on, the traffic goes with them.
    # That may be a rollback which this release took over.
    newest = state.traffic.settled[0].marker if state.traffic.settled else None
    is_ours = newest and newest.move in (Move.PROMOTE, Move.RESTORE)
    is_undone = attempt.is_revoked and all(one.brought.config == config for one in state.records)
    chosen = (one.undo.config for one in state.records if is_undone or one.revoked.config == config != one.undo.config)
    if config and is_ours and not (attempt.named or _is_kept(state, config)) and (way_back := next(chosen, None)):
        return {way_back: 100} if state.traffic.has_settled_on(way_back) else baseline
    # A share that someone gave the release by hand goes too.
    return {config: 100} if config and (attempt.named or attempt.config in baseline.keys() - {config}) else baseline


def _is_kept(state: ReleaseState, config: str | None) -> bool:
    """It is the members' way back. One that joined on an older config does not speak for the others."""
    return 2 * sum(record.undo.config == config for record in state.records) >= len(state.records) > 0


def _must_shift(state: ReleaseState, traffic: Traffic) -> bool:
    """With no member to say that an attempt has ended, a rollout must."""
    newest = state.traffic.settled[0].marker if state.traffic.settled else None
    is_left_open = not state.members and newest is not None and newest.move is Move.RESET
    return bool(state.traffic.provisional or state.traffic.stuck) or is_left_open or state.traffic.serving != traffic


def _record_of(member: Member, target: Target, state: ReleaseState, attempt: Attempt) -> Record | None:
    """The member's own, or one in its place where the attempt has not written to it, or its tags were removed."""
    found, now = member.record, member.running() or Version()
    if found and (found.is_midway or found.release == attempt.release):
        return found
    if attempt.named:
        is_due = not (found or member.is_at(Version(attempt.named)))
        undo = with_config(member, attempt.named, state) or Version(attempt.named, now.template)
        return Record(attempt.release, State.STARTED, now, undo, touched=True) if is_due else None
    if found and found.release.serial > attempt.release.serial:
        return None  # It has had a later release, which stands.
    undo = choose_undo(member, target, state)
    if found and attempt.is_repair:
        return replace(found, release=attempt.release, state=State.WAITING, undo=undo, touched=False)
    suspect = [*state.doubted, *([target.asked(member)] if is_ahead(member, target, state) else [])]
    had = (Version(template=one.template) for one in (*(cohort.version for cohort in member.cohorts), member.launches))
    kept_on = now.template if member.fleet.releases_templates else None
    template = next((one.template for one in had if any(map(one.has_part_of, suspect))), kept_on)
    kept = found or Record(attempt.release, State.WAITING, now, undo)
    frame = state.records[0] if state.records else kept
    return Record(
        attempt.release,
        State.WAITING,
        Version(attempt.config, template),
        undo,
        kept.previous,
        stable=attempt.release.digest if attempt.is_repair else kept.stable,
        pinned=bool(template),
        service=frame.service,
        roster=frame.roster,
        over=frame.over,
        revoked=kept.revoked,
    )


def _reverting(member: Member, record: Record, traffic: Traffic, attempt: Attempt, kept: str | None) -> Record:
    """`kept` is the release's config if that stays, as when it brought only a pin."""
    target = record.target
    # What the release left alone is no part of the way back.
    undo = (
        record.undo
        if record.is_backward
        else Version(target.config and record.undo.config, target.template and record.undo.template)
    )
    template = Version(template=undo.template if record.pinned else None)
    has_left_its_pin = member.outdated(template) or not member.launches.meets(template)
    is_touched = bool(record.is_midway and (record.touched or has_left_its_pin)) or member.has_part_of(
        target.beyond(undo)
    )
    # One that joined with the release's config, or has no unstamped instance to return to, follows the traffic.
    has_joined = undo.config in (None, target.config) and not record.is_repair
    was_unstamped = (
        undo.config == NO_STAMP and is_touched and not (record.is_backward or member.count(Version(NO_STAMP)))
    )
    if traffic and target.config and target.config not in traffic and (has_joined or was_unstamped):
        undo, is_touched = replace(undo, config=main_config(traffic)), True
    if is_touched and not (target.template or undo.template) and member.outdated(undo) and not member.counts_requests:
        # The instances that take their place must not get a version that has never run, as $Latest may be.
        running = (member.running() or Version()).template
        target, undo = replace(target, template=running), replace(undo, template=running)
    record = replace(record, release=max(record.release, attempt.release), target=target, undo=undo, touched=is_touched)
    follows = (record.follows or member.alias) if is_touched and undo.template and not record.pinned else None
    asked = replace(record.asked, config=None) if record.asked.config == kept else record.asked
    revoked = asked if attempt.is_revoked and not record.is_repair and asked else record.revoked
    return replace(record, state=State.REVERTING, proof=None, must_ask=False, follows=follows, revoked=revoked)


def _is_restamped(member: Member, record: Record, target: Target, state: ReleaseState) -> bool:
    """While a stage is at work on a member, its record may be ahead of its stamp."""
    if (found := member.record) is None:
        configs = (version.config for version in (member.launches, *(one.version for one in member.cohorts)))
        is_strange = state.traffic.settled and not all(is_good_config(one, member, target, state) for one in configs)
        return bool(is_strange) and not record.touched
    is_at_rest = found.state is State.CHECKED or (found.is_midway and not found.touched)
    ours = (None, record.target.config, record.undo.config, record.stamp, state.traffic.config)
    return bool((is_at_rest or member.key in state.overdue) and record.target.config) and member.stamp not in ours


def _is_a_guess(member: Member, config: str, state: ReleaseState) -> bool:
    found = next(one.record for one in state.observed.members if one.key == member.key)
    known = found.remembered if found else [with_config(member, config, state) or Version()]
    return member.fleet.releases_templates and all(version.config != config for version in known)
