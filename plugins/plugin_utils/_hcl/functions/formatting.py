"""format() and formatlist(), with Go's verbs."""

import re
from decimal import Context
from typing import NamedTuple

from ..convert import require
from ..errors import quote, refusal
from ..limits import MAX_FORMAT_WIDTH, check_size
from ..numbers import EXACT, Number, as_printed, shortest
from ..types import BOOL, NUMBER, STRING
from ..values import Value, strings, to_text
from .encoding import json_string, jsonencode
from .signature import Function, amount, nullable, text, whole
from .strings import characters

_VERB = re.compile(r"%%|%([-+ #0]*)([0-9]*)(?:\.([0-9]*))?(?:\[([1-9][0-9]{0,8})\])?(.?)", re.DOTALL)


class _Verb(NamedTuple):
    flags: str
    width: int
    precision: int | None
    letter: str


def _format(layout: str, *arguments: Value) -> str:
    position = highest = length = 0

    def replace(match: re.Match[str]) -> str:
        nonlocal position, highest, length
        if match[0] == "%%":
            return "%"
        flags, width, precision, index, letter = match.groups()
        if not letter or letter not in "vtbdoxXeEfgGsq":
            raise ValueError(f'{quote(match[0])} is not a verb. For a percent sign, write "%%".')
        position = int(index) if index else position + 1
        highest = max(highest, position)
        if position > len(arguments):
            raise ValueError(f"there is no argument for {quote(match[0])}.")
        verb = _Verb(flags, _bounded(width), None if precision is None else _bounded(precision), letter)
        result = _apply(verb, arguments[position - 1])
        length += len(result)
        check_size(characters=length)
        return result

    result = _VERB.sub(replace, layout)
    if highest < len(arguments):
        raise ValueError(f"the format uses {highest} of its {len(arguments)} arguments. Add a verb, such as %s.")
    return result


def _bounded(digits: str) -> int:
    if len(digits) > 9 or int(digits or 0) > MAX_FORMAT_WIDTH:
        raise refusal(f"a width or precision may be at most {MAX_FORMAT_WIDTH:,}.")
    return int(digits or 0)


def _apply(verb: _Verb, value: Value) -> str:
    if verb.letter == "v":
        if "#" in verb.flags or value.is_null or value.type not in (STRING, NUMBER):
            return _padded(verb, jsonencode(value))
        return _padded(verb, value.data if value.type == STRING else _real(as_printed(value.data), "g", None))
    if verb.letter == "t":
        return to_text(require(value, BOOL))
    if verb.letter in "sq":
        words = "".join(characters(text(value))[: verb.precision or None])
        return _padded(verb, json_string(words) if verb.letter == "q" else words)
    if verb.letter in "bdoxX":
        return _integer(verb, whole(value))
    number = as_printed(amount(value)) if verb.letter in "gG" and verb.precision is None else amount(value)
    return _signed(verb, number < 0, "", _real(max(number, -number), verb.letter, verb.precision))


def _padded(verb: _Verb, words: str) -> str:
    padding = ("0" if "0" in verb.flags else " ") * (verb.width - len(characters(words))) if verb.width else ""
    return words + padding if "-" in verb.flags else padding + words


def _integer(verb: _Verb, number: int) -> str:
    if verb.precision == 0 and number == 0:
        return ""
    prefix = {"b": "0b", "o": "0", "x": "0x", "X": "0X"}.get(verb.letter, "") if "#" in verb.flags else ""
    digits = format(abs(number), verb.letter).zfill(verb.precision or 0)
    if verb.precision is not None or "-" in verb.flags:
        verb = verb._replace(flags=verb.flags.replace("0", ""))
    return _signed(verb, number < 0, prefix, digits)


def _signed(verb: _Verb, is_negative: bool, prefix: str, digits: str) -> str:
    lead = ("-" if is_negative else "+" if "+" in verb.flags else " " if " " in verb.flags else "") + prefix
    if "0" in verb.flags:
        return lead + digits.zfill(verb.width - len(lead))
    return (lead + digits).ljust(verb.width) if "-" in verb.flags else (lead + digits).rjust(verb.width)


def _real(number: Number, letter: str, precision: int | None) -> str:
    count = 6 if precision is None else precision
    if number == 0:
        return f"{0.0:.{count}{letter}}"  # Decimal gives 0 an odd exponent
    exact = EXACT.divide(number.numerator, number.denominator)
    if letter in "gG":
        count = count or 1
        digits = shortest(number) if precision is None else exact.normalize(Context(prec=count))
        scientific = "e" if letter == "g" else "E"
        written = format(digits, "f" if -4 <= digits.adjusted() < count else scientific)
    else:
        written = f"{exact:.{count}{letter}}"
    return re.sub(r"(?<=[eE][+-])(?=\d$)", "0", written)  # Go's exponents have at least two digits


def _formatlist(layout: str, *arguments: Value) -> Value:
    lengths = {len(argument.data) for argument in arguments if argument.is_sequence} or {1}
    if len(lengths) > 1:
        raise ValueError("all lists must have the same length.")
    rows = ([each.data[row] if each.is_sequence else each for each in arguments] for row in range(lengths.pop()))
    return strings(_format(layout, *row) for row in rows)


FUNCTIONS = {
    "format": Function(_format, text, rest=nullable),
    "formatlist": Function(_formatlist, text, rest=nullable),
}
