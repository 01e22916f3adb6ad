"""Small files, with what Terraform 1.11.4 and OpenTofu 1.11.5 both made of them."""

from pathlib import Path

import pytest

from tests.unit.hcl.evaluation import outcome_of_file, read_exactly, same

CASES = [read_exactly(line) for line in Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_file_gives_terraforms_value_or_is_refused_like_it(case):
    ours = outcome_of_file(case["source"])
    assert same(ours, case), ours
