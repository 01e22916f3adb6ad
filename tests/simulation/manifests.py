"""What an operator asks for, and the files that say so."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from tests.releasing.project import SERVICE, spec
from tests.simulation.aws import image

REGIONS = {"canary": "eu-west-1", "main": "us-east-1"}  # By fleet.
CHECKS = "http://checks.invalid"
BAD = 9  # The number of the image that fails its checks. Every template begins with image n as its version n.


class Version(NamedTuple):
    """By contents."""

    config: str | None  # The spec's title.
    image: str

    @property
    def is_bad(self):
        return "bad" in (self.config or "") or self.image == image(BAD)

    @property
    def number(self):
        return int(self.image[4:], 16)

    def __repr__(self):
        return f"{self.config or ''}/{self.number}"


class Target(NamedTuple):
    config: str | None = None
    pin: int | None = None
    image: int | None = None

    def image_for(self, group):
        """None if the group is left to its own setting."""
        return image(self.image) if self.image else group.images[self.pin - 1] if self.pin else None

    def is_met_by(self, version, group):
        return self.config in (None, version.config) and self.image_for(group) in (None, version.image)

    def __repr__(self):
        return " ".join(f"{name} {value}" for name, value in self._asdict().items() if value)


class Stage(NamedTuple):
    name: str
    fleets: tuple = ()
    percent: int = 100
    traffic: int = 0
    approval: bool = False
    check: str = "passes"  # The end of its check's URL.
    background: bool = False  # Of its check.

    @property
    def bake(self):
        """The canary's is longer than a recheck, so that the oracle can tell the two apart."""
        return 20 if self.name == "canary" else 0

    def __repr__(self):
        parts = [*self.fleets, self.percent < 100 and f"{self.percent}%", self.traffic and f"traffic {self.traffic}"]
        check = self.check + " in the background" * self.background
        return f"{self.name}({', '.join(filter(None, [*parts, self.approval and 'gate', check]))})"


@dataclass(frozen=True)
class Manifest:
    target: Target
    stages: tuple
    min_healthy: int = 90
    has_hook: bool = False
    rollback_floor: int | None = None

    @property
    def has_fleets(self):
        return any(stage.fleets for stage in self.stages)

    @property
    def files(self):
        specs = {"openapi.json": spec(self.target.config)} if self.target.config else {}
        return {"release.hcl": self._text(), "hook.yml": "[]", **specs}

    def _text(self):
        target = self.target
        service = {"name": SERVICE, "project": "acme", "specs": ["openapi.json"], "proxy": "esp", "timeout": "1m"}
        fleet = {
            "launch_template_version": target.pin,
            "image_id": target.image and image(target.image),
            "preferences": self.min_healthy != 90 and {"min_healthy_percentage": self.min_healthy},
            "rollback_preferences": self.rollback_floor and {"min_healthy_percentage": self.rollback_floor},
        }
        blocks = {
            "service": target.config and service,
            "fleets": self.has_fleets
            and {name: _given(region=region, selector={"fleet": name}, **fleet) for name, region in REGIONS.items()},
            "checks": {
                one.name: _given(http={"url": f"{CHECKS}/{one.name}/{one.check}"}, background=one.background)
                for one in self.stages
            },
            "stages": [
                _given(
                    name=one.name,
                    fleets=one.fleets,
                    percent=one.percent < 100 and one.percent,
                    traffic=one.traffic,
                    approval=one.approval,
                    checks=[one.name],
                    bake=f"{one.bake}s",
                    timeout="1m",
                )
                for one in self.stages
            ],
        }
        return "".join(f"{name} = {json.dumps(value)}\n" for name, value in _given(**blocks).items())


def _given(**values):
    return {name: value for name, value in values.items() if value}
