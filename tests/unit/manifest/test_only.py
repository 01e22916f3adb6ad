"""Loading a part of a manifest while the rest is wrong."""

import pytest

PLACES = {("service", "name"), ("fleets", "*", "groups"), ("fleets", "*", "region")}
OPTIONS = {"only": PLACES, "context": {"var": {"env": "prod"}}}
LOCALS = """
locals {
  pin    = var.pin
  base   = { region = "eu", pin = local.pin + 1 }
  fleets = { web = { groups = ["web-${var.env}"], region = "eu", pin = local.pin } }
  unused = nope(local.undeclared)
}
checks = { up = { headers = { key = "Bearer ${var.token}" } } }
"""
WEB = {"fleets": {"web": {"groups": ["web-prod"], "region": "eu"}}}


@pytest.mark.parametrize(
    "fleets",
    [
        '{ web = { groups = ["web-prod"], region = "eu", pin = var.pin } }',
        "local.fleets",
        '{ web = merge(local.base, { groups = ["web-prod"] }) }',
        'merge({ web = { groups = ["web-prod"], region = "eu", pin = tonumber(var.pin) } }, {})',
        '{ for n in ["web"] : n => { groups = ["${n}-prod"], region = local.base.region, pin = var.pins[n] } }',
        "{ for name, fleet in local.fleets : name => merge(fleet, { image = var.image }) }",
        "merge([for name, fleet in local.fleets : { (name) = fleet }]...)",
        '{ for fleet in flatten([concat(values(local.fleets), [])]) : "web" => fleet }',
        'zipmap(["web"], [lookup(local.fleets, "web", {})])',
        'var.env == "prod" ? local.fleets : {}',
        'try({ web = { groups = ["other"], pin = var.pin } }, local.fleets)',
    ],
)
def test_what_fails_outside_the_paths_does_not_matter(load, fleets):
    assert load(f"{LOCALS}fleets = {fleets}", **OPTIONS) == WEB


@pytest.mark.parametrize(
    ("fleets", "error"),
    [
        ("{ web = { region = var.region } }", '8:33: fleets.web.region: this object has no key "region".'),
        ("{ for n in [1] : n => { groups = [var.g] } }", '8:48: fleets["1"].groups[0]: this object has no key "g".'),
        ('{ web = { region = "eu-${local.base.pin}" } }', '2:16: local.pin: this object has no key "pin".'),
        ("{ web = { region = try(local.pin, 1) } }", '2:16: local.pin: this object has no key "pin".'),
        ("{ for k, v in local.fleets : k => v if v.pin > 1 }", '2:16: local.pin: this object has no key "pin".'),
        ("merge(local.fleets, var.more)", '8:34: fleets: this object has no key "more".'),
        ("merge([local.fleets, var.more]...)", '8:35: fleets: this object has no key "more".'),
        ("merge(var.more...)", '8:20: fleets: this object has no key "more".'),
        ("{ for f in flatten([var.more]) : 1 => {} }", '8:34: fleets: this object has no key "more".'),
        ("{ web = { (var.key) = 1 } }", '8:25: fleets.web: this object has no key "key".'),
        ("{ web = { pin = 1 + } }", '8:30: a value is missing before "}".'),
        ("{}\nfleets = {}", '9:1: "fleets" is already set on line 8.'),
    ],
)
def test_what_the_paths_need_is_reported_at_its_cause_and_alone(errors, fleets, error):
    (line,) = errors(f"{LOCALS}fleets = {fleets}", **OPTIONS)
    assert line.startswith(f"m.hcl:{error}")


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("service = { name = local.nope }", 'no local is named "nope"'),
        ("locals { a = local.a }\nservice = { name = local.a }", "these locals form a cycle"),
    ],
)
def test_a_bad_name_that_the_paths_need_is_reported(errors, text, error):
    (line,) = errors(f"{text}\nchecks = var.token", **OPTIONS)
    assert error in line


@pytest.mark.parametrize("form", ["yml", "json"])
def test_the_rest_is_dropped_before_the_schema_applies(load, form):
    schema = 'variable "fleets" { type = map(object({ region = string })) }'
    text = '{"fleets": {"web": {"region": 1.10, "pin": []}}, "typo": 1}'
    assert load(text, form, schema=schema, only=PLACES) == {"fleets": {"web": {"region": "1.10"}}}


def test_a_value_that_a_path_cannot_enter_stays(load):
    text = 'service = "orders"\nfleets = [{ region = "eu", pin = var.pin }]'
    assert load(text, **OPTIONS) == {"service": "orders", "fleets": [{"region": "eu"}]}
