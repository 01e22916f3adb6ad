"""Compares the evaluator with recorded answers: Terraform 1.11.4's and OpenTofu 1.11.5's, or for corners OpenTofu's."""

from pathlib import Path

import pytest

from tests.unit.hcl.evaluation import outcome, outcome_of_file, read_exactly, same


def recorded(name):
    return [read_exactly(line) for line in Path(__file__).with_name(name).read_bytes().splitlines()]


@pytest.mark.parametrize("case", recorded("cases.jsonl"), ids=lambda case: case["id"])
def test_a_file_gives_terraforms_value_or_is_refused_like_it(case):
    ours = outcome_of_file(case["source"])
    assert same(ours, case), ours


def test_corners_of_the_language_give_opentofus_value_or_are_refused_like_it():
    compared = [(case, outcome(case["expression"])) for case in recorded("expressions.jsonl")]
    assert [pair for pair in compared if not same(*pair)] == []


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("1 / 0", "this divides by zero"),
        ("pow(10, 400)", "the result is infinite"),
        ('tonumber("Inf")', "infinity and binary exponents are not supported"),
        ('file("a")', "file() is not available: a manifest cannot read files"),
        ("timestamp()", "timestamp() is not available: a manifest gives the same value on every run"),
        ('base64gzip("a")', "base64gzip() is not available"),
        ('yamldecode("!!binary aGk=")', "cannot use this tag"),
        ('try(["a"]...)', 'try() does not take "..."'),
    ],
)
def test_try_does_not_hide_the_refusal_of_something_that_terraform_can_do(expression, message):
    (error,) = outcome(f'try({expression}, "fallback")')["error"]
    assert message in error


def test_a_branch_that_is_not_taken_may_divide_by_zero():
    assert outcome("[for n in [0, 4] : n == 0 ? 0 : 8 / n]") == {"expect": [0, 2]}


def test_ignoring_case_does_not_make_a_letter_match_a_negated_class():
    assert outcome(r'regexall("(?i)\\W|[\\W]", "kiss-K")') == {"expect": ["-"]}
