import pytest

from ansible_collections.slipway.rollout.plugins.plugin_utils._hcl import limits

LARGE, DEEP, RANGE = "this value is too large", "nested more than 64 levels", "this number is out of range"


def chain(first, step, count):
    """Locals of which each is made from the one before, written as X."""
    lines = [f"v{n + 1} = {step.replace('X', f'local.v{n}')}" for n in range(count)]
    return "\n".join(["locals {", f"v0 = {first}", *lines, "}", f"a = local.v{count}"])


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
MEGABYTE = 'indent(1000000, "\\n")'
CASES = {
    "file": ("hcl", "#" * 1_000_001, "larger than the limit of 1,000,000 bytes"),
    "tokens": ("hcl", "a = [" + "1," * 130_000 + "]", "more than 250,000 words and symbols"),
    "brackets": ("hcl", "a = " + "[" * 5000 + "]" * 5000, DEEP),
    "strings": ("hcl", "a = " + '"${' * 5000, DEEP),
    "directives": ("hcl", 'a = "' + "%{ if true }" * 500 + '"', DEEP),
    "conditions": ("hcl", "a = " + "true ? 1 : " * 2000 + "1", DEEP),
    "nested locals": ("hcl", chain("1", "[X]", 100), DEEP),
    "nested yaml": ("yml", "a: " + "[" * 50_000, DEEP),
    "nested json": ("json", "[" * 50_000, DEEP),
    "aliases": ("yml", ALIASES, "the aliases stand for more than 250,000 elements"),
    "doubled list": ("hcl", chain("1", "[X, X]", 40), LARGE),
    "doubled string": ("hcl", chain('"ab"', '"${X}${X}"', 40), LARGE),
    "doubled type": ("hcl", chain("1", "slice(tolist([[X, X, X, X]]), 0, 0)", 40), LARGE),
    "squared number": ("hcl", chain("10", "X * X", 40), RANGE),
    "exponent": ("hcl", "a = 1e999999999", RANGE),
    "exponent in text": ("hcl", 'a = tonumber("1e-999999999")', RANGE),
    "range": ("hcl", "a = range(1e9)", "more than 1024 numbers"),
    "setproduct": ("hcl", "a = setproduct(range(1000), range(1000), range(1000))", LARGE),
    "nested for": ("hcl", "a = [for a in range(999) : [for b in range(999) : range(a, 999)]]", LARGE),
    "width": ("hcl", 'a = format("%999999999d", 1)', "a width or precision may be at most 1,000"),
    "indent": ("hcl", 'a = indent(1e12, "a\\nb")', LARGE),
    "replace": ("hcl", f'a = replace({MEGABYTE}, " ", {MEGABYTE})', LARGE),
    "replace by pattern": ("hcl", f'a = replace({MEGABYTE}, "/ /", {MEGABYTE})', LARGE),
    "join": ("hcl", f"a = join({MEGABYTE}, range(1000))", LARGE),
    "pattern": ("hcl", f'a = regex({MEGABYTE}, "")', "a pattern may have at most 10,000 characters"),
    "pattern and text": ("hcl", f'a = can(regex("[ab]{{1000}}x{{1000}}", {MEGABYTE}))', "too large for so long a text"),
}


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused(errors, name):
    form, text, message = CASES[name]
    assert message in errors(text, form)[0]


@pytest.mark.parametrize(
    ("limit", "amount", "message"), [("MAX_STEPS", 5000, "5,000 steps"), ("MAX_SECONDS", 0, "0 sec")]
)
def test_endless_work_is_refused_even_inside_try(errors, monkeypatch, limit, amount, message):
    monkeypatch.setattr(limits, limit, amount)
    (line,) = errors("a = try([for a in range(999) : 1 if [for b in range(999) : a if false] != []], 1)")
    assert line.startswith(f"m.hcl:1:5: this takes too much work: the limit is {message}")


def test_long_chains_are_not_nesting(load):
    assert load(chain("0", "X + 1", 1500)) == {"a": 1500}
    assert load("a = " + " + ".join(["1"] * 1500)) == {"a": 1500}


def test_nesting_within_the_limit_loads(load):
    assert str(load("a = " + "[" * 60 + "]" * 60, schema='variable "a" {}')["a"]) == "[" * 60 + "]" * 60


def test_a_cross_check_of_every_element_takes_steps_in_proportion(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 50_000)
    text = """
        locals { all = { for n in range(1000) : "n${n}" => { id = n } } }
        a = alltrue([for each in local.all : contains(values(local.all)[*].id, each.id)])
    """
    assert load(text) == {"a": True}
