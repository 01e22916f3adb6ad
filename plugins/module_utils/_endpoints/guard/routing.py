"""Which route a proxy picks for a URL: from left to right, a literal before * before **."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from ..surface import Route

_CUSTOM_VERB = re.compile(r":[^/:]+$")
_ANY = "\0"  # In a URL, a segment that no route spells out.


@dataclass(frozen=True)
class _Url:
    """A URL, or with wildcards a pattern. Its first segment is the HTTP verb."""

    segments: tuple[str, ...]
    custom_verb: str

    @classmethod
    def of(cls, route: Route) -> "_Url":
        custom_verb = "".join(_CUSTOM_VERB.findall(route.pattern))
        return cls(tuple(route.pattern.removesuffix(custom_verb).replace(" /", "/", 1).split("/")), custom_verb)


@dataclass
class _Branch:
    children: dict[str, "_Branch"] = field(default_factory=dict)
    routes: dict[str, Route] = field(default_factory=dict)  # Those that end here, by custom verb.


class RouteTable:
    def __init__(self, routes: Iterable[Route]) -> None:
        self.by_pattern = {route.pattern: route for route in routes}
        self._root = _Branch()
        self._depth = 0
        for route in self.by_pattern.values():
            url, branch = _Url.of(route), self._root
            for segment in url.segments:
                branch = branch.children.setdefault(segment, _Branch())
            branch.routes[url.custom_verb] = route
            self._depth = max(self._depth, len(url.segments))

    def successor(self, route: Route, earlier: "RouteTable") -> Route | None:
        """The route that stands for one of `earlier`: the same, or a new one that matches all its URLs and more."""
        if same := self.by_pattern.get(route.pattern):
            return same
        pattern = _Url.of(route)
        found = [self._pick(url) for url in _common_urls(pattern, pattern, self._depth)]
        wider = found[-1] if all(found) else None
        return wider if wider and wider.pattern not in earlier.by_pattern and not is_catch_all(wider) else None

    def handovers(self, later: "RouteTable") -> Iterator[tuple[Route, Route]]:
        """The pairs of different routes of which the first has a URL here that the second has in `later`."""
        depth = max(self._depth, later._depth)
        for one, other in ((self, later), (later, self)):
            for pattern in (_Url.of(route) for key, route in one.by_pattern.items() if key not in other.by_pattern):
                for rival in other._overlapping(pattern):
                    for url in _common_urls(pattern, _Url.of(rival), depth):
                        old, new = self._pick(url), later._pick(url)
                        if old and new and old.pattern != new.pattern:
                            yield old, new

    def _pick(self, url: _Url) -> Route | None:
        if route := self._match(url):
            return route
        # To a route with no custom verb, a colon is part of the last segment.
        *start, last = url.segments
        return self._match(_Url((*start, last + url.custom_verb), "")) if url.custom_verb else None

    def _match(self, url: _Url) -> Route | None:
        pending = [(self._root, 0)]
        while pending:
            branch, position = pending.pop()
            if position == len(url.segments) and url.custom_verb in branch.routes:
                return branch.routes[url.custom_verb]
            if "**" in branch.children:
                pending.append((branch.children["**"], len(url.segments)))
            for segment in url.segments[position : position + 1]:
                pending += [(branch.children[key], position + 1) for key in ("*", segment) if key in branch.children]
        return None

    def _overlapping(self, pattern: _Url) -> Iterator[Route]:
        """Every route that shares a URL with the pattern, and perhaps some that do not."""
        pending = [(self._root, pattern.segments)]
        while pending:
            branch, rest = pending.pop()
            if rest[:1] in ((), ("**",)):
                yield from branch.routes.values()
            if rest[:1] == ("**",):
                pending += [(child, rest) for child in branch.children.values()]
                continue
            if "**" in branch.children:
                yield from branch.children["**"].routes.values()
            if rest:
                keys = branch.children if rest[0] == "*" else (rest[0], "*")
                pending += [(branch.children[key], rest[1:]) for key in keys if key in branch.children]


def is_catch_all(route: Route) -> bool:
    return route.pattern.endswith(" /**")


def _common_urls(one: _Url, other: _Url, depth: int) -> Iterator[_Url]:
    """The least specific URL of each length that both match. It is routed as all such URLs are that it stands for."""
    fixed = [url.segments[:-1] if url.segments[-1] == "**" else url.segments for url in (one, other)]
    segments = tuple(
        next((segment for segment in pair if segment != "*"), _ANY) for pair in zip_longest(*fixed, fillvalue="*")
    )
    endless = one.segments[-1] == other.segments[-1] == "**"
    for extra in range(max(depth - len(segments), 0) + 2 if endless else 1):
        yield _Url(segments + (_ANY,) * extra, one.custom_verb or other.custom_verb)
