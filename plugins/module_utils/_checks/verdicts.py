"""From samples to verdicts, each kind of bad sample with its own budget."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from .._words import count


class Verdict(StrEnum):
    """From worst to best."""

    FAILED = "failed"
    ERROR = "error"
    INCONCLUSIVE = "inconclusive"
    PASSED = "passed"


@dataclass(frozen=True)
class Sample:
    verdict: Verdict
    detail: str
    value: float | None = None


@dataclass(frozen=True)
class Tally:
    allowed: dict[str, int]
    counts: dict[str, int] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)  # The latest of each kind.
    last: str | None = None

    def after(self, sample: Sample) -> "Tally":
        kind = sample.verdict.value
        counts = self.counts | {kind: self.counts.get(kind, 0) + 1}
        return replace(self, counts=counts, details=self.details | {kind: sample.detail}, last=kind)

    @property
    def verdict(self) -> Verdict | None:
        """None while the latest sample is bad but within its budget: only another sample can settle that."""
        for verdict in Verdict:
            if verdict in self.allowed and self.counts.get(verdict, 0) > self.allowed[verdict]:
                return verdict
        return Verdict.PASSED if self.last == Verdict.PASSED else None

    def describe(self, name: str) -> str:
        kind = self.verdict or Verdict(self.last or Verdict.INCONCLUSIVE)
        samples, detail = count(self.counts[kind], "sample"), self.details[kind]
        if kind is Verdict.PASSED:
            taken = count(sum(self.counts.values()), "sample")
            return f'Check "{name}" passed: {detail} ({self.counts[kind]} of {taken}).'
        wording = {
            Verdict.FAILED: "failed",
            Verdict.ERROR: "could not measure",
            Verdict.INCONCLUSIVE: "is inconclusive",
        }
        return f'Check "{name}" {wording[kind]}: {detail} in {samples} ({self.allowed[kind]} allowed).'


def overall(tallies: list[Tally], *, baked: bool) -> Verdict | None:
    """None means that sampling goes on."""
    verdicts = {tally.verdict for tally in tallies}
    if Verdict.FAILED in verdicts:
        return Verdict.FAILED
    # A check that is failing decides between a rollback and a mere stop, so it is heard out.
    if any(tally.last == Verdict.FAILED for tally in tallies):
        return None
    for verdict in (Verdict.ERROR, Verdict.INCONCLUSIVE):
        if verdict in verdicts:
            return verdict
    return Verdict.PASSED if baked and None not in verdicts else None
