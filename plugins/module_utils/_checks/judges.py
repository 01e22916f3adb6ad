"""Sequential tests of a canary against its baseline, which may be asked after every sample.

Gamblers with a stake of 1 between them bet on a claim. If the claim is false no bet is favourable, so their wealth
ever reaches 1/p with a chance of at most p (Ville's inequality). One team bets that the canary is worse, and another
that it is within the tolerance. That assumes independent samples, so the evidence is marked down where they are
visibly not: a gap that drifts, or errors in bursts. docs/checks.md says where that is not enough.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from .._core.words import count

_WORSE_AT = math.log(100)
_FINE_AT = math.log(20)
_SETBACK_AT = math.log(100)
_GAMBLERS = 4

# This share of the stake on "worse" joins over time, half of it by sample 20, so a good start cannot hide a bad turn.
_LATE_SHARE = 0.1
_LATE_SAMPLES = 20

_SAMPLES_TO_SEE_DRIFT = 8
_DRIFT_BY_CHANCE = 1.2
_MOST_DRIFT = 3

# A canary is rolled back only if it has lately measured about as bad as the tolerance: this power of it.
_WORTH_A_ROLLBACK = 0.85
_FADING = 0.95

_SAMPLES_TO_FORGIVE_A_SPIKE = 20


class Pair(NamedTuple):
    """One interval's measurements. Totals are 1 where values are compared."""

    canary: float
    baseline: float
    canary_total: float = 1
    baseline_total: float = 1


class _Round(NamedTuple):
    """What each gambler gains from one interval, as a log, and a score that rises with the canary's gap."""

    on_worse: list[float]
    on_fine: list[float]
    gap: float


