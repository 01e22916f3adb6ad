"""The first half of a release: read, plan, and store what gets no traffic yet."""

from collections.abc import Iterable
from dataclasses import replace

from ....module_utils._core.durations import in_words
from ....module_utils._core.errors import RolloutError
from ....module_utils._core.module import Json
from ....module_utils._endpoints.changes import OPENINGS, refusal
from ....module_utils._endpoints.history import describe_traffic, main_config
from .. import steps
from ..fleets import every
from ..fleets.asg import steps as asg
from ..inputs.model import CLOUD_RUN, Fleet
from ..plans import preflight
from ..plans.attempt import Claim
from ..plans.changes import raise_refusals
from ..plans.contents import about_the_promotion, contents_of
from ..plans.release import ReleasePlan, plan_release
from ..plans.target import Target
from ..plans.work import Access, Work
from ..run_log import Procedure, Result, RunLog, StepError
from ..state.observed import Gap, Observed, Preview
from ..state.versions import ANY_CONFIG, NO_STAMP, UNKNOWN_CONFIG
from ..steps import Step
from .reading import entries_in, find_unlisted, observed_from, reads, state_of
from .watching import Watching, new_version

_FLEETS = "fleets "  # Before the number of a step that reads them.


class RestoredServiceError(RolloutError):
    """A refusal that came only after the submit had brought a deleted service back."""


