import pytest

SCHEMA = """
type "duration" {
  shape = string
  validation {
    condition     = can(regex("^[0-9]+[sm]$", self))
    error_message = "\\"${self}\\" is not a duration."
  }
}
type "source" {
  shape          = object({ bucket = optional(string), host = optional(string) })
  exactly_one_of = ["bucket", "host"]
}
type "job" {
  shape = object({
    source  = type.source
    every   = optional(type.duration)
    retries = optional(number, 3)
    trigger = optional(object({ on = optional(bool, false) }), {})
    labels  = optional(map(string), {})
  })
}
variable "jobs" { type = map(type.job) }
variable "order" {
  type    = list(string)
  default = []
  validation {
    for_each      = self
    condition     = contains(local.names, each.value)
    error_message = "no job is named \\"${each.value}\\".${did_you_mean(each.value, local.names)}"
  }
}
variable "extra" { default = null }
locals { names = keys(var.jobs) }
output "triggered" {
  value = [for name, job in var.jobs : name if job.trigger.on]
  precondition {
    for_each      = var.jobs
    condition     = each.value.retries < 10
    error_message = "${each.key} retries too often."
    at            = each.value.retries
  }
}
postcondition {
  condition     = result.installed == length(output.triggered)
  error_message = "${result.installed} of ${length(output.triggered)} are installed."
}
"""


def variable(type_expression):
    return f'variable "a" {{ type = {type_expression} }}'


def test_every_key_is_present_after_loading(load):
    text = 'jobs = { b = { source = { host = "h" }, trigger = { on = true } }, a = { source = { bucket = "b" } } }'
    defaults = {"every": None, "labels": {}, "retries": 3}
    value = load(text, schema=SCHEMA)
    assert value == {
        "extra": None,
        "jobs": {
            "a": {**defaults, "source": {"bucket": "b", "host": None}, "trigger": {"on": False}},
            "b": {**defaults, "source": {"bucket": None, "host": "h"}, "trigger": {"on": True}},
        },
        "order": [],
        "triggered": ["b"],
    }
    assert list(value["jobs"]) == ["a", "b"]


def test_an_empty_yaml_key_takes_its_default(load):
    value = load("order:\njobs:\n  a:\n    source: {host: h}\n    trigger:\n", "yml", schema=SCHEMA)
    assert (value["order"], value["jobs"]["a"]["trigger"]) == ([], {"on": False})


@pytest.mark.parametrize(
    ("type_expression", "form", "text", "expected"),
    [
        ("list(string)", "yml", "a: [no, 1.10, 0755, 1e3, True, 0x1F]", ["no", "1.10", "0755", "1e3", "True", "0x1F"]),
        ("string", "json", '{"a": 1.10}', "1.10"),
        ("list(bool)", "yml", "a: [no, On, 'true']", [False, True, True]),
        ("list(number)", "hcl", 'a = ["1.5", 2]', [1.5, 2]),
        ("set(string)", "hcl", 'a = ["b", 1, "b"]', ["1", "b"]),
        ("tuple([string, number])", "hcl", 'a = [1, "2"]', ["1", 2]),
        ("map(any)", "hcl", "a = { x = 1, y = [true], z = null }", {"x": 1, "y": [True], "z": None}),
        ("any", "yml", "a: {x: [1, no]}", {"x": [1, False]}),
    ],
)
def test_data_is_converted_to_its_type(load, type_expression, form, text, expected):
    assert repr(load(text, form, schema=variable(type_expression))["a"]) == repr(expected)


@pytest.mark.parametrize(
    ("type_expression", "text", "error"),
    [
        ("string", "", '1:1: "a" is missing. Add it, as a string.'),
        (
            "string",
            "a:",
            "1:3: a: expected a string, but this is null. Give it a value. "
            "To allow null, a schema gives an attribute optional(), or a variable a default.",
        ),
        ("number", "a: ten", '1:4: a: expected a number, but this is the string "ten".'),
        ("number", "a: 0755", "1:4: a: 0755 could be octal or decimal. Drop the leading zero, or write 0o for octal."),
        ("bool", "a: 2", "1:4: a: expected true or false, but this is the number 2."),
        ("list(string)", "a: x", '1:4: a: expected a list, but this is the string "x". Put it in [ ].'),
        ("map(string)", "a: {x.y: []}", '1:10: a["x.y"]: expected a string, but this is a list.'),
        ("tuple([string])", "a: [1, 2]", "1:4: a: expected a list of 1, but this has 2 elements."),
        ("object({ host = string })", "a: {hots: x}", '1:5: a: unknown key "hots". Did you mean "host"?'),
        (
            "object({ b = any, c = any })",
            "a: {b: 1, c: 1, z: 1}",
            '1:17: a: unknown key "z". The keys here are b and c.',
        ),
        ("map(object({ b = any }))", "a:\n  x:\n    {}", '3:5: a.x: "b" is missing. Add it, as any value.'),
    ],
)
def test_data_of_the_wrong_shape_is_explained(errors, type_expression, text, error):
    assert errors(text, "yml", schema=variable(type_expression)) == [f"m.yml:{error}"]


