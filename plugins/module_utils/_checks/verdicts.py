"""From samples to verdicts, each kind of bad sample with its own budget."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Protocol

from .._core.words import count
from .judges import Pair


class Verdict(StrEnum):
    """From worst to best."""

    FAILED = "failed"
    ERROR = "error"
    INCONCLUSIVE = "inconclusive"
    PASSED = "passed"


WORDING = {
    Verdict.FAILED: "failed",
    Verdict.ERROR: "could not measure",
    Verdict.INCONCLUSIVE: "is inconclusive",
    Verdict.PASSED: "passed",
}


class Standing(Protocol):
    """A check's verdict so far, and that of its latest sample."""

    @property
    def verdict(self) -> Verdict | None: ...

    @property
    def last(self) -> str | None: ...


@dataclass(frozen=True)
class Sample:
    verdict: Verdict
    detail: str
    value: float | None = None
    pair: Pair | None = None  # For a check with a baseline.
    is_early: bool = False  # It is too soon to tell, which spends no budget.
    alarms: dict[str, str] = field(default_factory=dict)  # The detail of each that fires.


@dataclass(frozen=True)
class Tally:
    allowed: dict[str, int]  # A kind that is left out has no limit.
    in_a_row: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    spent: dict[str, int] = field(default_factory=dict)  # What counts against each budget.
    details: dict[str, str] = field(default_factory=dict)  # The latest of each kind.
    last: str | None = None
    is_early: bool = False  # Of the last sample.

    def after(self, sample: Sample) -> "Tally":
        kind = sample.verdict.value
        counts = self.counts | {kind: self.counts.get(kind, 0) + 1}
        spent = self.spent | {kind: self.spent.get(kind, 0) + 1}
        if sample.is_early:
            counts, spent = self.counts, self.spent
        # An error never ends a run of bad samples, or failures between errors would never add up.
        if self.in_a_row and sample.verdict not in (Verdict.ERROR, *self.allowed):
            spent = {bad: spent[bad] for bad, limit in self.allowed.items() if spent.get(bad, 0) > limit}
        return replace(
            self,
            counts=counts,
            spent=spent,
            details=self.details | {kind: sample.detail},
            last=kind,
            is_early=sample.is_early,
        )

    @property
    def verdict(self) -> Verdict | None:
        """None while the latest sample is bad but within its budget: only another sample can settle that."""
        for verdict in Verdict:
            if verdict in self.allowed and self.spent.get(verdict, 0) > self.allowed[verdict]:
                return verdict
        return Verdict.PASSED if self.last == Verdict.PASSED and not self.is_early else None

    def describe(self, name: str, kind: Verdict) -> str:
        if kind not in self.counts:
            return f'Check "{name}" took no sample{" that counts" if self.last else ""}.'
        text = f'Check "{name}" {WORDING[kind]}: {self.details[kind]}'
        if kind not in self.allowed:
            return f"{text} ({self.counts[kind]} of {count(sum(self.counts.values()), 'sample')})."
        samples = count(self.spent.get(kind, 0), "sample") + (" in a row" if self.in_a_row else "")
        budget = f"in {samples} ({self.allowed[kind]} allowed)"
        if kind is Verdict.FAILED:
            return f"{text} {budget}."
        return f'Check "{name}" {WORDING[kind]} {budget}: {self.details[kind]}.'  # That may end with advice.


def overall(standings: Sequence[Standing], *, baked: bool) -> Verdict | None:
    """None means that sampling goes on."""
    verdicts = {standing.verdict for standing in standings}
    if Verdict.FAILED in verdicts:
        return Verdict.FAILED
    # A check that is failing decides between a rollback and a mere stop, so it is heard out.
    if any(standing.last == Verdict.FAILED for standing in standings):
        return None
    for verdict in (Verdict.ERROR, Verdict.INCONCLUSIVE):
        if verdict in verdicts:
            return verdict
    return Verdict.PASSED if baked and None not in verdicts else None
