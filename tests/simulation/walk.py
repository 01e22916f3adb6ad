"""A seeded walk through what operators do, while the world does what it likes."""

import random
import re
import traceback
from collections import Counter
from dataclasses import dataclass, replace

from tests.releasing.project import SERVICE
from tests.simulation import boundary, product
from tests.simulation.aws import image
from tests.simulation.clock import START, Clock
from tests.simulation.manifests import BAD, REGIONS, Manifest, Stage, Target, Version
from tests.simulation.oracle import Oracle
from tests.simulation.run import Run
from tests.simulation.world import TRAFFIC, World

LENGTHS = (1, 2, 2, 3, 7)  # How many habits follow the first release. Each is up to five actions.
SHAPES = ("config", "pins", "images", "fleets alone", "traffic alone", "traffic and fleets", "shares", "image shares")
# How often each thing is done. Each is a method of Walk.
HABITS = {
    "release_an_edit": 12,
    "release": 3,
    "approve": 4,
    "rollback": 6,
    "rollback_to": 1.5,
    "rollback_to_previous": 2,
    "verify": 2.5,
    "status": 3,
    "edit_target": 1,
    "edit_check": 2,
    "edit_stages": 2,
    "add_group": 1,
    "repair": 4,
    "delete_group": 1,
    "teardown": 0.3,
}
# What others do, between runs or between any two requests of one.
INTERFERENCE = {
    "scale": 4,
    "lose_instance": 2,
    "build": 3,
    "replace_template": 1,
    "save_ahead": 1.5,
    "retag": 1,
    "restamp": 2,
    "strip": 2,
    "prune": 1,
    "deploy_by_hand": 1.5,
    "delete_group": 0.5,
}
# What can only happen to a run.
MISHAPS = {"deny": 3, "slow_refresh": 1.5, "failing_refresh": 1, "lag": 3, "rival": 4, "outage": 2}


@dataclass(frozen=True)
class Report:
    seed: int
    endings: Counter
    faults: list  # Of the first run that had any. Each is (its kind, the particulars).
    story: list  # Each is (a line, whether it is a detail).

    def told(self, *, in_detail=False):
        lines = [line for line, is_detail in self.story if in_detail or not is_detail]
        return "\n".join([*lines, *("FAULT: {}. {}".format(*fault) for fault in dict.fromkeys(self.faults))])


class FaultError(Exception):
    pass


def walk(seed):
    clock = Clock()
    with product.remembering(), boundary.cut_off(clock, seed):
        taken = Walk(seed, clock)
        try:
            taken.take()
        except FaultError:
            pass
        except Exception as error:
            taken.crashed(error)
    return Report(seed, taken.endings, taken.oracle.faults, taken.story)


