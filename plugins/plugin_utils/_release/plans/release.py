"""Planning a release, or the rest of one: which stages must run, and every record that they write and expect."""

from dataclasses import dataclass, replace
from functools import cached_property

from ....module_utils._endpoints.history import Traffic, main_config
from ..inputs.model import Stage
from ..state.observed import Member, MemberKey
from ..state.passes import Passes
from ..state.records import ASK_AGAIN, Author, Marker, Move, Record, State
from ..state.versions import Version
from .attempt import Claim
from .changes import Change, Goal, Shift


@dataclass(frozen=True)
class StagePlan:
    stage: Stage  # With the checks and the bake that this run will use.
    skipped_checks: list[str]
    shift_first: Shift | None  # Before the fleets: a first rollout, or the end of an abandoned attempt's traffic.
    update: list[Change]
    shift: Shift | None
    traffic: Traffic  # What serves while the checks run.
    record: list[Change]  # The pass, with the members that must still be as they passed earlier.
    mark: Shift | None  # Records the pass where there is no member to hold it.
    watched: dict[Member, Version]  # Where the checks must find an instance of the release, if anywhere.

    @property
    def is_empty(self) -> bool:
        """Its checks would measure nothing."""
        has_instances = any(will_be_checked(member, version) for member, version in self.watched.items())
        return bool(self.stage.checks and self.watched) and not has_instances and not self.stage.allow_empty


@dataclass(frozen=True)
class ReleasePlan:
    claim: Claim
    overdue: list[Change]  # The records of a release or rollback that was stopped while it wrote them.
    opening: list[Change]  # The claim on the members that the first stage does not write to.
    stages: list[StagePlan]  # Those that have no pass.
    gate: Stage | None
    promote: Shift | None
    finish: list[Change]

    @property
    def before_gate(self) -> list[StagePlan]:
        names = [plan.stage.name for plan in self.stages]
        return self.stages[: names.index(self.gate.name)] if self.gate else self.stages

    @property
    def changes_what_serves(self) -> bool:
        return bool(self.stages or self.promote)

    @property
    def has_work(self) -> bool:
        return self.changes_what_serves or bool(self.overdue or self.finish)

    @property
    def updates(self) -> list[Change]:
        return [change for plan in self.stages for change in plan.update]

    @property
    def abandoned_refreshes(self) -> list[Member]:
        """The members on which an earlier attempt's refresh would go on to install something else."""
        return [
            member
            for member in self.claim.state.midway
            if member.refreshing_to and not member.refreshing_to.is_same(self.claim.records[member.key].target.template)
        ]


def will_be_checked(member: Member, goal: Version) -> bool:
    """Whether any instance will run the goal once a stage has updated the member."""
    return any(not one.warm and (not one.ignored or one.meets(goal)) for one in member.cohorts)


def plan_release(claim: Claim) -> ReleasePlan:
    return _Planner(claim).plan()


