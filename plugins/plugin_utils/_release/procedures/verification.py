"""The verify procedure: the checks, asked of what serves now."""

from dataclasses import replace

from ....module_utils._core.words import listing, sentences
from ....module_utils._endpoints.history import main_config
from ..inputs.model import Stage, Status
from ..plans.status import stages_reached, status
from ..plans.target import Target
from ..plans.undoing import choose_the_latest
from ..reports.rivals import what_they_did
from ..run_log import Ending, Procedure, RunLog, StepError
from ..state.interpret import Phase, ReleaseState
from ..state.versions import Version
from .reading import read_for_recovery, state_of, unread
from .rollback import Rollback
from .watching import Watching, new_version

_NOT_KNOWN = "So it is not known whether all is well."


def verify(log: RunLog) -> Procedure[Ending]:
    observed, _ = yield from read_for_recovery(log, wait=False)
    if observed.unknown:
        return Ending(Status.FAILED, unread(observed), ok=False)
    state = state_of(log, observed)
    stages, versions = _what_to_ask(log, state)
    watching = Watching(log, dict(zip(state.members, versions, strict=True)))
    if not (step := watching.again(stages, log.request.bake or 0)):
        return Ending(Status.FAILED, "There is nothing to verify: no stage that was reached has a check.", ok=False)
    if log.request.check_mode:
        return Ending(Status.PLANNED, f"This would run: {step.title}.")
    try:
        yield from log.perform("Verify what is serving", [step])
    except StepError as error:
        if error.result.cause != "failure":
            return Ending(Status.STOPPED, sentences(error, _NOT_KNOWN), ok=False)
        return (yield from _unhealthy(log, state, error))
    observed, _ = yield from read_for_recovery(log, wait=False)
    passed = [name for checks in log.checks().values() for name, one in checks.items() if one["verdict"] == "passed"]
    doubt = unread(observed) or _doubt(log, state, state_of(log, observed))
    if doubt or not passed:
        return Ending(Status.STOPPED, sentences(doubt or "No check has passed.", _NOT_KNOWN), ok=False)
    return Ending(Status.VERIFIED, f"What serves now passes its checks: {listing(dict.fromkeys(passed))}.")


def _doubt(log: RunLog, before: ReleaseState, now: ReleaseState) -> str:
    """Why checks that have passed may say nothing of what serves now."""
    if now.current != before.current:
        return f"{what_they_did(now, before.current.release if before.current else None)}."
    if (report := status(log.manifest, now)).is_off_course:
        return f"The checks see only the release, and someone has changed {listing(report.drifted)} since."
    stages, versions = _what_to_ask(log, now)
    fleets = {fleet for stage in stages if not stage.allow_empty for fleet in stage.fleets}
    asked = [(one, version) for one, version in zip(now.members, versions, strict=True) if one.fleet.name in fleets]
    has_the_traffic = any(stage.traffic for stage in stages) and log.config_id in now.traffic.serving
    if asked and not (has_the_traffic or any(one.serves(version) for one, version in asked)):
        return f"No instance of {listing(now.names(one for one, _ in asked))} runs the release."
    return ""


def _what_to_ask(log: RunLog, state: ReleaseState) -> tuple[list[Stage], list[Version]]:
    """In mid-release, the stages so far, of what has the release. Otherwise every stage, of every instance."""
    current, stages = state.current, log.manifest.stages
    if current and current.phase is Phase.UNFINISHED and not current.is_repair and (reached := stages_reached(state)):
        log.config_id, log.previous_config_id = current.config, state.traffic.config
        unrecorded = Version(current.config)
        return stages[:reached], [new_version(one.record) if one.record else unrecorded for one in state.members]
    log.config_id = main_config(state.traffic.serving)
    log.previous_config_id = state.observed.history.config_before(log.config_id)
    return stages, [Version() for _ in state.members]


def _unhealthy(log: RunLog, verified: ReleaseState, error: StepError) -> Procedure[Ending]:
    def left_so(advice: str) -> Ending:
        return Ending(Status.UNHEALTHY, sentences(error, advice), ok=False)

    attempt, why_not = choose_the_latest(verified)
    if attempt is None:
        return left_so(why_not)
    if not log.request.rollback_on_failure:
        return left_so("To undo the latest release, run slipway.rollout.rollback with release_rollback_to=previous")
    observed, _ = yield from read_for_recovery(log, wait=True)
    state = state_of(log, observed)
    if not observed.unknown and state.current != verified.current:
        return left_so("Nothing was rolled back, as another run has changed what serves meanwhile. Verify again.")
    if observed.is_service_unknown:
        observed = replace(observed, entries=verified.observed.entries)
    undoing = Rollback(log, Target(log.manifest, attempt.config), attempt, observed, reason=str(error), is_owed=True)
    return (yield from undoing.carry_out(observed))
