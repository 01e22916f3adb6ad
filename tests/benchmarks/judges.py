"""A seeded simulation of the judge that ships, beside a threshold and a Mann-Whitney test.

Each run is a bake of 30 samples of 30 seconds, with 10% of the traffic on the canary.
"""

import math
import random
import statistics
import sys
from dataclasses import dataclass

from ansible_collections.slipway.rollout.plugins.module_utils._checks.judges import Pair, RateJudge, ValueJudge
from tests.benchmarks.tables import table

SAMPLES, SECONDS = 30, 30
MOST_SAMPLES = 2 * SAMPLES  # A comparison that looks worse at the end is heard out.
MEAN_BURST = 10
NO_DATA = Pair(0, 0, 0, 0)


@dataclass(frozen=True)
class Scenario:
    per_second: float | None = None  # None compares latency.
    worse_by: float = 1
    worse_from: int = 0  # the first sample that is worse
    error_rate: float = 0.005
    bursts: bool = False
    outage: bool = False
    noise: float = 0  # each side's own
    stickiness: float = 0  # how much of that noise stays from one sample to the next
    spikes: tuple[float, float, float] = (0, 0, 1)  # the chance of one for the canary and the baseline, and its size
    late: tuple[float, float] = (0, 0)  # for each side, the most of a sample's errors that may not have arrived
    gaps: float = 0  # the chance that a sample has no data yet
    new_series: float = 0  # the chance that a sample has only a part of the canary's requests, as the first two have


HEALTHY = {
    "1/s": Scenario(1),
    "10/s": Scenario(10),
    "100/s": Scenario(100),
    "1,000/s": Scenario(1000),
    "100/s, bursts": Scenario(100, bursts=True),
    "100/s, shared outage": Scenario(100, outage=True),
    "1,000/s, own noise": Scenario(1000, noise=0.5),
    "1,000/s, sticky own noise": Scenario(1000, noise=0.5, stickiness=0.8),
    "Latency": Scenario(noise=0.05),
    "Latency, shared outage": Scenario(noise=0.05, outage=True),
    "Latency, sticky": Scenario(noise=0.05, stickiness=0.8),
    "Latency, sticky and noisy": Scenario(noise=0.15, stickiness=0.8),
    "300/s, 10x spikes on each side": Scenario(300, spikes=(0.1, 0.1, 10)),
    "300/s, the baseline's errors late": Scenario(300, late=(0, 0.5)),
    "300/s, slowly drifting own noise": Scenario(300, noise=0.25, stickiness=0.9),
    "Latency, slowly drifting own noise": Scenario(noise=0.08, stickiness=0.9),
}
REGRESSED = {
    "2x errors, 100/s": Scenario(100, 2),
    "2x errors, 1,000/s": Scenario(1000, 2),
    "5x errors, 1/s": Scenario(1, 5),
    "5x errors, 10/s": Scenario(10, 5),
    "5x errors, 100/s": Scenario(100, 5),
    "5x of 0.05%, 1,000/s": Scenario(1000, 5, error_rate=0.0005),
    "2x errors, 100/s, bursts": Scenario(100, 2, bursts=True),
    "5x errors, 100/s, bursts": Scenario(100, 5, bursts=True),
    "5x errors from halfway, 100/s": Scenario(100, 5, worse_from=15),
    "Latency +20%": Scenario(None, 1.2, noise=0.05),
    "Latency +20%, sticky": Scenario(None, 1.2, noise=0.05, stickiness=0.8),
    "Latency +20%, noisy": Scenario(None, 1.2, noise=0.15),
    "10x latency in the last 4 samples": Scenario(None, 10, worse_from=26, noise=0.05),
    "60x error spikes in 1 sample of 15, 300/s": Scenario(300, spikes=(1 / 15, 0, 60)),
    "20x latency spikes in 1 sample of 12": Scenario(noise=0.08, spikes=(1 / 12, 0, 20)),
}
# Written after the judge's constants were fixed. To keep that true, never tune on these: write others.
FRESH_HEALTHY = {
    "500/s, 0.1% errors": Scenario(500, error_rate=0.001),
    "40/s, 2% errors": Scenario(40, error_rate=0.02),
    "500/s, 8x spikes on each side": Scenario(500, spikes=(0.08, 0.08, 8)),
    "500/s, late errors on each side": Scenario(500, late=(0.6, 0.6)),
    "500/s, the baseline's errors late": Scenario(500, late=(0, 0.4)),
    "500/s, gaps and a shared outage": Scenario(500, gaps=0.05, outage=True),
    "500/s, new series": Scenario(500, new_series=0.3),
    "500/s, drifting own noise": Scenario(500, noise=0.3, stickiness=0.7),
    "Latency, 8x spikes on each side": Scenario(noise=0.06, spikes=(0.04, 0.04, 8)),
    "Latency, gaps": Scenario(noise=0.1, gaps=0.05),
    "Latency, drifting own noise": Scenario(noise=0.1, stickiness=0.7),
}
FRESH_REGRESSED = {
    "4x of 0.1%, 500/s": Scenario(500, 4, error_rate=0.001),
    "2.2x of 2%, 40/s": Scenario(40, 2.2, error_rate=0.02),
    "15x error spikes in 1 sample of 5, 500/s": Scenario(500, spikes=(1 / 5, 0, 15)),
    "40x error spikes in 1 sample of 12, 500/s": Scenario(500, spikes=(1 / 12, 0, 40)),
    "2.5x errors, 500/s, late on each side": Scenario(500, 2.5, late=(0.6, 0.6)),
    "2.5x errors, 500/s, the canary's late": Scenario(500, 2.5, late=(0.6, 0)),
    "2.5x errors, 500/s, gaps and a shared outage": Scenario(500, 2.5, gaps=0.05, outage=True),
    "2.5x errors, 500/s, new series": Scenario(500, 2.5, new_series=0.3),
    "6x errors in the last 8 samples, 500/s": Scenario(500, 6, worse_from=22),
    "Latency +50%, gaps": Scenario(None, 1.5, noise=0.1, gaps=0.05),
    "Latency +30%, drifting own noise": Scenario(None, 1.3, noise=0.1, stickiness=0.7),
    "8x latency spikes in 1 sample of 4": Scenario(noise=0.06, spikes=(1 / 4, 0, 8)),
    "25x latency spikes in 1 sample of 10": Scenario(noise=0.06, spikes=(1 / 10, 0, 25)),
}
MOST_WRONG_ROLLBACKS, MOST_WRONG_PASSES = 0.01, 0.05


