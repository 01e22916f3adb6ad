"""A compiled config as its callers see it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from .._module import Json

_VERBS = ("get", "put", "post", "delete", "patch")
# Where the proxies look for an API key if no rule says.
_DEFAULT_KEY_PARAMETERS = [{"urlQueryParameter": "key"}, {"urlQueryParameter": "api_key"}, {"httpHeader": "x-api-key"}]
_PARAMETER = re.compile(r"\{[^}=]*(?:=([^}]*))?\}")


@dataclass(frozen=True)
class Method:
    selector: str
    routes: dict[str, str]  # By shape, so that renaming a path parameter changes nothing.
    needs_key: bool
    key_places: frozenset[str]
    needs_token: bool
    tokens: frozenset[tuple[str, str]]  # The issuers and audiences that it accepts.
    costs: dict[str, int]

    def __str__(self) -> str:
        name = self.selector.rpartition(".")[2]
        return f"{name} ({', '.join(self.routes.values())})" if self.routes else self.selector


def methods_of(config: Json) -> dict[str, Method]:
    authentication = config.get("authentication", {})
    providers = {provider["id"]: provider for provider in authentication.get("providers", ())}
    http, usage, system, auth, quota = (
        _Rules(config.get("http", {}).get("rules", [])),
        _Rules(config.get("usage", {}).get("rules", [])),
        _Rules(config.get("systemParameters", {}).get("rules", [])),
        _Rules(authentication.get("rules", [])),
        _Rules(config.get("quota", {}).get("metricRules", [])),
    )
    selectors = [
        f"{api['name']}.{method['name']}" for api in config.get("apis", ()) for method in api.get("methods", ())
    ]
    return {
        selector: Method(
            selector,
            routes={_PARAMETER.sub(lambda match: match[1] or "*", route): route for route in _routes(http[selector])},
            needs_key=not usage[selector].get("allowUnregisteredCalls"),
            key_places=frozenset(_key_places(system[selector])),
            needs_token=bool(auth[selector].get("requirements")) and not auth[selector].get("allowWithoutCredential"),
            tokens=frozenset(_tokens(auth[selector], providers)),
            costs={metric: int(cost) for metric, cost in quota[selector].get("metricCosts", {}).items()},
        )
        for selector in selectors
    }


def limits_of(config: Json) -> dict[tuple[str, str, str], float]:
    """The quota for each metric, unit and tier."""
    return {
        (limit.get("metric", ""), limit.get("unit", ""), tier): math.inf if int(value) < 0 else int(value)
        for limit in config.get("quota", {}).get("limits", ())
        for tier, value in limit.get("values", {}).items()
    }


def describe_config(name: str, config: Json) -> Json:
    """The outputs of Terraform's google_endpoints_service, where an absent value is empty text."""
    apis = [
        {
            **{key: api.get(key, "") for key in ("name", "version", "syntax")},
            "methods": [
                {
                    "name": method["name"],
                    "syntax": method.get("syntax", ""),
                    "request_type": method.get("requestTypeUrl", ""),
                    "response_type": method.get("responseTypeUrl", ""),
                }
                for method in api.get("methods", ())
            ],
        }
        for api in config.get("apis", ())
    ]
    endpoints = [{"name": entry["name"], "address": entry.get("target", "")} for entry in config.get("endpoints", ())]
    return {"service_name": name, "dns_address": name, "apis": apis, "endpoints": endpoints}


class _Rules:
    """Of the rules whose selector matches a method, the last one applies."""

    def __init__(self, rules: list[Json]) -> None:
        selectors = [
            (pattern.strip(), position)
            for position, rule in enumerate(rules)
            for pattern in rule.get("selector", "").split(",")
        ]
        self._rules = rules
        self._exact = dict(selectors)
        self._wildcards = [(pattern, position) for pattern, position in selectors if "*" in pattern]

    def __getitem__(self, selector: str) -> Json:
        matching = [position for pattern, position in self._wildcards if fnmatchcase(selector, pattern)]
        last = max([*matching, self._exact.get(selector, -1)])
        return self._rules[last] if last >= 0 else {}


def _routes(rule: Json) -> Iterator[str]:
    yield from (f"{verb.upper()} {rule[verb]}" for verb in _VERBS if verb in rule)
    if custom := rule.get("custom"):
        yield f"{custom['kind'].upper()} {custom['path']}"
    for binding in rule.get("additionalBindings", ()):
        yield from _routes(binding)


def _key_places(rule: Json) -> Iterator[str]:
    parameters = [parameter for parameter in rule.get("parameters", ()) if parameter.get("name") == "api_key"]
    for parameter in parameters or _DEFAULT_KEY_PARAMETERS:
        if header := parameter.get("httpHeader"):
            yield f"the header {header.lower()}"
        if name := parameter.get("urlQueryParameter"):
            yield f"the query parameter {name}"


def _tokens(rule: Json, providers: dict[str, Json]) -> Iterator[tuple[str, str]]:
    for requirement in rule.get("requirements", ()):
        provider = providers.get(requirement["providerId"], {})
        for audience in (requirement.get("audiences") or provider.get("audiences", "")).split(","):
            yield provider.get("issuer", requirement["providerId"]), audience.strip()
