"""A pass is evidence for one thing, and nothing but the role's own variables steers a release."""

import pytest
import yaml

from tests.releasing.crashes import stop_in_process


def wait_at_the_gate(project):
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.checked.clear()


def test_a_check_added_at_the_gate_to_a_passed_stage_runs(project, sandbox):
    wait_at_the_gate(project)
    project.manifest["checks"]["added"] = {"http": {**project.manifest["checks"]["canary"]["http"], "status": 204}}
    project.manifest["stages"][0]["checks"].append("added")
    result = project.simulate("release", approve="everyone").ended("rolled_back", ok=False)
    assert 'Check "added" failed' in result.message
    assert project.everywhere() == {"v1"}
    assert not sandbox.aws.refreshes("main")


def test_swapping_the_fleets_at_the_gate_does_not_open_it(project):
    wait_at_the_gate(project)
    first, second = project.manifest["stages"]
    first["fleets"], second["fleets"] = second["fleets"], first["fleets"]
    for _ in range(2):
        project.simulate("release").ended("awaiting_approval", ok=True)
    assert project.traffic() == {"v1": 100}
    assert project.checked == [("canary", {"v2"})]


def test_a_stage_whose_hook_failed_runs_it_again(project):
    project.simulate_with_hook("after_stage", lambda event: False).ended("stopped", ok=False)
    assert (project.serving("canary"), project.serving("main")) == ({"v2"}, {"v1"})
    failing = {"ansible.builtin.fail": {"msg": "No smoke test for {{ release_event.stage }}"}}
    (project.folder / "hook.yml").write_text(yaml.safe_dump([failing]))
    rerun = project.play("release", hook_after_stage="hook.yml").ended("stopped", ok=False)
    assert "No smoke test for canary" in rerun.output
    assert project.serving("main") == {"v1"}

    stages = []
    ending = project.simulate_with_hook("after_stage", lambda event: not stages.append(event["stage"]))
    ending.ended("released", ok=True)
    assert stages == ["canary", "everyone"]


def test_a_pass_does_not_outlive_a_rival_that_took_its_traffic(project):
    project.use_traffic_stages()
    wait_at_the_gate(project)
    project.write_spec("bad")
    stop_in_process(project, writes=2)
    assert project.traffic() == {"v1": 90, "bad": 10}
    project.write_spec("v2")
    project.simulate("release").ended("awaiting_approval", ok=True)
    assert project.traffic() == {"v1": 90, "v2": 10}
    assert project.checked == [("canary", {"v1", "v2"})]


def test_a_checked_stage_with_no_instance_stops_unless_it_allows_that(project, sandbox):
    sandbox.aws.scale("canary", 0)
    project.check_a_quiet_alarm("canary")
    result = project.simulate("release")
    assert not result.ok
    assert "allow_empty" in result.message
    assert (project.traffic(), project.serving("main")) == ({"v1": 100}, {"v1"})
    project.manifest["stages"][0]["allow_empty"] = True
    project.simulate("release").ended("released", ok=True)
    assert project.everywhere() == {"v2"}


def test_another_roles_variable_has_no_effect(project):
    project.gate()
    extra = ("-e", "endpoints_deploy_rollout=true", "-e", "fleet_update_refresh=false")
    project.play("release", *extra).ended("awaiting_approval", ok=True)
    assert (project.traffic(), project.serving("canary"), project.serving("main")) == ({"v1": 100}, {"v2"}, {"v1"})


def test_an_edit_to_a_check_named_headers_changes_the_plans_checksum(project, sandbox):
    project.set_stages(project.stage("headers", fleets=project.groups))
    planned = project.simulate("plan").ended("planned", ok=True).plan_checksum
    project.manifest["checks"]["headers"]["failure_limit"] = 99
    assert project.simulate("plan").plan_checksum != planned
    project.simulate("release", expect_plan=planned).ended("failed", ok=False)
    assert not sandbox.writes


@pytest.mark.parametrize("version", [0, "0", "00", -1])
def test_validate_refuses_a_template_version_below_one(project, version):
    project.pin(version)
    assert "launch_template_version" in project.simulate("validate").ended("failed", ok=False).message
