"""What one read of the clouds showed, before anything is concluded from it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from ....module_utils._core.module import Json
from ....module_utils._endpoints.history import History, Rollout, Traffic, main_config
from ..inputs.model import Fleet
from .records import RELEASE_TAG, Author, Marker, Record, Roster, short_digest
from .versions import ANY_CONFIG, Template, Version

Place = tuple[str, str]  # An account and a region.
MemberKey = tuple[str, str, str]  # A place and a name.


@dataclass(frozen=True)
class Cohort:
    """Instances of one member that are alike."""

    version: Version
    count: int
    ignored: bool = False  # Protected or in Standby, and the fleet's preferences say to leave those.
    warm: bool = False
    own_template: bool = False  # Launched from an override's template, which no release moves.

    def meets(self, goal: Version) -> bool:
        return self.version.meets(Version(goal.config) if self.own_template else goal)


@dataclass(frozen=True)
class Objection:
    """What speaks against a new release to a member, though its user may mean it."""

    kind: str
    case: object
    message: str


@dataclass(frozen=True, eq=False)
class Member:
    """One thing that a release brings to its version: an Auto Scaling group, or a Cloud Run service."""

    fleet: Fleet
    name: str
    account: str
    region: str
    launches: Version
    cohorts: tuple[Cohort, ...] = ()
    record: Record | None = None
    author: Author | None = None
    has_unreadable_record: bool = False
    is_listed: bool = True  # The manifest finds it. If not, its record did.
    counts_requests: bool = False  # Its cohorts are exact percentages of its requests, and 0 is a dark launch.
    is_disturbed: bool = False  # Someone else has changed its shares or settings since a stage left it.
    hotfix: Version | None = None  # What someone else has given all its requests while its record was open.
    tags: Mapping[str, str] = field(default_factory=dict)
    propagated: frozenset[str] = frozenset()
    alias: str | None = None  # $Latest or $Default, if it follows one.
    templates: Mapping[str, Template] = field(default_factory=dict)  # The versions that were looked up, by number.
    parameters: Mapping[str, str] = field(default_factory=dict)  # The names of those that give an image, likewise.
    image_version: str | None = None  # The version that has the fleet's image, once there is one,
    image_source: str | None = None  # and the version of which it is a copy.
    image_digest: str | None = None  # Of that version's settings, also before it exists.
    image_copied_from: str | None = None  # The AMI in another region that the fleet's is a copy of.
    key_seconds: float | None = None  # How long the credentials last, if they cannot be renewed.
    must_be_held: bool = False  # Creating that version would move the member, as it follows $Latest.
    refresh: str | None = None  # How far a running refresh is,
    refreshing_to: Template | None = None  # and what it launches, if not the member's own setting.
    surge: int = 0
    obstacles: tuple[str, ...] = ()
    objections: tuple[Objection, ...] = ()
    cautions: tuple[str, ...] = ()
    barring_alarms: Mapping[str, str] = field(default_factory=dict)  # Those of the preferences that are not OK.
    template_changes: tuple[str, ...] = ()  # The settings that will differ on its instances.
    follows_rollouts: bool = False  # Its proxies serve whatever has the traffic, and not their stamp.
    health: tuple[int, int] | None = None  # How many of its instances are healthy in their load balancers, of how many.

    @property
    def key(self) -> MemberKey:
        return self.account, self.region, self.name

    @property
    def alone(self) -> Fleet:
        """By name, whatever its fleet's selector and the default region are by now."""
        return replace(self.fleet, groups=[self.name], selector=None, region=self.region)

    @property
    def has_a_proxy(self) -> bool:
        return self.launches.config != ANY_CONFIG

    def its_part_of(self, version: Version) -> Version:
        return version if self.has_a_proxy else Version(template=version.template)

    @property
    def stamp(self) -> str | None:
        return self.tags.get(self.fleet.tag_key)

    @property
    def stored(self) -> str | None:
        """The text that must still be there when a run writes."""
        return self.tags.get(RELEASE_TAG)

    @property
    def size(self) -> int:
        return sum(cohort.count for cohort in self.cohorts if not cohort.warm)

    @property
    def template_id(self) -> str | None:
        return self.launches.template.id if self.launches.template else None

    def template(self, number: str) -> Template:
        return self.templates.get(number) or Template(self.template_id, number)

    def running(self, without: Iterable[Version] = ()) -> Version | None:
        """What most instances run, of those that have no part of `without`.

        With no instance, or with refresh = false, it is what the member launches.
        """
        serving = [one for one in self.cohorts if not one.warm and self.fleet.refresh]
        serving = [one for one in serving if not one.ignored] or serving  # A release may have left those behind.
        counts: Counter[Version] = Counter()
        for one in serving or [Cohort(self.launches, 1)]:
            is_known = one.version.number and not one.own_template
            template = one.version.template if is_known else self.launches.template if self.launches.number else None
            counts[Version(one.version.config, template)] += one.count
        unwanted = list(without)
        clean = (version for version in counts if not any(map(version.has_part_of, unwanted)))
        # In a tie the older one, so that the answer does not depend on the order of a listing.
        return min(clean, key=lambda one: (-counts[one], int(one.number or 0), one.config or ""), default=None)

    def count(self, version: Version) -> int:
        return sum(cohort.count for cohort in self.cohorts if cohort.meets(version) and not cohort.warm)

    def serves(self, version: Version) -> bool:
        """Also in the dark."""
        return any(cohort.meets(version) and not cohort.warm for cohort in self.cohorts)

    def outdated(self, goal: Version) -> int:
        if not self.fleet.refresh:
            return 0
        return sum(cohort.count for cohort in self.cohorts if not cohort.meets(goal) and not cohort.ignored)

    def will_launch(self, goal: Version) -> bool:
        later = Version(self.launches.config, self.refreshing_to or self.launches.template)
        is_loose = goal.template and self.alias and self.fleet.pin_or_image  # An alias can move away from a pin.
        return self.launches.meets(goal) and later.meets(goal) and not is_loose

    def can_launch(self, version: Version) -> bool:
        """Whether the version's number still means what it did."""
        template = version.template
        if template is None or template.number is None:
            return True
        has_moved = template.from_parameter and template.image not in (None, self.template(template.number).image)
        return template.id == self.template_id and not has_moved

    def is_at(self, goal: Version) -> bool:
        return self.will_launch(goal) and not self.outdated(goal) and not self.surge

    def serves_part_of(self, version: Version) -> bool:
        return self.fleet.refresh and any(cohort.version.has_part_of(version) for cohort in self.cohorts)

    def launches_part_of(self, version: Version) -> bool:
        return self.launches.has_part_of(version) or Version(template=self.refreshing_to).has_part_of(version)

    def has_part_of(self, version: Version) -> bool:
        return self.serves_part_of(version) or self.launches_part_of(version)