def drift(rng, spread, stickiness):
    """A lognormal AR(1) factor with a median of 1."""
    if not spread:
        return [1] * MOST_SAMPLES
    levels, step = [rng.gauss(0, spread)], spread * math.sqrt(1 - stickiness**2)
    while len(levels) < MOST_SAMPLES:
        levels.append(stickiness * levels[-1] + rng.gauss(0, step))
    return [math.exp(level) for level in levels]


def poisson(rng, mean):
    if mean > 50:
        return max(0, round(rng.gauss(mean, math.sqrt(mean))))
    number, left = 0, rng.random() - (chance := math.exp(-mean))
    while left > 0 and chance:
        number += 1
        left -= (chance := chance * mean / number)
    return number


def errors(rng, scenario, requests, rate):
    if not scenario.bursts:
        return min(requests, poisson(rng, requests * rate))
    bursts = range(poisson(rng, requests * rate / MEAN_BURST))
    return min(requests, sum(1 + int(rng.expovariate(-math.log1p(-1 / MEAN_BURST))) for _ in bursts))


def bake(rng, scenario):
    is_latency = scenario.per_second is None
    shared = drift(rng, 0.1 if is_latency else 0.3, 0.9)
    if scenario.outage:
        start = rng.randrange(SAMPLES - 5)
        shared[start : start + 6] = [level * (3 if is_latency else 40) for level in shared[start : start + 6]]
    ours, theirs = (drift(rng, scenario.noise, scenario.stickiness) for _ in range(2))
    ours[scenario.worse_from :] = [level * scenario.worse_by for level in ours[scenario.worse_from :]]
    if any(scenario.spikes[:2]):
        ours, theirs = (
            [level * (scenario.spikes[2] if rng.random() < chance else 1) for level in side]
            for side, chance in zip((ours, theirs), scenario.spikes, strict=False)
        )
    if any(scenario.late):
        ours, theirs = (
            [level * (1 - rng.uniform(0, most)) for level in side]
            for side, most in zip((ours, theirs), scenario.late, strict=True)
        )
    levels = [(both * own, both * other) for both, own, other in zip(shared, ours, theirs, strict=True)]
    pairs = [Pair(*level) for level in levels] if is_latency else counted(rng, scenario, levels)
    return [NO_DATA if scenario.gaps and rng.random() < scenario.gaps else pair for pair in pairs]


