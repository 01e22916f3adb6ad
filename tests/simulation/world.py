"""Both clouds, what the oracle may see of them, and what other people do to them."""

import threading
import time
from collections import defaultdict
from typing import NamedTuple

from tests.releasing.project import SERVICE, STAMP, spec
from tests.sandbox.gcp.cloud import Google
from tests.simulation.aws import FakeAws, image
from tests.simulation.boundary import GOOGLE
from tests.simulation.manifests import BAD, REGIONS, Version

TRAFFIC = "traffic"  # Beside the groups' names, for the one other thing that a release moves.


class GroupView(NamedTuple):
    fleet: str | None  # None once no selector matches it.
    instances: tuple
    launches: frozenset  # With what a running refresh launches.
    desired: int
    most: int
    in_service: int
    is_refreshing: bool
    follows_latest: bool
    images: tuple  # Of its template's versions.

    @property
    def everything(self):
        return {*self.instances, *self.launches}

    @property
    def substance(self):
        """What only a change to the group changes."""
        return self.instances, self.launches, self.desired, self.is_refreshing

    def __repr__(self):
        notes = " refreshing" * self.is_refreshing + " $Latest" * self.follows_latest
        return f"{list(self.instances)} launches {sorted(self.launches, key=repr)} {self.desired}/{self.most}{notes}"


class View(NamedTuple):
    """What serves, by contents. It has none of the product's records."""

    traffic: dict
    groups: dict

    @property
    def members(self):
        return {name: group for name, group in self.groups.items() if group.fleet}

    def __repr__(self):
        return "; ".join([str(self.traffic), *(f"{name} {group}" for name, group in self.groups.items())])


class World:
    def __init__(self):
        self.aws, self.google = FakeAws(), Google(threading.RLock(), GOOGLE)
        self.aws.seconds_per_instance, self.aws.seconds_to_launch, self.google.operation_seconds = 0.02, 0.05, 0
        self.groups = {}
        self.lag = 0  # For this many seconds after a write, a read may show what was there before.
        self.before_write = {}  # By thing: when it was last written, and for a group what reads gave until then.
        self.changes = defaultdict(list)  # By thing: (when, by which run or None).
        self.has_an_outage = False  # Every check fails, whatever serves.
        self.built = {}  # When each later image became a template's $Latest.

    def view(self):
        self.aws.advance()
        with self.google._now():
            service = self.google.services.get(SERVICE)
        titles = {key: config["title"] for key, config in service.configs.items()} if service else {}
        traffic = defaultdict(int)
        for rollout in reversed(service.rollouts.values()) if service else ():
            if rollout["status"] == "SUCCESS":
                for key, share in rollout.get("trafficPercentStrategy", {}).get("percentages", {}).items():
                    traffic[titles[key]] += share
                break
        return View(dict(traffic), {name: _view_of(group, titles) for name, group in self.groups.items()})

    def config_id(self, title):
        configs = reversed(self.google.services[SERVICE].configs.values())
        return next(config["id"] for config in configs if config["title"] == title)

    def changed(self, thing, by=None):
        self.changes[thing].append((time.time(), by))

    def is_changed_since(self, thing, moment, *, but_by):
        return any(when >= moment and by is not but_by for when, by in self.changes[thing])

    # What other people do.

    def deploy(self, title):
        self.google.deploy(SERVICE, {"openapi.json": spec(title)})
        self.changed(TRAFFIC)

    def halve_the_smallest_share(self):
        traffic = self.google.traffic(SERVICE)
        small, large = min(traffic, key=traffic.get), max(reversed(traffic), key=traffic.get)
        self.google.roll_out(SERVICE, traffic | {small: traffic[small] / 2, large: traffic[large] + traffic[small] / 2})
        self.changed(TRAFFIC)

    def add_group(self, name, fleet, version, *, size, most, follows_latest=False):
        number = version.number
        tags = {"fleet": fleet} | ({STAMP: self.config_id(version.config)} if version.config else {})
        group = self.aws.create_group(name, region=REGIONS[fleet], size=0, tags=tags, template_versions=BAD)
        template = group.setting[0]
        if follows_latest or number > BAD:
            template.versions.append((template.data("1") | {"ImageId": version.image}, ""))
        group.setting = template, "$Latest" if follows_latest else str(min(number, BAD + 1))
        group.most, self.groups[name] = most, group
        group.scale(size)
        for instance in group.instances:
            instance.in_service_at = instance.tags_appear_at = 0
        self.changed(name)

    def delete_group(self, name):
        group = self.groups.pop(name)
        del self.aws.groups[group.region, name]
        self.changed(name)

    def scale(self, name, size):
        self._group(name).scale(size)

    def lose_instance(self, name, position):
        group = self._group(name)
        group.terminate(group.instances[position])
        group.scale(group.desired)

    def stamp(self, name, title):
        self._group(name).tags[STAMP] = self.config_id(title), True

    def retag(self, name):
        self._group(name).tags["fleet"] = "another", True

    def strip(self, name):
        group = self._group(name)
        group.tags = {key: tag for key, tag in group.tags.items() if not key.startswith("slipway:")}

    def save_version(self, name, version):
        """As Terraform does: no instance is replaced. AWS refuses it during a refresh that has a version of its own."""
        group = self._group(name)
        if not (group.refresh and group.refresh.desired):
            group.setting = group.setting[0], str(group.setting[0].number(version))

    def refresh(self, name):
        if not (group := self._group(name)).refresh:
            self.aws.client("autoscaling", group.region).start_instance_refresh(name)

    def build(self):
        built = self.aws.create_image(20 + len(self.built))
        self.built[built] = time.time()
        for name in self.groups:
            template = self._group(name).setting[0]
            template.versions.append((template.data("$Latest") | {"ImageId": built}, ""))

    def replace_template(self, name, *, delete_old):
        """The numbers start again: version 1 is what the group launches now."""
        group = self._group(name)
        if not (group.refresh and group.refresh.desired):
            old, version = group.setting
            images = [old.data(version)["ImageId"], *map(image, range(2, BAD + 1))]
            group.setting = self.aws.create_template(f"{old.name}-new", images), "1"
            if delete_old:
                del self.aws.templates[old.id]

    def _group(self, name):
        self.aws.advance()
        self.changed(name)
        return self.groups[name]


def _view_of(group, titles):
    stamp, fleet = titles.get(group.tags.get(STAMP, [None])[0]), group.tags["fleet"][0]
    settings = group.setting, group.launching
    return GroupView(
        fleet if fleet in REGIONS else None,
        tuple(Version(titles.get(one.tags.get(STAMP)), one.data["ImageId"]) for one in group.instances),
        frozenset(Version(stamp, template.data(version)["ImageId"]) for template, version in settings),
        group.desired,
        group.most,
        sum(one.is_in_service for one in group.instances),
        bool(group.refresh),
        group.setting[1] == "$Latest",
        tuple(data["ImageId"] for data, _ in group.setting[0].versions),
    )
