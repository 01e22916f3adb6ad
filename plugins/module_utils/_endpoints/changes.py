"""How one compiled config differs from another for the API's callers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from .._module import Json
from .surface import Method, limits_of, methods_of


@dataclass(frozen=True)
class Break:
    kind: str
    subject: str
    message: str


def api_changes(old: Json, new: Json) -> list[str]:
    before, after = methods_of(old), methods_of(new)
    return [
        *(f"+ {method}" for selector, method in after.items() if selector not in before),
        *(f"~ {method}" for selector, method in after.items() if before.get(selector, method) != method),
        *(f"- {method}" for selector, method in before.items() if selector not in after),
    ]


def breaking_changes(old: Json, new: Json) -> list[Break]:
    if not old:
        return []
    after = methods_of(new)
    by_route = {shape: method for method in after.values() for shape in method.routes}
    limited = {metric for metric, _, _ in limits_of(old).keys() & limits_of(new).keys()}
    breaks: list[Break] = []
    charged: set[str] = set()
    for selector, method in methods_of(old).items():
        if selector not in after:
            breaks.append(Break("method_removed", selector, f"The method {method} is removed."))
        breaks += [
            Break("route_removed", route, f"The route {route} is removed.")
            for shape, route in method.routes.items()
            if shape not in by_route
        ]
        # HTTP callers reach whichever method now has the route, whatever its name.
        for successor in filter(None, [after.get(selector), *map(by_route.get, method.routes)]):
            breaks += [*_access_breaks(method, successor), *_cost_breaks(method, successor, limited)]
            charged.update(successor.costs)
    return list(dict.fromkeys([*breaks, *_limit_breaks(old, new, charged)]))


def refusal(messages: list[str], override: str) -> str:
    lines = "".join(f"\n  - {message}" for message in messages)
    return f"The new config would break callers or open the API:{lines}\nSet {override}=true to go on all the same."


def _access_breaks(old: Method, new: Method) -> Iterator[Break]:
    for kind, what, before, after in (
        ("api_key", "an API key", old.needs_key, new.needs_key),
        ("authentication", "authentication", old.needs_token, new.needs_token),
    ):
        if before and not after:
            yield Break(f"{kind}_dropped", new.selector, f"{new} no longer needs {what}.")
        if after and not before:
            yield Break(f"{kind}_required", new.selector, f"{new} now needs {what}.")
    if old.needs_key and new.needs_key and (places := sorted(old.key_places - new.key_places)):
        yield Break("api_key_moved", new.selector, f"{new} no longer reads an API key from {' or '.join(places)}.")
    if old.needs_token and new.needs_token:
        for issuer, audience in sorted(old.tokens - new.tokens):
            tokens = f"tokens from {issuer}" + (f" for {audience}" if audience else "")
            yield Break("authentication_narrowed", new.selector, f"{new} no longer accepts {tokens}.")


def _cost_breaks(old: Method, new: Method, limited: set[str]) -> Iterator[Break]:
    for metric, cost in new.costs.items():
        if metric in limited and cost > (before := old.costs.get(metric, 0)):
            yield Break("quota_lowered", new.selector, f"{new} costs {cost} of the quota {metric}, up from {before}.")


def _limit_breaks(old: Json, new: Json, charged: set[str]) -> Iterator[Break]:
    before = limits_of(old)
    for (metric, unit, tier), limit in limits_of(new).items():
        earlier = before.get((metric, unit, tier), math.inf)
        # A first limit that only new methods count against takes nothing from today's callers.
        if limit < earlier and (metric in charged or earlier < math.inf):
            was = "unlimited" if earlier == math.inf else earlier
            yield Break("quota_lowered", metric, f"The quota {metric} ({unit}) is lowered from {was} to {limit}.")
