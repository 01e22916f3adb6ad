"""The procedures that only look, status and history, and teardown."""

from itertools import groupby

from ....module_utils._asg.tags import plan_tags
from ....module_utils._endpoints.history import main_config
from ....module_utils._words import count, listing, sentences
from .. import steps
from ..clouds import Clouds
from ..journal import Ending, Journal, Procedure, StepError
from ..ledger import Ledger
from ..model import Status
from ..plans import status as plans
from ..plans.suspects import unrecorded
from ..reports.status import describe_history, describe_status
from .reading import clouds_from, read_for_recovery, reads, until_as_expected


def status(journal: Journal) -> Procedure[Ending]:
    ledger = yield from _read(journal)
    survey = plans.survey(journal.manifest, ledger)
    journal.say("State", describe_status(journal.manifest, ledger, survey))
    journal.has_changes = bool(survey.unfinished or survey.drifted)
    found = [
        *([f"Unfinished: {listing(survey.unfinished)}. Run release or rollback."] if survey.unfinished else []),
        *([f"Drifted from the last release: {listing(survey.drifted)}. Run plan."] if survey.drifted else []),
    ]
    if unknown := _unknown(ledger.clouds):
        return Ending(Status.FAILED, " ".join([*found, unknown]), ok=False)
    if not found and (reason := journal.manifest.unknown_target) and (groups := unrecorded(ledger)):
        names = listing(group.name for group in groups)
        doubt = f"Cannot tell whether a release is unfinished on {names}, with no record: {reason}"
        return Ending(Status.FAILED, f"{doubt}\nGive the run the files and the release_vars of the release.", ok=False)
    if not found:
        return Ending(Status.SETTLED, "Nothing is unfinished.")
    return Ending(Status.UNFINISHED if survey.unfinished else Status.DRIFTED, " ".join(found))


def history(journal: Journal) -> Procedure[Ending]:
    ledger = yield from _read(journal)
    past = plans.history(ledger)
    journal.say("History", describe_history(past, journal.manifest))
    if unknown := _unknown(ledger.clouds):
        return Ending(Status.FAILED, unknown, ok=False)
    return Ending(Status.LISTED, f"The clouds remember {count(len(past), 'change')}.")


def teardown(journal: Journal) -> Procedure[Ending]:
    manifest, service = journal.manifest, journal.manifest.service
    name = service.name if service else "fleets"
    clouds = clouds_from(manifest, (yield from journal.perform("Read what there is to tear down", reads(manifest))))
    if unknown := _unknown(clouds):
        return Ending(Status.FAILED, unknown, ok=False)
    journal.warn(f"No longer there: {gap}." for gap in clouds.gaps)
    tagged = {group: keys for group in clouds.groups if (keys := steps.release_tags(group, with_stamp=bool(service)))}
    lines = [
        *([f"Remove the release's tags from {listing(group.name for group in tagged)}"] if tagged else []),
        *([f"Delete {name}. Its proxies will answer 500."] if clouds.service_exists else []),
    ]
    journal.say("Plan", lines or ["Nothing to tear down."])
    if journal.request.confirm_teardown != name:
        return Ending(Status.FAILED, f"To tear down, set release_confirm_teardown={name}.", ok=False)
    if not lines:
        return Ending(Status.UNCHANGED, "Nothing to change.")
    journal.warn(f"{one.name} keeps the extra instances of an unfinished surge." for one in tagged if one.surge)
    if journal.request.check_mode:
        journal.has_changes = True
        journal.diffs += [plan_tags(group.name, group.tags, {}, keys).diff for group, keys in tagged.items()]
        return Ending(Status.PLANNED, "Nothing was written.")

    def what_is_left(seen: Clouds) -> list[str]:
        names = [group.name for group in seen.groups if steps.release_tags(group, with_stamp=bool(service))]
        return [*names, *([name] if seen.service_exists else []), *map(str, seen.unknown)]

    fleets = [list(groups) for _, groups in groupby(tagged, lambda group: group.fleet.name)]
    writes = [
        *(
            steps.remove_release_tags(groups, sorted({key for one in groups for key in tagged[one]}))
            for groups in fleets
        ),
        steps.delete_service(service) if service and clouds.service_exists else None,
    ]
    try:
        results = yield from journal.perform(f"Tear down {name}", [*writes, *reads(manifest)])
        _, left = yield from until_as_expected(journal, results, what_is_left)
    except StepError as error:
        return Ending(Status.STOPPED, sentences(error, "Run the teardown again to finish it."), ok=False)
    if left:
        return Ending(Status.STOPPED, f"Not seen to be gone: {listing(left)}. Run the teardown again.", ok=False)
    return Ending(Status.TORN_DOWN, "Torn down.")


def _read(journal: Journal) -> Procedure[Ledger]:
    clouds, _ = yield from read_for_recovery(journal, "Read what is serving", wait=False)
    journal.config_id = main_config(clouds.history.traffic)
    journal.previous_config_id = clouds.history.config_before(journal.config_id)
    return Ledger(clouds)


def _unknown(clouds: Clouds) -> str | None:
    return f"Could not be read: {listing(map(str, clouds.unknown))}." if clouds.unknown else None
