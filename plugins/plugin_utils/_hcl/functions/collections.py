"""Functions on lists and maps, and conversions. They pass elements through, so each keeps its place for errors."""

from collections.abc import Iterable, Iterator
from functools import partial

from ..convert import convert, convertible, require
from ..limits import MAX_RANGE
from ..numbers import Number, rounded
from ..traversal import attribute
from ..types import ANY, BOOL, NUMBER, STRING, collection_type, unify
from ..values import Value, describe, distinct, identity, list_of, null, number, object_of, position_of, tuple_of
from .signature import (
    Function,
    amount,
    anything,
    mapping,
    nullable,
    ordered,
    sequence,
    string_list,
    text,
    uniform_list,
    whole,
)
from .strings import characters


def _like(model: Value, elements: Iterable[Value]) -> Value:
    """A list if the model's elements share a type, else a tuple."""
    if model.type.kind in ("tuple", "object"):
        return tuple_of(elements)
    return list_of(model.type.members[0], elements)


def _flags(value: Value) -> list[bool]:
    return [bool(flag.data) for flag in require(value, collection_type("list", BOOL)).data]


def _length(value: Value) -> int:
    if value.type == STRING:
        return len(characters(value.data))
    if not value.is_collection:
        raise ValueError(f"expected a string, list or map, but this is {describe(value)}.")
    return len(value.data)


def _chunklist(items: Value, size: int) -> Value:
    if size < 0:
        raise ValueError("the size must not be negative.")
    size = size or len(items.data) or 1
    return list_of(items.type, (_like(items, items.data[at : at + size]) for at in range(0, len(items.data), size)))


def _coalesce(*candidates: Value) -> Value:
    common = unify(candidate.type for candidate in candidates)
    if common is None:
        raise ValueError("all arguments must have the same type.")
    for candidate in candidates:
        if not candidate.is_null and candidate.data != "":
            return convert(candidate, common)
    raise ValueError("every argument is null or empty. End with a default.")


def _coalescelist(*candidates: Value) -> Value:
    for candidate in [ordered(each) for each in candidates if not (each.is_null and each.type.kind == "list")]:
        if candidate.data:
            return candidate
    raise ValueError("every list is empty. End with a default.")


def _concat(*lists: Value) -> Value:
    common = unify(each.type for each in lists) if all(each.type.kind == "list" for each in lists) else None
    if common is None:
        return tuple_of(element for each in lists for element in each.data)
    return list_of(common.members[0], (element for each in lists for element in convert(each, common).data))


def _element(items: Value, index: int) -> Value:
    if not items.data:
        raise ValueError("the list is empty.")
    element: Value = items.data[index % len(items.data)]
    return element


def _flatten(items: Value) -> Value:
    flat = tuple_of(_flattened(items))
    # A stand-in may stand for a list of any length.
    return next((element for element in flat.elements if element.is_stand_in), flat)


def _flattened(items: Value) -> Iterator[Value]:
    for element in items.data:
        if element.is_sequence:
            yield from _flattened(element)
        else:
            yield element


def _index(items: Value, wanted: Value) -> int:
    position = position_of(wanted, items)
    if position is None:
        raise ValueError("the list has no such element. Test with contains() first.")
    return position


def _keys(value: Value) -> Value:
    keys = [key for key, _ in value.entries()]
    return tuple_of(keys) if value.type.kind == "object" else list_of(STRING, keys)


def _lookup(value: Value, key: Value, default: Value | None = None) -> Value:
    element_type = value.type.members[0] if value.type.kind == "map" else ANY
    if default and not convertible(default.type, element_type):
        raise ValueError("the default must have the same type as the map's elements.")
    converted = default and convert(default, element_type)
    return converted if converted and key.data not in value.data else attribute(value, key)


def _matchkeys(values: Value, keys: Value, wanted: Value) -> Value:
    common = unify([keys.type, wanted.type])
    if common is None or len(values.data) != len(keys.data):
        raise ValueError("there must be one key for each value, of the same type as those searched for.")
    searched = set(map(identity, convert(wanted, common).data))
    pairs = zip(values.data, convert(keys, common).data, strict=True)
    return _like(values, (value for value, key in pairs if identity(key) in searched))


def _merge(*mappings: Value) -> Value:
    types = {each.type for each in mappings}
    element_type = mappings[0].type.members[0] if len(types) == 1 and mappings[0].type.kind == "map" else None
    return object_of((entry for each in mappings if not each.is_null for entry in each.entries()), element_type)


