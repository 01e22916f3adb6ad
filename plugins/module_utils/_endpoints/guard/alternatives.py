"""Compares two schemas one level deep, by finding for each shape that is sent the shape that accepts it."""

from collections.abc import Callable, Iterator

from .constraints import Flow, Gap, describe_types
from .nodes import Node, text_of
from .shapes import Schema, Shape, shapes_of
from .structure import Inner, compare_shapes

_SCALARS = frozenset({"boolean", "integer", "number", "string"})
# How far down to look when alternatives have no names to be matched by.
_LOOK_AHEAD = 3


class Matcher:
    """`spend` is told of the work done, and may stop it by raising."""

    def __init__(self, flow: Flow, spend: Callable[[int], None], look_ahead: int = _LOOK_AHEAD) -> None:
        self._flow = flow
        self._spend = spend
        self._look_ahead = look_ahead

    def compare(self, sent: Schema, accepted: Schema) -> Iterator[Gap | Inner | tuple[Shape, Shape]]:
        """The gaps, what to compare next, and the pairs of shapes that were matched."""
        sources, targets = shapes_of(sent), shapes_of(accepted)
        self._spend(sum(len(shape.parts) for shape in (*sources, *targets)))
        sent_types, accepted_types = (frozenset().union(*(each.types for each in side)) for side in (sources, targets))
        if self._is_list_of_one(sent_types, accepted_types, targets):
            yield Inner("", sent, targets[0].schema("items"))
            return
        if sent_types - self._taken(accepted_types):
            holder = targets[0].holder("type") if len(targets) == 1 else accepted[0]
            yield Gap.between("type", holder, describe_types(sent_types), describe_types(accepted_types))
        for source, target, types in self._match(sources, targets):
            if target is None:
                name = _describe(source)
                yield Gap("oneOf", accepted[0], f"no longer takes the alternative {name}", f"may now be {name}")
            else:
                yield source, target
                yield from compare_shapes(source, target, types | self._as_string(types, target), self._flow)
        yield from self._ambiguity(sources, targets)
        yield from self._new_exclusiveness(sources, targets)
        yield from _lost_tags(sources[0], targets[0])

    def _match(
        self, sources: list[Shape], targets: list[Shape]
    ) -> Iterator[tuple[Shape, Shape | None, frozenset[str]]]:
        by_name = {target.name: target for target in targets}
        claimed = {by_name.get(source.name) for source in sources}
        listed_values = {value for target in targets for value in target.values or ()}
        for source in sources:
            types = source.types - {"null"}
            first = by_name.get(source.name) if targets[0].chosen else targets[0]
            if first and (common := types & self._taken(first.types)):
                yield source, first, common
                types -= common
            if not types or (source.values and types <= _SCALARS and source.values.keys() <= listed_values):
                continue
            while candidates := [target for target in targets if types & self._taken(target.types)]:
                if types & self._taken(candidates[0].types) == {"object"} and source.chosen:
                    # Objects that look alike still mean different things, so each needs its own counterpart.
                    candidates = [each for each in candidates if each not in claimed and _may_be(source, each)]
                best = self._closest(source, candidates, types)
                common = types & self._taken(best.types) if best else frozenset({"object"})
                yield source, best, common
                claimed.add(best)
                types -= common

    def _closest(self, source: Shape, candidates: list[Shape], types: frozenset[str]) -> Shape | None:
        def distance(target: Shape) -> tuple[int, int]:
            unshared = len(source.properties.keys() ^ target.properties.keys())
            return self._misfit(source, target, types & self._taken(target.types)), unshared

        return min(candidates, key=distance) if len(candidates) > 1 else next(iter(candidates), None)

    def _misfit(self, source: Shape, target: Shape, types: frozenset[str]) -> int:
        self._spend(1)
        return sum(map(self._breaks_in, compare_shapes(source, target, types, self._flow)))

    def _breaks_in(self, found: Gap | Inner | tuple[Shape, Shape]) -> int:
        if isinstance(found, Inner) and self._look_ahead:
            deeper = Matcher(self._flow, self._spend, self._look_ahead - 1)
            return sum(map(deeper._breaks_in, deeper.compare(found.sent, found.accepted)))
        return isinstance(found, Gap) and found.breaks

    def _ambiguity(self, sources: list[Shape], targets: list[Shape]) -> Iterator[Gap]:
        """A value that matches two alternatives of a oneOf is refused."""
        source, first = sources[0], targets[0]
        is_wrapped = not source.chosen and "oneOf" in first.holders and "discriminator" not in first.holders
        if self._flow.is_request and is_wrapped and source.types - {"null"} == {"object"}:
            objects = [target for target in targets if "object" in target.types]
            if sum(not self._misfit(source, target, frozenset({"object"})) for target in objects) > 1:
                yield Gap("oneOf", first.holder("oneOf"), "now matches several alternatives of a oneOf", "")

    def _new_exclusiveness(self, sources: list[Shape], targets: list[Shape]) -> Iterator[Gap]:
        """An anyOf that becomes a oneOf. It breaks for certain if all of one alternative also matches another."""
        old, new = sources[0].holders, targets[0].holders
        if self._flow.is_request and "anyOf" in old and "oneOf" not in old and "oneOf" in new:
            fits = []
            for source in sources:
                rivals = [(each, common) for each in targets if (common := (source.types & each.types) - {"null"})]
                if len(rivals) > 1:
                    fits.append(sum(not self._misfit(source, *rival) for rival in rivals))
            if fits:
                breaks = max(fits) > 1 and "discriminator" not in new
                yield Gap.between("alternatives", targets[0].holder("oneOf"), "anyOf", "oneOf", breaks=breaks)

    def _taken(self, types: frozenset[str]) -> frozenset[str]:
        return types | _SCALARS if self._flow.as_text and "string" in types else types

    def _as_string(self, types: frozenset[str], target: Shape) -> frozenset[str]:
        """A number that is taken as text must meet the constraints on text."""
        return frozenset() if types <= target.types else frozenset({"string"})

    def _is_list_of_one(self, sent: frozenset[str], accepted: frozenset[str], targets: list[Shape]) -> bool:
        """In a URL, one value is also a list of one."""
        fits = self._flow.as_text and sent <= _SCALARS and accepted == {"array"} and len(targets) == 1
        return fits and {*map(text_of, targets[0].all("minItems"))} <= {"0", "1"}


def _may_be(source: Shape, target: Shape) -> bool:
    """Whether one alternative can be the other under a new name."""
    one, other = source.chosen[-1], target.chosen[-1]
    if not (one.reference and other.reference):
        return True
    if "discriminator" in target.holders and not _tags(target):
        return False  # Its name is sent.
    return not (one.look_up(other.reference) and other.look_up(one.reference))


def _lost_tags(source: Shape, target: Shape) -> Iterator[Gap]:
    # A subtype inherits its base's discriminator, and is sent with its own tag alone.
    is_base = source.chosen or source.holder("discriminator") is source.holder()
    if is_base and (kept := _tags(target)):
        for tag in sorted(_tags(source).keys() - kept.keys()):
            texts = f'no longer takes the discriminator "{tag}"', f'may now have the discriminator "{tag}"'
            yield Gap("discriminator", target.holder("discriminator"), *texts)


def _tags(shape: Shape) -> dict[str, Node]:
    holders = shape.holders.get("discriminator")
    return holders[0]["discriminator"]["mapping"].entries() if holders else {}


def _describe(shape: Shape) -> str:
    last = shape.chosen[-1]
    if last.reference:
        return last.resolved().key or last.reference
    return text_of(last.get("title") or f"{{{', '.join(sorted(shape.properties))}}}")
