"""Terraform's automatic conversions."""

from collections.abc import Iterable

from . import numbers
from .errors import HclError, RefusedError, mistake
from .types import ANY, BOOL, MAPPINGS, NUMBER, PRIMITIVES, SEQUENCES, STRING, Type, unify
from .values import Value, boolean, describe, list_of, null, object_of, set_of, string, to_text, tuple_of

_BOOLS = {"true": True, "1": True, "false": False, "0": False}


def convert(value: Value, wanted: Type) -> Value:
    if wanted in (ANY, value.type):
        return value
    if value.is_stand_in:
        raise RefusedError
    if not convertible(value.type, wanted):
        raise _mismatch(value, wanted)
    if value.is_null:
        converted = null(wanted)
    elif wanted.kind in PRIMITIVES:
        converted = _primitive(value, wanted)
    else:
        converted = _container(value, wanted)
    return converted.standing_for(value)


def require(value: Value, wanted: Type) -> Value:
    """Converts a value that may not be null."""
    if value.is_null:
        raise RefusedError if value.broken else _mismatch(value, wanted)
    return convert(value, wanted)


def convertible(actual: Type, wanted: Type) -> bool:
    """Whether some values of one type convert to the other."""
    if ANY in (actual, wanted) or actual == wanted:
        return True
    kinds = {actual.kind, wanted.kind}
    if kinds <= PRIMITIVES:
        return "string" in kinds
    if not (kinds <= SEQUENCES or kinds <= MAPPINGS):
        return False
    if wanted.kind in ("tuple", "object"):
        alike = (actual.kind, actual.names, len(actual.members)) == (wanted.kind, wanted.names, len(wanted.members))
        return alike and all(map(convertible, actual.members, wanted.members))
    return all(convertible(member, wanted.members[0]) for member in set(actual.members))


def common_type(types: Iterable[Type]) -> Type:
    distinct = list(dict.fromkeys(types))
    common = unify(distinct)
    if common is None or (common == ANY and len(distinct) > 1):
        raise mistake("all elements must have the same type.")
    return common


def _primitive(value: Value, wanted: Type) -> Value:
    if wanted == STRING:
        return string(to_text(value))
    if wanted == BOOL and value.data in _BOOLS:
        return boolean(_BOOLS[value.data])
    if wanted == NUMBER and (amount := numbers.parse(value.data)) is not None:
        return Value(NUMBER, amount)
    raise _mismatch(value, wanted)


def _container(value: Value, wanted: Type) -> Value:
    keys = (value.keys or {}).values()
    if wanted.kind in ("tuple", "object"):
        places = map(convert, value.elements, wanted.members)
        return tuple_of(places) if wanted.kind == "tuple" else object_of(zip(keys, places, strict=True))
    elements = [convert(element, wanted.members[0]) for element in value.elements]
    if elements:
        element_type = common_type(element.type for element in elements)
        elements = [convert(element, element_type) for element in elements]
    else:
        element_type = value.type.members[0] if wanted.members[0] == ANY and value.type.members else wanted.members[0]
    if wanted.kind == "map":
        return object_of(zip(keys, elements, strict=True), element_type)
    return (set_of if wanted.kind == "set" else list_of)(element_type, elements)


def _mismatch(value: Value, wanted: Type) -> HclError:
    if value.type.noun == wanted.noun and not value.is_null:
        return mistake(f"the elements of this {wanted.kind} have the wrong type.")
    return mistake(f"expected {'true or false' if wanted == BOOL else wanted.noun}, but this is {describe(value)}.")
