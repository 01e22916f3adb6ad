"""The guard compares with what the instances run of finished releases, and not only with what has the traffic."""

import json

import pytest

from tests.releasing.project import SERVICE, STAMP, Project, spec

pytestmark = pytest.mark.usefixtures("clock")
WITH_REFUNDS = ("/orders", "/refunds")


def test_another_tools_deploy_does_not_get_a_removed_route_past_the_guard(project, sandbox):
    project.write_spec("v2", paths=WITH_REFUNDS)
    project.simulate("release").ended("released", ok=True)
    project.write_spec("v3")
    assert "/refunds" in project.refused().message

    sandbox.google.deploy(SERVICE, {"openapi.json": spec("v3")})
    assert "/refunds" in project.refused().message
    project.simulate("release", allow_breaking=True).ended("released", ok=True)
    assert project.everywhere() == {"v3"}


def test_a_route_that_only_an_unfinished_release_had_may_go(project):
    project.gate()
    project.write_spec("v2", paths=WITH_REFUNDS)
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.write_spec("v3")
    project.simulate("release").ended("awaiting_approval", ok=True)
    assert project.serving("canary") == {"v3"}


def test_a_route_that_only_a_failed_release_had_may_go(project):
    project.write_spec("bad", paths=WITH_REFUNDS)
    project.simulate("release").ended("rolled_back", ok=False)
    project.write_spec("v3")
    project.simulate("release").ended("released", ok=True)
    assert project.everywhere() == {"v3"}


@pytest.mark.parametrize("has_traffic", [True, False])
def test_a_key_that_only_a_config_with_no_rollout_asks_for_is_not_dropped(sandbox, tmp_path, has_traffic):
    key = {"securityDefinitions": {"key": {"type": "apiKey", "name": "key", "in": "query"}}, "security": [{"key": []}]}
    with Project(sandbox, tmp_path, deployed=has_traffic) as project:
        closed = sandbox.google.deploy(
            SERVICE, {"openapi.json": json.dumps(json.loads(spec("c")) | key)}, rollout=False
        )
        project.set_tag("main", STAMP, closed, propagate=True)
        project.relaunch("main")
        assert "no longer needs an API key" in project.refused().message


def test_a_stamp_that_is_no_config_of_the_service_stops_nothing(project):
    project.set_tag("main", STAMP, "2020-01-01r9", propagate=True)
    project.relaunch("main")
    project.simulate("release").ended("released", ok=True)
    assert project.everywhere() == {"v2"}
