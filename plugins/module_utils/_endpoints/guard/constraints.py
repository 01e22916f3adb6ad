"""Whether one shape's own keywords let through every value that another shape may have.

In a request, the old spec says what is `sent` and the new one what is `accepted`. In a response it is the reverse.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from .nodes import Node, digits_of, number, text_of
from .report import listed
from .shapes import ANY_TYPE, Shape

# The keyword, the type that it applies to, and whether it is a lower bound.
_BOUNDS = (
    *(("minimum", "integer", True), ("minLength", "string", True)),
    *(("maximum", "integer", False), ("maxLength", "string", False)),
    *(("minItems", "array", True), ("minProperties", "object", True)),
    *(("maxItems", "array", False), ("maxProperties", "object", False)),
)
_EXCLUSIVE = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
_WIDER_FORMATS = {"int32": {"int64", "double"}, "float": {"double"}, "uri": {"uri-reference"}}

JUDGED = {
    *(keyword for keyword, _, _ in _BOUNDS),
    *_EXCLUSIVE.values(),
    *("const", "default", "enum", "format", "multipleOf", "nullable", "pattern", "type", "uniqueItems"),
}


@dataclass(frozen=True)
class Flow:
    """How values travel."""

    is_request: bool
    as_text: bool = False  # As in a URL or a header, where 5 is also a string.


@dataclass(frozen=True)
class Gap:
    """Something that may be sent and is not accepted."""

    keyword: str
    holder: Node | None  # The part of the accepting side that says so.
    in_request: str
    in_response: str
    field: str = ""
    breaks: bool = True  # Otherwise it is only reported.

    @classmethod
    def between(cls, keyword: str, holder: Node | None, sent: str, accepted: str, *, breaks: bool = True) -> "Gap":
        texts = (f"changes its {keyword} from {old} to {new}" for old, new in ((sent, accepted), (accepted, sent)))
        in_request, in_response = (text + ", which the guard cannot judge" * (not breaks) for text in texts)
        return cls(keyword, holder, in_request, in_response, breaks=breaks)


@dataclass(frozen=True, order=True)
class _Bound:
    """A greater one is stricter."""

    strictness: Decimal
    exclusive: bool


def describe_types(types: Iterable[str]) -> str:
    names = set(types)
    if names >= ANY_TYPE - {"null"}:
        return "any" if "null" in names else "any but null"
    return " or ".join(sorted(names - {"integer"} if "number" in names else names)) or "none"


def value_gaps(sent: Shape, accepted: Shape, types: frozenset[str], flow: Flow) -> Iterator[Gap]:
    """For the values of these types."""
    yield from _enum_gaps(sent, accepted)
    if sent.values is None or accepted.values is None:
        yield from _bound_gaps(sent, accepted, types | {"integer"} if "number" in types else types)
    yield from _format_gaps(sent, accepted)
    if "string" in types:
        yield from _pattern_gaps(sent, accepted)
    if types & {"integer", "number"}:
        yield from _multiple_gaps(sent, accepted)
    if "array" in types and True in accepted.all("uniqueItems") and True not in sent.all("uniqueItems"):
        yield Gap.between("uniqueItems", accepted.holder("uniqueItems"), "false", "true")
    if flow.is_request:
        yield from _request_gaps(sent, accepted)


def _enum_gaps(sent: Shape, accepted: Shape) -> Iterator[Gap]:
    if accepted.values is None:
        return
    holder = accepted.holder("enum", "const")
    if sent.values is None:
        yield Gap.between("enum", holder, "any value", f"[{listed(sorted(accepted.values))}]")
    else:
        yield from _lost_values("enum", holder, (value for value in sent.values if value not in accepted.values))


def _lost_values(keyword: str, holder: Node | None, values: Iterable[str]) -> Iterator[Gap]:
    for value in values:
        yield Gap(keyword, holder, f'no longer takes the value "{value}"', f'may now have the value "{value}"')


def _request_gaps(old: Shape, new: Shape) -> Iterator[Gap]:
    """A response's default is never sent, and its extensible enum has warned callers of new values."""
    before, after = (next(map(text_of, shape.all("default")), None) for shape in (old, new))
    if before != after:
        shown = ("none" if value is None else f'"{value}"' for value in (before, after))
        yield Gap.between("default", new.holder("default"), *shown, breaks=before is not None)
    keyword = "x-extensible-enum"
    if keyword in old.holders and keyword in new.holders:
        known, kept = (
            {text_of(each.value) for each in side.holders[keyword][0][keyword].members()} for side in (old, new)
        )
        yield from _lost_values(keyword, new.holder(keyword), sorted(known - kept))


