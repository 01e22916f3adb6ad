"""Takes in Python values from the caller: the context, and the result that postconditions judge."""

from collections.abc import Mapping, Sequence, Set
from datetime import date, time
from decimal import Decimal

from .._hcl import numbers
from .._hcl.errors import HclError, mistake, refusal
from .._hcl.limits import MAX_DEPTH, TOO_DEEP, check_size
from .._hcl.types import ANY, BOOL, NUMBER
from .._hcl.values import OUTSIDE, Value, object_of, string, tuple_of


def from_caller(path: str, data: object, *, secret: bool) -> Value:
    """With `secret`, no error will show these values. Keys are names, which errors may show."""
    try:
        return _from_python(data, secret=secret, depth=0)
    except HclError as error:
        raise HclError(*error.within(path)) from None


def _from_python(data: object, *, secret: bool, depth: int) -> Value:
    if depth > MAX_DEPTH:
        raise refusal(TOO_DEEP)
    if isinstance(data, str | bytes) or not isinstance(data, Mapping | Sequence | Set):
        value = _scalar(data)
        value.secret = secret
    else:
        elements, size = [], 0
        for element in data.values() if isinstance(data, Mapping) else _ordered(data):
            elements.append(_from_python(element, secret=secret, depth=depth + 1))
            size += elements[-1].size
            check_size(size)
        if isinstance(data, Mapping):
            value = object_of(zip((string(_text(key), OUTSIDE) for key in data), elements, strict=True))
        else:
            value = tuple_of(elements)
    value.origin = OUTSIDE
    return value


def _ordered(items: Sequence[object] | Set[object]) -> Sequence[object]:
    return sorted(items, key=str) if isinstance(items, Set) else items


def _scalar(data: object) -> Value:
    if data is None or isinstance(data, bool):
        return Value(ANY if data is None else BOOL, data)
    if isinstance(data, int):
        return Value(NUMBER, numbers.rounded(int(data)))
    if isinstance(data, float | Decimal):
        amount = numbers.parse(str(data))
        if amount is None:
            raise mistake("it holds infinity or NaN, which a manifest cannot use.")
        return Value(NUMBER, amount)
    value = string(text := _text(data))
    value.data = text  # a password must come out as it went in, not in Unicode's normal form
    return value


def _text(data: object) -> str:
    if isinstance(data, bytes):
        return data.decode(errors="replace")
    # str() decrypts a vaulted string. str.__str__ drops Ansible's tags, one of which marks text as a template.
    return str.__str__(data.isoformat() if isinstance(data, date | time) else str(data))
