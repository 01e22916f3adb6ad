from datetime import date
from decimal import Decimal

import pytest

from ansible_collections.slipway.rollout.plugins.plugin_utils._hcl.functions.table import function_names
from ansible_collections.slipway.rollout.plugins.plugin_utils._manifest.load import ManifestError

CONTEXT = {"var": {"password": "hunter2", "pin": 987654, "tagged": "!hunter2 a", "json": '{"hunter2": 1}'}}


def assert_no_leak(text):
    assert "hunter" not in text.lower()
    assert "98765" not in text


def test_python_values_come_back_as_plain_data(load):
    given = {"t": (1, 0.1, Decimal("2.0")), "s": {"b", "a"}, "d": date(2026, 3, 2), 80: None, "p": "e\u0308"}
    assert repr(load("a = outside", context={"outside": given})["a"]) == repr(
        {"80": None, "d": "2026-03-02", "p": "e\u0308", "s": ["a", "b"], "t": [1, 0.1, 2]}
    )


def test_a_misspelt_context_key_gets_a_suggestion(errors):
    assert errors("a = var.pasword", context=CONTEXT) == [
        'm.hcl:1:9: a: this object has no key "pasword". Did you mean "password"?'
    ]


@pytest.mark.parametrize(
    ("context", "error"),
    [({"local": {}}, 'context cannot have the key "local"'), ({"a": float("nan")}, "context.a: it holds infinity")],
)
def test_a_context_that_cannot_be_used_is_refused(report, context, error):
    assert error in report("", context=context)


@pytest.mark.parametrize(
    "expression",
    [
        "var.password + 1",
        '"x-${upper(var.password)}" * 2',
        "[1][var.pin + 1]",
        "[1][-var.pin]",
        "!-var.pin",
        "{ a = 1 }[var.password]",
        "{ (var.password) = 1 }.hnter2",
        "jsondecode(var.json).hnter2",
        "{ (var.password) = nope() }",
        "{ for n in [1, 2] : var.password => n }",
        '(true ? var.pin : "") && true',
        'tonumber(split("2", var.password)[0])',
        'tonumber("%{ for v in [var.password] }${v}%{ endfor }")',
        "keys(transpose({ a = [var.password] }))[0] + 1",
        "yamldecode(var.tagged)",
    ],
)
def test_an_error_shows_nothing_made_from_context(report, expression):
    text = report(f"a = {expression}", context=CONTEXT)
    assert_no_leak(text)


def test_no_function_shows_an_argument_or_a_result_from_context(load):
    arguments = ["var.password", "var.pin", "[var.password]", "{ (var.password) = var.pin }", '"%d"', "1"]
    calls = [*arguments, *(f"{a}, {b}" for a in arguments for b in arguments[:2]), "var.password, var.pin, var.pin"]
    for name in function_names():
        with pytest.raises(ManifestError) as caught:
            load("".join(f"a{n} = !jsonencode([{name}({call})])\n" for n, call in enumerate(calls)), context=CONTEXT)
        assert_no_leak(str(caught.value))


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ('"${self} is short.${did_you_mean(self, ["hunter"])}"', "(hidden) is short."),
        ('format("%s is short.", upper(self))', "(hidden) is short."),
        ('"Try another.${did_you_mean("hnter2", [self])}"', "Try another."),
        ('join(" ", [self, "is short."])', "this breaks the rule at s.hcl:3:14, whose message would show a value from"),
    ],
)
def test_a_validations_message_hides_context(errors, message, shown):
    schema = f'variable "a" {{\n validation {{\n condition = false\n error_message = {message}\n}}\n}}'
    (line,) = errors("a = var.password", schema=schema, context=CONTEXT)
    assert line.startswith(f"m.hcl:1:5: a: {shown}")


def test_a_schema_points_at_the_reference_and_hides_values_and_keys_made_from_them(errors):
    schema = 'variable "a" { type = map(number) }\nvariable "b" { type = object({}) }'
    text = "a = { (var.password) = var.password }\nb = { (var.pin) = 1 }"
    assert errors(text, schema=schema, context=CONTEXT) == [
        "m.hcl:1:24: a[(hidden)]: expected a number, but this is a string from context.",
        "m.hcl:2:8: b: unknown key (hidden). Remove it.",
    ]
