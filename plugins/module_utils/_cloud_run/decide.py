"""The next write that brings a service to its goal, from one look at it. So a run can be killed after any.

A release makes its revision with the traffic pinned, gives it a tag and its share once it is ready, and then sets the
template. Below 100 percent that is the old version, so that no other deploy inherits the new one.
"""

from dataclasses import dataclass, field, replace

from .._core.errors import ConflictError, RolloutError
from .._core.module import Json
from . import proxy
from .goals import Goal
from .service import ANNOTATIONS, BY_NAME, LATEST, NOTES, UNKNOWN, Notes, Service, Split, Version, follows_latest

_WAYS_BACK = 10


@dataclass(frozen=True)
class Decision:
    fields: Json = field(default_factory=dict)  # To write. With none, and no need to wait, the service is done.
    waits: bool = False
    forces_revision: bool = False
    warnings: tuple[str, ...] = ()


def scaled(split: Split, total: int) -> Split:
    """In whole percents, with what is left over for the largest remainders."""
    whole = sum(split.values())
    shares = {name: percent * total // whole for name, percent in split.items()}
    for name in sorted(split, key=lambda name: (-(split[name] * total % whole), name))[: total - sum(shares.values())]:
        shares[name] += 1
    return {name: percent for name, percent in shares.items() if percent}


class Decider:
    """`may_retry`: the task has written nothing yet, so a failure that it finds is an earlier run's.

    `must_unname`: Cloud Run has refused a write for the revision's name that gcloud left in the template.
    """

    def __init__(self, service: Service, goal: Goal, *, may_retry: bool, must_unname: bool) -> None:
        self._service, self._goal, self._notes, self._name = service, goal, service.notes, service.name
        self._may_retry, self._must_unname = may_retry, must_unname and "revision" in service.raw["template"]
        self._is_under_way = self._notes.goal == list(goal.version)
        self._warnings: list[str] = []

    def decide(self, *, can_wait: bool) -> Decision:
        goal = self._goal
        goal.records.compare(self._service)
        decision = self._stop_the_harm() if goal.supersede and goal.moves_traffic and not goal.confirm else None
        if not decision and can_wait and not self._service.is_settled:
            return Decision(waits=True)
        if not decision and any(goal.version):
            self._refuse_a_deploy_by_hand()
            if goal.confirm:
                self._confirm()
            else:
                decision = self._advance()
        decision = decision or (self._close() if goal.follow else self._write(self._notes))
        return replace(decision, warnings=tuple(self._warnings))

    def _advance(self) -> Decision | None:
        service, goal = self._service, self._goal
        if not goal.moves_traffic:
            return self._set_template(goal.version, self._main(service.serving, goal.version))
        if goal.supersede and (way_back := self._way_back(goal.version)):
            return self._tidy_up(way_back)
        if not self._has_its_share():
            return self._route(revision) if (revision := self._new_revision()) else self._deploy()
        model = self._main(self._rest() or service.serving)
        return self._set_template(service.version(model or "").parts_in(goal.version), model)

    # A release.

    def _has_its_share(self) -> bool:
        service, goal = self._service, self._goal
        if goal.percent < 100 and service.has_new_settings:
            return False
        if not (rest := self._rest()):
            return service.share(goal.version) == 100
        is_tagged = service.tagged and self._meets(service.tagged, goal.version)
        others = {name for name in service.serving if not service.version(name).meets(goal.version)}
        return bool(is_tagged) and service.share(goal.version) == goal.percent and others <= rest.keys()

    def _rest(self) -> Split:
        """Who gets the requests that the goal's share leaves."""
        service, goal, base = self._service, self._goal, self._base()
        if goal.percent == 100:
            return {}
        # Nothing is passed over that the caller has not seen, but for the release's own revision.
        is_known = self._notes.revision in base or (any(goal.found) and self._main(base, goal.found))
        for split in [base, *(self._notes.served if is_known else ())]:
            others = {name: one for name, one in self._alive(split).items() if not self._meets(name, goal.version)}
            if self._main(others, goal.rest):
                return others
        if service.share(goal.version) == 100:
            return {}
        found = service.version(self._main(base) or "")
        if is_known:
            raise ConflictError(
                f"No revision of {self._name} has {goal.rest} for the rest of its requests: it serves {found}. "
                "Run the rollback first, or release without percent."
            )
        raise ConflictError(f"Someone else has deployed to {self._name}: it serves {found}, not {goal.rest}.")

    def _new_revision(self) -> str | None:
        """The one of the stages so far, unless the service's other settings have changed since."""
        service, version = self._service, self._goal.version
        earlier = self._notes.revision if self._is_under_way else None
        if earlier and self._meets(earlier, version) and not service.fault(earlier):
            if service.settings(earlier, version) == service.settings(service.newest, version):
                return earlier
            if self._notes.split and self._goal.percent > self._notes.share:
                raise self._not_checked()
            self._warnings.append(
                f"Someone has changed the settings of {self._name} during the release. They are kept, "
                f"so a new revision takes the place of {earlier}."
            )
        if not service.launches.meets(version):
            return None
        if (fault := service.fault(service.newest)) and not self._may_retry:
            raise RolloutError(f"The new revision of {self._name} did not start: {fault}")
        return None if fault else service.newest

    def _deploy(self) -> Decision:
        service = self._service
        if not self._goal.supersede and (obstacles := service.obstacles()):
            raise RolloutError(" ".join(obstacles))
        container = self._container_with(self._goal.version, None)
        traffic = self._pinned(service.serving, service.tagged) if self._is_under_way else self._pinned(self._base())
        decision = self._write(self._begun(), traffic, container)
        return replace(decision, forces_revision=service.launches.meets(self._goal.version))

    def _route(self, revision: str) -> Decision:
        goal, rest = self._goal, self._rest()
        split = scaled(rest, 100 - goal.percent) | {revision: goal.percent} if rest else {revision: 100}
        traffic = self._pinned(split, None if goal.supersede else revision)
        if not _same(traffic, self._service.traffic):
            shares = {name: percent for name, percent in split.items() if percent}
            return self._write(replace(self._begun(), revision=revision, split=shares), traffic)
        if self._may_retry:  # Cloud Run ignores a write that changes nothing, so the failed one is taken back first.
            notes = replace(self._begun(), split=None)
            return self._write(notes, self._pinned(self._service.serving, self._service.tagged))
        raise self._not_routed()

    def _begun(self) -> Notes:
        if self._is_under_way:
            return self._notes
        base = self._base()
        served = [base, *(split for split in self._notes.served if split != base)][:_WAYS_BACK]
        return replace(self._notes, served=served, goal=list(self._goal.version), split=None, restored=None)

    def _refuse_a_deploy_by_hand(self) -> None:
        version, launches = self._goal.version, self._service.launches
        left = Version(*self._notes.template or ()).parts_in(version)
        if self._is_under_way and not (self._goal.supersede or launches.meets(version) or launches.meets(left)):
            raise ConflictError(
                f"Someone else has deployed {launches.parts_in(version)} to {self._name} during the release. "
                "Roll the release back, or release another version."
            )

    # A rollback.

    def _stop_the_harm(self) -> Decision | None:
        """Waits for nothing, and leaves the template alone, as a revision takes time and may not start."""
        service, notes, version = self._service, self._notes, self._goal.version
        way_back = self._way_back(version)
        if not way_back and self._is_under_way:
            return None  # No revision has the way back any more, and one is being made.
        split = way_back or self._base()
        is_back = service.serving == split and service.launches.meets(version) and not service.tagged
        may_stay = is_back and service.follows_latest and service.is_settled and not notes.goal
        traffic = None if may_stay or not split else self._pinned(split)
        if notes.goal:
            theirs = [name for name in service.serving if name not in (*split, notes.revision)]
            left = Version(*notes.template or ())
            theirs += [] if service.launches.meets(left.parts_in(version)) else [service.newest]
            self._warnings += (
                f"Someone else deployed {name} ({service.version(name)}) during the release. The rollback replaces it."
                for name in dict.fromkeys(theirs)
            )
        restored = notes.restored if may_stay else way_back
        decision = self._write(replace(notes, goal=None, restored=restored), traffic)
        return decision if decision.fields else None

    def _tidy_up(self, way_back: Split) -> Decision | None:
        service, model = self._service, self._main(way_back, self._goal.version) or ""
        if (decision := self._set_template(self._goal.version, model, way_back)) or service.serving == way_back:
            return decision
        # Cloud Run may move no traffic until the newest revision is one that starts.
        container = service.container_of(model)
        if not service.fault(service.newest) or container == service.container(service.raw["template"]):
            raise self._not_routed()
        self._warnings.append(f"{service.newest} does not start, so the template gets the container of {model}.")
        return self._write(self._notes, self._pinned(way_back), container)

    def _way_back(self, version: Version) -> Split | None:
        """The very revisions that last served a version."""
        base = self._base()
        if base and all(self._meets(name, version) for name in base):
            return base
        splits = [self._alive(split) for split in self._notes.served]
        # Failing a whole split, any revision that has the version is quicker than a new one.
        splits += (
            {name: one for name, one in split.items() if self._meets(name, version)} for split in [base, *splits]
        )
        return next((scaled(split, 100) for split in splits if self._main(split, version)), None)

    # The end of either.

    def _confirm(self) -> None:
        service, goal = self._service, self._goal
        if goal.percent < 100 and service.has_new_settings:
            raise self._not_checked()
        is_restored = service.serving == self._notes.restored and self._main(service.serving, goal.version)
        if goal.moves_traffic and not (self._has_its_share() or (is_restored and goal.percent == 100)):
            problem = f"gives {goal.version} {service.share(goal.version)}% of its requests, not {goal.percent}%"
            problem += ", or has lost its tag" * (goal.percent < 100)
            raise RolloutError(f"{self._name} {problem}.", cause="unconfirmed")
        launched = goal.rest.parts_in(goal.version) if goal.moves_traffic and self._rest() else goal.version
        if not service.launches.meets(launched):
            raise RolloutError(
                f"{self._name} has {service.launches} in its template, not {launched}.", cause="unconfirmed"
            )

    def _close(self) -> Decision:
        service, notes = self._service, replace(self._notes, goal=None, revision=None, split=None)
        has_tag = any(one.get("tag") == service.tag for one in service.traffic)
        if service.tagged and not has_tag:
            self._warnings.append(f"The release's tag is still in force. {self._not_routed()}")
        if service.follows_latest:
            return self._write(notes, [one for one in _apart(service.traffic) if one.get("tag") != service.tag])
        # A rollback stays on the very revisions that are known to work.
        is_restored = service.serving == notes.restored and not self._goal.records.remove
        if notes.followed and not is_restored and self._is_the_newest_serving() and not service.fault(service.newest):
            return self._write(replace(notes, followed=False), [{"type": LATEST, "percent": 100}, *self._users_tags()])
        if notes.followed:
            self._warnings.append(
                f"{self._name} stays on {', '.join(service.serving)}, and does not follow its latest revision. "
                "Other deploys get no traffic until the next release, or until you run: "
                f"gcloud run services update-traffic {self._name} --to-latest --region {service.address.region} "
                f"--project {service.address.project}"
            )
        return self._write(notes, self._pinned(service.serving) if has_tag else None)

    def _is_the_newest_serving(self) -> bool:
        """Or one that differs only in its name: setting the template makes a revision."""
        service = self._service
        return all(service.settings(name) == service.settings(service.newest) for name in service.serving)

    # What they share.

    def _base(self) -> Split:
        """What serves, without the share of an unfinished release."""
        serving, notes = self._service.serving, self._notes
        others = {name: percent for name, percent in serving.items() if name != notes.revision}
        if not others or others == serving:
            return serving
        before = self._alive(notes.served[0]) if notes.served else {}
        return scaled(before if others.keys() <= before.keys() else others, 100)

    def _alive(self, split: Split) -> Split:
        return {
            name: one for name, one in split.items() if name in self._service.serving or not self._service.fault(name)
        }

    def _meets(self, revision: str, version: Version) -> bool:
        return self._service.version(revision).meets(version)

    def _main(self, split: Split, version: Version | None = None) -> str | None:
        """A revision with the largest share, if it has the version."""
        largest = (name for name in sorted(split) if split[name] == max(split.values()))
        return next((name for name in largest if not version or self._meets(name, version)), None)

    def _set_template(self, version: Version, model: str | None, split: Split | None = None) -> Decision | None:
        service = self._service
        if service.launches.meets(version):
            return None
        traffic = self._pinned(split) if split else self._pinned(service.serving, service.tagged)
        return self._write(self._notes, traffic, self._container_with(version, model))

    def _container_with(self, version: Version, model: str | None) -> Json:
        """The template's container with a version. `model` is a revision that has it, and shows how."""
        service, address = self._service, self._service.address
        container, image = service.container(service.raw["template"]), version.image
        if version.config and model:
            like = service.container_of(model)
            container = proxy.with_pin(container, proxy.pin_of(like), like)
        if version.config and not service.version_in(container | ({"image": image} if image else {})).meets(version):
            if address.proxy == "pin" and version.config != UNKNOWN:
                container = proxy.with_pin(container, (address.service_name or "", version.config))
            else:
                container = proxy.with_pin(container, None)
                known = (one for one in service.baked if service.baked[one] == version.config)
                image = image or (service.version(model).image if model else next(known, None))
        container = container | ({"image": image} if image else {})
        if not service.version_in(container).meets(version) or (version.config == UNKNOWN and not model):
            raise RolloutError(
                f"Cannot give {self._name} {version}: no revision or image is known to have that config, "
                "or the container's own settings choose another."
            )
        return container

    def _pinned(self, split: Split, tagged: str | None = None) -> list[Json]:
        shares = [{"type": BY_NAME, "revision": name, "percent": one} for name, one in split.items() if one]
        ours = [{"type": BY_NAME, "revision": tagged, "tag": self._service.tag}] if tagged else []
        return [*shares, *ours, *self._users_tags()]

    def _users_tags(self) -> list[Json]:
        service, kept = self._service, []
        working = {one.get("tag") for one in service.raw.get("trafficStatuses", ())}
        for one in _apart(service.traffic):
            if one.get("tag") in (None, service.tag):
                continue
            # While any target names a revision that cannot serve, no change of traffic takes effect.
            may_be_broken = "revision" in one and (one["tag"] not in working or service.failure)
            if may_be_broken and (fault := service.fault(one["revision"])):
                self._warnings.append(f"The tag {one['tag']} is removed from {self._name}. {fault}")
            else:
                kept.append(one)
        return kept

    def _not_checked(self) -> RolloutError:
        return ConflictError(
            f"Someone has changed the settings of {self._name}, and no check has seen them with the release. "
            "They are kept, and the next run checks them from the first stage."
        )

    def _not_routed(self) -> RolloutError:
        reason = self._service.failure or "It gives no reason."
        return RolloutError(f"Cloud Run did not move the traffic of {self._name}: {reason}")

    def _write(self, notes: Notes, traffic: list[Json] | None = None, container: Json | None = None) -> Decision:
        """Every write has the records, so they are there before the change that they announce."""
        service, template = self._service, self._service.raw["template"]
        ours, annotations = service.container(template), self._goal.records.applied(service.annotations)
        keeps_notes = bool(notes.goal) or not self._goal.records.remove >= ANNOTATIONS.keys()
        if not keeps_notes:
            annotations.pop(NOTES, None)
        has_news = annotations != service.annotations or (keeps_notes and notes != self._notes)
        if not (container or has_news or (traffic and not _same(traffic, service.traffic))):
            return Decision()
        fields: Json = {"annotations": annotations}
        if container or self._must_unname:
            # A new revision would take the share of a target that follows the latest.
            if not traffic or follows_latest(traffic):
                traffic = self._pinned(service.serving, service.tagged)
                notes, keeps_notes = replace(notes, followed=self._notes.followed), True
            containers = [(container or ours) if one is ours else one for one in template["containers"]]
            fields["template"] = {"containers": containers, "revision": ""}
        if traffic and not _same(traffic, service.traffic):
            fields["traffic"] = traffic
            notes = replace(notes, followed=notes.followed or (service.follows_latest and not follows_latest(traffic)))
        if container or notes.goal != self._notes.goal:
            notes = replace(notes, template=list(service.version_in(container or ours)) if notes.goal else None)
        if keeps_notes:
            annotations[NOTES] = self._with_images(notes).encode()
        return Decision(fields)

    def _with_images(self, notes: Notes) -> Notes:
        """Only the template tells which image its revision was asked to have, and it may be about to change."""
        service = self._service
        names = {*service.serving, service.newest, notes.revision, *(name for one in notes.served for name in one)}
        images = {name: image for name in names if name and (image := service.asked_image(name))}
        used = {*images.values(), service.launches.image, self._goal.version.image}
        baked = {image: one for image, one in service.baked.items() if image in used}
        return replace(notes, images=images, baked=baked, container=service.sidecar)


def _apart(traffic: list[Json]) -> list[Json]:
    """Each share and each tag as a target of its own."""
    return [
        {key: one[key] for key in ("type", "revision", part) if key in one}
        for one in traffic
        for part in ("percent", "tag")
        if one.get(part)
    ]


def _same(traffic: list[Json], other: list[Json]) -> bool:
    return sorted(map(str, _apart(traffic))) == sorted(map(str, _apart(other)))