class _Planner:
    def __init__(self, claim: Claim) -> None:
        self._claim, self._state, self._request = claim, claim.state, claim.request
        self._stages = claim.target.manifest.stages
        self._passes = Passes(claim.target.manifest, claim.target.digest, self._state.members, claim.request)
        fleets: dict[str, list[Member]] = {}
        for member in self._state.members:
            fleets.setdefault(member.fleet.name, []).append(member)
        self._members = [[one for name in stage.fleets for one in fleets.get(name, ())] for stage in self._stages]
        # Planning walks through the release, and these follow it.
        self._serving = self._state.traffic.serving
        self._records = dict(claim.records)
        self._expected: dict[MemberKey, tuple[str | None, ...]] = {
            one.key: (one.stored,) for one in self._state.members
        }
        self._must_ask = False

    def plan(self) -> ReleasePlan:
        members = self._state.members
        overdue = [self._catch_up(one, one.record) for one in members if one.record and one.key in self._state.overdue]
        relevant = self._relevant_stages()
        first = next((index for index in relevant if not self._has_passed(index)), len(self._stages))
        due = [index for index in relevant if index >= first]
        gate = self._gate(due)
        for member in members:
            passed = self._last_passes[member.key]
            proof = self._passes.proof_of(passed) if passed >= 0 else None
            self._records[member.key] = replace(self._records[member.key], proof=proof, must_ask=self._must_ask)
        opening = self._opening(due, gate) if due else []
        stages = [self._plan_stage(index, is_first=index == first, is_last=index == due[-1]) for index in due]
        promote = self._promotion(stages)
        is_finishing = stages or promote or self._state.midway or self._claim.has_newcomers
        finish = [self._close(one, self._records[one.key].finished()) for one in members if is_finishing]
        return ReleasePlan(
            self._claim, overdue, opening, stages, None if gate is None else self._stages[gate], promote, finish
        )

    # Which stages must run.

    def _relevant_stages(self) -> list[int]:
        """Every stage up to the last that changes a member, and after it those that only check."""
        claim, positions = self._claim, range(len(self._stages))
        last = max((index for index in positions if any(map(claim.has_work, self._members[index]))), default=-1)
        if last < 0 and not claim.changes_config:
            return []
        return [index for index in positions if index <= last or not self._stages[index].fleets]

    def _has_passed(self, index: int) -> bool:
        if self._state.traffic.serving not in self._traffic[index:]:
            return False
        if self._members[index]:
            return all(self._last_passes[member.key] >= index for member in self._members[index])
        marked = (self._passes.last_stage_in(marker.proof) for marker in self._claim.own_markers)
        return max([-1, *marked, *self._last_passes.values()]) >= index

    @cached_property
    def _last_passes(self) -> dict[MemberKey, int]:
        """For each member, the position of the last stage whose pass still counts, or -1."""
        return {member.key: self._last_pass(member) for member in self._state.members}

    def _last_pass(self, member: Member) -> int:
        claim, found, record = self._claim, member.record, self._claim.records[member.key]
        index = self._passes.last_stage_in(found.proof) if found else -1
        if found and found.state is State.DONE and claim.is_repair and not claim.has_work(member):
            # It spares a repair the checks of a fleet that is in order, but is no approval of the repair.
            index = min([index, *(position - 1 for position, stage in enumerate(self._stages) if stage.approval)])
        elif (
            not (found and found.release == claim.release and record.target.meets(found.target)) or claim.is_interrupted
        ):
            return -1
        return index if index >= 0 and self._is_as_it_passed(member, index) else -1

    def _is_as_it_passed(self, member: Member, index: int) -> bool:
        stages = self._stages_of(member, index)
        if not stages or member.is_disturbed:
            return not stages
        goal, record = self._goal(member, stages[-1]), self._claim.records[member.key]
        if self._needs_an_instance(stages[-1]) and not any(one.size for one in self._members[stages[-1]]):
            return False
        has_begun_the_next = record.state is State.STARTED and (record.stage or 0) > index
        if goal.rest is None:
            return member.is_at(goal.version)
        # It may have scaled since, so any canary will do.
        has_canaries = member.serves(record.target) or not member.size
        return has_canaries and (has_begun_the_next or member.will_launch(goal.rest))

    def _needs_an_instance(self, index: int) -> bool:
        stage = self._stages[index]
        return bool(set(stage.checks) - set(self._request.skip_checks)) and not stage.allow_empty

    def _gate(self, due: list[int]) -> int | None:
        """The first stage that is due and not approved for this very release."""
        claim, gates = self._claim, [index for index in due if self._stages[index].approval]
        has_waited = claim.is_resumed and not claim.is_interrupted and bool(gates) and gates[0] == due[0] > 0
        self._must_ask = claim.must_ask and not (has_waited or self._request.expect_plan)
        for index in gates:
            is_void = self._must_ask and (index > 0 or not claim.is_resumed)  # No pass comes before the first stage.
            if is_void or self._stages[index].name not in self._request.approve:
                return index
        return None

    # The members.

    def _opening(self, due: list[int], gate: int | None) -> list[Change]:
        """Besides the claim, it sets right what must not launch yet, and removes a surge that a killed run has left."""
        members, goes_on = self._state.members, gate != due[0]
        first = self._members[due[0]] if goes_on else []
        holds = {one.key: goal for one in members if (goal := self._hold(one, due, gate)).version}
        if goes_on or (self._claim.is_resumed and (holds or any(member.surge for member in members))):
            claimed = (member for member in members if member.key in holds or member not in first)
            return [self._write(one, holds.get(one.key, Goal()), self._records[one.key]) for one in claimed]
        return [Change(one, self._expected[one.key], holds[one.key]) for one in members if one.key in holds]

    def _hold(self, member: Member, due: list[int], gate: int | None) -> Goal:
        record, stages = self._records[member.key], self._stages_of(member, len(self._stages))
        is_past_the_gate = gate is not None and all(index >= gate for index in stages)
        if is_past_the_gate and not record.touched and member.launches_part_of(record.asked):
            can_launch = (
                record.asked.template and record.undo.template and record.undo.template.id == member.template_id
            )
            way_back = Version(record.asked.config and record.undo.config, record.undo.template if can_launch else None)
            return Goal(way_back, replaces=False)
        # The canaries of a share with no pin get what the member launches.
        frozen = Version(template=record.target.template)
        has_a_share = not is_past_the_gate and any(
            self._stages[index].percent < 100 for index in stages if index in due
        )
        is_loose = has_a_share and not record.pinned and (member.alias or not member.will_launch(frozen))
        return Goal(frozen, replaces=False) if is_loose and not member.counts_requests else Goal()

    def _goal(self, member: Member, index: int) -> Goal:
        record, percent = self._claim.records[member.key], self._stages[index].percent
        version = record.target
        if percent == 100 or not record.asked or member.is_at(version):
            return Goal(version)
        # A group is held at the version that the canaries get, and the others stay as they are.
        if not (record.pinned or member.counts_requests):
            return Goal(Version(version.config), percent, Version(record.undo.config))
        template = version.template and (record.undo.template or member.launches.template)
        return Goal(version, percent, Version(record.undo.config, template))

    def _stages_of(self, member: Member, last: int) -> list[int]:
        return [index for index in self._positions.get(member.fleet.name, ()) if index <= last]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for index, stage in enumerate(self._stages):
            for name in stage.fleets:
                positions.setdefault(name, []).append(index)
        return positions

    # One stage.

    def _plan_stage(self, index: int, *, is_first: bool, is_last: bool) -> StagePlan:
        stage, request, wanted = self._stages[index], self._request, self._traffic[index]
        reset = self._reset(index) if is_first else None
        flag = ASK_AGAIN if self._must_ask and not self._state.members else None
        shift = self._move(wanted, Move.SHIFT, flag) if self._serving != wanted else None
        # Until a first rollout no proxy starts, so there would be nothing to check.
        shift_first, shift = (reset, shift) if self._state.traffic.baseline else (shift, None)
        update = [self._begin(member, index) for member in self._members[index]]
        record = self._passing(index, is_last=is_last)
        proof = self._passes.proof_of(index)
        mark = self._move(self._serving, Move.PASS, proof) if self._serving and not self._state.members else None
        skipped = [name for name in stage.checks if name in request.skip_checks]
        checks = [name for name in stage.checks if name not in skipped]
        used = replace(stage, checks=checks, bake=stage.duration if request.bake is None else request.bake)
        return StagePlan(used, skipped, shift_first, update, shift, self._serving, record, mark, self._watched(index))

    def _watched(self, index: int) -> dict[Member, Version]:
        """A stage with no fleets watches those before it, unless the traffic has the release or they may be empty."""
        positions = [index]
        if not (
            self._stages[index].fleets or (self._claim.changes_config and self._claim.target.config in self._serving)
        ):
            positions = [] if any(stage.allow_empty for stage in self._stages[:index]) else list(range(index))
        return {one: self._goal(one, position).version for position in positions for one in self._members[position]}

    def _begin(self, member: Member, index: int) -> Change:
        record = self._records[member.key]
        proof = record.proof if self._passes.last_stage_in(record.proof) < index else None
        begun = replace(record, state=State.STARTED, touched=True, stage=index, proof=proof)
        return self._write(member, self._goal(member, index), begun)

    def _passing(self, index: int, *, is_last: bool) -> list[Change]:
        """A stage with no fleets leaves its pass on the members of the one before it.

        Those are also confirmed after a stage that has fleets, and all members after the last. Confirming all after
        every stage would take requests by the square of the stages.
        """
        proof, own = self._passes.proof_of(index), self._members[index]
        before = next((members for members in reversed(self._members[:index]) if members), [])
        holders = own or before or self._state.members
        changes = {}
        for member in (*(self._state.members if is_last else before), *holders):
            stages = self._stages_of(member, index)
            goal = self._goal(member, stages[-1]) if stages and self._records[member.key].touched else Goal()
            changes[member.key] = Change(member, self._expected[member.key], goal)
        for member in holders:
            record, goal = replace(self._records[member.key], proof=proof), changes[member.key].goal
            if own:
                record = replace(record, state=State.CHECKED)
                goal = replace(goal, needs_an_instance=self._needs_an_instance(index))
            changes[member.key] = self._write(member, goal, record)
        return list(changes.values())

    # The traffic.

    @cached_property
    def _traffic(self) -> list[Traffic]:
        """What serves in each stage."""
        new, baseline, share = self._claim.target.config or "", self._state.traffic.baseline, 0.0
        old, found = main_config(baseline, other_than=new), []
        for stage in self._stages:
            share = max(share, stage.traffic or 0)
            if not self._claim.changes_config or (baseline and share <= baseline.get(new, 0)):
                found.append(baseline)
            else:
                found.append({old: 100 - share, new: share} if old and share < 100 else {new: 100})
        return found

    def _reset(self, index: int) -> Shift | None:
        """Takes the traffic away from whatever this run replaces, or starts over."""
        traffic, is_own = self._state.traffic, len(self._claim.own_markers) == len(self._state.traffic.provisional)
        is_going_on = is_own and (index > 0 or self._serving == self._traffic[index])
        if traffic.provisional and traffic.baseline and not is_going_on:
            return self._move(traffic.baseline, Move.RESET, ASK_AGAIN if self._must_ask else None)
        return None

    def _promotion(self, stages: list[StagePlan]) -> Shift | None:
        traffic, config = self._state.traffic, self._claim.target.config
        has_marks = any(plan.mark for plan in stages)
        is_open = not self._state.members and self._state.is_midway
        is_provisional = traffic.stuck or (traffic.provisional and not any(plan.shift_first for plan in stages))
        if config and (self._claim.changes_config or has_marks or is_open or is_provisional):
            return self._move({config: 100}, Move.PROMOTE)
        return None

    def _move(self, traffic: Traffic, move: Move, proof: str | None = None) -> Shift:
        before, self._serving = self._serving, traffic
        return Shift(before, traffic, Marker(self._claim.release, move, proof))

    # The records.

    def _write(self, member: Member, goal: Goal, record: Record) -> Change:
        self._records[member.key] = record
        return replace(self._expecting(member, goal, record), author=self._author)

    def _expecting(self, member: Member, goal: Goal, record: Record) -> Change:
        expected = self._expected[member.key]
        self._expected[member.key] = (expected[-1], record.stored)  # A read may lag by one write.
        return Change(member, expected, goal, record)

    def _close(self, member: Member, record: Record) -> Change:
        goal = Goal(record.target, follow=record.follows) if record.follows and record.target.template else Goal()
        return self._write(member, goal, replace(record, follows=None))

    def _catch_up(self, member: Member, record: Record) -> Change:
        """What only other members' records show of this one. The claim overwrites those, so it is written first."""
        if record.is_midway:
            return self._expecting(member, Goal(), record)
        can_follow = record.follows and record.target.template and member.is_at(record.target)
        goal = Goal(record.target, follow=record.follows) if can_follow else Goal()
        return self._expecting(member, goal, replace(record, follows=None))

    @cached_property
    def _author(self) -> Author:
        request = self._request
        mine = Author(self._claim.release.serial, request.by, request.started, request.note, request.emergency)
        mine = mine.remembering(self._state.revoker)
        # Whoever approves or resumes a release does not become its author.
        if (first := self._state.author) is None or not self._claim.is_resumed:
            return mine
        first = replace(first, resumed_by="" if mine.by == first.by else mine.by, failure="")
        return replace(first, note=first.note or mine.note, emergency=mine.emergency or first.emergency)
