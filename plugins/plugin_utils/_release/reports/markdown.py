"""The report as Markdown."""

import re

from .summary import Summary


def as_markdown(summary: Summary) -> str:
    checks = [f"{check.stage}: {check.message}" for check in summary.checks]
    sections = {"Plan": [], "Checks": checks, **summary.sections}
    who = [summary.byline + (f": {summary.note}" if summary.note else "")] if summary.started else []
    parts = [f"## {summary.heading}", _fenced([summary.message, *who])]
    for title, lines in sections.items():
        parts += [f"### {title}", _fenced(lines)] if lines else []
    return "\n\n".join(parts) + "\n"


def _fenced(lines: list[str]) -> str:
    """Users' text stays text: no run of backticks in it can close the fence."""
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
