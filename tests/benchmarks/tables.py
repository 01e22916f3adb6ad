"""Figures and targets as Markdown."""

import operator
from dataclasses import dataclass

RELATIONS = {"exactly": operator.eq, "at most": operator.le, "at least": operator.ge, "under": operator.lt}


@dataclass(frozen=True)
class Target:
    subject: str
    measured: float
    relation: str
    limit: float
    unit: str = ""

    @property
    def row(self):
        met = RELATIONS[self.relation](self.measured, self.limit)
        limit, measured = (f"{round(number, 2):,g}{self.unit}" for number in (self.limit, self.measured))
        return self.subject, f"{self.relation} {limit}", measured, "yes" if met else "**no**"


def table(headings, rows):
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (headings, ["---"] * len(headings), *rows))


def report(figures, targets):
    costs = [
        (one.name, one.runs, f"{one.requests:,g}", f"{one.cpu:.2f} s", f"{one.wall:.2f} s", f"{one.megabytes:,.0f} MB")
        for one in figures
    ]
    return "\n".join(
        [
            table(("Client", "Runs", "Requests", "CPU", "Wall time", "Peak memory"), costs),
            table(("Measure", "Target", "Measured", "Met"), [target.row for target in targets]),
        ]
    )
