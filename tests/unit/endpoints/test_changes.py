"""The guard, on edited copies of configs that Google compiled."""

import copy
import json

import pytest

from tests.playbook import SPECS, needs_specs
from tests.unit.endpoints.guarding import compare_configs

pytestmark = needs_specs

AUTH, QUOTA, GRPC = "oas2-espv2-auth", "oas2-espv2-service_control", "grpc-espv2-dynamic_routing"


def compiled(folder):
    return json.loads((SPECS / folder / "service_config_generated.json").read_text())


def put(path, value):
    """An edit. The value None deletes, and an index just past the end appends."""

    def edit(config):
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        for key in parents:
            config = config[key]
        if value is None:
            del config[last]
        elif last == len(config):
            config.append(value)
        else:
            config[last] = value

    return edit


def key_in(*places):
    parameters = [{"name": "api_key", **place} for place in places]
    return put("systemParameters.rules", [{"selector": "*", "parameters": parameters}])


def rename(old, new):
    return lambda config: config.update(json.loads(json.dumps(config).replace(old, new)))


def edited(folder, *edits):
    config = compiled(folder)
    for edit in edits:
        edit(config)
    return config


def breaking_changes(old, new):
    return compare_configs(old, new)["breaking_changes"]


def api_changes(old, new):
    return compare_configs(old, new)["api_changes"]


def found(old, new):
    return [f"{each['kind']} {each['subject'].rpartition('.')[2]}" for each in breaking_changes(old, new)]


LIMIT = "quota.limits.0.values.STANDARD"
COST = "quota.metricRules.0.metricCosts.read-requests"
CASES = {
    "method removed": (
        AUTH,
        put("apis.0.methods.1", None),
        ["method_removed CreateShelf", "route_removed POST /shelves"],
    ),
    "method renamed": (AUTH, rename("ListShelves", "AllShelves"), []),
    "gRPC method renamed": (GRPC, rename("Cork", "Plug"), ["method_removed Cork"]),
    "route moved": (AUTH, put("http.rules.0.get", "/v2/shelves"), ["route_removed GET /shelves"]),
    "transcoding removed": (GRPC, put("http.rules.0", None), ["route_removed POST /echo"]),
    "key dropped": (QUOTA, put("usage.rules.1.allowUnregisteredCalls", True), ["api_key_dropped CreateShelf"]),
    "key demanded by a missing rule": (GRPC, put("usage.rules.0", None), ["api_key_required Echo"]),
    "key demanded by a later wildcard": (
        GRPC,
        put("usage.rules.1", {"selector": "other.Api.Get, test.grpc.*"}),
        ["api_key_required Echo"],
    ),
    "key moved": (
        GRPC,
        key_in({"httpHeader": "x-token"}),
        [f"api_key_moved {method}" for method in ("EchoStream", "Cork", "EchoReport")],
    ),
    "key also read from another header": (
        GRPC,
        key_in(
            {"httpHeader": "X-API-Key", "urlQueryParameter": "key"},
            {"httpHeader": "x-token", "urlQueryParameter": "api_key"},
        ),
        [],
    ),
    "token dropped": (AUTH, put("authentication.rules.1", None), ["authentication_dropped CreateShelf"]),
    "token made optional": (
        GRPC,
        put("authentication.rules.0.allowWithoutCredential", True),
        ["authentication_dropped EchoStream"],
    ),
    "token demanded": (
        GRPC,
        put("authentication.rules.0.selector", "test.grpc.Test.EchoStream,test.grpc.Test.Echo"),
        ["authentication_required Echo"],
    ),
    "issuer removed": (
        AUTH,
        put("authentication.rules.0.requirements.1", None),
        ["authentication_narrowed ListShelves"],
    ),
    "audience replaced": (
        AUTH,
        put("authentication.rules.1.requirements.0.audiences", "other"),
        ["authentication_narrowed CreateShelf"],
    ),
    "limit lowered": (QUOTA, put(LIMIT, "999"), ["quota_lowered read-requests"]),
    "cost raised": (QUOTA, put(COST, "2"), ["quota_lowered ListShelves"]),
    "limit raised": (QUOTA, put(LIMIT, "10000"), []),
    "limit lifted": (QUOTA, put(LIMIT, "-1"), []),
    "limit renamed": (QUOTA, rename("read-limit", "reads"), []),
    "limit on a metric that no caller uses yet": (
        QUOTA,
        put("quota.limits.1", {"metric": "exports", "unit": "1/min/{project}", "values": {"STANDARD": "1"}}),
        [],
    ),
    "provider renamed": (AUTH, rename("auth0_jwk", "partners"), []),
    "method added": (AUTH, put("apis.0.methods.2", {"name": "Export"}), []),
    "route added": (AUTH, put("http.rules.0.additionalBindings", [{"get": "/all"}]), []),
}


@pytest.mark.parametrize("case", CASES)
def test_guard_names_exactly_what_breaks(case):
    folder, edit, expected = CASES[case]
    old, new = compiled(folder), edited(folder, edit)
    assert old != new
    assert found(old, new) == expected


@pytest.mark.parametrize("folder", [AUTH, QUOTA, GRPC, "oas2-espv2-dynamic_routing"])
def test_order_of_methods_and_rules_is_no_change(folder):
    old = compiled(folder)
    new = copy.deepcopy(old)
    for items in (new["apis"][0]["methods"], new["http"]["rules"], new["usage"]["rules"]):
        items.reverse()
    assert (api_changes(old, new), breaking_changes(old, new)) == ([], [])


def test_renaming_a_method_does_not_hide_that_its_route_was_opened():
    new = edited(AUTH, rename("CreateShelf", "AddShelf"), put("authentication.rules.1", None))
    assert found(compiled(AUTH), new) == ["authentication_dropped AddShelf"]


@pytest.mark.parametrize(("path", "breaks"), [("/s/{name}", False), ("/s/{id=*}", False), ("/s/{id=a/*}", True)])
def test_path_parameter_counts_by_what_it_matches(path, breaks):
    old, new = (edited(AUTH, put("http.rules.0.get", route)) for route in ("/s/{id}", path))
    assert found(old, new) == ["route_removed GET /s/{id}"] * breaks


def test_additional_and_custom_bindings_are_routes():
    old = edited(AUTH, put("http.rules.0.additionalBindings", [{"custom": {"kind": "head", "path": "/shelves"}}]))
    assert found(old, compiled(AUTH)) == ["route_removed HEAD /shelves"]


def test_messages_carry_the_numbers():
    breaks = breaking_changes(compiled(QUOTA), edited(QUOTA, put(LIMIT, "10"), put(COST, "3")))
    assert [each["message"] for each in breaks] == [
        "ListShelves (GET /shelves) costs 3 of the quota read-requests, up from 1.",
        "The quota read-requests (1/min/{project}) is lowered from 1000 to 10.",
    ]


def test_a_moved_key_is_named_by_the_places_that_callers_lose():
    old, new = (edited(QUOTA, key_in({"httpHeader": header}, {"urlQueryParameter": "key"})) for header in "AB")
    assert [each["message"] for each in breaking_changes(old, new)] == [
        "CreateShelf (POST /shelves) no longer reads an API key from the header a."
    ]


def test_api_changes_list_added_changed_and_removed_methods():
    moved = put("http.rules.1.post", "/racks")
    new = edited(AUTH, rename("CreateShelf", "AddRack"), moved, put("usage.rules.0", None))
    expected = ["+ AddRack (POST /racks)", "~ ListShelves (GET /shelves)", "- CreateShelf (POST /shelves)"]
    assert api_changes(compiled(AUTH), new) == expected
