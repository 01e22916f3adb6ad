"""What a release writes down in the clouds: two tags on each group, and the start of its rollouts' IDs."""

import re
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import parse_qsl, urlencode

from ...module_utils._asg.tags import OUR_PREFIX

FORMAT = "1"
WAY_BACK_TAG = f"{OUR_PREFIX}previous"
PROGRESS_TAG = f"{OUR_PREFIX}release"

_MARKER = re.compile(rf"slipway{FORMAT}-(\d+)-(shift|pass|promote|rollback|restore)(?:-(\w+))?\.")


@dataclass(frozen=True)
class Version:
    """What a group serves. None is a part that the release leaves alone."""

    config: str | None = None
    template: str | None = None

    def __str__(self) -> str:
        return " with ".join(filter(None, [self.config, self.template and f"template version {self.template}"]))

    def encode(self) -> str:
        return _encode(config=self.config, template=self.template)

    @classmethod
    def decode(cls, text: str) -> "Version":
        fields = _decode(text)
        return cls(fields.get("config"), str(int(fields["template"])) if "template" in fields else None)


class State(StrEnum):
    STARTED = "started"
    CHECKED = "checked"
    DONE = "done"
    REVERTING = "reverting"
    REVERTED = "reverted"


@dataclass(frozen=True)
class Progress:
    serial: int  # Counts releases, so that the groups which one release changed can be told from the rest.
    state: State
    target: Version
    over: str | None = None  # The rollout that was serving. Checks count only for as long as it is.

    @property
    def is_backward(self) -> bool:
        return self.state in (State.REVERTING, State.REVERTED)

    def encode(self) -> str:
        target = self.target
        return _encode(
            serial=self.serial, state=self.state.value, config=target.config, template=target.template, over=self.over
        )

    @classmethod
    def decode(cls, text: str) -> "Progress":
        fields = _decode(text)
        return cls(
            int(fields.get("serial", "")), State(fields.get("state", "")), Version.decode(text), fields.get("over")
        )


class Move(StrEnum):
    SHIFT = "shift"
    PASS = "pass"  # Repeats the traffic, to record that a stage with no fleets passed its checks.
    PROMOTE = "promote"
    ROLLBACK = "rollback"
    RESTORE = "restore"  # A rollback to a config that the user named.


BACKWARD_MOVES = (Move.ROLLBACK, Move.RESTORE)


@dataclass(frozen=True)
class Marker:
    serial: int
    move: Move
    stage: str | None = None  # A digest.

    @property
    def label(self) -> str:
        return "-".join(filter(None, [f"slipway{FORMAT}", str(self.serial), self.move, self.stage]))

    @property
    def provisional(self) -> bool:
        return self.move in (Move.SHIFT, Move.PASS)

    @property
    def is_backward(self) -> bool:
        return self.move in BACKWARD_MOVES

    @classmethod
    def in_rollout_id(cls, rollout_id: str) -> "Marker | None":
        match = _MARKER.match(rollout_id)
        return cls(int(match[1]), Move(match[2]), match[3]) if match else None


def _encode(**fields: object) -> str:
    return urlencode({"v": FORMAT, **{name: value for name, value in fields.items() if value is not None}})


def _decode(text: str) -> dict[str, str]:
    fields = dict(parse_qsl(text))
    if fields.get("v") != FORMAT:
        raise ValueError(f"not format {FORMAT}")
    return fields