@dataclass
class Judge(ABC):
    """Holds only numbers and lists of them, so that it survives JSON between rounds. Wealth is kept as its log."""

    DEFAULT_TOLERANCE: ClassVar[float]
    DEFAULT_SLACK: ClassVar[float]

    tolerance: float
    samples: int = 0
    is_worse: bool = False
    sums: list[float] = field(default_factory=lambda: [0.0] * len(Pair._fields))
    lately: list[float] = field(default_factory=lambda: [0.0] * len(Pair._fields))  # Sums in which old samples fade.
    on_worse: list[float] = field(default_factory=lambda: [math.log(1 - _LATE_SHARE)] * _GAMBLERS)
    on_fine: list[float] = field(default_factory=lambda: [0.0] * _GAMBLERS)
    setback: float = 0  # How far one gambler on "fine" is below their best.
    last_gap: float = 0
    gaps: float = 0
    squared_gaps: float = 0
    squared_steps: float = 0
    worst_excess: float = 0  # Of one sample over the tolerance.
    other_excess: float = 0  # Of all the others together. Below 0, they have room to spare.

    @property
    def slack(self) -> float:
        """The ratio that "worse" claims to be exceeded. It follows a tolerance that is set higher or lower."""
        scaled = self.DEFAULT_SLACK * self.tolerance / self.DEFAULT_TOLERANCE
        return max(scaled, min(self.DEFAULT_SLACK, math.sqrt(self.tolerance)))

    @property
    def drift(self) -> float:
        """1 for independent samples, and more if each is like the one before (von Neumann's ratio)."""
        if self.samples < _SAMPLES_TO_SEE_DRIFT or self.squared_steps < 1e-9:
            return 1
        ratio = 2 * (self.squared_gaps - self.gaps**2 / self.samples) / self.squared_steps
        return min(max(1, ratio / _DRIFT_BY_CHANCE), _MOST_DRIFT)

    @property
    def is_fine(self) -> bool:
        return (
            not (self.is_worse or self._is_over_in_all or self.setback >= _SETBACK_AT) and self._evidence() >= _FINE_AT
        )

    @property
    def _is_over_in_all(self) -> bool:
        """The bets limit what one sample counts for, so a few very bad ones among good ones would win them."""
        return self.other_excess + self.worst_excess > 0

    def observe(self, pair: Pair) -> None:
        if self.is_worse:
            return
        on_worse, on_fine, gap = self._play(pair)
        self.squared_steps += (gap - self.last_gap) ** 2 if self.samples else 0
        self.last_gap, self.gaps, self.squared_gaps = gap, self.gaps + gap, self.squared_gaps + gap**2
        self.samples += 1
        # JSON has no infinity, which a latency can be.
        self.sums = [total + min(part, 1e300) for total, part in zip(self.sums, pair, strict=True)]
        self.lately = [_FADING * total + min(part, 1e290) for total, part in zip(self.lately, pair, strict=True)]
        lesser, self.worst_excess = sorted([self.worst_excess, max(-1e300, min(self._excess(pair), 1e300))])
        self.other_excess += lesser
        later = _LATE_SAMPLES + self.samples
        joining = math.log(_LATE_SHARE * _LATE_SAMPLES / (later * (later - 1)))
        self.on_worse = [_log_sum([old, joining]) + new for old, new in zip(self.on_worse, on_worse, strict=True)]
        self.on_fine = [old + new for old, new in zip(self.on_fine, on_fine, strict=True)]
        self.setback = max(0, self.setback - on_fine[1])
        self.is_worse = _log_mean(self.on_worse) >= _WORSE_AT * self.drift and self._is_far_worse_lately()

    def must_hear_more(self, pair: Pair) -> bool:
        """Whether this latest sample is over the tolerance, with nothing proven either way."""
        return self._excess(pair) > 0 and not (self.is_worse or self.is_fine)

    def _is_far_worse_lately(self) -> bool:
        """With enough traffic the bets can prove any small gap, such as one that late data or a noisy host makes."""
        lately, ratio = Pair(*self.lately), math.pow(self.tolerance, _WORTH_A_ROLLBACK)
        return lately.canary / lately.canary_total > ratio * lately.baseline / lately.baseline_total

    def finding(self) -> str:
        if self.is_worse:
            claim = "the canary is worse than its baseline"
        elif self.is_fine:
            claim = f"the canary is within {self.tolerance:g} times its baseline"
        elif self.setback >= _SETBACK_AT:
            claim = f"the canary's recent samples are over {self.tolerance:g} times its baseline"
        elif self._is_over_in_all:
            claim = f"the canary is over {self.tolerance:g} times its baseline on average, though not shown to stay so"
        else:
            claim = f"there is too little evidence that the canary is within {self.tolerance:g} times its baseline"
        return f"{claim}: {self._figures(Pair(*self.sums))} over {count(self.samples, 'sample')}"

    def samples_needed(self) -> int | None:
        """How many more samples like those so far would pass the canary. None if no number would."""
        if max(self.on_fine) <= 0 or self.setback >= _SETBACK_AT or self._is_over_in_all:
            return None
        times = 1.0
        while self._evidence(times) < _FINE_AT:
            times *= 1.05
        return max(1, math.ceil(self.samples * (times - 1)))

    def _evidence(self, times: float = 1) -> float:
        """For "fine", from this many times the samples so far."""
        return _log_mean([wealth * times / self._overcount() for wealth in self.on_fine])

    @abstractmethod
    def _overcount(self) -> float:
        """By what factor the bets on "fine" have overrated their samples."""

    @abstractmethod
    def _excess(self, pair: Pair) -> float:
        """By how much the canary is over the most that the tolerance allows it."""

    @abstractmethod
    def _play(self, pair: Pair) -> _Round: ...

    @abstractmethod
    def _figures(self, sums: Pair) -> str: ...


