"""Where a check's samples, limits and baseline lie on its chart, in percent of the width and the height."""

from dataclasses import dataclass
from itertools import pairwise

from .summary import CheckSummary, Point

Position = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    samples: list[tuple[Position, Point]]  # One with no value lies on the floor.
    values: list[tuple[Position, Position]]  # As segments, so that a sample with no value leaves a gap.
    baseline: list[tuple[Position, Position]]
    baseline_samples: list[Position]
    limits: list[tuple[float, str]]
    top: str
    bottom: str
    end: str

    @classmethod
    def of(cls, check: CheckSummary) -> "Chart":
        series = check.series
        limits = {name: limit for name, limit in (("min", check.low), ("max", check.high)) if limit is not None}
        numbers = [one for point in series for one in (point.value, point.baseline) if one is not None]
        bottom, top = min([0, *numbers, *limits.values()]), max([*numbers, *limits.values()], default=1)
        top = top if top > bottom else bottom + 1
        length = max(point.seconds for point in series)

        def height(number: float) -> float:
            return round(94 - 88 * (number - bottom) / (top - bottom), 2)

        def place(point: Point, number: float | None) -> Position | None:
            across = round(2 + 96 * point.seconds / length, 2) if length else 50
            return None if number is None else (across, height(number))

        def label(number: float) -> str:
            return f"{number:.3g} {check.unit or ''}".strip()

        values, baseline = ([place(point, getattr(point, side)) for point in series] for side in ("value", "baseline"))
        return cls(
            [
                (spot, point)
                for point in series
                if (spot := place(point, bottom if point.value is None else point.value))
            ],
            [(start, end) for start, end in pairwise(values) if start and end],
            [(start, end) for start, end in pairwise(baseline) if start and end],
            [spot for spot in baseline if spot],
            [(height(limit), f"{name} {label(limit)}") for name, limit in limits.items()],
            label(top) if numbers or limits else "",
            label(bottom) if numbers or limits else "",
            duration(length),
        )


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