class Planning:
    """Each read adds to what is known, and the plan is made again from that."""

    def __init__(self, log: RunLog) -> None:
        self._log, self._manifest, self._service = log, log.manifest, log.manifest.service
        self._has_details = any(fleet.pin_or_image for fleet in log.manifest.fleets)
        self._observed = Observed()
        self._preview: Preview | None = None
        self._access: list[Access] = []
        self._unlisted: list[Fleet] = []
        self._lost: Gap | None = None
        self._sources: dict[str, dict[str, int]] = {}

    def read_and_plan(self) -> Procedure[Work]:
        service, log = self._service, self._log
        wanted = {role: steps.grant(service, role, only_reads=True) for role in service.access} if service else {}
        wanted = ({"spec": steps.compare_spec(service)} if service else {}) | wanted | self._reading_fleets()
        results = yield from self._perform("Read what is serving", wanted)
        for role, named in service.access.items() if service else ():
            granted, listed = results[role].returned, {member.lower() for member in named}
            self._access.append(
                Access(role, granted["added"], [one for one in granted["members"] if one.lower() not in listed])
            )
        if compared := results.get("spec"):
            self._preview, self._observed = (
                Preview.of(compared.returned),
                Observed(entries=entries_in(compared.returned)),
            )
        self._note_fleets(results)
        self._unlisted, self._lost = yield from find_unlisted(log, state_of(self._log, self._observed))
        return (yield from self._read_the_details(self._plan(), compared))

    def refuse(self, work: Work) -> None:
        """Raises for whatever must stop the release before its first write."""
        plan, request, checksum = work.plan, self._log.request, self._log.checksum
        always = [*about_the_promotion(plan), *preflight.about_the_members(work)]
        raise_refusals([*always, *(preflight.refusals(plan) if work.has_work else ())], request.accept)
        every.diffs([*{change.member: change for change in plan.updates}.values(), *plan.finish], described=True)
        if work.writes_more_than_records and request.expect_plan not in (None, checksum):
            raise RolloutError(
                f"This is not the plan that was approved: its checksum is {checksum}, not {request.expect_plan}. "
                "The manifest, the specs or what is serving has changed. Plan again."
            )
        allowed = (
            request.allow_breaking if isinstance(request.allow_breaking, bool) else frozenset(request.allow_breaking)
        )
        if reason := refusal(
            list(work.preview.breaking_changes) if work.preview else [], allowed, "release_allow_breaking"
        ):
            raise RolloutError(reason)

    def try_out(self, work: Work) -> Procedure[Work]:
        """Asks the checks' sources, and raises for what fails before the release has had any part in it."""
        log, plan, wanted, writes = self._log, work.plan, dict[str, Step](), self._log.request.releases
        if trial := watching(log, plan).trial([stage.stage for stage in plan.stages], calls_the_service=writes):
            wanted["trial"] = trial
        if writes and log.request.by_is_a_guess and (on_aws := _on_aws(one.member.fleet for one in plan.updates)):
            wanted["caller"] = asg.identify_caller(on_aws[0])
        results = yield from self._perform("Try the checks", wanted)
        failing = preflight.failing_already(plan, self._note_trial(results.get("trial")))
        if not plan.claim.is_repair:  # Nothing stands between a person and a version that has been released already.
            refusals = (preflight.to_leave_out(*one, log.checksum) for one in failing.items())
            raise_refusals(refusals, log.request.accept)
        log.warn(f"{reason} This run goes on without {name}." for name, reason in failing.items())
        if "caller" in results and (arn := results["caller"].returned.get("caller")):
            log.request = replace(log.request, by=arn.rpartition(":")[2], by_is_a_guess=False)
        log.request = replace(log.request, left_out=sorted(failing))
        return self._plan()

    def prepare(self, work: Work) -> Procedure[Work]:
        """Submits the spec and creates template versions. Then plans with their real IDs."""
        service, wanted = self._service, dict[str, Step]()
        if service and work.preview and work.preview.is_new:
            wanted["submit"] = steps.submit(service)
        if work.without_a_version:
            wanted["create"] = asg.create_versions(_on_aws([*self._manifest.fleets, *self._unlisted]), self._sources)
            wanted |= self._reading_fleets()
        may_restore = "submit" in wanted and not work.plan.claim.state.traffic.serving
        try:
            results = yield from self._perform("Prepare the release", wanted)
            if "submit" in results:
                self._note_submit(results["submit"].returned, work)
            self._note_fleets(results)
            self.refuse(work := self._plan())
        except (StepError, RolloutError) as error:
            if may_restore:
                yield from self._say_if_restored(error)
            raise
        return work

    def _read_the_details(self, work: Work, compared: Result | None) -> Procedure[Work]:
        """Only a run with work pays for these reads."""
        service, state = self._service, work.plan.claim.state
        wanted = {}
        if self._note_sources(work) or self._unlisted or (work.plan.has_work and not self._has_details):
            self._has_details = True
            wanted = self._reading_fleets()
        # The first comparison was with whatever has the traffic, which may be unfinished, or another tool's.
        bases, target = _configs_to_guard(work.plan), work.plan.claim.target.config
        first = main_config(state.traffic.serving, other_than=target)
        wanted |= {base: steps.compare_spec(service, compare_with=base) for base in sorted(bases - {first}) if service}
        others = sorted(_other_configs(work.plan) - bases)
        wanted |= {other: steps.compare_spec(service, compare_with=other).optional() for other in others if service}
        results = yield from self._perform("Read the details", wanted)
        comparisons = [results[base].returned for base in sorted(bases) if base in results]
        if compared and (first in bases or not comparisons):
            comparisons.insert(0, compared.returned)
        if self._preview:
            findings = {one["id"]: one for each in comparisons for one in each["breaking_changes"]} if bases else {}
            findings |= {one["id"]: one for other in others for one in _openings(results[other])}
            self._preview = replace(Preview.of(comparisons[0]), breaking_changes=tuple(findings.values()))
            self._log.diffs += comparisons[0].get("diff", [])
        self._note_fleets(results)
        work = self._plan() if results else replace(work, preview=self._preview)
        if self._note_sources(work):  # Of a member that the first read did not find.
            self._note_fleets((yield from self._perform("Read the details", self._reading_fleets())))
            return self._plan()
        return work

    def _plan(self) -> Work:
        log, config = self._log, self._preview.config_id if self._preview else None
        # A group that a selector has stopped matching stays a member. One that the manifest no longer names does not.
        selecting = {fleet.name for fleet in self._manifest.fleets if fleet.selector}
        unlisted = [one for one in self._observed.members if not one.is_listed]
        dropped = [one for one in unlisted if not (one.fleet.name in selecting and one.record and one.record.is_midway)]
        members = tuple(one for one in self._observed.members if one not in dropped)
        state = state_of(self._log, replace(self._observed, members=members, gaps=(self._lost,) if self._lost else ()))
        work = Work(
            plan_release(Claim(Target(self._manifest, config), state, log.request)),
            self._preview,
            self._access,
            dropped,
        )
        log.config_id, log.checksum, log.contents = config, work.checksum, contents_of(work.plan)
        log.previous_config_id = main_config(state.traffic.baseline, config) or state.observed.history.config_before(
            config
        )
        return work

    def _perform(self, title: str, wanted: dict[str, Step]) -> Procedure[dict[str, Result]]:
        return dict(zip(wanted, (yield from self._log.perform(title, wanted.values())), strict=True))

    def _reading_fleets(self) -> dict[str, Step]:
        reading = every.read_for_a_plan(self._manifest, self._unlisted, self._sources, details=self._has_details)
        return {f"{_FLEETS}{position}": step for position, step in enumerate(reading)}

    def _note_fleets(self, results: dict[str, Result]) -> None:
        if read := [result for key, result in results.items() if key.startswith(_FLEETS)]:
            fleets = [*self._manifest.fleets, *self._unlisted]
            self._observed = every.observed_in(read, self._manifest, fleets, self._observed.entries)

    def _note_sources(self, work: Work) -> bool:
        """Freezes the version that each image is put on. True if one is not what the read took for it."""
        is_new = False
        for member in work.plan.claim.state.members:
            if member.image_source and (source := work.plan.claim.source(member)):
                self._sources.setdefault(member.fleet.name, {})[member.name] = int(source)
                is_new |= source != member.image_source
        return is_new

    def _note_trial(self, trial: Result | None) -> dict[str, str]:
        """The alarms and background checks that fail, each with why."""
        log, found = self._log, trial.returned if trial else {}
        if trial:
            log.warn([f"The checks could not be tried: {trial.error}"] if trial.error else found["doubts"])
        for stage, bake in found.get("bakes", {}).items():
            log.bakes[stage] = bake["seconds"]
            log.say("Plan", [f'Stage "{stage}" bakes for {in_words(bake["seconds"])}, as {bake["why"]}'])
        return {
            one["alarm"] or one["check"]: f'Check "{one["check"]}" fails before the release: {one["detail"]}.'
            for one in found.get("failing", ())
        }

    def _note_submit(self, returned: Json, work: Work) -> None:
        self._observed, submitted = replace(self._observed, entries=entries_in(returned)), Preview.of(returned)
        # The first comparison stands, unless something else is serving by now.
        is_same = state_of(self._log, self._observed).traffic.baseline == work.plan.claim.state.traffic.baseline
        compared = work.preview if work.preview and is_same else submitted
        self._preview = replace(compared, config_id=submitted.config_id, is_new=False, must_enable=work.must_enable)

    def _say_if_restored(self, error: Exception) -> Procedure[None]:
        results = yield from self._log.perform("Read what is serving now", reads(self._manifest))
        if self._service and (traffic := observed_from(self._manifest, results).history.traffic):
            raise RestoredServiceError(
                f"{error} Submitting the spec has restored {self._service.name}, which had been deleted. "
                f"It serves {describe_traffic(traffic)} again, as before it was deleted. No instance was replaced."
            ) from error


