"""Groups that may run a template version that was never released, although no record shows anything unfinished."""

from ..clouds import Group
from ..ledger import Ledger
from ..records import Version
from .target import Target


def suspects(target: Target, ledger: Ledger) -> list[Group]:
    return [*_ahead_with_no_record(target, ledger), *filter(target.was_left_on, ledger.groups)]


def unrecorded(ledger: Ledger) -> list[Group]:
    """Only the manifest's pin or image can tell whether these are suspects."""
    return [group for group in ledger.groups if group.fleet.releases_templates and not group.progress]


def _ahead_with_no_record(target: Target, ledger: Ledger) -> list[Group]:
    """Groups that look as in the middle of this manifest's release of a template, with their records removed."""
    if target.manifest.unknown_target or (target.manifest.service and target.config not in ledger.baseline):
        return []
    wanted = {one: Version(template=target.version(one).template) for one in ledger.groups if one.fleet.pin_or_image}
    awaited = {group.fleet.pin_or_image for group, version in wanted.items() if group.outdated(version)}
    finished = ledger.last_finished
    if finished and target.is_same_as(finished, ledger):
        return []
    return [one for one in wanted if not one.progress and target.reached(one) and one.fleet.pin_or_image in awaited]