@dataclass
class RateJudge(Judge):
    """Bets on the canary's share of the errors, which an outage on both sides leaves as it was."""

    DEFAULT_TOLERANCE = 2.0
    DEFAULT_SLACK = 1.08
    ON_WORSE: ClassVar[tuple[float, ...]] = (0.4, 0.6, 0.8, 0.95)
    ON_FINE: ClassVar[tuple[float, ...]] = (0.25, 0.5, 0.75, 0.95)
    FLOOR: ClassVar[float] = 0.0005  # Added to the baseline's rate, so that a service with no errors can pass.
    MOST_ERRORS: ClassVar[float] = 10  # That one interval counts for, so that an outage cannot outvote the rest.

    scatter: float = 0
    scatter_by_chance: float = 0

    def _play(self, pair: Pair) -> _Round:
        odds, errors = pair.canary_total / pair.baseline_total, pair.canary + pair.baseline
        # One bet an interval, so the size of a burst does not matter.
        gain = pair.canary / errors * (1 + 1 / (self.slack * odds)) - 1 if errors else 0
        on_worse = [math.log1p(bet * gain) for bet in self.ON_WORSE]
        # One bet an error, since one an interval would take too long to pass a small canary.
        padded = errors + self.FLOOR * pair.baseline_total
        weight, limit = self.MOST_ERRORS / max(self.MOST_ERRORS, padded), self.tolerance * odds
        on_fine = [
            weight * (pair.canary * math.log1p(-bet) + padded * math.log((1 + limit) / (1 + limit * (1 - bet))))
            for bet in self.ON_FINE
        ]
        if errors:
            self._note_scatter(pair, weight)
        return _Round(on_worse, on_fine, math.log1p(0.9 * gain))

    def _excess(self, pair: Pair) -> float:
        return pair.canary - self.tolerance * (pair.baseline / pair.baseline_total + self.FLOOR) * pair.canary_total

    def _note_scatter(self, pair: Pair, weight: float) -> None:
        """How far the errors' split between the sides is from the usual one. Bursts put it far off."""
        sums = Pair(*(total + part for total, part in zip(self.sums, pair, strict=True)))
        ours = (sums.canary + 0.5) / sums.canary_total * pair.canary_total
        theirs = (sums.baseline + 0.5) / sums.baseline_total * pair.baseline_total
        share, errors = ours / (ours + theirs), pair.canary + pair.baseline
        self.scatter += (weight * (pair.canary - errors * share)) ** 2
        self.scatter_by_chance += weight * errors * share * (1 - share)

    def _overcount(self) -> float:
        return max(1, self.scatter / self.scatter_by_chance) if self.scatter_by_chance else 1

    def _figures(self, sums: Pair) -> str:
        return f"{_percent(sums.canary, sums.canary_total)} against {_percent(sums.baseline, sums.baseline_total)}"


@dataclass
class ValueJudge(Judge):
    """Bets on the ratio of two values, of which the higher is the worse. No single sample can win or lose it all."""

    DEFAULT_TOLERANCE = 1.2
    DEFAULT_SLACK = 1.1
    STEEPNESS: ClassVar[tuple[float, ...]] = (3, 6, 12, 30)

    def _play(self, pair: Pair) -> _Round:
        gap = math.log(pair.canary or 1e-300) - math.log(pair.baseline or 1e-300)
        over, under = gap - math.log(self.slack), math.log(self.tolerance) - gap
        return _Round(self._bets(over), self._bets(under), max(-5, min(gap, 5)))

    @property
    def _is_over_in_all(self) -> bool:
        """One spike in a long bake may be a pause or a cold start, which any instance has."""
        return self.other_excess + self.worst_excess * (self.samples < _SAMPLES_TO_FORGIVE_A_SPIKE) > 0

    def _excess(self, pair: Pair) -> float:
        return pair.canary - self.tolerance * pair.baseline

    def _bets(self, margin: float) -> list[float]:
        return [math.log1p(0.95 * math.tanh(steepness * margin)) for steepness in self.STEEPNESS]

    def _overcount(self) -> float:
        return self.drift

    def _figures(self, sums: Pair) -> str:
        return f"a mean of {sums.canary / self.samples:.4g} against {sums.baseline / self.samples:.4g}"


def _percent(errors: float, total: float) -> str:
    return f"{100 * errors / total:.3g}% ({errors:,.0f} of {total:,.0f})"


def _log_sum(logs: list[float]) -> float:
    top = max(logs)
    return top + math.log(sum([math.exp(each - top) for each in logs]))


def _log_mean(logs: list[float]) -> float:
    return _log_sum(logs) - math.log(len(logs))
