"""Follows two specs' schemas side by side. Each pair is compared once, however shared or recursive it is."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from .alternatives import Matcher
from .constraints import JUDGED, Flow, Gap
from .nodes import CannotCompareError, Node, text_of
from .report import Report
from .shapes import ANNOTATIONS, Schema, Shape, schema_of
from .structure import Inner

# Recursive schemas can pair up in far more ways than there are schemas.
MOST_STEPS = 1_000_000

_MOST_PATH_STEPS = 12
_NOT_FOR_THE_GENERAL_RULE = {
    *JUDGED,
    *ANNOTATIONS,
    *("$ref", "additionalProperties", "allOf", "anyOf", "items", "oneOf", "properties", "readOnly", "required"),
    *("$anchor", "$defs", "$id", "$schema", "definitions", "writeOnly"),
    # In OpenAPI 2 a parameter is its own schema.
    *("allowEmptyValue", "collectionFormat", "in", "name"),
}


class _OutOfStepsError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Place:
    """A part of a request or response, in the words of a message."""

    operation: str
    part: str  # Such as "the request body".
    node: Node  # In the new spec.
    path: tuple[str, ...] = ()

    def inside(self, step: str, node: Node) -> "Place":
        path = (*self.path, step)
        if len(path) > _MOST_PATH_STEPS:
            path = (path[0], ".(more)", *path[3:])
        return Place(self.operation, self.part, node, path)

    def __str__(self) -> str:
        path = "".join(self.path).removeprefix(".")
        return f"{self.operation}: " + (f"{path} in {self.part}" if path else self.part)


class SchemaWalk:
    """Goes breadth first, so that a change to a shared schema is shown by the shortest way to it."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._pending: deque[tuple[Schema, Schema, Flow, Place]] = deque()
        self._seen: set[tuple[Schema, Schema, Flow]] = set()
        self._alike: set[tuple[Node, Node]] = set()
        self._steps = 0
        self._subtypes_in = cache(_subtypes_in)

    def add(self, old: Node, new: Node, flow: Flow, place: Place) -> None:
        before, after = schema_of([old]), schema_of([new])
        self._add(*((before, after) if flow.is_request else (after, before)), flow, place)

    def run(self) -> None:
        while self._pending:
            sent, accepted, flow, place = self._pending.popleft()
            try:
                self._compare(sent, accepted, flow, place)
            except CannotCompareError as error:
                self._report.add_unchecked(f"A schema was not compared: {error}.")
            except _OutOfStepsError:
                reason = f"the guard stops after {MOST_STEPS:,} steps, and had reached {place}"
                self._report.add_unchecked(f"Some schemas were not compared: {reason}.")
                return

    def differs(self, one: Node, other: Node) -> bool:
        """Whether two values differ in more than their descriptions, also behind their references."""
        pending, seen = [(one, other)], set()
        while pending:
            pair = left, right = tuple(node.resolved() for node in pending.pop())
            if pair in seen or pair in self._alike:
                continue
            seen.add((left, right))
            self._steps += 1
            inside, beside = _contents(left), _contents(right)
            if inside.keys() != beside.keys() or (not inside and _leaf(left.value) != _leaf(right.value)):
                return True
            pending += [(node, beside[key]) for key, node in inside.items()]
        self._alike |= seen
        return False

    def _add(self, sent: Schema, accepted: Schema, flow: Flow, place: Place) -> None:
        if not _are_equal_leaves(sent, accepted) and (sent, accepted, flow) not in self._seen:
            self._seen.add((sent, accepted, flow))
            self._pending.append((sent, accepted, flow, place))

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MOST_STEPS:
            raise _OutOfStepsError

    def _compare(self, sent: Schema, accepted: Schema, flow: Flow, place: Place) -> None:
        place = Place(
            place.operation, place.part, next(iter(accepted if flow.is_request else sent), place.node), place.path
        )
        for found in Matcher(flow, self._spend).compare(sent, accepted):
            for each in [*self._unjudged(*found), *self._subtypes(*found)] if isinstance(found, tuple) else [found]:
                if isinstance(each, Inner):
                    self._add(each.sent, each.accepted, flow, place.inside(each.step, place.node))
                else:
                    self._tell(each, flow, place)

    def _unjudged(self, sent: Shape, accepted: Shape) -> Iterator[Gap]:
        """The general rule for every keyword that has no rule of its own."""
        for keyword in sorted((sent.holders.keys() | accepted.holders.keys()) - _NOT_FOR_THE_GENERAL_RULE):
            if keyword.startswith("x-"):
                continue
            one, other = ([holder[keyword] for holder in side.holders.get(keyword, ())] for side in (sent, accepted))
            if len(one) != len(other) or any(map(self.differs, one, other)):
                text = f"changes its {keyword}, which the guard cannot judge"
                yield Gap(keyword, accepted.holder(keyword), text, text, breaks=False)

    def _subtypes(self, sent: Shape, accepted: Shape) -> Iterator[Gap | Inner]:
        """Where a schema has a discriminator and no oneOf, the schemas that extend it may stand in for it."""
        base, counterpart = sent.holder(), accepted.holder()
        if base and counterpart and base.get("discriminator") and counterpart.get("discriminator") and not sent.chosen:
            known = self._subtypes_in(counterpart.look_up("#")).get(counterpart, {})
            for name, subtype in self._subtypes_in(base.look_up("#")).get(base, {}).items():
                if name in known:
                    yield Inner(f".({name})", (subtype,), (known[name],))
                else:
                    yield Gap("discriminator", counterpart, f"no longer takes the subtype {name}", f"may now be {name}")

    def _tell(self, gap: Gap, flow: Flow, place: Place) -> None:
        change = gap.in_request if flow.is_request else gap.in_response
        holder = gap.holder or place.node
        shown = place.inside(f".{gap.field}", holder) if gap.field else place
        where = (holder if flow.is_request else place.node).where
        if not gap.breaks:
            self._report.add_change(f"~ {shown} {change} ({where})")
            return
        kind = "request_narrowed" if flow.is_request else "response_widened"
        self._report.add_break(
            "default_changed" if gap.keyword == "default" else kind,
            place.operation,
            f"{shown} {change}.",
            where=where,
            identity=f"{holder.identity} {gap.field} {change}",
        )


def _subtypes_in(root: Node) -> dict[Node, dict[str, Node]]:
    subtypes: dict[Node, dict[str, Node]] = {}
    for name, schema in (root["definitions"] or root["components"]["schemas"]).entries().items():
        for base in schema_of(schema["allOf"].members()):
            subtypes.setdefault(base, {})[name] = schema
    return subtypes


def _are_equal_leaves(one: Schema, other: Schema) -> bool:
    """Most schemas are a few plain keywords that have not changed."""
    if len(one) != 1 or len(other) != 1 or one[0].value != other[0].value:
        return False
    if one[0].reference or one[0].get("discriminator"):
        return False
    return not any(isinstance(one[0].get(key), dict | list) for key in one[0].keywords() if key != "enum")


def _contents(node: Node) -> dict[str, Node]:
    if isinstance(node.value, list):
        return {member.key: member for member in node.members()}
    # A property that is named "description" has a schema, and no text.
    return {key: node[key] for key in node.keywords() if key not in ANNOTATIONS or isinstance(node.get(key), dict)}


def _leaf(value: Any) -> str:
    return "{}" if isinstance(value, dict) else text_of(value)
