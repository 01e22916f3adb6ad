"""Seeded damage to good files gives a value or our own error, never another exception."""

import json
import random
import re
from pathlib import Path

import pytest
import yaml

from ansible_collections.slipway.rollout.plugins.plugin_utils._manifest.load import ManifestError
from tests.unit.manifest.test_schemas import SCHEMA

ROUNDS = 120
DATA = {"jobs": {"é": {"source": {"host": "h"}, "every": "5m", "labels": {"a": 1.5}}}, "order": ["é"], "extra": [None]}
HCL = """
locals { s = { host = "h" } }
jobs  = { for n in ["a"] : n => { source = local.s, every = "${5}m" } }
order = ["a"]
"""
CORNERS = Path(__file__).parent.parent / "hcl" / "expressions.jsonl"
EXPRESSIONS = [json.loads(line)["expression"] for line in CORNERS.read_bytes().splitlines()]
SCRAPS = [
    *"{}[]()\"'\\$%~:=,.*&!?-#\n\t\x00é\u2028",
    "${",
    "%{",
    "...",
    "<<-E\n",
    "for ",
    "null",
    "1e9",
    "[]",
    "{}",
    "<<: ",
]
GRAMMAR_WORDS = re.compile(r"Traceback|Token\(|\$END|\b(NAME,|[LR](BRACE|SQB|PAR)|NL_OR_COMMENT|DBLQUOTE)")


def damaged(text, rng):
    pieces = re.findall(r'\w+|"\w*"|\s+|.', text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces) + 1)
        pieces[at : at + rng.choice((0, 1, 1, 3))] = rng.choice(([""], [rng.choice(SCRAPS)], [rng.choice(pieces)]))
    return "".join(pieces)


TARGETS = {
    "hcl": lambda rng: (damaged(HCL, rng), "hcl", SCHEMA),
    "yaml": lambda rng: (damaged(yaml.safe_dump(DATA) + "a: &a {b: 1}\nc: {<<: *a}", rng), "yml", None),
    "json": lambda rng: (damaged(json.dumps(DATA), rng), "json", SCHEMA),
    "schema": lambda rng: (HCL, "hcl", damaged(SCHEMA, rng)),
    "expression": lambda rng: (f"a = {damaged(rng.choice(EXPRESSIONS), rng)}\n", "hcl", None),
}


@pytest.mark.parametrize("target", TARGETS)
def test_a_damaged_file_gives_plain_data_or_a_located_error(load, target):
    rng = random.Random(target)
    reports, values = [], []
    for _ in range(ROUNDS * (8 if target in ("expression", "yaml") else 1)):
        text, form, schema = TARGETS[target](rng)
        try:
            values.append(load(text, form, schema=schema))
        except ManifestError as error:
            reports.append(str(error))
    assert [each for each in reports if not re.match(r"[ms]\.\w+:", each) or GRAMMAR_WORDS.search(each)] == []
    assert json.loads(json.dumps(values, allow_nan=False)) == values
    assert values
    assert reports
