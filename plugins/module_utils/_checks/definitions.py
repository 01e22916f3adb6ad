"""Checks as users define them."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._asg.connection import Accounts
from .._errors import RolloutError
from .._module import Json
from .cloudwatch import CloudWatchCheck
from .prometheus import PrometheusCheck
from .verdicts import Sample, Verdict
from .web import HttpCheck

_KINDS = {"http": HttpCheck.OPTIONS, "prometheus": PrometheusCheck.OPTIONS, "cloudwatch": CloudWatchCheck.OPTIONS}
_BUDGETS = {
    Verdict.FAILED: ("failure_limit", 1),
    Verdict.INCONCLUSIVE: ("inconclusive_limit", 3),
    Verdict.ERROR: ("error_limit", 3),
}
_OPTIONS = {
    **{kind: {"type": "dict", "options": options} for kind, options in _KINDS.items()},
    **{option: {"type": "int", "default": default} for option, default in _BUDGETS.values()},
}


@dataclass(frozen=True)
class Check:
    sample: Callable[[], Sample]
    allowed: dict[str, int]


def decode_checks(text: str) -> Json:
    with suppress(ValueError):
        if isinstance(checks := json.loads(text), dict):
            return checks
    raise RolloutError("checks must be a dict of checks by name.", cause="input")


def parse_checks(given: Json, accounts: Accounts) -> dict[str, Check]:
    if not given:
        raise RolloutError("checks is empty. Give at least one.", cause="input")
    checks = {}
    for name, definition in given.items():
        try:
            checks[name] = _parse(definition, accounts)
        except RolloutError as error:
            raise RolloutError(f'Check "{name}": {error}', cause="input") from error
    return checks


def _parse(definition: Any, accounts: Accounts) -> Check:
    if not isinstance(definition, dict) or sum(definition.get(kind) is not None for kind in _KINDS) != 1:
        raise RolloutError(f"needs exactly one of {', '.join(_KINDS)}.")
    validated = ArgumentSpecValidator(_OPTIONS).validate(_without_nulls(definition))
    if validated.error_messages:
        raise RolloutError(validated.errors.msg)
    options = validated.validated_parameters
    allowed = {verdict.value: options[option] for verdict, (option, _) in _BUDGETS.items()}
    if min(allowed.values()) < 0:
        raise RolloutError("a limit cannot be negative.")
    if options["http"]:
        return Check(HttpCheck(options["http"]).sample, allowed)
    if options["prometheus"]:
        return Check(PrometheusCheck(options["prometheus"]).sample, allowed)
    return Check(CloudWatchCheck(options["cloudwatch"], accounts).sample, allowed)


def _without_nulls(options: Json) -> Json:
    """A manifest spells out what was left unset as null."""
    given = {key: value for key, value in options.items() if value is not None}
    return {key: _without_nulls(value) if isinstance(value, dict) else value for key, value in given.items()}
