"""What a function takes, and how its arguments become Python values.

A function is `Function(implementation, parameter, ...)`. A parameter is one of the converters below. The implementation
returns a value or a Python scalar, and raises ValueError with a message for arguments that it cannot work with.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any

from ..convert import require
from ..errors import HclError, Span, combined, mistake
from ..numbers import Number
from ..types import ANY, NUMBER, STRING, collection_type
from ..values import Value, boolean, describe, number, show, string, unusable

Parameter = Callable[[Value], Any]


class Function:
    def __init__(
        self,
        implementation: Callable[..., Value | str | Number],
        *required: Parameter,
        optional: Sequence[Parameter] = (),
        rest: Parameter | None = None,
        shallow: bool = False,
    ) -> None:
        self._implementation = implementation
        self._least = len(required)
        self._parameters = (*required, *optional)
        self._rest = rest
        self._shallow = shallow  # it never looks at elements, so a mistake inside one does not matter

    def call(self, name: str, arguments: Sequence[Value], spans: Sequence[Span]) -> Value:
        count, most = len(arguments), len(self._parameters)
        if count < self._least or (count > most and not self._rest):
            takes = f"at least {most}" if self._rest else f"{self._least} to {most}" if most > self._least else most
            raise mistake(f"{name}() takes {takes} argument{'s' * (most != 1)}, but has {count}.")
        if wrong := [each for each in arguments if (each.is_stand_in if self._shallow else each.broken)]:
            raise unusable(*wrong)
        converted, errors = [], []
        parameters = chain(self._parameters, repeat(self._rest) if self._rest else ())
        for index, (parameter, argument, span) in enumerate(zip(parameters, arguments, spans, strict=False)):
            try:
                converted.append(parameter(argument))
            except HclError as error:
                errors.append(error.at(span).reworded(f"argument {index + 1} of {name}(): "))
        if errors:
            raise combined(errors)
        try:
            return _to_value(self._implementation(*converted))
        except HclError as error:
            raise error.reworded(f"{name}(): ") from None
        except ValueError as error:
            # The reason may quote an argument.
            hidden = "it cannot work with these arguments, which hold a value from context or a sensitive one."
            reason = hidden if any(argument.secret for argument in arguments) else error
            raise mistake(f"{name}(): {reason}") from None


def _to_value(result: Value | str | Number) -> Value:
    if isinstance(result, Value):
        return result
    if isinstance(result, bool):
        return boolean(result)
    return string(result) if isinstance(result, str) else number(result)


def nullable(value: Value) -> Value:
    return value


def anything(value: Value) -> Value:
    if value.is_null:
        raise mistake("it must not be null.")
    return value


def text(value: Value) -> str:
    return str(require(value, STRING).data)


def amount(value: Value) -> Number:
    converted: Number = require(value, NUMBER).data
    return converted


def whole(value: Value) -> int:
    converted = amount(value)
    if converted.denominator != 1:
        raise mistake(f"expected a whole number, but this is {show(value)}.")
    return converted.numerator


def sequence(value: Value) -> Value:
    """A list, tuple or set."""
    if not value.is_sequence:
        raise mistake(f"expected a list, but this is {describe(value)}.")
    return value


def ordered(value: Value) -> Value:
    """A list or tuple."""
    if sequence(value).type.kind == "set":
        raise mistake("a set has no positions. Use tolist() or sort() first.")
    return value


def mapping(value: Value) -> Value:
    if not value.is_mapping:
        raise mistake(f"expected a map or object, but this is {describe(value)}.")
    return value


uniform_list = partial(require, wanted=collection_type("list", ANY))
uniform_set = partial(require, wanted=collection_type("set", ANY))
string_list = partial(require, wanted=collection_type("list", STRING))


def texts(value: Value) -> list[str]:
    return [text(element) for element in string_list(value).data]
