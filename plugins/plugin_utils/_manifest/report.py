"""Turns problems into the text that a person reads."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .._hcl.errors import HclError, Problem, Span
from .._hcl.limits import TOO_DEEP, ExhaustedError

MAX_SHOWN = 50
_EXCERPT_WIDTH = 120


class ManifestError(Exception):
    """A manifest or its schema cannot be used. Its text is the full report."""


@contextmanager
def reporting(file_name: str) -> Iterator[list[Problem]]:
    """Gives a list for problems. In the end, raises ManifestError if there are any, or if a mistake was raised."""
    problems: list[Problem] = []
    try:
        yield problems
    except HclError as error:
        problems += error.problems
    except ExhaustedError as error:
        problems.append(Problem(error.span, f"this takes too much work: the limit is {error}. Make the loops smaller."))
    except RecursionError:
        problems.append(Problem(None, TOO_DEEP))  # deep expressions, types and values, each within its own limit
    if problems:
        raise _report(problems, file_name) from None


def _report(problems: Iterable[Problem], file_name: str) -> ManifestError:
    # One mistake in a local or an anchor shows up wherever that is used, but needs mending only once.
    distinct: dict[object, Problem] = {}
    for problem in problems:
        distinct.setdefault((problem.span or problem.path, problem.message), problem)
    ordered = sorted(
        distinct.values(), key=lambda each: (each.span.source.name, each.span.start) if each.span else ("", 0)
    )
    entries = [_entry(problem, file_name) for problem in ordered[:MAX_SHOWN]]
    if len(ordered) > MAX_SHOWN:
        entries.append(f"... and {len(ordered) - MAX_SHOWN} more.")
    return ManifestError("\n".join(entries))


def _entry(problem: Problem, file_name: str) -> str:
    heading = ": ".join(filter(None, [str(problem.span or file_name), problem.path, problem.text]))
    return _printable(heading) + (_excerpt(problem.span) if problem.span else "")


def _excerpt(span: Span) -> str:
    offset = span.column - 1
    skipped = max(0, offset - _EXCERPT_WIDTH // 2) if offset > _EXCERPT_WIDTH - 20 else 0
    start = span.start - offset + skipped
    line = span.source.text[start : start + _EXCERPT_WIDTH].partition("\n")[0]
    if span.source.is_confidential or not line.strip():
        return ""
    indent = offset - skipped
    marker = " " * indent + "^" * max(1, min(span.end - span.start, len(line) - indent))
    number = str(span.line)
    return f"\n  {number} | {_printable(line)}\n  {' ' * len(number)} | {marker}"


def _printable(text: str) -> str:
    """Keeps a file's control characters away from the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
