"""The request log's records, and the faults that can be planned for requests."""

import time
from dataclasses import dataclass, field

KINDS = ("throttle", "rate_exceeded", "server_error", "denied", "drop", "lose_reply", "stale")


@dataclass
class Record:
    cloud: str  # "aws" or "google"
    service: str
    action: str
    params: dict
    write: bool  # whether it asked for a change, granted or not
    region: str | None = None
    account: str | None = None
    status: int | None = None  # None until it is answered, and for a dropped request
    fault: str | None = None
    time: float = field(default_factory=time.monotonic)


def known_kind(kind):
    if kind is not None and kind not in KINDS:
        raise ValueError(f"{kind!r} is not a kind of fault. Use one of: {', '.join(KINDS)}.")
    return kind


@dataclass
class PlannedFault:
    action: str
    kind: str
    times: float
    after: int

    def strikes(self):
        """Counts one request for the action, and tells whether the fault falls on it."""
        if self.after > 0:
            self.after -= 1
            return False
        self.times -= 1
        return True


class TokenBucket:
    def __init__(self, per_second, burst):
        self._per_second = per_second
        self._burst = self._tokens = burst
        self._filled = time.monotonic()

    def take(self):
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._filled) * self._per_second)
        self._filled = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


class Faults:
    def __init__(self):
        self.planned = []
        self.limits = {}
        self._buckets = {}

    def limit(self, cloud, per_second, burst):
        self.limits[cloud] = (per_second, burst)
        self._buckets.clear()

    def next_for(self, record):
        """The kind of fault that this request meets, if any. Faults planned for one action take turns."""
        if record.cloud in self.limits:
            scope = (record.cloud, record.service, record.account, record.region)
            if not self._buckets.setdefault(scope, TokenBucket(*self.limits[record.cloud])).take():
                return "throttle"
        for fault in self.planned:
            if fault.action == record.action and fault.times > 0 and fault.strikes():
                return fault.kind
        return None
