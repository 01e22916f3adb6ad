"""What must hold after each write and each run. It knows what was asked and what serves, and none of the records."""

import math
import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import dropwhile

from tests.simulation.history import ROLLBACK, History, joined, not_back, what_it_brings, what_ran
from tests.simulation.manifests import Target
from tests.simulation.world import TRAFFIC

GOOD_ENDINGS = ("released", "unchanged", "awaiting_approval", "rolled_back", "settled", "torn_down")
SECONDS_TO_RECOVER = 5  # After someone else's change, a group may be short of instances for this long.


class Oracle:
    def __init__(self, world):
        self.world, view = world, world.view()
        self.faults = []  # Each is (its kind, the particulars). Raised within a request, the product would catch it.
        self.is_calm = True  # Nobody else has interfered, so every refusal needs a reason.
        self.histories = [History(what_ran(view))]
        self.served = [what_ran(view)]  # Every way that was good once, for release_rollback_to.
        self.sizes = {name: {group.desired} for name, group in view.groups.items()}
        self.maxima = {name: {group.most} for name, group in view.groups.items()}
        self.forgotten = set()  # Groups whose records were removed.
        self.written = set()  # Groups that a run has written to. No other can have a record.
        self.deployed_by_hand = set()
        self._refreshed_by_hand = defaultdict(set)
        self.passes, self.approvals = defaultdict(list), set()
        self.waiting = None  # The target that has passed a stage and waits at a gate.
        self.removed = set()  # The targets that a person has begun to roll back,
        self.surely_removed = None  # and the one that needs release_accept beyond doubt.
        self.failed = set()
        self._most_alike = defaultdict(Counter)  # By run and group: how many instances of each version it has seen.
        self._running, self._completed, self._takeovers, self._sizes_before = [], set(), set(), {}

    def require(self, holds, kind, particulars=""):
        if not holds:
            self.faults.append((kind, str(particulars)))

    # What the world tells it.

    def group_joined(self, name):
        view = self.world.view()
        group, own = view.groups[name], what_ran(view)[name]
        self.sizes[name], self.maxima[name] = {group.desired}, {group.most}
        fleet = [other for other, one in view.groups.items() if one.fleet == group.fleet]

        def with_it(way, of_its_own):
            return way and way | {name: of_its_own.union(*(way.get(other, ()) for other in fleet))}

        self.served = [with_it(way, own) for way in self.served]
        self._become(
            replace(
                one, good=with_it(one.good, own), previous=with_it(one.previous, own - _named_by(one.finished, group))
            )
            for one in self.histories
        )

    def scaled(self, name, size):
        self._sizes_before[name], self.sizes[name] = self.sizes[name], {size}
        if any(run.has_just_retired(name) for run in self._running):
            self.sizes[name] |= {size + 1}  # Nothing shows which came first, and one too many is the safe mistake.

    def allow(self, things, *contents):
        """Someone else has put these there, and a rollback may respect that."""
        more = dict.fromkeys(things, frozenset(contents))
        self._become(one.allowing(more) for one in self.histories)
        self.served = [joined(way, more) for way in self.served]

    def refreshed_by_hand(self, name, target):
        """An image that no release asks for is the way back of a later attempt, and of a group with no record."""
        group = self.world.view().groups[name]
        targets = [target, *(one.unfinished for one in self.histories if isinstance(one.unfinished, Target))]
        images = {one.image for one in group.launches} - {one.image_for(group) for one in targets}
        self._refreshed_by_hand[name] |= images
        self.allow([name] * self._has_no_record(name), *images)

    def records_removed(self, names):
        self.forgotten |= set(names)
        for name in names:  # A surge's tag goes too.
            self.sizes[name] |= {self.world.groups[name].desired}
            self.maxima[name] |= {self.world.groups[name].most}
        self.waiting = self.surely_removed = None
        self._become([*self.histories, *(one.rolled_back() for one in self.histories)])

    # What a run tells it.

    def begins(self, run):
        for other in self._running:
            other.has_a_rival = run.has_a_rival = True
            self._leave_open(other, None, run.start)
        self._running.append(run)
        if any(one.unfinished not in (None, run.target) for one in self.histories):
            self._takeovers.add(run.target)

    def sampled(self, run, stage, view, passes):
        groups = {name: group for name, group in view.members.items() if group.fleet in stage.fleets}
        serves = any(run.target.is_met_by(one, group) for group in groups.values() for one in group.instances)
        key, first = (run.target, _as_checked(stage)), run.samples[stage.name][0][0]
        if run.action != "release":
            return
        if not passes:
            self.failed.add(run.target)
            self.passes[key] = self.passes[key] if self._is_asked_again(run, stage) else []
        elif (serves or not groups) and not run.hook_fails and time.time() - first > stage.bake - 1:
            self.passes[key].append(set(groups))

    def _is_asked_again(self, run, stage):
        """Outside its own bake, a bad sample takes no pass away unless the release is then rolled back."""
        return stage.background or any(
            one.approval for one in run.manifest.stages[run.manifest.stages.index(stage) + 1 :]
        )

    def wrote(self, run, things, arguments, before, after):
        groups = [name for name in things if name != TRAFFIC]
        self.written.update(groups)
        changes = before.traffic != after.traffic or any(
            before.groups[name].substance != after.groups[name].substance for name in groups
        )
        may_write = run.action not in ("status", "plan", "verify") or (run.variables and run.has_failed_a_check)
        self.require(may_write, f"{run.action} wrote something")
        is_as_planned = not run.plan_was_for or run.plan_was_for.target == run.target
        self.require(is_as_planned or not changes, "a run changed something under the checksum of another release")
        if not run.first_write:
            self._note_approvals(run)
        if not run.first_write or (changes and not run.has_changed_something):
            self._begin_attempt(run, before, for_sure=changes and not run.has_a_rival)
        run.first_write = run.first_write or time.time()
        if changes:
            run.has_changed_something, run.last_work = True, time.time()
        for name in groups:
            self._judge_capacity(run, name, arguments, before.groups[name], after.groups[name])
        if run.action == "release":
            self._judge_advance(run, things, before, after)
            if all(run.was_disturbed(thing) and thing != TRAFFIC for thing in _not_on_target(run.target, after)):
                self._completed.add(run)

    def ends(self, run, outcome, now):
        status = outcome and outcome.status
        if status in GOOD_ENDINGS:
            self._judge_sizes(run, status, now)
        if outcome:
            if self.is_calm:
                self.require(self._is_foreseen(run, outcome, now), f"a calm {run.action} ended {status} for no reason")
            self._judge_acceptance(run)
            self._judge_ending(run, outcome, now)
        if run.first_write and (run.action, status) != ("rollback", "rolled_back"):
            self.surely_removed = None
        self._running.remove(run)
        has_only_closed_it = (run.action, status) == ("rollback", "unchanged") and run.first_write
        if status not in ("released", "rolled_back", "unchanged") or run.has_a_rival or has_only_closed_it:
            self._leave_open(run, status, now)
        if status == "awaiting_approval":
            has_passed_a_stage = outcome.artifacts["release_stage"] != run.manifest.stages[0].name
            is_new = not self._is_a_revert(run)
            self.waiting = (
                run.target if has_passed_a_stage and is_new and not (run.has_a_rival or self.forgotten) else None
            )

    # Each write.

    def _note_approvals(self, run):
        """An approval is for the release that its giver saw, or for this one if none is waiting."""
        saw = run.plan_was_for.target if run.plan_was_for else self.waiting or run.target
        if saw == run.target or self._is_a_revert(run):
            self.approvals |= {(run.target, name) for name in run.variables.get("approve", ())}

    def _is_a_revert(self, run):
        return any(one.finished == run.target or self._is_back(one, run) for one in self.histories)

    def _begin_attempt(self, run, view, *, for_sure):
        if run.action == "release":
            ran = joined(what_ran(run.start), what_ran(view))
            # What a group was set to launch is as much its own as what it ran, unless that is the release.
            for name, group in view.groups.items() if run.target.pin or run.target.image else ():
                ran[name] |= {one.image for one in group.launches} - {run.target.image_for(group)}
            # A deploy by hand is the way back, even if a rollback that was taken over had meant to overrule it.
            theirs = {TRAFFIC: self.deployed_by_hand & view.traffic.keys()}
            for name, group in view.groups.items():
                theirs[name] = {one.image for one in group.instances} & self._refreshed_by_hand[name]
            begun = [one.releasing(run.target, ran, self.forgotten).allowing(theirs) for one in self.histories]
        elif title := run.rolls_back_to:
            begun = [History(self._way_to(title, view), unfinished=ROLLBACK)]
            # Going back to the finished release's own config does not undo that release.
            standing = (one for one in self.histories if one.finished and one.finished.config == title)
            begun += [replace(one, good=begun[0].good, unfinished=ROLLBACK) for one in standing]
        else:
            begun = [one.rolling_back() for one in self.histories]
            # A repair counts as the release that it repairs.
            repairs = (
                one for one in self.histories if one.unfinished not in (None, ROLLBACK) and run.undoes_the_latest
            )
            begun += [
                replace(one, unfinished=None).rolling_back() for one in repairs if self._may_be_a_repair(one, view)
            ]
        if run.action != "release":
            self.removed |= {target for one in self.histories for target in (one.unfinished, one.finished)}
        if title := run.rolls_back_to:  # It removes what serves, and what has served since that config.
            since = (way[TRAFFIC] for way in dropwhile(lambda way: title not in way[TRAFFIC], self.served))
            self.removed |= set(map(Target, set(view.traffic).union(*since) - {title}))
            running = {one for group in view.groups.values() for one in group.instances}
            self.removed |= {Target(image=one.number) for one in running if one.config != title}
        self.waiting = None
        self._become(begun if for_sure else [*self.histories, *begun])

    def _may_be_a_repair(self, history, view):
        brought = what_it_brings(history.unfinished, view)
        is_nothing_new = all(brought[thing] <= history.good.get(thing, brought[thing]) for thing in brought)
        return history.unfinished == history.finished or is_nothing_new

    def _way_to(self, title, view):
        """The config, with any image that ever served with it. If none did, a group keeps its own."""
        ways = [way for way in (*self.served, *(one.good for one in self.histories)) if title in way[TRAFFIC]]
        known = joined(*ways, *(one.good for one in self.histories), what_ran(view) if self.forgotten else {})
        return {thing: frozenset({title, *filter(_is_image, known[thing])}) for thing in known}

    def _judge_capacity(self, run, name, arguments, before, after):
        asked = arguments.get("Preferences", {}).get("MinHealthyPercentage", 90)
        may_be_going_back = run.action != "release" or run.has_failed_a_check or not self.is_calm
        floor = (may_be_going_back and run.manifest.rollback_floor) or run.manifest.min_healthy
        self.require("Preferences" not in arguments or asked >= floor, "a refresh may take too many")
        if "DesiredCapacity" in arguments and run.writes_blind(name):
            self.sizes[name] |= self._sizes_before.get(name, set())
            if name in self.forgotten:
                self.records_removed([name])
        size = min(self.sizes[name])
        least = size - max(1, size * (100 - floor) // 100)
        if may_be_going_back:
            least = min(least, self._capacity_without_a_share(run, name, before, after))
        if after.in_service < min(least, before.in_service):
            is_excused = (
                self.world.is_changed_since(name, time.time() - SECONDS_TO_RECOVER, but_by=run) and not self.is_calm
            )
            self.require(is_excused or run.writes_blind(name), "too few instances are left in service", name)

    def _capacity_without_a_share(self, run, name, before, after):
        """A rollback may take a share of up to half out of traffic at once, whatever the floor. Nothing else may go."""
        most, leaving = self._most_alike[run, name], set(Counter(before.instances) - Counter(after.instances))
        for version, number in Counter(before.instances).items():
            most[version] = max(most[version], number)
        is_going_back = not any(
            version in after.launches or (run.action == "release" and not run.target.is_met_by(version, before))
            for version in leaving
        )
        share, size = sum(most[version] for version in leaving), max(len(before.instances), before.desired)
        return min(self.sizes[name]) - share if is_going_back and 2 * share <= size else size

    def _judge_advance(self, run, things, before, after):
        """Nothing gets a new version ahead of the checks and the gates before it."""
        stages = run.manifest.stages
        for thing in things:
            had, has = (self._stage_reached(run, thing, view) for view in (before, after))
            # Without the old instance that a swap retires, the same new ones are a larger share.
            is_retiring = thing != TRAFFIC and after.groups[thing].desired < before.groups[thing].desired
            if has <= had or is_retiring or (thing != TRAFFIC and run.writes_blind(thing)):
                continue
            for position, stage in enumerate(stages[: has + 1]):
                where = f"{thing} got {run.target} past {stage.name}"
                self.require(
                    not stage.approval or (run.target, stage.name) in self.approvals, "a gate was passed", where
                )
                self.require(position == has or self._has_passed(run, stage, after), "a stage has no pass", where)
                if stage.approval and position == has:
                    self._judge_recheck(run, stages[:position], where)
        for name in things if not (run.target.pin or run.target.image) else ():
            had, has = (view.groups.get(name) for view in (before, after))
            if has and (has.is_refreshing > had.is_refreshing or has.desired > had.desired):
                is_planned = any(self.world.built.get(one.image, 0) < run.first_write for one in has.launches)
                self.require(is_planned or run.writes_blind(name), "an image that was built meanwhile is spread", name)

    def _judge_recheck(self, run, earlier, where):
        """Whatever moves in a gated stage, this run has asked the checks before it, and they passed in the end."""
        for stage in earlier:
            has_passed = sum(passes for _, passes in run.samples[stage.name]) >= 1
            self.require(has_passed, "a gate was passed with no recheck", where)

    def _has_passed(self, run, stage, view):
        groups = {
            name for name in run.start.members if name in view.members and view.groups[name].fleet in stage.fleets
        }
        return any(groups <= checked for checked in self.passes[run.target, _as_checked(stage)])

    def _stage_reached(self, run, thing, view):
        """The position of the first stage that lets the thing have as much of the target as it has, or -1."""
        target, stages = run.target, run.manifest.stages
        if any(what_it_brings(target, view)[thing] <= one.good.get(thing, frozenset()) for one in self.histories):
            return -1
        if thing == TRAFFIC:
            share = view.traffic.get(target.config, 0)
            if not share or not all(one.good[TRAFFIC] for one in self.histories):
                return -1  # A first release's rollout does not count.
            return next((index for index, stage in enumerate(stages) if stage.traffic >= share), len(stages))
        group = view.groups[thing]
        count, launches = _count(target, group), any(target.is_met_by(one, group) for one in group.launches)
        if not (group.fleet and (count or launches)) or self._is_its_way_back(target, thing, group):
            return -1
        count = len(group.instances) if launches and group.is_refreshing else min(count, max(self.sizes[thing]))
        return next(
            index
            for index, stage in enumerate(stages)
            if group.fleet in stage.fleets and math.ceil(len(group.instances) * stage.percent / 100) >= count
        )

    def _is_its_way_back(self, target, name, group):
        wanted = {target.config, target.image_for(group)} - {None}
        return any(wanted <= one.good.get(name, frozenset()) for one in self.histories)

    # Each ending.

    def _judge_sizes(self, run, status, now):
        for name, group in now.members.items():
            is_right = group.desired in self.sizes[name] and group.most in self.maxima[name]
            is_excused = run.could_not_know(name) or run.variables.get("rollback_unfinished_only")
            self.require(is_right or is_excused, f"{status}, but a size is wrong", f"{name} {self.sizes[name]}")

    def _judge_ending(self, run, outcome, now):
        status = outcome.status
        self._judge_by_the_checks(run, status)
        if run.action == "release" and status in ("released", "unchanged"):
            self._judge_released(run, outcome, now)
        elif status == "awaiting_approval":
            gate = outcome.artifacts["release_stage"]
            beyond = [thing for thing in self._beyond(run, gate, now, outcome.message) if not run.could_not_know(thing)]
            self.require(not beyond, "awaiting_approval, but the release is past the gate", beyond)
        elif status == "rolled_back":
            self._judge_rolled_back(run, outcome, now)
        elif status == "rollback_failed" and run.first_write and not (run.denied or run.has_a_rival):
            self._judge_failed_rollback(run, now)
        elif run.action == "rollback" and status == "unchanged":
            self._judge_declining(run, outcome, now)
        elif status == "settled":
            settled = [one for one in self.histories if not (one.unfinished or self._unsettled(one, run, now))]
            self.require(settled, "settled, but something is unfinished or has drifted", self.histories)
        elif status == "failed":
            self.require(not run.has_changed_something, "failed, but it changed what serves")
        elif status == "torn_down":
            stamps = {one.config for group in now.members.values() for one in group.launches}
            self.require(not now.traffic and stamps <= {None}, "torn_down, but something is left")

    def _judge_by_the_checks(self, run, status):
        if status in ("released", "awaiting_approval"):
            failing = [name for name, samples in run.samples.items() if samples and not samples[-1][1]]
            # What failed before the first write is left out on request, and on the way to a version that has served.
            may_leave_out = "accept" in run.variables or (run.action == "release" and self._is_a_revert(run))
            failing = [name for name in failing if not (may_leave_out and not run.samples[name][0][1])]
            self.require(not failing, f"{status}, but a check was failing", failing)
        elif status in ("verified", "unhealthy"):
            last = [samples[-1][1] for samples in run.samples.values() if samples]
            self.require(last and all(last) == (status == "verified"), f"{status}, but the checks say otherwise")

    def _judge_acceptance(self, run):
        if run.action == "release" and run.has_changed_something and "accept" not in run.variables:
            self.require(run.target != self.surely_removed, "what a person rolled back is released again unasked")

    def _judge_released(self, run, outcome, now):
        behind = [thing for thing in _not_on_target(run.target, now) if not run.could_not_know(thing)]
        self.require(not behind, f"{outcome.status}, but something is not on the target", behind)
        brought = what_it_brings(run.target, now)
        self.served.append(brought)
        released = [after for one in self.histories for after in one.released(run.target, brought)]
        if run.first_write and self.forgotten:  # With the records gone, nothing tells that it only repeats a release.
            released += [History(brought, one.good, run.target) for one in self.histories]
        if not run.first_write:  # It left no trace of itself.
            released += [replace(one, good=brought) for one in self.histories if not one.unfinished]
        self._close(run, released, now)

    def _judge_rolled_back(self, run, outcome, now):
        def is_excused(thing):
            # One that no selector matches any more may be named instead. With no record either, nothing finds it.
            group = now.groups.get(thing)
            if group and not group.fleet:
                return (
                    thing in outcome.message
                    or self._has_no_record(thing)
                    or not any(run.target.is_met_by(one, group) for one in group.everything)
                )
            return run.could_not_know(thing)

        undone = [one for one in self.histories if one.unfinished or run.has_a_rival or not run.first_write]
        left = [[thing for thing in self._not_back(one, run, now) if not is_excused(thing)] for one in undone]
        back = [one for one, things in zip(undone, left, strict=True) if not things]
        self.require(back, "rolled_back, but something is not back", f"{min(left, key=len, default='')} of {undone}")
        if run.action == "release":
            is_moot = _not_on_target(run.target, now) or any(map(run.could_not_know, [TRAFFIC, *now.groups]))
            self.require(is_moot, "rolled_back, but the release is everywhere")
        is_by_a_person = run.action == "rollback" and not run.variables and self.is_calm
        was_everywhere = not _not_on_target(run.target, run.start) and _not_on_target(run.target, now)
        self.surely_removed = (
            run.target if is_by_a_person and was_everywhere and run.target not in self.failed else None
        )
        self._close(run, [self._narrowed(one.rolled_back(), now) for one in back or undone], now)

    def _judge_failed_rollback(self, run, now):
        """However far it came with the instances, it has stopped the spread."""
        members = {name: one._replace(instances=()) for name, one in now.members.items() if not run.was_disturbed(name)}
        has_stopped = any(self._is_back(one, run, now._replace(traffic={}, groups=members)) for one in self.histories)
        self.require(has_stopped or self.forgotten, "a failed rollback has not stopped the spread", self.histories)

    def _judge_declining(self, run, outcome, now):
        def may_decline(one):
            if run.variables.get("rollback_unfinished_only"):
                return one.unfinished != run.target or self._is_back(one, run, now)
            is_its_release = one.finished == run.target or run.undoes_the_latest
            if one.unfinished or (one.previous and is_its_release and not one.was_undone):
                return not self._unsettled(one.rolling_back(), run, now)
            return all(thing in outcome.message for thing in self._unsettled(one, run, now))  # Drift, and no release.

        is_true = run.rolls_back_to is None and any(map(may_decline, self.histories))
        if title := run.rolls_back_to:
            # An image that has drifted may be named instead, as a config says nothing of it.
            named = {name: {one.image for one in now.groups[name].everything} for name in now.groups}
            way = joined(self._way_to(title, now), {name: named[name] for name in named if name in outcome.message})
            is_true = not self._unsettled(History(way), run, now)
        self.require(is_true, "a rollback did nothing, but something is not back", self.histories)

    def _beyond(self, run, gate, view, message=""):
        """What has more of the target than the stages before the gate allow."""
        stages = run.manifest.stages
        position = [stage.name for stage in stages].index(gate)
        whole = {fleet for stage in stages[:position] if stage.percent == 100 for fleet in stage.fleets}
        beyond = [TRAFFIC] if self._stage_reached(run, TRAFFIC, view) >= position else []
        for name, group in view.members.items():
            reached = self._stage_reached(run, name, view)
            new = _named_by(run.target, group).difference(*(one.good.get(name, ()) for one in self.histories))
            launches = any(new.intersection(one) for one in group.launches)
            # A share that a scale-in has enlarged may be named instead.
            has_a_share = any(group.fleet in stage.fleets for stage in stages[:position])
            is_named = has_a_share and name in message.replace(f'"{gate}"', "") and not self.is_calm
            if (reached >= position and not is_named) or (launches and group.fleet not in whole):
                beyond.append(name)
        return beyond

    def _has_no_record(self, name):
        return name in self.forgotten or name not in self.written

    def _not_back(self, history, run, view):
        return not_back(history.good, view, is_pinned=bool(run.target.pin or run.target.image))

    def _is_back(self, history, run, view=None):
        """With no view: whether the run's target is the way back."""
        if view:
            return not self._not_back(history, run, view)
        brought = what_it_brings(run.target, run.start)
        return all(brought[thing] <= history.good.get(thing, brought[thing]) for thing in brought)

    def _unsettled(self, history, run, view):
        """With no record, nothing tells which image a group ought to run. With no pin, it may launch any."""
        more = {
            name: {one.image for one in (group.everything if name in self.forgotten else group.launches)}
            for name, group in view.groups.items()
            if self._has_no_record(name) or not (run.target.pin or run.target.image)
        }
        things = self._not_back(history.allowing(more), run, view)
        return [one for one in things if (one == TRAFFIC or one in view.members) and not run.could_not_know(one)]

    def _is_foreseen(self, run, outcome, now):
        """Whether what was asked explains the ending."""
        status, histories, stages = outcome.status, self.histories, run.manifest.stages
        is_first = any(run.target.config and not one.good[TRAFFIC] for one in histories)
        if run.action == "status":
            return status == "settled" or (status == "unfinished" and any(one.unfinished for one in histories))
        if run.action == "verify" and status in ("verified", "unhealthy"):
            has_something_to_undo = all(one.unfinished or (one.previous and not one.was_undone) for one in histories)
            return status == "verified" or not (run.variables and has_something_to_undo)
        if run.action == "verify" and status == "stopped" and not run.has_failed_a_check:
            # After a kill before the first instance, or an edit of the stages, the checks have nothing to look at.
            begun = (one.unfinished for one in histories if isinstance(one.unfinished, Target))
            first = [group for group in now.members.values() if group.fleet in stages[0].fleets]
            return any(not any(_count(target, group) for group in first) for target in begun)
        if run.action in ("rollback", "verify") and status in ("failed", "stopped"):
            declines = any(not one.unfinished and (one.finished != run.target or not one.previous) for one in histories)
            has_no_release = run.undoes_the_latest and any(not (one.unfinished or one.previous) for one in histories)
            had_no_config = any(run.target.config and one.previous and not one.previous[TRAFFIC] for one in histories)
            is_the_same = status == "stopped" and any(
                self._is_back(one.rolling_back(), run, run.start if run.undoes_the_latest else None)
                for one in histories
            )
            # The records forget the image of a config that was rolled back, once another release has begun.
            was_removed = run.rolls_back_to in {one.config for one in self.removed if isinstance(one, Target)} - {None}
            is_untold = status == "stopped" and was_removed and "is unknown for" in outcome.message
            return (
                is_first
                or had_no_config
                or is_the_same
                or is_untold
                or (status == "failed" and (has_no_release or (declines and not run.variables)))
            )
        if run.action != "release":
            return status in ("rolled_back", "unchanged", "torn_down", "planned") or self._needs_acceptance(
                run, outcome
            )
        unapproved = [one.name for one in stages if one.approval and one.name not in run.variables.get("approve", ())]
        # A gate also holds a release that takes over another, unless its own checksum is given.
        takes_over = not run.plan_was_for and run.target in self._takeovers
        gates = [one.name for one in stages if one.approval] if takes_over else unapproved
        if status == "awaiting_approval":
            return outcome.artifacts["release_stage"] in gates
        if status == "stopped":
            has_no_way_back = is_first or any(self._is_back(one, run) for one in histories)
            is_everywhere = not _not_on_target(run.target, now) and any(one.unfinished for one in histories)
            # The release that it takes over may have left the same config or image behind the gate.
            is_left = run.target in self._takeovers and any(
                _named_by(run.target, group).intersection(version) - one.good.get(name, set())
                for one in histories
                for name, group in now.members.items()
                for version in group.everything
            )
            is_past_a_gate = any(is_everywhere or is_left or self._beyond(run, gate, now) for gate in gates)
            # Until its first stage is approved, it may not take the surge of the other release.
            finds_a_surge = takes_over and any(one.desired not in self.sizes[name] for name, one in now.members.items())
            is_held = is_past_a_gate or gates != unapproved or (finds_a_surge and stages[0].name in gates)
            return run.hook_fails or (run.has_failed_a_check and has_no_way_back) or is_held
        if status == "failed":
            fails_already = run.has_failed_a_check and not run.writes and "release_accept=" in outcome.message
            return run.plan_may_be_stale or fails_already or self._needs_acceptance(run, outcome)
        return status in ("released", "unchanged") or (status == "rolled_back" and run.has_failed_a_check)

    def _needs_acceptance(self, run, outcome):
        parts = {part for one in self.removed if isinstance(one, Target) for part in one._asdict().items()}
        brings_it_back = any(value and (key, value) in parts for key, value in run.target._asdict().items())
        return brings_it_back and "accept" not in run.variables and "release_accept=" in outcome.message

    # What may be so afterwards.

    def _leave_open(self, run, status, view):
        """A run that has not ended well may have finished its release, or its rollback."""
        histories = list(self.histories)
        if run in self._completed and not run.has_failed_since_it_wrote and status != "awaiting_approval":
            self.served.append(brought := what_it_brings(run.target, view))
            histories += [after for one in self.histories for after in one.released(run.target, brought)]
        if run.first_write and status != "awaiting_approval":
            may_have_left_some = status == "stopped" and not self.is_calm
            histories += [one.rolled_back() for one in histories if may_have_left_some or self._is_back(one, run, view)]
        self._become(histories)
        for name, group in view.groups.items():
            if run.was_disturbed(name) and name in self._sizes_before:
                self.sizes[name] |= {group.desired}  # It had no chance to correct a write that crossed a scaling.

    def _narrowed(self, history, view):
        """What a rollback has chosen is the good version from now on."""
        self.served.append(history.good)
        ran = what_ran(view)
        return replace(history, good=ran if self.is_calm else joined(history.good, ran))

    def _close(self, run, histories, now):
        self._become([*self.histories, *histories] if run.has_a_rival else histories)
        if not run.has_a_rival and run.first_write:
            self.approvals.clear()
            self._takeovers.clear()
            self.waiting = None
            if run.action == "release" and run.target in (one.finished for one in histories):
                self.forgotten = {name for name in self.forgotten if run.was_disturbed(name)}

    def _become(self, histories):
        distinct = []
        for one in histories:
            distinct += [one] * (one not in distinct)
        self.histories = distinct


def _as_checked(stage):
    return stage._replace(approval=False)


def _not_on_target(target, view):
    things = [TRAFFIC] if target.config and view.traffic != {target.config: 100} else []
    groups = view.members.items()
    return things + [
        name for name, group in groups if not all(target.is_met_by(one, group) for one in group.everything)
    ]


def _count(target, group):
    return sum(target.is_met_by(one, group) for one in group.instances)


def _named_by(target, group):
    return {target.config, target.image_for(group)} - {None} if target else set()


def _is_image(text):
    return str(text).startswith("ami-")