def _bound_gaps(sent: Shape, accepted: Shape, types: frozenset[str]) -> Iterator[Gap]:
    for keyword, applies_to, is_lower in _BOUNDS:
        spellings = (keyword, _EXCLUSIVE.get(keyword, keyword))
        if accepted.holders.keys().isdisjoint(spellings):
            continue
        if not (demanded := max(_bounds(accepted, keyword, is_lower), default=None)):
            continue
        declared = max(_bounds(sent, keyword, is_lower), default=None)
        # A bound on the wrong type, such as a list's maximum, was still meant. So it counts when it moves.
        if applies_to not in types and (applies_to in accepted.types or not declared):
            continue
        kept = [*filter(None, [declared]), *_implied_bounds(sent, keyword, is_lower)]
        if applies_to in types and "number" not in types:
            kept = list(map(_whole, kept))
        if not kept or max(kept) < demanded:
            shown = (_describe_bound(bound, is_lower) for bound in (declared, demanded))
            yield Gap.between(keyword, accepted.holder(*spellings), *shown)


def _bounds(shape: Shape, keyword: str, is_lower: bool) -> Iterator[_Bound]:
    exclusive = _EXCLUSIVE.get(keyword, "")
    # OpenAPI 3.1 gives an exclusive bound as a number, and earlier versions as a flag.
    found = [(holder.get(keyword), holder.get(exclusive) is True) for holder in shape.holders.get(keyword, ())]
    for value, is_exclusive in (*found, *((value, True) for value in shape.all(exclusive))):
        if (limit := number(value)) is not None:
            yield _Bound(limit if is_lower else limit.copy_negate(), is_exclusive)


def _implied_bounds(shape: Shape, keyword: str, is_lower: bool) -> Iterator[_Bound]:
    if is_lower and keyword not in _EXCLUSIVE:
        yield _Bound(Decimal(0), exclusive=False)
    sizes = [number(value) if keyword in _EXCLUSIVE else Decimal(len(value)) for value in shape.values or ()]
    if known := [size if is_lower else size.copy_negate() for size in sizes if size is not None]:
        yield _Bound(min(known), exclusive=False)


def _whole(bound: _Bound) -> _Bound:
    """For whole numbers, more than 0 is at least 1."""
    least = math.floor(bound.strictness) + 1 if bound.exclusive else math.ceil(bound.strictness)
    return _Bound(Decimal(least), exclusive=False)


def _describe_bound(bound: _Bound | None, is_lower: bool) -> str:
    if bound is None:
        return "none"
    limit = bound.strictness if is_lower else bound.strictness.copy_negate()
    return digits_of(limit) + " (exclusive)" * bound.exclusive


def _format_gaps(sent: Shape, accepted: Shape) -> Iterator[Gap]:
    formats = set(map(text_of, sent.all("format")))
    # The format password only tells a form to hide what is typed.
    kept = formats.union({"password"}, *(_WIDER_FORMATS.get(name, ()) for name in formats))
    for name in sorted(set(map(text_of, accepted.all("format"))) - kept):
        yield Gap.between("format", accepted.holder("format"), listed(sorted(formats)) or "none", name)


def _pattern_gaps(sent: Shape, accepted: Shape) -> Iterator[Gap]:
    patterns = sorted(set(map(text_of, sent.all("pattern"))) - {""})
    was_free = not patterns and sent.values is None
    for pattern in sorted(set(map(text_of, accepted.all("pattern"))).difference(patterns, {""})):
        yield Gap.between("pattern", accepted.holder("pattern"), listed(patterns) or "none", pattern, breaks=was_free)


def _multiple_gaps(sent: Shape, accepted: Shape) -> Iterator[Gap]:
    steps = list(filter(None, map(number, sent.all("multipleOf"))))
    implied = [] if "number" in sent.types else [Decimal(1)]
    for step in filter(None, map(number, accepted.all("multipleOf"))):
        if all(Fraction(each) % Fraction(step) for each in (*steps, *implied)):
            shown = listed(map(digits_of, steps)) or "none", digits_of(step)
            yield Gap.between("multipleOf", accepted.holder("multipleOf"), *shown)
