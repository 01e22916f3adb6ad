"""Holds a manifest's checks to release_check's own rules, and finds the line of each mistake."""

from collections.abc import Iterator

from ...module_utils._checks.definitions import parse_check
from ...module_utils._checks.options import OptionError
from .._hcl.errors import HIDDEN, Problem
from .._hcl.values import Value, to_python


def check_problems(checks: Value) -> Iterator[Problem]:
    for check in checks.elements:
        if check.broken:
            continue
        try:
            parse_check(to_python(check))
        except OptionError as error:
            yield _located(error, check)


def _located(error: OptionError, place: Value) -> Problem:
    for key in error.path:
        if not place.is_mapping or key not in place.data:
            break
        place = place.data[key]
    message = str(error)
    if place.secret and isinstance(place.data, str):
        message = message.replace(f'"{place.data.strip()}"', HIDDEN)
    return Problem(place.origin, message, place.path)
