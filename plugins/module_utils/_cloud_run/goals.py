"""What a task asks of one service."""

import re
from dataclasses import dataclass

from .._core.errors import ConflictError, RolloutError
from .._core.module import Json, diff
from .client import Address
from .service import ANNOTATIONS, UNKNOWN, Service, Version


@dataclass(frozen=True)
class Records:
    write: dict[str, str]
    remove: set[str]
    passing: dict[str, list[str | None]]  # What each compared record may be, before this task's write and after.

    @classmethod
    def of(cls, given: object, name: str) -> "Records":
        parts: Json = {"expect": dict, "write": dict, "write_if_room": dict, "remove": list}
        if not isinstance(given, dict) or not all(
            isinstance(part, parts.get(key, ())) and all(str(one) in ANNOTATIONS for one in part)
            for key, part in given.items()
        ):
            raise RolloutError(
                f"records: the entry for {name} takes the dicts expect, write and write_if_room, and the list remove, "
                f"each of the keys {', '.join(ANNOTATIONS)}."
            )
        after = given.get("write_if_room", {}) | given.get("write", {}) | dict.fromkeys(given.get("remove", ()))
        passing = {
            key: [*(expected if isinstance(expected, list) else [expected]), *([after[key]] if key in after else [])]
            for key, expected in given.get("expect", {}).items()
        }
        write = {key: str(value) for key, value in after.items() if value is not None}
        return cls(write, after.keys() - write.keys(), passing)

    def compare(self, service: Service) -> None:
        for key, values in self.passing.items():
            if service.records.get(key) not in values:
                changed = f"its annotation {ANNOTATIONS[key]} has changed"
                raise ConflictError(f"Someone else is releasing to {service.name}: {changed}.")

    def applied(self, annotations: dict[str, str]) -> dict[str, str]:
        removed = {ANNOTATIONS[key] for key in self.remove}
        kept = {name: value for name, value in annotations.items() if name not in removed}
        return kept | {ANNOTATIONS[key]: value for key, value in self.write.items()}


@dataclass(frozen=True)
class Goal:
    version: Version
    percent: int
    rest: Version
    found: Version  # What the caller saw serving, and has chosen `rest` over.
    moves_traffic: bool
    records: Records
    confirm: bool
    follow: bool
    supersede: bool
    baked: dict[str, str]  # The config that the task says is in each image.

    @classmethod
    def of(cls, address: Address, fleet: Json, *, supersede: bool) -> "Goal":
        percent, subject = fleet["percent"], f'Fleet "{address.fleet}"'
        config = None if address.proxy == "none" else UNKNOWN if fleet["unstamp"] else fleet["config_id"]
        version = Version(config, fleet["image"])

        def version_in(given: Json) -> Version:
            return Version(config and (given.get("config_id") or UNKNOWN), given.get("image"))

        rest, found = version_in(fleet["rest"] or {}), version_in(fleet["found"]) if fleet["found"] else Version()
        if not 0 <= percent <= 100 or (percent < 100 and (supersede or fleet["follow"])):
            raise RolloutError(f"{subject}: percent must be from 0 to 100, and 100 with supersede or follow.")
        if fleet["config_id"] is not None and not re.fullmatch(r"[\w.-]+", fleet["config_id"]):
            raise RolloutError(f"{subject}: {fleet['config_id']!r} cannot be a config ID.")
        if version.image is not None and not re.fullmatch(r"[\w./:@-]+", version.image):
            raise RolloutError(f"{subject}: {version.image!r} cannot be an image.")
        # Only its name says which config an image holds.
        known = (one for one in (rest, version) if address.proxy == "baked" and one.config != UNKNOWN)
        baked = {one.image: one.config for one in known if one.image and one.config and one.config in one.image}
        records = Records.of((fleet["records"] or {}).get(address.name, {}), address.name)
        moves_traffic = fleet["refresh"] and any(version)
        confirm, follow = fleet["confirm"], fleet["follow"]
        return cls(version, percent, rest, found, moves_traffic, records, confirm, follow, supersede, baked)

    def diff(self, service: Service) -> Json:
        """Of the whole task. It shows no variable, as any may hold a secret."""
        serving = [f"{percent}% {service.version(name)} ({name})" for name, percent in service.serving.items()]
        after, launches, is_share = serving, service.launches, self.moves_traffic and self.percent < 100
        if any(self.version) and not self.confirm:
            wanted = self.rest.parts_in(self.version) if is_share else self.version
            launches = Version(wanted.config or launches.config, wanted.image or launches.image)
            if self.moves_traffic and service.share(self.version) < 100:
                after = [f"{self.percent}% {self.version}", *[f"{100 - self.percent}% {self.rest}"] * is_share]

        def text(shares: list[str], template: Version, annotations: dict[str, str], is_held: bool) -> str:
            records = [f"{name}: {annotations[name]}" for name in ANNOTATIONS.values() if name in annotations]
            lines = [*(f"serves: {share}" for share in shares), f"template: {template}", *records]
            return "".join(f"{line}\n" for line in lines) + "a release holds the traffic\n" * is_held

        is_held = bool(service.notes.goal or service.tagged)
        will_be_held = not (self.follow or self.supersede) and (is_held or after != serving)
        return diff(
            f"{service.name} in {service.address.region}",
            text(serving, service.launches, service.annotations, is_held),
            text(after, launches, self.records.applied(service.annotations), will_be_held),
        )
