"""One check over one bake: its samples, its budgets and its comparison with a baseline."""

import math
from dataclasses import asdict, dataclass, field, replace

from .._core.durations import in_words
from .._core.module import Json
from .definitions import Check
from .judges import Judge
from .roster import Roster
from .schedule import Mode, Schedule
from .verdicts import WORDING, Sample, Tally, Verdict

MOST_POINTS = 240
_KEPT_MEASUREMENTS = 20
_CLOCK_SLACK = 0.01
_FRESH_SECONDS = 1
_LONGEST_ADVICE = 24 * 3600


@dataclass
class Watch:
    name: str
    check: Check
    schedule: Schedule
    tally: Tally
    judge: Judge | None
    looks_back: float
    roster: Roster = field(default_factory=Roster)
    baked: bool = False
    looks_worse: bool = False  # Than its baseline, in the last sample.
    sampled_at: float = 0
    measurements: list[Json] = field(default_factory=list)
    series: list[Json] = field(default_factory=list)

    @classmethod
    def resume(cls, name: str, check: Check, schedule: Schedule, saved: Json | None) -> "Watch":
        tally = Tally(check.allowed, check.in_a_row)
        if schedule.mode is Mode.BACKGROUND:  # It may run for hours, over which stray failures would add up.
            tally = Tally({Verdict.FAILED.value: check.allowed[Verdict.FAILED]}, in_a_row=True)
        watch = cls(name, check, schedule.of_check(check), tally, check.source.new_judge(), check.source.looks_back())
        if not saved:
            return watch
        judge = watch.judge and replace(watch.judge, **saved["judge"])
        restored: Json = saved | {"tally": Tally(**saved["tally"]), "judge": judge, "roster": Roster(**saved["roster"])}
        return replace(watch, **restored)

    def saved(self) -> Json:
        return {
            "tally": asdict(self.tally),
            "judge": self.judge and asdict(self.judge),
            "roster": vars(self.roster),
            "looks_back": self.looks_back,
            "baked": self.baked,
            "looks_worse": self.looks_worse,
            "sampled_at": self.sampled_at,
            "measurements": self.measurements,
            "series": self.series,
        }

    @property
    def delay(self) -> float:
        return self.schedule.delay(self.check)

    @property
    def sees_release_at(self) -> float:
        return self.schedule.sees_release_at(self.looks_back)

    def is_due(self, now: float, end: float) -> bool:
        if self.last is None:
            return now >= self.delay
        spacing = 0 if self.last == Verdict.ERROR else self.check.source.spacing
        if self.schedule.mode is Mode.BACKGROUND:
            if self.baked and self.last != Verdict.FAILED:  # Or checks that fail in turn would keep it open.
                return False
            # It is closed at any moment. A last sample then covers the time since the one before.
            is_last = now >= end and self.last != Verdict.FAILED
            spacing = max(spacing, min(self.schedule.interval, _FRESH_SECONDS if is_last else math.inf))
        # Two such checks that fail in turn would never both have passed, and neither would use up its budget.
        elif (self.tally.in_a_row or self.judge) and self._has_nothing_against_it and self.sampled_at >= end:
            return False
        elif self.last != Verdict.FAILED and self.sampled_at < self.sees_release_at <= now:
            return True
        return now >= self.sampled_at + spacing - _CLOCK_SLACK

    def add(self, sample: Sample, now: float) -> None:
        self.looks_back = max(self.looks_back, self.check.source.looks_back())  # An alarm tells it only when asked.
        if sample.verdict is Verdict.FAILED:
            # A fault shows as soon as some of the data is the release's. Only all of it can show that there is none.
            if now < self.schedule.sees_release_at(self.check.source.lag):
                sample = replace(sample, verdict=Verdict.INCONCLUSIVE, is_early=True)
        elif sample.verdict is not Verdict.ERROR and now < self.sees_release_at:
            sample = replace(sample, is_early=True)
        self.tally, self.sampled_at, self.looks_worse = self.tally.after(sample), now, False
        if self.judge and sample.pair and now >= self.sees_release_at:
            self.judge.observe(sample.pair)
            self.looks_worse = self.judge.must_hear_more(sample.pair)
        verdict = Verdict.FAILED if self.judge and self.judge.is_worse else sample.verdict
        point = {"seconds": round(now, 1), "verdict": verdict.value, "value": sample.value}
        self.measurements = [*self.measurements, point | {"detail": sample.detail}][-_KEPT_MEASUREMENTS:]
        baseline = sample.pair and sample.pair.baseline / sample.pair.baseline_total
        self.series = thinned([*self.series, point | {"baseline": baseline}])

    @property
    def last(self) -> str | None:
        """A comparison that looks worse is heard out, as any check that is failing."""
        return Verdict.FAILED if self.looks_worse else self.tally.last

    @property
    def last_in_words(self) -> str:
        last = self.tally.last
        wording = "looks worse than its baseline" if self.looks_worse else last and WORDING[Verdict(last)]
        return f"{wording}: {self.tally.details[last]}" if last else ""

    @property
    def verdict(self) -> Verdict | None:
        if self.judge and self.judge.is_worse:
            return Verdict.FAILED
        if self._own_verdict is not Verdict.PASSED or not self._needs_proof:
            return self._own_verdict
        return Verdict.INCONCLUSIVE if self.baked else None

    @property
    def verdict_so_far(self) -> Verdict:
        """For a watch that ends whether or not it is settled."""
        if self.verdict is None and self.schedule.mode is Mode.BACKGROUND and self.last != Verdict.FAILED:
            seen = (kind for kind in (Verdict.PASSED, Verdict.ERROR) if kind in self.tally.counts)
            return next(seen, Verdict.INCONCLUSIVE)
        return self.verdict or Verdict(self.tally.last or Verdict.INCONCLUSIVE)

    @property
    def _own_verdict(self) -> Verdict | None:
        """By its samples, without the comparison."""
        measured = sum(self.tally.counts.get(kind, 0) for kind in (Verdict.PASSED, Verdict.FAILED))
        could_not_have_failed = self.schedule.mode is Mode.RECHECK and measured <= self.check.allowed[Verdict.FAILED]
        return None if self.tally.verdict is Verdict.PASSED and could_not_have_failed else self.tally.verdict

    @property
    def _has_nothing_against_it(self) -> bool:
        return self._own_verdict is Verdict.PASSED and not self.looks_worse

    @property
    def _needs_proof(self) -> bool:
        return bool(self.judge and not self.judge.is_fine and self.schedule.mode is Mode.BAKE)

    def warning(self) -> str | None:
        """Of a check that let the release go on without vouching for it."""
        if self.schedule.mode is Mode.BACKGROUND and self.verdict_so_far is Verdict.ERROR:
            return f"{self.message()} It watched nothing in the background."
        harmless = (Verdict.PASSED, None) if self.schedule.mode is Mode.BACKGROUND else (Verdict.PASSED,)
        return f"{self.message()} It only reports." if self.check.report_only and self.verdict not in harmless else None

    def message(self) -> str:
        judge, interval = self.judge, self.schedule.interval
        is_compared = self.schedule.mode is Mode.BAKE and self.tally.verdict is Verdict.PASSED
        if not judge or not (judge.is_worse or is_compared):
            return self.tally.describe(self.name, self.verdict_so_far)
        verdict = self.verdict or Verdict.INCONCLUSIVE
        text = f'Check "{self.name}" {WORDING[verdict]}: {judge.finding()}.'
        if verdict is not Verdict.INCONCLUSIVE:
            return text
        step = interval * max(1, math.ceil(self.check.source.spacing / interval))
        if (needed := judge.samples_needed()) is None:
            return f"{text} At this rate a longer bake would not pass it."
        if needed * step > _LONGEST_ADVICE:
            return f"{text} It would need more than a day, so give the canary more traffic."
        return f"{text} It would need about {in_words(needed * step)} more, so lengthen the bake."

    def result(self, verdict: Verdict) -> Json:
        return {
            "verdict": verdict.value,
            "message": self.message(),
            "samples": {kind.value: self.tally.counts.get(kind, 0) for kind in Verdict},
            "measurements": self.measurements,
            "series": self.series,
            "report_only": self.check.report_only,
            "min": self.check.source.low,
            "max": self.check.source.high,
            "unit": self.check.source.unit,
        }

    def progress(self) -> str:
        """The same from round to round while nothing goes wrong."""
        if self.check.report_only:
            return f"{self.name} {'failed, but ' if self.verdict is Verdict.FAILED else ''}only reports"
        if self.last is None:
            return f"{self.name} starts after {in_words(self.delay)}"
        if self.tally.is_early and self.sampled_at < self.sees_release_at:
            return f"{self.name} can see the release after {in_words(self.sees_release_at)}"
        if self.last == Verdict.PASSED:
            return f"{self.name} is fine so far"
        return f"{self.name} {self.last_in_words}"


def thinned(series: list[Json]) -> list[Json]:
    """Drops the point that shows least: a good one before a bad one, then one amid its like, then in a crowd."""

    def worth(index: int) -> tuple[bool, bool, float]:
        before, point, after = series[index - 1 : index + 2]
        is_edge = not before["verdict"] == point["verdict"] == after["verdict"]
        return point["verdict"] != Verdict.PASSED, is_edge, after["seconds"] - before["seconds"]

    if len(series) <= MOST_POINTS:
        return series
    dropped = min(range(1, len(series) - 1), key=worth)
    return series[:dropped] + series[dropped + 1 :]