@dataclass(frozen=True)
class Entry:
    """A rollout. One with no marker is someone else's."""

    rollout: Rollout
    marker: Marker | None

    @property
    def traffic(self) -> Traffic:
        return self.rollout.traffic

    @property
    def config(self) -> str | None:
        return main_config(self.traffic)

    @property
    def is_provisional(self) -> bool:
        return bool(self.marker and self.marker.is_provisional)


@dataclass(frozen=True)
class Gap:
    """Something that could not be found or read. It is unknown, unless its own account and region say it is gone."""

    subject: str
    reason: str
    is_gone: bool = False
    fleet: str | None = None  # None for the service.

    def __str__(self) -> str:
        return f"{self.subject} ({self.reason.rstrip('.')})"


@dataclass(frozen=True)
class Observed:
    members: tuple[Member, ...] = ()
    entries: tuple[Entry, ...] = ()  # Newest first.
    gaps: tuple[Gap, ...] = ()
    places: frozenset[Place] = frozenset()  # Those that were read.
    service_exists: bool = False
    recent_configs: tuple[str, ...] = ()

    @classmethod
    def of(cls, members: Iterable[Member], entries: tuple[Entry, ...], result: Json) -> "Observed":
        """Every platform's module says in the same way what it could not read, and where it looked."""
        gaps = (
            Gap(gap["group"] or f'fleet "{gap["fleet"]}"', gap["message"], gap["missing"], gap["fleet"])
            for gap in result["unread"]
        )
        places = frozenset((place["account"] or "", place["region"]) for place in result["places"])
        return cls(tuple(members), entries, tuple(gaps), places)

    @property
    def history(self) -> History:
        return History(tuple(entry.rollout for entry in self.entries))

    @property
    def served(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.rollout.served]

    @property
    def unknown(self) -> list[Gap]:
        return [gap for gap in self.gaps if not gap.is_gone]

    @property
    def is_service_unknown(self) -> bool:
        return any(gap.fleet is None for gap in self.unknown)

    def with_records(self, written: Mapping[MemberKey, Record], *, always: bool = False) -> "Observed":
        """Lays what a run wrote over this read, where the tags have been removed since, or `always`."""
        records = {
            one.key: written.get(one.key, one.record) if always or not one.record else one.record
            for one in self.members
        }
        return replace(self, members=tuple(replace(one, record=records[one.key]) for one in self.members))


@dataclass(frozen=True)
class Preview:
    """The manifest's spec, as endpoints_service compared it with what is serving."""

    config_id: str
    is_new: bool = False  # The ID is only a prediction, as the spec has not been submitted.
    spec_checksum: str | None = None
    must_enable: bool = False
    api_changes: tuple[str, ...] = ()
    breaking_changes: tuple[Json, ...] = ()  # The guard's own function reads these.
    unchecked: tuple[str, ...] = ()

    @classmethod
    def of(cls, result: Json) -> "Preview":
        return cls(
            result["config_id"],
            result["config_id_predicted"],
            result["spec_checksum"],
            result["newly_enabled"],
            tuple(result["api_changes"]),
            tuple(result["breaking_changes"]),
            tuple(result.get("unchecked", ())),
        )


def traffic_digest(traffic: Traffic) -> str:
    return short_digest({config: float(share) for config, share in traffic.items()})


def places_digest(places: Iterable[Place]) -> str:
    return short_digest(sorted(set(places)))[:4]


def roster_of(members: Iterable[Member]) -> Roster:
    keys = sorted(member.key for member in members)
    return Roster(len(keys), short_digest(keys)[:4], places_digest(key[:2] for key in keys))


def labels(members: Iterable[Member]) -> dict[MemberKey, str]:
    """What to call each member in a message: its name, with its place where another has that name too."""
    members = list(members)
    names, regional = Counter(one.name for one in members), Counter((one.name, one.region) for one in members)
    return {
        one.key: one.name
        + (f" in {one.region}" if names[one.name] > 1 else "")
        + (f" of account {one.account}" if regional[one.name, one.region] > 1 else "")
        for one in members
    }
