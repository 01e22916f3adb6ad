"""Sequential tests of a canary against its baseline, which may be asked after every sample.

Gamblers with a stake of 1 between them bet on a claim. If the claim is false no bet is favourable, so their wealth
ever reaches 1/p with a chance of at most p (Ville's inequality). One team bets that the canary is worse, and another
that it is within the tolerance. docs/checks.md says where the assumptions fail.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from .._words import count

_WORSE_AT = math.log(100)
_FINE_AT = math.log(20)
_SLACK = 1.1
_BETS = (0.25, 0.5, 0.75, 0.95)

# This share of the stake on "worse" joins later, so that a good start does not hide a bad turn.
_LATE_SHARE = 0.25
_LATE_SPREAD = 20
_SETBACK = math.log(100)
_STICKY = 1.0


class Pair(NamedTuple):
    """One interval's measurements. Totals are 1 where values are compared."""

    canary: float
    baseline: float
    canary_total: float = 1
    baseline_total: float = 1


@dataclass
class Judge(ABC):
    """Holds only numbers and lists of them, so that it survives JSON between rounds. Wealth is kept as its log."""

    DEFAULT_TOLERANCE: ClassVar[float]

    tolerance: float
    samples: int = 0
    is_worse: bool = False
    sums: list[float] = field(default_factory=lambda: [0.0] * len(Pair._fields))
    on_worse: list[float] = field(default_factory=lambda: [math.log(1 - _LATE_SHARE)] * len(_BETS))
    on_fine: list[float] = field(default_factory=lambda: [0.0] * len(_BETS))
    setback: float = 0

    @property
    def slack(self) -> float:
        """The ratio that "worse" claims to be exceeded. It follows a tolerance that is set higher or lower."""
        return max(_SLACK * self.tolerance / self.DEFAULT_TOLERANCE, min(_SLACK, math.sqrt(self.tolerance)))

    @property
    def is_fine(self) -> bool:
        return not self.is_worse and self._evidence(_log_mean(self.on_fine)) >= _FINE_AT and self.setback < _SETBACK

    def observe(self, pair: Pair) -> None:
        if self.is_worse:
            return
        worse, fine = self._payoffs(pair)
        self.samples += 1
        self.sums = [total + min(part, 1e300) for total, part in zip(self.sums, pair, strict=True)]
        later = _LATE_SPREAD + self.samples
        joining = math.log(_LATE_SHARE * _LATE_SPREAD / (later * (later - 1)))
        self.on_worse = [_log_add(old, joining) + new for old, new in zip(self.on_worse, worse, strict=True)]
        self.on_fine = [old + new for old, new in zip(self.on_fine, fine, strict=True)]
        self.setback = max(0, self.setback - fine[1])
        self.is_worse = _log_mean(self.on_worse) >= _WORSE_AT

    def finding(self) -> str:
        if self.is_worse:
            claim = "the canary is worse than its baseline"
        elif self.is_fine:
            claim = f"the canary is within {self.tolerance:g} times its baseline"
        elif self.setback >= _SETBACK:
            claim = f"the canary's latest samples are over {self.tolerance:g} times its baseline"
        else:
            claim = f"there is too little evidence that the canary is within {self.tolerance:g} times its baseline"
        return f"{claim}: {self._figures(Pair(*self.sums))} over {count(self.samples, 'sample')}"

    def samples_needed(self) -> int | None:
        """How many more samples like those so far would pass the canary. None if no number would."""
        best = self._evidence(max(self.on_fine))
        if best <= 0 or self.setback >= _SETBACK:
            return None
        return max(1, math.ceil(self.samples * ((_FINE_AT + math.log(len(_BETS)) / 2) / best - 1)))

    def _evidence(self, wealth: float) -> float:
        return wealth

    @abstractmethod
    def _payoffs(self, pair: Pair) -> tuple[list[float], list[float]]:
        """What each gambler on "worse" and on "fine" gains, as a log."""

    @abstractmethod
    def _figures(self, sums: Pair) -> str: ...


@dataclass
class RateJudge(Judge):
    """Bets on the canary's share of the errors, which an outage on both sides leaves as it was."""

    DEFAULT_TOLERANCE = 2.0
    FLOOR: ClassVar[float] = 0.0005  # Added to the baseline's rate, so that a service with no errors can pass.
    MOST_ERRORS: ClassVar[float] = 10  # That one interval counts for, so that an outage cannot outvote the rest.

    scatter: float = 0
    expected_scatter: float = 0

    def _payoffs(self, pair: Pair) -> tuple[list[float], list[float]]:
        odds = pair.canary_total / pair.baseline_total
        # One bet an interval, so the size of a burst does not matter.
        errors = pair.canary + pair.baseline
        gain = pair.canary / errors * (1 + 1 / (self.slack * odds)) - 1 if errors else 0
        worse = [math.log1p(bet * gain) for bet in _BETS]
        # One bet an error, since one an interval would take too long to pass a small canary.
        padded = pair.canary + pair.baseline + self.FLOOR * pair.baseline_total
        weight, limit = self.MOST_ERRORS / max(self.MOST_ERRORS, padded), self.tolerance * odds
        fine = [
            weight * (pair.canary * math.log1p(-bet) + padded * math.log((1 + limit) / (1 + limit * (1 - bet))))
            for bet in _BETS
        ]
        self._note_scatter(pair, weight)
        return worse, fine

    def _note_scatter(self, pair: Pair, weight: float) -> None:
        pass

    def _figures(self, sums: Pair) -> str:
        return f"{_percent(sums.canary, sums.canary_total)} against {_percent(sums.baseline, sums.baseline_total)}"


@dataclass
class ValueJudge(Judge):
    """Bets on the ratio of two values, of which the higher is the worse."""

    DEFAULT_TOLERANCE = 1.2
    STEEPNESS: ClassVar[tuple[float, ...]] = (2, 5, 12, 30)

    def _payoffs(self, pair: Pair) -> tuple[list[float], list[float]]:
        ratio = math.log(pair.canary or 1e-300) - math.log(pair.baseline or 1e-300)
        over, under = ratio - math.log(self.slack), math.log(self.tolerance) - ratio
        return self._bets(over), self._bets(under)

    def _bets(self, margin: float) -> list[float]:
        return [math.log1p(0.95 * math.tanh(steepness * margin)) for steepness in self.STEEPNESS]

    def _figures(self, sums: Pair) -> str:
        return f"a mean of {sums.canary / self.samples:.4g} against {sums.baseline / self.samples:.4g}"


def _percent(errors: float, total: float) -> str:
    return f"{100 * errors / total:.3g}% ({errors:,.0f} of {total:,.0f})"


def _log_add(one: float, other: float) -> float:
    return max(one, other) + math.log1p(math.exp(-abs(one - other)))


def _log_mean(logs: list[float]) -> float:
    top = max(logs)
    return top + math.log(sum(math.exp(each - top) for each in logs) / len(logs))