def _mapping_or_null(value: Value) -> Value:
    return value if value.is_null else mapping(value)


def _one(items: Value) -> Value:
    if len(items.data) > 1:
        raise ValueError(f"expected at most one element, but there are {len(items.data)}.")
    return items.data[0] if items.data else null(items.type.members[0] if items.type.members else ANY)


def _range(first: Number, limit: Number | None = None, step: Number | None = None) -> Value:
    current, limit = (0, first) if limit is None else (first, limit)
    step = (1 if limit >= current else -1) if step is None else step
    if (step == 0 and limit != current) or (limit - current) * step < 0:
        raise ValueError("the step must lead from the start towards the limit.")
    elements: list[Value] = []
    while current < limit if step > 0 else current > limit:
        if len(elements) == MAX_RANGE:
            raise ValueError(f"this makes more than {MAX_RANGE} numbers, which is the limit.")
        elements.append(number(current))
        current = rounded(current + step)
    return list_of(NUMBER, elements)


def _slice(items: Value, start: int, end: int) -> Value:
    if not 0 <= start <= end <= len(items.data):
        raise ValueError(f"the start and end must be in order, from 0 to the length, {len(items.data)}.")
    return _like(items, items.data[start:end])


def _transpose(value: Value) -> Value:
    lists = collection_type("list", STRING)
    groups: dict[str, tuple[Value, list[Value]]] = {}
    for key, members in require(value, collection_type("map", lists)).entries():
        for member in sequence(members).data:
            groups.setdefault(text(member), (member, []))[1].append(key)
    return object_of(((member, list_of(STRING, keys)) for member, keys in groups.values()), lists)


def _zipmap(keys: Value, values: Value) -> Value:
    if len(keys.data) != len(values.data):
        raise ValueError(f"there are {len(keys.data)} keys but {len(values.data)} values.")
    element_type = values.type.members[0] if values.type.kind == "list" else None
    return object_of(zip(map(anything, keys.data), values.data, strict=True), element_type)


FUNCTIONS = {
    "alltrue": Function(all, _flags),
    "anytrue": Function(any, _flags),
    "chunklist": Function(_chunklist, uniform_list, whole),
    "coalesce": Function(_coalesce, nullable, rest=nullable),
    "coalescelist": Function(_coalescelist, nullable, rest=nullable),
    "compact": Function(lambda items: _like(items, (each for each in items.data if each.data)), string_list),
    "concat": Function(_concat, ordered, rest=ordered, shallow=True),
    "contains": Function(lambda items, wanted: position_of(wanted, items) is not None, sequence, anything),
    "distinct": Function(lambda items: _like(items, distinct(items.data)), uniform_list),
    "element": Function(_element, ordered, whole, shallow=True),
    "flatten": Function(_flatten, sequence, shallow=True),
    "index": Function(_index, ordered, anything),
    "keys": Function(_keys, mapping, shallow=True),
    "length": Function(_length, anything, shallow=True),
    "lookup": Function(_lookup, mapping, lambda key: require(key, STRING), optional=[nullable], shallow=True),
    "matchkeys": Function(_matchkeys, uniform_list, uniform_list, uniform_list),
    "merge": Function(_merge, rest=_mapping_or_null, shallow=True),
    "one": Function(_one, sequence),
    "range": Function(_range, amount, optional=[amount, amount]),
    "reverse": Function(lambda items: _like(items, reversed(items.data)), sequence),
    "slice": Function(_slice, ordered, whole, whole),
    "sort": Function(lambda items: _like(items, sorted(items.data, key=text)), string_list),
    "tobool": Function(partial(convert, wanted=BOOL), nullable),
    "tolist": Function(partial(convert, wanted=collection_type("list", ANY)), nullable),
    "tomap": Function(partial(convert, wanted=collection_type("map", ANY)), nullable),
    "tonumber": Function(partial(convert, wanted=NUMBER), nullable),
    "toset": Function(partial(convert, wanted=collection_type("set", ANY)), nullable),
    "tostring": Function(partial(convert, wanted=STRING), nullable),
    "transpose": Function(_transpose, mapping),
    "values": Function(lambda value: _like(value, value.elements), mapping, shallow=True),
    "zipmap": Function(_zipmap, string_list, ordered, shallow=True),
}