def _on_aws(fleets: Iterable[Fleet]) -> list[Fleet]:
    return [fleet for fleet in fleets if fleet.platform != CLOUD_RUN]


def watching(log: RunLog, plan: ReleasePlan) -> Watching:
    return Watching(log, {one: new_version(plan.claim.records[one.key]) for one in plan.claim.state.members})


def _configs_to_guard(plan: ReleasePlan) -> set[str]:
    """What callers rely on: the settled traffic's config, and the last finished one that the instances run."""
    claim, traffic = plan.claim, plan.claim.state.traffic
    running = {record.undo.config for record in claim.records.values() if not claim.is_repair}
    configs = {main_config(traffic.baseline, other_than=claim.target.config), *filter(traffic.has_settled_on, running)}
    return {config for config in configs if config and config != claim.target.config}


def _other_configs(plan: ReleasePlan) -> set[str]:
    """What members run that no rollout vouches for, though no record says that it failed or is unfinished."""
    state, config = plan.claim.state, plan.claim.target.config
    running = (one.running(without=state.doubted) for one in state.own_members if config and plan.changes_what_serves)
    configs = {version.config for version in running if version and version.config}
    return configs - {config, NO_STAMP, UNKNOWN_CONFIG, ANY_CONFIG}


def _openings(compared: Result) -> list[Json]:
    """A stamp may be anything, so one that is no config of the service is passed over."""
    if compared.error is not None and not compared.returned.get("missing"):
        raise RolloutError(compared.error)
    return [one for one in compared.returned.get("breaking_changes", ()) if one["kind"] in OPENINGS]
