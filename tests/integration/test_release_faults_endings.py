"""An ending is an observation, and recovery does all that it can."""

import pytest

from tests.releasing.project import SERVICE, STAMP


def test_the_last_good_config_is_found_beyond_a_page_of_rollouts(project, sandbox):
    """tests/peers gets that far with 18 real releases."""
    project.use_traffic_stages()
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    newest = sandbox.google.rollouts(SERVICE)[0]
    strategy = {"trafficPercentStrategy": newest["trafficPercentStrategy"]}
    for copy in range(120):
        sandbox.google.services[SERVICE].add_rollout("", "SUCCESS", strategy, f"{newest['rolloutId']}{copy}")
    project.write_spec("v3")
    project.simulate("release").ended("awaiting_approval", ok=True)
    assert project.traffic() == {"v1": 90, "v3": 10}
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.traffic() == {"v1": 100}


def test_a_run_whose_records_are_stripped_in_the_bake_goes_back_by_its_own_plan(project):
    project.write_spec("bad")
    project.pin(2)
    project.once_during("canary", project.strip_tags)
    message = project.play("release").ended("rolled_back", ok=False).message
    assert "left to roll back" not in message
    assert (project.everywhere(), project.running()) == ({"v1"}, {("v1", 1)})


def test_with_the_records_stripped_at_the_gate_the_way_back_is_what_the_traffic_names(project):
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.strip_tags()
    project.failing = True
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.everywhere() == {"v1"}


def test_with_no_service_and_no_records_a_rollback_does_not_say_that_nothing_is_unfinished(project):
    del project.manifest["service"]
    project.pin(2)
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.strip_tags()
    result = project.simulate("rollback")
    assert "canary" in result.message
    assert result.ok == (project.running() == {("v1", 1)}), result.message


def test_status_names_a_group_that_lost_its_stamp(project):
    project.simulate("release").ended("released", ok=True)
    project.strip_tags(STAMP, ["main"])
    message = project.simulate("status").ended("drifted", ok=True).message
    assert "main" in message
    assert "canary" not in message


def test_a_release_that_restores_a_deleted_service_does_not_end_as_if_nothing_had_changed(project, sandbox):
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.simulate("teardown", confirm_teardown=SERVICE).ended("torn_down", ok=True)
    checksum = project.simulate("plan").ended("planned", ok=True).plan_checksum
    message = project.simulate("release", expect_plan=checksum).ended("stopped", ok=False).message
    assert sandbox.google.exists(SERVICE)
    assert project.traffic() == {"v1": 100}
    assert f"restored {SERVICE}" in message
    assert f"serves {project.first} 100%" in message
    assert not [group for group in project.groups if STAMP in sandbox.aws.tags(group)]


def test_a_mistyped_rollback_to_fails_with_the_nearest_ids(project, sandbox):
    project.simulate("release").ended("released", ok=True)
    sandbox.requests.clear()
    result = project.simulate("rollback", rollback_to=project.first.replace("r", "-r")).ended("failed", ok=False)
    assert f"nearest IDs are {project.first}" in result.message
    assert not sandbox.writes


def delete_main(sandbox):
    sandbox.aws.client("autoscaling", "us-east-1").delete_auto_scaling_group(
        AutoScalingGroupName="main", ForceDelete=True
    )


def deny_mains_region(sandbox):
    sandbox.before_request = lambda record: "denied" if record.region == "us-east-1" else None


def expire_googles_token(sandbox):
    sandbox.google.expire_credentials()


@pytest.mark.parametrize(
    ("mishap", "status", "named"),
    [
        (delete_main, "rolled_back", "main"),
        (deny_mains_region, "rollback_failed", "main"),
        (expire_googles_token, "rollback_failed", SERVICE),
    ],
)
def test_the_canary_goes_back_although_something_else_cannot_be_read(project, sandbox, mishap, status, named):
    sandbox.aws.create_group("main", region="us-east-1", tags={STAMP: project.first})
    project.manifest["fleets"]["main"]["region"] = "us-east-1"
    project.write_spec("bad")
    project.once_during("canary", lambda: mishap(sandbox))
    assert named in project.simulate("release").ended(status, ok=False).message
    assert project.serving("canary") == {"v1"}
    seen = project.simulate("status")
    assert named in seen.message
    assert seen.status != "settled"
    assert any("canary" in line and project.first in line for line in seen.report.splitlines()), seen.report


@pytest.mark.parametrize(
    ("pin", "token", "run"), [("2", "var.token", "play"), ("var.template", '"a"', "simulate")], ids=["header", "pin"]
)
def test_a_rollback_needs_no_variable_that_only_a_check_or_a_pin_uses(project, pin, token, run):
    url = project.manifest["checks"]["canary"]["http"]["url"]
    (project.folder / "release.hcl").write_text(f"""
        service = {{ name = "{SERVICE}", project = "acme", specs = ["openapi.json"] }}
        fleets = {{
          canary = {{ region = "eu-west-1", groups = ["canary"], launch_template_version = {pin} }}
          main   = {{ region = "eu-west-1", groups = ["main"], launch_template_version = {pin} }}
        }}
        checks = {{
          up = {{ http = {{ url = "{url}", headers = {{ a = {token} }} }} }}
        }}
        stages = [
          {{ name = "canary", fleets = ["canary"], checks = ["up"] }},
          {{ name = "everyone", fleets = ["main"], approval = true }},
        ]
    """)
    given = {"token": "secret", "template": 2}
    project.simulate("release", manifest="release.hcl", vars=given).ended("awaiting_approval", ok=True)
    assert project.running("canary") == {("v2", 2)}
    project.simulate("status", manifest="release.hcl").ended("unfinished", ok=True)
    getattr(project, run)("rollback", manifest="release.hcl").ended("rolled_back", ok=True)
    assert (project.everywhere(), project.running()) == ({"v1"}, {("v1", 1)})
