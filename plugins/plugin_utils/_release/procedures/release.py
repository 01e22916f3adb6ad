"""The release procedure. It exists only here: the role and the tests both run it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

from ....module_utils._core.errors import RolloutError
from ....module_utils._core.words import listing, sentences
from ....module_utils._endpoints.history import Traffic, describe_traffic
from .. import steps, verify
from ..fleets import every
from ..fleets.asg import steps as asg
from ..fleets.asg.tags import tag_warnings
from ..inputs.model import Hook, Status
from ..plans import preflight
from ..plans.changes import Change, Shift
from ..plans.release import StagePlan, will_be_checked
from ..plans.rivals import rivals
from ..plans.work import Work
from ..reports.members import claim_title, update_title
from ..reports.release import describe_plan, lost_aliases, released
from ..reports.rivals import overtaken
from ..reports.summary import assignment
from ..run_log import Ending, Procedure, Result, RunLog, StepError
from ..state.observed import Member, Observed
from ..steps import OnFailure, Step
from .planning import Planning, RestoredServiceError, watching
from .reading import read_back, reads, state_of, until_true

_DECIDE = "Nothing was rolled back. Run the release again to go on, or slipway.rollout.rollback to undo it."


def release(log: RunLog) -> Procedure[Ending]:
    planning, writes = Planning(log), log.request.releases
    try:
        work = yield from planning.read_and_plan()
        log.say("Plan", describe_plan(work) if work.has_work else ())
        planning.refuse(work)
        if not work.has_work:
            return _unchanged(work)
        unchecked = work.preview.unchecked if work.preview else ()
        log.warn(
            [
                *tag_warnings(one for one in work.plan.updates if not one.member.counts_requests),
                *preflight.warnings(work.plan),
                *unchecked,
            ]
        )
        work = yield from planning.try_out(work)
        work = (yield from planning.prepare(work)) if writes else work
    except RestoredServiceError as error:
        return Ending(Status.STOPPED, str(error), ok=False)
    except (StepError, RolloutError) as error:
        is_conflict = isinstance(error, StepError) and error.result.cause == "conflict"
        return stopped(error) if is_conflict else Ending(Status.FAILED, str(error), ok=False)
    if writes:
        return (yield from _Release(log, work).carry_out())
    log.has_changes = True
    last = {one: Change(one, ()) for one in work.undescribed} | {one.member: one for one in work.plan.updates}
    log.diffs += every.diffs(last.values(), described=True)
    return Ending(Status.PLANNED, f"Nothing was written. The plan's checksum is {log.checksum}.")


def _unchanged(work: Work) -> Ending:
    target, observed = work.plan.claim.target, work.plan.claim.state.observed
    if faults := verify.released(observed, target.config, run=None).faults:
        message = f"There is nothing to do, and yet: {'; '.join(fault.text for fault in faults)}."
        return Ending(Status.STOPPED, f"{message} Run slipway.rollout.status.", ok=False)
    return Ending(Status.UNCHANGED, sentences("Nothing to change.", *describe_plan(work)))


class _Release:
    def __init__(self, log: RunLog, work: Work) -> None:
        self._log, self._work, self._plan, self._claim = log, work, work.plan, work.plan.claim
        self._service = log.manifest.service
        self._undescribed = work.undescribed
        self._watching = watching(log, work.plan)
        self._begun: list[StagePlan] = []

    def carry_out(self) -> Procedure[Ending]:
        log, plan = self._log, self._plan
        try:
            yield from log.perform("Prepare the release", self._catching_up())
            for stage in plan.before_gate:
                yield from self._run_stage(stage)
            last = [*([] if plan.before_gate else self._claiming()), *([] if plan.gate else self._last_steps())]
            return (yield from self._ending(last))
        except StepError as error:
            from .failure import after_a_failure  # Ansible compiles whatever is imported anew in every run.

            return (yield from after_a_failure(log, plan, self._begun, error))

    def _run_stage(self, plan: StagePlan) -> Procedure[None]:
        log, stage = self._log, plan.stage

        def perform(wanted: Iterable[Step | None]) -> Procedure[list[Result]]:
            return log.perform(f'Stage "{stage.name}"', wanted)

        yield from perform([self._rechecking(plan)])
        log.stage = stage.name
        yield from log.run_hook(Hook.BEFORE_STAGE)
        if plan.is_empty:
            yield from self._stop_if_still_empty(plan)
        log.skipped_checks[stage.name] = plan.skipped_checks
        if plan is self._plan.stages[0]:
            yield from perform(step.in_stage(stage.name, OnFailure.STOP) for step in self._claiming())
        self._begun.append(plan)
        baking = self._watching.bake(stage, max(stage.duration, log.bakes.get(stage.name, 0)))
        checking = [replace(baking, lookouts=self._lookouts(plan.record, plan.traffic))] if baking else []
        yield from perform(step.in_stage(stage.name) for step in (*self._exposing(plan), *checking))
        yield from log.run_hook(Hook.AFTER_STAGE, checks=log.checks().get(stage.name, {}))
        yield from perform(self._recording(plan))

    def _rechecking(self, plan: StagePlan) -> Step | None:
        """An approval may come long after the passes that it rests on."""
        stage, bake, stages = plan.stage, self._log.request.bake, self._log.manifest.stages
        earlier = list(takewhile(lambda one: one.name != stage.name, stages)) if stage.approval else []
        if not (step := self._watching.again(earlier, stage.recheck if bake is None else min(bake, stage.recheck))):
            return None
        is_first, state = plan is self._plan.stages[0], self._claim.state
        # The first stage of a run has yet to write its claim, which may come between.
        held = [*self._plan.opening, *plan.update] if is_first else plan.update
        held = list({change.member: change for change in reversed(held)}.values())
        lookouts = self._lookouts(held, state.traffic.serving if is_first else self._begun[-1].traffic)
        return replace(step, on_failure=OnFailure.ROLL_BACK, lookouts=lookouts)

    def _lookouts(self, held: list[Change], traffic: Traffic) -> tuple[Step, ...]:
        """A bake writes nothing, so nothing else would tell it that the release is no longer its own."""
        at_google = [steps.confirm_traffic(self._service, traffic)] if self._service and traffic else []
        return (*every.lookouts(held), *at_google)

    def _catching_up(self) -> list[Step]:
        """Only an alias has to be confirmed. The other members may run anything, and have a surge."""
        title, timeout = "Complete the records of the release before", self._log.manifest.longest_timeout
        following = [change for change in self._plan.overdue if change.goal.follow]
        others = [change for change in self._plan.overdue if not change.goal.follow]
        return [*every.record(title, following), *every.update(lambda _: title, others, timeout, self._owner)]

    def _claiming(self) -> list[Step]:
        plan, timeout = self._plan, self._log.manifest.longest_timeout
        claiming = every.update(claim_title, plan.opening, timeout, self._owner)
        # A group's template cannot be set while a refresh to another is running.
        return [*asg.cancel_refreshes(plan.abandoned_refreshes if plan.before_gate else ()), *claiming]

    def _exposing(self, plan: StagePlan) -> list[Step]:
        found = self._shifting(plan.shift_first)
        if plan is self._plan.stages[0]:
            found += self._for_the_proxies()
        found += self._describing([change.member for change in plan.update])
        left_out, timeout = self._log.request.left_out, plan.stage.timeout
        updates = every.update(update_title, self._dated(plan.update), timeout, self._owner, left_out)
        found += [self._watching.with_background(update, plan.stage) for update in updates]
        return [*found, *self._shifting(plan.shift)]

    def _dated(self, changes: list[Change]) -> list[Change]:
        return [replace(one, author=one.author and replace(one.author, since=self._log.now)) for one in changes]

    def _recording(self, plan: StagePlan) -> list[Step]:
        """A pass is recorded only if the traffic and the members are still what was checked."""
        name, found = plan.stage.name, []
        title = f'Record that stage "{name}" passed'
        is_promoted_next = plan is self._plan.stages[-1] and self._plan.promote  # That compares the traffic itself.
        if self._service and plan.traffic and not plan.mark and not is_promoted_next:
            found.append(steps.confirm_traffic(self._service, plan.traffic).in_stage(name, OnFailure.STOP))
        found += [step.in_stage(name) for step in every.record(title, self._dated(plan.record))]
        if self._service and plan.mark:
            found.append(steps.move_traffic(self._service, plan.mark, title).in_stage(name))
        return found

    def _last_steps(self) -> list[Step]:
        plan, service, work = self._plan, self._service, self._work
        found = [] if plan.stages else self._for_the_proxies()
        if service and plan.promote:
            promotion = steps.move_traffic(service, plan.promote, f"Give all traffic to {self._claim.target.config}")
            found.append(replace(promotion, on_failure=OnFailure.ROLL_BACK))
        found += every.record("Record that the release is finished", plan.finish)
        found += self._describing(self._undescribed)
        if service:
            found += [steps.grant(service, access.role) for access in work.grants(first=False)]
            found += [steps.revoke(service, access.role, access.others) for access in work.revocations]
            found += [steps.submit(service, enable=True)] if work.must_enable and not work.enables_first else []
        return found

    def _for_the_proxies(self) -> list[Step]:
        """What they need before they can start."""
        if not (service := self._service):
            return []
        grants = [steps.grant(service, access.role) for access in self._work.grants(first=True)]
        return [*grants, *([steps.submit(service, enable=True)] if self._work.enables_first else [])]

    def _shifting(self, shift: Shift | None) -> list[Step]:
        if not (self._service and shift):
            return []
        return [steps.move_traffic(self._service, shift, f"Set the traffic to {describe_traffic(shift.after)}")]

    def _describing(self, members: list[Member]) -> list[Step]:
        wanted = set(members).intersection(self._undescribed)
        found = asg.describe(member for member in self._undescribed if member in wanted)
        self._undescribed = [member for member in self._undescribed if member not in wanted]
        return found

    @property
    def _owner(self) -> str:
        return f"{self._claim.release.serial}.{self._log.request.run}"

    def _stop_if_still_empty(self, plan: StagePlan) -> Procedure[None]:
        """A hook may have started an instance."""
        log, goals = self._log, {member.key: version for member, version in plan.watched.items()}
        results = yield from log.perform("Look for instances to check", reads(log.manifest))
        members = (yield from read_back(log, results, self._claim.state.members)).members
        if not any(will_be_checked(member, goals[member.key]) for member in members if member.key in goals):
            raise StepError(None, Result(error=preflight.no_instances(plan.stage.name)))

    def _ending(self, last_steps: list[Step]) -> Procedure[Ending]:
        """Holds the ending against the clouds."""
        log, plan, state = self._log, self._plan, self._claim.state
        seen = replace(state.observed, gaps=())
        if last_steps or plan.before_gate or plan.overdue:
            results = yield from log.perform("Finish the release", [*last_steps, *reads(log.manifest)])
            seen = yield from until_true(log, results, state.members, lambda seen: not self._judge(seen).faults)
        verdict = self._judge(seen)
        if seen.unknown:
            unread = listing(map(str, seen.unknown))
            return stopped(f"Every step succeeded, but the result could not be read back: {unread}.")
        if verdict.faults and rivals(now := state_of(log, seen), self._claim, has_promoted=not plan.gate):
            return Ending(Status.STOPPED, overtaken(now, self._claim.release), ok=False)
        faults, gone = listing((fault.text for fault in verdict.faults), 5), listing(gap.subject for gap in seen.gaps)
        notes = [*verdict.notes, gone and f"No longer there: {gone}."]
        if plan.gate:
            return self._gated(plan.gate.name, faults, notes)
        if faults:
            return stopped(f"Every step succeeded, but {faults}.")
        notes += lost_aliases(self._claim.records, seen)
        return Ending(Status.RELEASED, sentences(f"Released {released(plan)}.", *notes))

    def _judge(self, seen: Observed) -> verify.Verdict:
        claim, gate = self._claim, self._plan.gate
        if gate is None:
            written = {change.member.key: change.record for change in self._plan.finish if change.record}
            return verify.released(seen.with_records(written), claim.target.config, run=claim.request.run)
        if taken := rivals(state_of(self._log, seen), claim, has_promoted=False):
            return verify.Verdict([verify.Finding(f"another run has taken over {listing(taken)}")])
        passed = list(takewhile(lambda stage: stage.name != gate.name, self._log.manifest.stages))
        return verify.awaiting_approval(seen.with_records(claim.records, always=True), claim.target.config, passed)

    def _gated(self, gate: str, faults: str, notes: list[str]) -> Ending:
        log, request = self._log, self._log.request
        log.stage = gate
        variables = assignment("release_approve", ",".join(dict.fromkeys([*request.approve, gate])))
        is_cut_short = bool(request.skip_checks) or request.bake is not None
        same = ", and the same release_skip_checks and release_bake" * is_cut_short
        accept = f" release_accept={','.join(request.accept)}" * bool(request.left_out and request.accept)
        how = f"To go on, run the release again with {variables} release_expect_plan={log.checksum}{accept}{same}"
        needs, is_void = f'Stage "{gate}" needs approval.', gate in request.approve and self._claim.is_interrupted
        if is_void:
            needs = f'Someone else changed what is serving since this release began, so "{gate}" needs a new approval.'
        elif gate in request.approve:
            needs += " The one that was given came before this release had reached it."
        if faults:
            notes = [f"But {faults}. To undo that, run slipway.rollout.rollback.", *notes]
        status = Status.STOPPED if faults or is_void else Status.AWAITING_APPROVAL
        return Ending(status, sentences(needs, *notes, how), ok=status is Status.AWAITING_APPROVAL)


def stopped(reason: object) -> Ending:
    return Ending(Status.STOPPED, sentences(reason, _DECIDE), ok=False)
