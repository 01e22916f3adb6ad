"""Terraform's types, and the search for one that several values can share."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

PRIMITIVES = frozenset({"string", "number", "bool"})
SEQUENCES = frozenset({"list", "set", "tuple"})
MAPPINGS = frozenset({"map", "object"})


class Type(NamedTuple):
    kind: str
    members: "tuple[Type, ...]" = ()  # a collection's one element type, or one for each place of a tuple or object
    names: tuple[str, ...] = ()  # an object's attributes, sorted

    @property
    def noun(self) -> str:
        """What people call it. They write [ ] and { }, and rarely think of tuples."""
        return {"tuple": "a list", "object": "an object", "any": "null"}.get(self.kind, f"a {self.kind}")


ANY = Type("any")
STRING = Type("string")
NUMBER = Type("number")
BOOL = Type("bool")


def collection_type(kind: str, element: Type) -> Type:
    return Type(kind, (element,))


def object_type(attributes: Mapping[str, Type]) -> Type:
    names = tuple(sorted(attributes))
    return Type("object", tuple(attributes[name] for name in names), names)


def unify(types: Iterable[Type]) -> Type | None:
    """The type that all of these convert to, if there is one."""
    distinct = list(dict.fromkeys(types))
    known = [each for each in distinct if each != ANY]
    if len(distinct) <= 1:
        return known[0] if known else ANY
    kinds = {each.kind for each in known}
    if kinds <= PRIMITIVES and (len(kinds) == 1 or "string" in kinds):
        return STRING if "string" in kinds else known[0]
    if len(known) < len(distinct):
        return None if {"object", "tuple"} <= kinds else ANY
    if kinds <= SEQUENCES or kinds <= MAPPINGS:
        return _unify_containers(known, kinds)
    return None


def _unify_containers(types: list[Type], kinds: set[str]) -> Type | None:
    first = types[0]
    if kinds in ({"tuple"}, {"object"}) and len({(len(each.members), each.names) for each in types}) == 1:
        places = [unify(place) for place in zip(*(each.members for each in types), strict=True)]
        members = tuple(place for place in places if place is not None)
        return first._replace(members=members) if len(members) == len(places) else None
    if kinds == {"set", "tuple"}:
        sets = unify(each for each in types if each.kind == "set")
        if sets is None or sets.members != (ANY,):
            return sets
    kind = "map" if kinds <= MAPPINGS else "set" if "set" in kinds and "list" not in kinds else "list"
    candidates = [member for each in types for member in each.members]
    loose = [member for each in types if each.kind == "tuple" for member in each.members]
    if ANY in loose and (settled := unify(loose)) != ANY:
        # Tuples settle on an element type first, so a null in them does not leave it open.
        if settled is None:
            return None
        candidates = [settled, *(each.members[0] for each in types if each.kind != "tuple")]
    elif ANY in loose and set(loose) != {ANY}:
        return None
    element = unify(candidates)
    return None if element is None else collection_type(kind, element)
