"""All that a release has to do: the plan, and what needs neither a check nor a rollback."""

from dataclasses import dataclass, field

from ....module_utils._endpoints.grants import PROXY_ROLE
from ..inputs.digests import digest
from ..state.observed import Member, Preview, traffic_digest
from ..state.versions import NEW_NUMBER, Version
from .release import ReleasePlan


@dataclass(frozen=True)
class Access:
    """How one role on the service differs from the manifest."""

    role: str
    missing: list[str]
    others: list[str]  # Those who have it, and whom the manifest does not name.


@dataclass(frozen=True)
class Work:
    plan: ReleasePlan
    preview: Preview | None
    access: list[Access] = field(default_factory=list)
    dropped: list[Member] = field(default_factory=list)  # Members of the unfinished release that the manifest has lost.

    @property
    def must_enable(self) -> bool:
        return bool(self.preview and self.preview.must_enable)

    @property
    def enables_first(self) -> bool:
        """Until a first release has enabled the service, its proxies refuse every key."""
        return self.must_enable and bool(self.plan.stages) and not self.plan.claim.state.traffic.baseline

    def grants(self, *, first: bool) -> list[Access]:
        """Proxies need their role before they start. Anyone else gets theirs once the release has passed."""
        return [one for one in self.access if one.missing and (one.role == PROXY_ROLE) == first]

    @property
    def revocations(self) -> list[Access]:
        service = self.plan.claim.target.manifest.service
        return [one for one in self.access if one.others and service and service.is_exclusive]

    @property
    def undescribed(self) -> list[Member]:
        """The members that lack their fleet's descriptive tags."""
        return [one for one in self.plan.claim.state.members if not one.fleet.tags.items() <= one.tags.items()]

    @property
    def without_a_version(self) -> list[Member]:
        """The members whose image is in no launch template version yet."""
        claim = self.plan.claim
        return [one for one in claim.state.members if claim.records[one.key].target.number == NEW_NUMBER]

    @property
    def writes_more_than_records(self) -> bool:
        has_grants = any(one.missing for one in self.access) or self.revocations
        return self.plan.changes_what_serves or self.must_enable or bool(has_grants or self.undescribed)

    @property
    def has_work(self) -> bool:
        return self.plan.has_work or self.writes_more_than_records

    @property
    def checksum(self) -> str:
        """Of one attempt: its target and what it replaces. It does not change as the release goes on."""
        claim = self.plan.claim

        def frozen(version: Version) -> list[str | None]:
            return [version.config, version.template.id if version.template else None, version.number]

        members = [
            # A pin or an image is in the manifest's checksum, and an image's number is not known beforehand.
            [key, frozen(record.undo), record.stamp, None if record.pinned else record.target.number]
            for key, record in sorted(claim.records.items())
        ]
        spec = self.preview.spec_checksum if self.preview else None
        revoked = {one.role: sorted(one.others) for one in self.revocations}
        baseline = traffic_digest(claim.state.traffic.baseline)
        settings = sorted((one.key, one.image_digest) for one in claim.state.members)
        return digest(
            [claim.release.serial, claim.target.manifest.checksum, spec, baseline, members, settings, revoked], 16
        )
