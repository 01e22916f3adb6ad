"""A release as its manifest and the playbook's variables describe it."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from ...module_utils._module import Json


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Stage:
    name: str
    fleets: list[str]
    checks: list[str]
    bake: str
    interval: str
    timeout: int
    approval: bool
    traffic: float | None


@dataclass(frozen=True)
class Release:
    """Holds no check's definition: those may hold secrets, and this value is a task's result."""

    path: str
    checksum: str
    service: Json | None
    fleets: list[Json]  # As fleet_info takes them.
    stages: list[Stage]
    approve: list[str]
    allow_breaking: bool
    expect_plan: str | None
    rollback_to: str | None
    unfinished_only: bool
    confirm_teardown: str | None
    hooks: dict[str, str]

    @classmethod
    def of(cls, loaded: Json) -> "Release":
        fields: Json = {**loaded, "stages": [Stage(**stage) for stage in loaded["stages"]]}
        return cls(**fields)

    def fleet(self, name: str) -> Json:
        return next(fleet for fleet in self.fleets if fleet["name"] == name)

    def pinned_version(self, fleet: str) -> str | None:
        pin = self.fleet(fleet).get("launch_template_version")
        return None if pin is None else str(pin)
