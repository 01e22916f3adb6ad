"""Evaluates HCL text in-process, with exact numbers."""

import json
from decimal import Decimal

from ansible_collections.slipway.rollout.plugins.plugin_utils._hcl.document import evaluate_document
from ansible_collections.slipway.rollout.plugins.plugin_utils._hcl.errors import HclError, Source
from ansible_collections.slipway.rollout.plugins.plugin_utils._hcl.evaluate import Evaluator
from ansible_collections.slipway.rollout.plugins.plugin_utils._hcl.functions.encoding import jsonencode
from ansible_collections.slipway.rollout.plugins.plugin_utils._hcl.limits import Budget
from ansible_collections.slipway.rollout.plugins.plugin_utils._hcl.parser import parse


def read_exactly(text):
    return json.loads(text, parse_float=Decimal)


def outcome_of_file(text):
    """{"expect": the value of local.result}, or {"error": the messages}."""
    problems = []
    try:
        body = parse(Source("case.hcl", f"{text}\nresult = local.result\n"), problems)
        ((_, value),) = evaluate_document(body, {}, Evaluator(Budget()), problems, problems)
    except HclError as error:
        problems += error.problems
    if problems:
        return {"error": sorted({problem.text for problem in problems})}
    return {"expect": read_exactly(jsonencode(value))}


def outcome(expression):
    return outcome_of_file(f"locals {{\n  result = {expression}\n}}\n")


def same(ours, theirs):
    """Both are errors, or equal values in which true is not 1."""
    if "error" in ours or "error" in theirs:
        return "error" in ours and "error" in theirs
    return repr(ours["expect"]) == repr(theirs["expect"])
