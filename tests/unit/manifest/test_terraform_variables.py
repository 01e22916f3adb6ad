"""What a variables.tf needs: null as a value, nullable and sensitive."""

import pytest

# A variable's settings, its value in a .tfvars file, and what Terraform makes of it. The peer test asks OpenTofu.
NULLS = [
    ('type = string\ndefault = "x"', "null", None),
    ('type = string\ndefault = "x"\nnullable = false', "null", "x"),
    ("type = list(string)", "null", None),
    ("type = list(string)\nnullable = false", '["a", null]', ["a", None]),
    ("type = map(object({ b = number }))", "{ x = null, y = { b = null } }", {"x": None, "y": {"b": None}}),
    ("type = object({ b = optional(number, 1), c = bool })", "{ b = null, c = null }", {"b": 1, "c": None}),
    ("type = object({ b = string })\ndefault = { b = null }\nnullable = false", "null", {"b": None}),
    ("type = map", "{ b = 1 }", {"b": 1}),
]


def variable(settings):
    return f'variable "a" {{\n{settings}\n}}\n'


@pytest.mark.parametrize(("settings", "given", "expected"), NULLS)
def test_in_terraforms_dialect_null_is_a_value(load, settings, given, expected):
    assert load(f"a = {given}", "tfvars", schema=variable(settings), dialect="terraform") == {"a": expected}


@pytest.mark.parametrize(("nullable", "expected"), [("", "x"), ("nullable = false", "x"), ("nullable = true", None)])
def test_otherwise_null_takes_the_default_unless_the_variable_is_nullable(load, nullable, expected):
    schema = variable(f'default = "x"\n{nullable}')
    assert (load("a = null", schema=schema), load("", schema=schema)) == ({"a": expected}, {"a": "x"})


@pytest.mark.parametrize(
    ("settings", "text", "error"),
    [
        ("nullable = false", "a = null", "m.hcl:1:1: a: this is null, but its variable has nullable = false."),
        ("nullable = false\ndefault = null", "", "s.hcl:3:11: with nullable = false, the default cannot be null."),
        ("type = string", "", 'm.hcl:1:1: "a" is missing.'),
        ("type = object({ b = string })", "a = {}", 'm.hcl:1:5: a: "b" is missing.'),
        ('sensitive = "maybe"', "", "s.hcl:2:13: expected true or false"),
        ('validation {\ncondition = var.a != null\nerror_message = "no."\n}', "a = null", "m.hcl:1:5: a: no."),
    ],
)
def test_what_terraform_refuses_is_refused(errors, settings, text, error):
    (line,) = errors(text, schema=variable(settings), dialect="terraform")
    assert line.startswith(error)


SENSITIVE = """
variable "a" {
  type      = object({ pin = optional(number), name = optional(string), more = optional(map(number)) })
  sensitive = true
  default   = { name = "hunter2" }
  validation {
    condition     = var.a.name == null
    error_message = "${upper(var.a.name)} is taken."
  }
}
variable "port" {
  type    = number
  default = 1
}
"""


@pytest.mark.parametrize(
    ("form", "text", "error"),
    [
        ("hcl", "", "a: (hidden) is taken."),
        ("hcl", 'a = { pin = "hunter2" }', "1:13: a.pin: expected a number, but this is a sensitive string."),
        ("hcl", 'a = { pin = "hunter2" + 1 }', "this is a sensitive string"),
        ("hcl", 'locals { p = "hunter2" * 2 }\na = { pin = local.p }', "local.p: expected a number"),
        ("hcl", 'locals { p = "hunter2" }\na = { name = local.p }\nport = local.p', "port: expected a number"),
        ("hcl", 'locals = { p = "hunter2" * 2 }\na = { pin = local.p }', "local.p: expected a number"),
        ("hcl", 'a = { pin = regex("x", "hunter2") }', "or a sensitive one"),
        ("hcl", "a = { name = hunter2 }", "1:14: nothing is named (hidden). Put text in double quotes."),
        ("hcl", 'a = { name = "hunter2 }', "this string is not closed"),
        ("hcl", 'a = { more = { hunter2 = "x" } }', "a.more[(hidden)]: expected a number"),
        ("hcl", 'b = { name = "hunter2" }', 'unknown key "b"'),
        ("yml", "a: {name: hunter2}", "a: (hidden) is taken."),
        ("yml", "a: {name: 98765}", "a: (hidden) is taken."),
        ("yml", "a: {pin: 098765}", "(hidden) could be octal"),
        ("yml", "a: {name:hunter2}", "unknown key (hidden)"),
        ("yml", "a: {name: *hunter2}", "no anchor named (hidden)"),
        ("yml", "a:hunter2", "a manifest is a mapping"),
        ("yml", "port: &p hunter2\na: {name: *p}", "port: expected a number, but this is a sensitive string."),
        ("json", '{"a": {"name": "hunter2"}, "port": "ten"}', 'port: expected a number, but this is the string "ten"'),
    ],
)
def test_no_error_shows_a_sensitive_value(report, form, text, error):
    shown = report(text, form, schema=SENSITIVE)
    assert error in shown
    assert "hunter" not in shown.lower()
    assert "98765" not in shown


def test_a_sensitive_value_is_returned_as_it_is(load):
    assert load('a = upper("x")', schema=variable("sensitive = true")) == {"a": "X"}
