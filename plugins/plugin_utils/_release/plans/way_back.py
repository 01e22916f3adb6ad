"""Choosing a group's way back: one whole version that really served, and never the target."""

from dataclasses import replace

from ....module_utils._endpoints.history import main_config
from ..clouds import Group
from ..ledger import Ledger
from ..records import ReleaseId, Version, WayBack
from .attempt import Attempt
from .target import Target

_EARLIER_KEPT = 3


def choose_way_back(group: Group, attempt: Attempt) -> WayBack:
    if attempt.repair:
        chosen = _for_repair(group, attempt.target, attempt.ledger, attempt.release)
    else:
        chosen = _for_release(group, attempt.target, attempt.ledger, config_is_current=attempt.config_is_current)
        if chosen.version.template in _undone_templates(group, attempt.target):
            chosen = replace(chosen, version=Version(chosen.version.config))
    return replace(chosen, image=group.images.get(chosen.version.template or "") if group.fleet.image else None)


def _undone_templates(group: Group, target: Target) -> set[str | None]:
    """What a rollback has left on the group, for want of a version to go back to, is not known to be good."""
    if not (group.progress and group.progress.untold):
        return set()
    undone = group.way_back.overtaken if group.way_back else None
    return {target.version(group).template, undone.template if undone else None}


def _for_release(group: Group, target: Target, ledger: Ledger, *, config_is_current: bool) -> WayBack:
    """`config_is_current` means that the config is released already, and only template versions are."""
    record, kept = group.progress, group.way_back or WayBack()
    if record is None or not ledger.is_open(group) or ledger.is_under_repair(group):
        stamp = kept.stamp if ledger.is_under_repair(group) else group.stamp
        was_finished = record is not None and (ledger.is_finished(record) or bool(record.repair))
        earlier = (kept.version, *kept.earlier) if was_finished else kept.earlier
        version = _served(group, target, ledger, config_is_current)
        if record and ledger.is_finished(record) and record.target != version:
            earlier = (*earlier[: _EARLIER_KEPT - 1], record.target)
        return WayBack(version, stamp, earlier=earlier[:_EARLIER_KEPT])

    version = ledger.way_back(group)
    if version.template is None and record.target.template is None:
        version = replace(version, template=_template_before(group, target))  # Format 1 kept it only for a pin.
    baseline = main_config(ledger.baseline)
    if target.config and version.config == target.config != baseline:
        version = Version(baseline, ledger.template_with(group, baseline) or version.template)
    is_overtaken = not record.is_backward and record.target.config not in (target.config, version.config)
    earlier = (*kept.earlier[: _EARLIER_KEPT - 1], record.target) if ledger.is_finished(record) else kept.earlier
    return WayBack(version, kept.stamp, overtaken=record.target if is_overtaken else kept.overtaken, earlier=earlier)


def _for_repair(group: Group, target: Target, ledger: Ledger, release: ReleaseId) -> WayBack:
    """A failed repair restores what the group ran. A later rollback still undoes the release."""
    record, kept = group.progress, group.way_back or WayBack()
    if record and record.release == release and ledger.is_under_repair(group):
        return kept
    before = ledger.way_back(group) if ledger.is_open(group) else group.running() or Version()
    before = before if target.config else Version(template=before.template)
    if record and record.release == release:
        return replace(kept, stamp=group.stamp, before_repair=before)
    if record and kept.earlier and kept.version.meets(target.version(group)):
        # A later release has been tried on it since, and has pushed this one's way back down the list.
        return WayBack(kept.earlier[0], group.stamp, before, earlier=kept.earlier[1:])
    earlier = (before, kept.version, *kept.earlier) if record else (before,)
    return WayBack(Version(), group.stamp, before, earlier=earlier[:_EARLIER_KEPT])


def _served(group: Group, target: Target, ledger: Ledger, config_is_current: bool) -> Version:
    if config_is_current:
        record, wanted = group.progress, target.version(group)
        running = _template_before(group, target)
        is_on_record = record and record.target.template and (ledger.is_finished(record) or record.is_backward)
        if record and is_on_record and wanted.template in (running, record.target.template):
            return Version(target.config, record.target.template)  # As the last release left it.
        return Version(target.config, running)
    ran = group.running(other_than=target.version(group))
    config = next((one for one in (ledger.way_back_config, main_config(ledger.baseline)) if one != target.config), None)
    if config is None and ledger.baseline and ran and ran.config != target.config:
        config = ran.config  # Someone has given the target the traffic already, so only the instances can tell.
    if template := ledger.template_with(group, config):
        return Version(config, template)
    settled = {None, *(entry.config for entry in ledger.settled)}
    if not group.fleet.pin_or_image or (ran and (ran.config in settled or not config)):
        return Version(config, (ran or group.running() or Version()).template)
    # It runs a config that never finished, and the record of what it ran before has been removed.
    return Version(config, target.template_with(group, config, ledger))


def _template_before(group: Group, target: Target) -> str | None:
    wanted = target.version(group).template
    ran = group.running(other_than=Version(template=wanted)) if wanted else None
    return (ran or group.running() or Version()).template
