"""Figures as Markdown."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    subject: str
    measured: float
    unit: str = "x"


def table(headings, rows):
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (headings, ["---"] * len(headings), *rows))


def comparisons(measures):
    return table(("Measure", "Result"), [(one.subject, f"{round(one.measured, 2):,g}{one.unit}") for one in measures])


def report(figures, measures):
    costs = [
        (one.name, one.runs, f"{one.requests:,g}", f"{one.cpu:.2f} s", f"{one.wall:.2f} s", f"{one.megabytes:,.0f} MB")
        for one in figures
    ]
    return (
        table(("Client", "Runs", "Requests", "CPU", "Wall time", "Peak memory"), costs) + "\n" + comparisons(measures)
    )
