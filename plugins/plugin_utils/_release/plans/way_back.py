"""Filling a member's two slots when an attempt begins."""

from dataclasses import replace

from ..state.interpret import ReleaseState
from ..state.observed import Member
from ..state.records import Record
from ..state.versions import ANY_CONFIG, NO_STAMP, UNKNOWN_CONFIG, Template, Version
from .target import Target


def choose_undo(member: Member, target: Target, state: ReleaseState) -> Version:
    """What the member ran before anything unfinished reached it. Its template is None if nothing tells."""
    record, now = member.record, member.running() or Version()
    if member.hotfix:
        version = member.hotfix
    elif record and record.is_midway and (record.touched or member.count(record.undo) or not member.size):
        # What that attempt left alone is still as it was.
        template = record.undo.template or (None if record.target.template else now.template)
        version = Version(record.undo.config or now.config, template)
    else:
        good = record.released if record else Version(state.traffic.config)
        suspect = [*state.doubted, target.asked(member).beyond(good)]
        is_suspect = any(map(Version(template=now.template).has_part_of, suspect))
        ran = member.running(without=suspect)
        if ran and (record or is_good_config(ran.config, member, target, state)):
            version = ran
        elif record:
            own = None if member.fleet.releases_templates else now.template
            config = good.config or _settled_config(state)
            version = Version(config, (good.template or own) if is_suspect else now.template)
        else:
            version = _with_no_record(member, now, target, state)
    if version.config == ANY_CONFIG:  # Its records still say which config went with which image.
        version = replace(version, config=(record and record.released.config) or _settled_config(state))
    return version if target.manifest.service else Version(template=version.template)


def choose_previous(member: Member, undo: Version, target: Target, state: ReleaseState) -> tuple[Version, ...]:
    """For a repair. A member that has joined since the release takes its fleet's."""
    if member.record and not state.stable:  # A rollback has brought this version, so there is no release to undo.
        return tuple(dict.fromkeys([member.record.released, *member.record.previous]))
    if member.record and member.record.previous:
        (last, *older), released = member.record.previous, member.record.released
        is_its_own = not member.fleet.releases_templates and released.template and not released.beyond(last).template
        return (replace(last, template=undo.template) if is_its_own else last, *older)
    if (sibling := _sibling(member, state)) and sibling.previous:
        previous = sibling.previous[0]
        return (Version(previous.config, _on_own_template(member, previous, sibling.released, undo)),)
    is_released = member.fleet.pin_or_image and target.has_its_template(member, undo)
    config = state.traffic.config_replaced_by(state.stable) or undo.config
    return () if member.record else (Version(config, None if is_released else undo.template),)


def with_config(member: Member, config: str, state: ReleaseState) -> Version | None:
    """For a member with no record: what that config went with, if its fleet remembers it."""
    sibling = _sibling(member, replace(state, members=state.observed.members))
    wanted = next((one for one in sibling.remembered if one.config == config), None) if sibling else None
    if not (sibling and wanted):
        return None
    return Version(config, _on_own_template(member, wanted, sibling.released, member.running() or Version()))


def is_ahead(member: Member, target: Target, state: ReleaseState) -> bool:
    """With no record, it looks as if a release of the manifest's pin or image had reached it, and not yet another."""
    asked = Version(template=target.asked(member).template)
    if member.record or not (
        member.serves_part_of(asked) or (not member.fleet.refresh and member.launches_part_of(asked))
    ):
        return False
    alike = (other for other in state.members if other.fleet.pin_or_image == member.fleet.pin_or_image)
    return any(_awaits_the_pin(other, target) for other in alike)


def _awaits_the_pin(member: Member, target: Target) -> bool:
    if member.record and member.record.released.template:
        return not target.has_its_template(member, member.record.released)
    return member.running(without=[Version(template=target.asked(member).template)]) is not None


def is_good_config(config: str | None, member: Member, target: Target, state: ReleaseState) -> bool:
    """With no record, only the rollouts can vouch for it."""
    if not target.manifest.service or config in (NO_STAMP, UNKNOWN_CONFIG, ANY_CONFIG) or member.key in state.owners:
        return True
    return state.traffic.has_settled_on(config) and Version(config) not in state.doubted


def _settled_config(state: ReleaseState) -> str | None:
    """If the service cannot be read, only the records can tell. That never makes it a first release."""
    if state.observed.is_service_unknown:
        return next((record.released.config for record in state.records), None)
    return state.traffic.config or NO_STAMP


def _with_no_record(member: Member, now: Version, target: Target, state: ReleaseState) -> Version:
    is_good = is_good_config(now.config, member, target, state)
    config = now.config if is_good else _settled_config(state)
    sibling = _sibling(member, state)
    is_doubted = any(map(Version(template=now.template).has_part_of, state.doubted))
    if not (member.fleet.releases_templates or (sibling and sibling.pinned) or is_doubted):
        return Version(config, now.template)
    if sibling:
        theirs, asked = _on_own_template(member, sibling.released, sibling.target, now), target.asked(member)
        is_the_target = Version(template=theirs).has_part_of(asked) and not Version(None, now.template).has_part_of(
            asked
        )
        return Version(config, now.template if is_the_target else theirs)
    return Version(config, now.template if is_good and not (is_doubted or is_ahead(member, target, state)) else None)


def _sibling(member: Member, state: ReleaseState) -> Record | None:
    """The latest record of another member of its fleet."""
    records = (
        one.record for one in state.members if one.record and one.fleet.name == member.fleet.name and one is not member
    )
    return max(records, key=lambda record: (record.release.serial, bool(record.released.template)), default=None)


def _on_own_template(member: Member, wanted: Version, later: Version, ran: Version) -> Template | None:
    """A sibling went from `wanted` to `later`. On another template, only the image says what that means."""
    if not member.fleet.releases_templates and not later.beyond(wanted).template:
        return ran.template
    if wanted.template is None or wanted.template.id == member.template_id:
        return wanted.template
    if wanted.template.is_same(later.template) or (wanted.image == ran.image and wanted.image != later.image):
        return ran.template
    return wanted.template if wanted.image != later.image else None