def test_mistakes_of_every_kind_are_reported_together_at_the_users_data(errors):
    text = """
        locals {
          base  = { every = "soon" }
          names = ["nightly", "hourli"]
        }
        jobs = {
          nightly = merge(local.base, { source = { host = "h" }, retrys = 1 })
          hourly  = { source = { host = "h", bucket = "b" }, retries = 12 }
          weekly  = { source = {}, labels = { a = uper("x") } }
        }
        order = [for name in local.names : name]
    """
    assert errors(text, schema=SCHEMA) == [
        'm.hcl:2:21: jobs.nightly.every: "soon" is not a duration.',
        'm.hcl:3:23: order: no job is named "hourli". Did you mean "hourly"?',
        'm.hcl:6:58: jobs.nightly: unknown key "retrys". Did you mean "retries"?',
        "m.hcl:7:24: jobs.hourly.source: set exactly one of bucket or host: bucket and host are set. Keep one.",
        "m.hcl:7:64: jobs.hourly.retries: hourly retries too often.",
        "m.hcl:8:24: jobs.weekly.source: set exactly one of bucket or host: none is set.",
        'm.hcl:8:43: jobs.weekly.labels.a: no function is named "uper". Did you mean "upper"?',
    ]


def test_a_postcondition_is_judged_only_when_there_is_a_result(load, errors):
    assert load("jobs = {}", schema=SCHEMA) == load("jobs = {}", schema=SCHEMA, result={"installed": 0})
    assert errors("jobs = {}", schema=SCHEMA, result={"installed": 2}) == ["m.hcl: 2 of 0 are installed."]


def test_an_output_replaces_the_variable_of_its_name(load):
    assert load("a = 1", schema=variable("number") + '\noutput "a" { value = var.a + 1 }') == {"a": 2}


def test_a_rule_that_cannot_be_evaluated_fails_the_load(errors):
    schema = 'variable "a" {\n validation {\n condition = self > 1\n error_message = "x"\n}\n}'
    assert errors('a = "x"', schema=schema) == [
        'm.hcl:1:5: a: the rule at s.hcl:3:14 cannot judge this: expected a number, but this is the string "x".'
    ]


def test_an_output_that_cannot_be_evaluated_fails_the_load(errors):
    assert errors("a = []", schema=variable("any") + '\noutput "b" { value = var.a[0] }') == [
        "s.hcl:2:28: output.b: this list has no element 0: it is empty."
    ]


@pytest.mark.parametrize(
    ("schema", "error"),
    [
        (variable("strng"), 'Did you mean "string"?'),
        (variable("list"), "list takes one argument, as in list(string)."),
        (variable("optional(string)"), "belongs on an attribute of object({ })."),
        (variable("type.nope"), 'no type is named "nope".'),
        (variable('object({ b = optional(number, "x") })'), 'expected a number, but this is the string "x".'),
        ('variable "a" { default = var.b }', "this must be a constant."),
        ('varaible "a" {}', 'Did you mean "variable"?'),
        ('variable "a" { tpye = any }', 'Did you mean "type"?'),
        ("variable {}", 'write this block as: variable "NAME" {'),
        ('variable "a" {}\nvariable "a" {}', 'variable "a" is declared twice.'),
        ('output "a" {}', "this output has no value."),
        ('output "a" { value = var.b }', 'no variable is named "b".'),
        (
            'type "a" { shape = list(type.b) }\ntype "b" { shape = type.a }',
            "a type cannot contain itself: a -> b -> a.",
        ),
        ('type "a" {\n shape = object({ b = string })\n exactly_one_of = ["b"]\n}', '"b" is always set.'),
        ('postcondition {\n condition = each.key\n error_message = ""\n}', 'nothing is named "each".'),
    ],
)
def test_a_mistake_in_the_schema_is_reported_there_whatever_the_data(errors, schema, error):
    (line,) = errors("", schema=schema)
    assert line.startswith("s.hcl:")
    assert error in line