def counted(rng, scenario, levels):
    pairs = []
    for level, traffic, share in zip(levels, drift(rng, 0.3, 0.9), drift(rng, 0.2, 0.9), strict=True):
        is_partial = scenario.new_series and (len(pairs) < 2 or rng.random() < scenario.new_series)
        seen = rng.random() if is_partial else 1
        expected = scenario.per_second * SECONDS * traffic
        totals = poisson(rng, expected * 0.1 * share * seen), poisson(rng, expected * (1 - 0.1 * share))
        counts = (errors(rng, scenario, n, scenario.error_rate * each) for n, each in zip(totals, level, strict=True))
        pairs.append(Pair(*counts, *totals))
    return pairs


# Each judge gives the number of the sample at which it rolls back, or else whether it passes.


def sequential(scenario, pairs):
    kind = RateJudge if scenario.per_second else ValueJudge
    judge = kind(kind.DEFAULT_TOLERANCE)
    for number, pair in enumerate(pairs, 1):
        if has_data := pair.canary_total and pair.baseline_total:
            judge.observe(pair)
        if judge.is_worse:
            return number, False
        if number >= SAMPLES and not (has_data and judge.must_hear_more(pair)):
            break
    return None, judge.is_fine


def threshold(scenario, pairs):
    """A max of 2.5%, or of 1.3 times the usual latency, with the default failure_limit."""
    limit = 0.025 if scenario.per_second else 1.3
    over = [number for number, pair in enumerate(pairs[:SAMPLES], 1) if pair.canary > limit * pair.canary_total]
    return (over[1], False) if len(over) > 1 else (None, True)


def mann_whitney(scenario, pairs):
    """Once, at the end, one-sided at 1% and with the canary's mean higher: an imitation of Kayenta."""
    ours = [pair.canary / pair.canary_total for pair in pairs[:SAMPLES] if pair.canary_total]
    theirs = [pair.baseline / pair.baseline_total for pair in pairs[:SAMPLES] if pair.baseline_total]
    everything, size = sorted(ours + theirs), len(ours) + len(theirs)
    last = {value: rank for rank, value in enumerate(everything, 1)}
    first = {value: rank for rank, value in reversed(list(enumerate(everything, 1)))}
    excess = sum(first[value] + last[value] - size - 1 for value in ours) / 2
    ties = sum((last[value] - first[value] + 1) ** 3 - (last[value] - first[value] + 1) for value in last)
    variance = len(ours) * len(theirs) / 12 * (size + 1 - ties / (size * (size - 1)))
    is_worse = excess > 2.326 * math.sqrt(variance) and statistics.fmean(ours) > statistics.fmean(theirs)
    return (SAMPLES, False) if is_worse else (None, True)


@dataclass(frozen=True)
class Figures:
    rolled_back: float
    passed: float
    minutes: float | None  # the median, of those that were rolled back

    @classmethod
    def of(cls, outcomes):
        caught = [number * SECONDS / 60 for number, _ in outcomes if number]
        passed = sum(passed for _, passed in outcomes)
        return cls(len(caught) / len(outcomes), passed / len(outcomes), statistics.median(caught) if caught else None)

    def cell(self, timed):
        return f"{self.rolled_back:.1%}" + (f" ({self.minutes:g} min)" if timed and self.minutes else "")


def simulate(name, runs, judges=(sequential,)):
    scenario, rng = (HEALTHY | REGRESSED | FRESH_HEALTHY | FRESH_REGRESSED)[name], random.Random(name)
    bakes = [bake(rng, scenario) for _ in range(runs)]
    return [Figures.of([judge(scenario, pairs) for pairs in bakes]) for judge in judges]


def judges(bench=None, runs=1000):
    """Judging a canary"""
    tables = []
    for title, scenarios, is_healthy in (
        ("Healthy canary", FRESH_HEALTHY, True),
        ("Regressed canary", FRESH_REGRESSED, False),
        ("Healthy canary, tuned on", HEALTHY, True),
        ("Regressed canary, tuned on", REGRESSED, False),
    ):
        rows = []
        for name in scenarios:
            *_, ours = figures = simulate(name, runs, (threshold, mann_whitney, sequential))
            misses = ours.rolled_back > MOST_WRONG_ROLLBACKS if is_healthy else ours.passed > MOST_WRONG_PASSES
            cells = (one.cell(timed=not is_healthy) for one in figures)
            rows.append((name + " **(misses)**" * misses, *cells, f"{ours.passed:.1%}"))
        headings = ("Threshold rolls back", "Mann-Whitney rolls back", "Baseline rolls back", "Baseline passes")
        tables.append(table((title, *headings), rows))
    return "\n".join(tables)


if __name__ == "__main__":
    print(judges(runs=int(sys.argv[1])) if sys.argv[1:] else judges())