class Walk:
    def __init__(self, seed, clock):
        self.random, self.clock, self.world = random.Random(seed), clock, World()
        self.story, self.endings, self._runs, self._serial = [], Counter(), 0, 1
        self.shape = shape = SHAPES[seed % len(SHAPES)]
        self.is_stormy = self._chance(0.7)  # Otherwise nobody interferes, though runs are still killed.
        self.world.aws.terminations_state_capacity = self._chance(0.7)
        self.has_service, self.has_fleets = shape != "fleets alone", shape != "traffic alone"
        self.moves = "image" if "image" in shape else "pin" if shape in ("pins", "fleets alone") else None
        target = Target("v1" if self.has_service else None, **({self.moves: 1} if self.moves else {}))
        self.manifest = Manifest(target, self._first_stages(), self.random.choice([90, 90, 50]), self._chance(0.2))
        self.manifest = replace(self.manifest, rollback_floor=self.random.choice([None, None, 25]))
        self.titles = ["v1"] if self.has_service and self._chance(0.93) else []  # Of the configs that were released.
        for title in self.titles:
            self.world.deploy(title)
        follows_latest = self.moves != "pin" and self._chance(0.4)
        for fleet in REGIONS if self.has_fleets else ():
            for name in [f"{fleet}-a", f"{fleet}-b"][: 2 if fleet == "canary" and self._chance(0.25) else 1]:
                size = 4 if "shares" in shape and fleet == "main" else 2
                version, most = Version(next(iter(self.titles), None), image(1)), self.random.choice([size, 8])
                self.world.add_group(name, fleet, version, size=size, most=most, follows_latest=follows_latest)
        self.oracle = Oracle(self.world)
        self.shown = None  # At a gate: (the manifest, the stages to approve, the checksum, how much had happened).
        self.is_over = False
        self.tell(f"Seed {seed}: {shape}, {list(self.manifest.stages)}, {self.world.view()}")
        clock.sleep(60)

    def take(self):
        self.release_an_edit()
        for _ in range(self.random.choice(LENGTHS)):
            if self.is_stormy and self._chance(0.3):
                self.interfere(self._one_of(INTERFERENCE))
            if not self.is_over:
                getattr(self, self._one_of(HABITS))()
        if not self.is_over and self._chance(0.3):
            self.recover()

    def tell(self, line, *, is_detail=False):
        self.story.append((f"{self.clock.now - START:8.3f} {line}", is_detail))

    def count_run(self):
        self._runs += 1
        return self._runs

    def crashed(self, error):
        self.tell("".join(traceback.format_exception(error)))
        self.oracle.require(False, f"{type(error).__name__} was raised", error)
        self.clock.wait_for_the_others()

    # What an operator does.

    def edit_target(self):
        edits = self.random.choice([["config"], [self.moves], ["config", self.moves]])
        edits = [one for one in edits if one and (one != "config" or self.has_service)]
        for edit in edits or [self.moves or "config"]:
            self._serial += 1
            titles = [*[f"v{self._serial}"] * 4, *[f"bad{self._serial}"] * 2, *self.titles[-2:]]
            self._aim_at(**{edit: self.random.choice(titles if edit == "config" else [1, 2, 2, 3, 3, BAD, BAD])})

    def edit_check(self):
        position = self.random.randrange(len(stages := list(self.manifest.stages)))
        check = self.random.choice([one for one in ("passes", "also-passes", "fails") if one != stages[position].check])
        stages[position] = stages[position]._replace(check=check)
        self._set_stages(stages)

    def edit_stages(self):
        position = self.random.randrange(len(stages := list(self.manifest.stages)))
        edit, first, last = self.random.choice(["gate", "swap", "soak"]), stages[0], stages[-1]
        if edit == "gate":
            stages[position] = stages[position]._replace(approval=not stages[position].approval)
        elif edit == "swap" and first.fleets != last.fleets:
            stages[0], stages[-1] = first._replace(fleets=last.fleets), last._replace(fleets=first.fleets)
        else:
            stages[1:-1] = [] if stages[1:-1] else [Stage("soak")]
        self._set_stages(stages)

    def add_group(self):
        """At what its fleet ran when all was last settled, or in a storm at any earlier version."""
        if not (self.has_fleets and self.titles + [None] * (not self.has_service)):
            return
        fleet, view = self.random.choice(list(REGIONS)), self.world.view()
        version = next(group for group in view.groups.values() if group.fleet == fleet).instances[0]
        if self.is_stormy and self._chance(0.5):
            version = Version(self.random.choice(self.titles or [None]), image(self.random.randint(1, 3)))
            self.oracle.is_calm = False
        elif any(one.unfinished for one in self.oracle.histories):
            return
        self._serial += 1
        self.world.add_group(name := f"{fleet}-{self._serial}", fleet, version, size=2, most=4)
        self.oracle.group_joined(name)
        self.tell(f"{name} joins at {version}")

    def delete_group(self):
        if name := self._spare_group():
            self.world.delete_group(name)
            self.tell(f"{name} is deleted")

    def release_an_edit(self):
        self.edit_target()
        self.release()

    def release(self):
        """Approving up front, or not at all."""
        approve = [stage.name for stage in self.manifest.stages if stage.approval and self._chance(0.4)]
        outcome = self._release(**{"approve": approve} if approve else {})
        # Much happens while a release waits at its gate, or lies killed.
        if (not outcome or outcome.status == "awaiting_approval") and self._chance(0.8):
            if self.is_stormy and self._chance(0.4):
                self.interfere(self._one_of(INTERFERENCE))
            elif self._chance(0.8):
                self.random.choice([self.edit_target, self.edit_target, self.edit_check, self.edit_stages])()
            self.random.choice([self.approve, self.approve, self.approve, self.rollback, self.status, self.verify])()

    def approve(self):
        """Approves the release that was last seen waiting, whatever has become of the manifest."""
        if not self.shown:
            return self._release()
        manifest, names, checksum, happenings = self.shown
        self.world.has_an_outage = self._chance(0.1)
        approve = [stage.name for stage in self.manifest.stages if stage.name in names]
        if self._chance(0.65):
            return self._release(approve=approve)
        is_stale = happenings != len(self.story)
        return self._release(plan=(manifest, is_stale), approve=approve, expect_plan=checksum)

    def repair(self):
        """A release that has only a new or a drifted group to mend, and often a rollback straight after it."""
        self.interfere("restamp") if self.is_stormy and self._chance(0.5) else self.add_group()
        self._release(approve=[stage.name for stage in self.manifest.stages if stage.approval])
        if self._chance(0.7):
            self.rollback()

    def rollback(self):
        self._run("rollback", {"rollback_unfinished_only": True} if self._chance(0.2) else {})

    def rollback_to(self):
        if self.titles:
            title = self.random.choice(self.titles)
            self._run("rollback", {"rollback_to": self.world.config_id(title)}, rolls_back_to=title)

    def rollback_to_previous(self):
        """With a manifest that has moved on."""
        manifest = self.manifest
        self.edit_target()
        self._run("rollback", {"rollback_to": "previous"})
        self.manifest = manifest

    def verify(self):
        self.world.has_an_outage = self._chance(0.5)
        self._run("verify", {"rollback_on_failure": True} if self._chance(0.6) else {})

    def status(self):
        self._run("status", {})

    def teardown(self):
        self.is_over = True
        self._run("teardown", {"confirm_teardown": SERVICE if self.has_service else "fleets"}, is_left_alone=True)

    def recover(self):
        """Whatever has happened, once it is quiet a good version can be released by doing what the messages say."""
        self.clock.sleep(600)
        self._set_stages(stage._replace(check="passes") for stage in self.manifest.stages)
        self._aim_at(**{"config": "final"} if self.has_service else {}, **{self.moves: 4} if self.moves else {})
        variables = {"approve": [stage.name for stage in self.manifest.stages if stage.approval]}
        for _ in range(6):
            outcome = self._run("release", variables, is_left_alone=True)
            if outcome.status == "released":
                return
            variables = {"approve": variables["approve"]} | _acceptance(outcome, variables)
            if checksum := re.search(r"release_expect_plan=(\w+)", outcome.message):
                variables["expect_plan"] = checksum[1]
            # A share's check also fails on the bad instances that someone else has put beside it.
            is_bad = any(one.is_bad for group in self.world.view().members.values() for one in group.instances)
            if "without percent" in outcome.message or (
                outcome.status == "rolled_back" and is_bad and not self.oracle.is_calm
            ):
                self._set_stages([self.manifest.stages[-1]])
                variables["approve"] = [self.manifest.stages[0].name]
        self.oracle.require(False, "a good version cannot be released", outcome.message)

    # What others do.

    def interfere(self, what):
        groups = sorted(self.world.view().members)
        if groups or what in ("prune", "deploy_by_hand"):
            self.oracle.is_calm = False
            self.delete_group() if what == "delete_group" else getattr(self, what)(
                groups and self.random.choice(groups)
            )

    def scale(self, name):
        group = self.world.view().groups[name]
        if sizes := [one for one in (1, 2, 4, 6) if one != group.desired and one <= min(self.oracle.maxima[name])]:
            self.world.scale(name, size := self.random.choice(sizes))
            self.oracle.scaled(name, size)
            self._allow_what_it_launches(name)
            self.tell(f"{name} scales from {group.desired} to {size}")

    def lose_instance(self, name):
        self.world.lose_instance(name, self.random.choice([0, -1]))
        self._allow_what_it_launches(name)
        self.tell(f"{name} loses an instance")

    def build(self, _):
        self.world.build()
        self.tell(f"a build adds a version with image {19 + len(self.world.built)} to every template")

    def replace_template(self, name):
        self._allow_what_it_launches(name)  # The new template begins with that.
        self.world.replace_template(name, delete_old=(delete_old := self._chance(0.5)))
        self.tell(f"{name} gets a new template, and the old one is {'deleted' if delete_old else 'kept'}")

    def save_ahead(self, name):
        if self.moves:
            self.world.save_version(name, version := str(self.manifest.target.pin or "$Latest"))
            if refreshes := self._chance(0.3):
                self.world.refresh(name)
                self.oracle.refreshed_by_hand(name, self.manifest.target)
            self.tell(f"someone saves version {version} on {name}{' and refreshes it' * refreshes}")

    def retag(self, _):
        if name := self._spare_group():
            self.world.retag(name)
            self.tell(f"{name} is retagged out of its fleet")

    def restamp(self, name):
        if self.titles:
            self.world.stamp(name, title := self.random.choice(self.titles))
            self.tell(f"someone stamps {name} with {title}")

    def strip(self, name):
        names = list(self.world.groups) if self._chance(0.5) else [name]
        for one in names:
            self.world.strip(one)
        self.oracle.records_removed(names)
        self.tell(f"our tags are removed from {names}")

    def prune(self, _):
        if SERVICE in self.world.google.services:
            self.world.google.prune(SERVICE, latest=1)
            self.tell("Google prunes the rollouts")

    def deploy_by_hand(self, _):
        if len(self.world.view().traffic) > 1 and self._chance(0.5):
            self.world.halve_the_smallest_share()
            self.tell("someone halves the smallest share of the traffic")
        elif self.titles:
            self._serial += 1
            self.world.deploy(title := f"hand{self._serial}")
            self.oracle.allow([TRAFFIC, *self.world.groups], title)
            self.oracle.deployed_by_hand.add(title)
            self.tell(f"someone deploys {title}")

    # What happens to a run.

    def kill(self, run):
        run.is_killed = True

    def deny(self, run):
        run.denied = self.random.choice(["google"] * self.has_service + [*REGIONS.values()] * self.has_fleets)
        self.tell(f"{run.denied} denies {run.name}")

    def slow_refresh(self, _):
        for group in self._a_group():
            group.slowness = self.random.choice([100, 2000])
            self.tell(f"{group.name} is {group.slowness} times as slow")

    def failing_refresh(self, _):
        for group in self._a_group():
            group.next_refresh_fails = True
            self.tell(f"a refresh of {group.name} will fail")

    def outage(self, _):
        self.world.has_an_outage = True
        self.tell("every check begins to fail")

    def lag(self, _):
        self.world.lag, self.world.aws.seconds_of_tag_lag = self.random.choice([0.1, 1]), self.random.choice([0, 2])
        self.tell(f"reads lag by {self.world.lag} s, and instances' tags by {self.world.aws.seconds_of_tag_lag} s")

    def rival(self, _):
        manifest, action = self.manifest, self.random.choice(["release", "rollback"])
        if action == "release":
            self.edit_target()
        approve = [stage.name for stage in manifest.stages if stage.approval and self._chance(0.5)]
        rival = Run(self, action, self.manifest, {"approve": approve} if action == "release" else {})
        self.manifest = self.manifest if self._chance(0.5) else manifest

        def play():
            try:
                self._count(rival, rival.to_its_end())
            except Exception as error:
                self.tell("".join(traceback.format_exception(error)))
                self.oracle.require(False, f"{type(error).__name__} was raised", error)

        self.clock.meanwhile(play)

    # One run.

    def _release(self, plan=(None, False), **variables):
        facts = {"plan_was_for": plan[0], "plan_may_be_stale": plan[1]}
        outcome = self._run("release", variables, **facts)
        if outcome and (acceptance := _acceptance(outcome, {})) and self._chance(0.7):
            outcome = self._run("release", variables | acceptance, **facts)
        return outcome

    def _run(self, action, variables, *, is_left_alone=False, **facts):
        run = Run(self, action, self.manifest, variables)
        vars(run).update(facts)
        if not is_left_alone:
            self._plan_mishaps(run)
        outcome = run.to_its_end()
        self.clock.wait_for_the_others()
        self._count(run, outcome)
        if self.oracle.faults:
            raise FaultError
        if outcome and outcome.status == "awaiting_approval":
            names = [*variables.get("approve", ()), outcome.artifacts["release_stage"]]
            self.shown = run.manifest, names, outcome.artifacts["release_plan_checksum"], len(self.story)
        self.clock.sleep(self.world.lag)
        self.world.lag = self.world.aws.seconds_of_tag_lag = 0
        self.world.has_an_outage = False
        for group in self.world.groups.values():
            group.slowness, group.next_refresh_fails = 1, False
        # After a kill, the next run may well find a refresh still going.
        self.clock.sleep(0.02 if not outcome and self._chance(0.5) else 30)
        return outcome

    def _count(self, run, outcome):
        self.endings[f"{run.action}: {outcome.status if outcome else 'killed'}"] += 1
        if outcome and outcome.status == "released" and run.target.config not in (None, *self.titles):
            self.titles.append(run.target.config)

    def _plan_mishaps(self, run):
        def at_some_point(happen):
            most = {"release": self.random.choice([6, 12, 24]), "rollback": 6}.get(run.action, 1)
            run.mishaps.append(
                (self.random.randrange(most), self.random.randrange(self.random.choice([2, 12])), happen)
            )

        def meet(mishap):
            self.oracle.is_calm = False
            getattr(self, mishap)(run)

        if self._chance(0.25):
            at_some_point(lambda: self.kill(run))
        run.hook_fails = run.manifest.has_hook and self._chance(0.15)
        luck = self.random.random()
        run.fault_rate = 0.02 if luck < 0.1 else 0
        if self.is_stormy and luck > 0.85 and run.action != "release":
            meet("deny")  # Recovery must do what it can with a part that it has never seen.
        if self.is_stormy and self._chance(0.45):
            at_some_point(lambda: self.interfere(self._one_of(INTERFERENCE)))
        if self.is_stormy and self._chance(0.3):
            at_some_point(lambda: meet(self._one_of(MISHAPS)))

    def _first_stages(self):
        fleets = [tuple(REGIONS)] * 2 if "shares" in self.shape else [(name,) * self.has_fleets for name in REGIONS]
        traffic = (10, 50) if "traffic" in self.shape else (0, 0)
        return (
            Stage("canary", fleets[0], 25 if "shares" in self.shape else 100, traffic[0], background=self._chance(0.3)),
            Stage("everyone", fleets[1], 100, traffic[1], approval=self._chance(0.6)),
        )

    def _aim_at(self, **parts):
        self.manifest = replace(self.manifest, target=self.manifest.target._replace(**parts))
        self.tell(f"the manifest has {self.manifest.target}", is_detail=True)

    def _set_stages(self, stages):
        self.manifest = replace(self.manifest, stages=tuple(stages))
        self.tell(f"the stages are {list(self.manifest.stages)}")

    def _allow_what_it_launches(self, name):
        """With no pin, an instance that the group launches by itself runs whatever $Latest means."""
        if not self.moves and (group := self.world.view().groups[name]).follows_latest:
            self.oracle.allow([name], *(one.image for one in group.launches))

    def _spare_group(self):
        members = self.world.view().members
        fleets = Counter(group.fleet for group in members.values())
        return self.random.choice([name for name, group in members.items() if fleets[group.fleet] > 1] or [None])

    def _a_group(self):
        return self.random.sample(list(self.world.groups.values()), min(1, len(self.world.groups)))

    def _one_of(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def _chance(self, probability):
        return self.random.random() < probability


def _acceptance(outcome, given):
    found = [*given.get("accept", ()), *re.findall(r"release_accept=([\w,-]+)", outcome.message)]
    return {"accept": found} if found else {}
