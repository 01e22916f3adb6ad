"""Releases that meet other releases, rollbacks and hand-made changes."""

import pytest

from tests.modules import call
from tests.releasing.crashes import stop_in_process
from tests.releasing.project import SERVICE, STAMP, spec


def once_during(project, stage, act):
    def on_check(name):
        if name == stage:
            project.on_check = None
            act()

    project.on_check = on_check


def test_checks_with_no_stages_and_no_fleets_measure_the_new_config(project):
    project.manifest |= {"fleets": {}, "stages": []}
    for check in project.manifest["checks"].values():
        check["failure_limit"] = 0
    project.write_spec("bad")
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.traffic() == {"v1": 100}


def test_a_failed_run_does_not_undo_a_hotfix_that_overtook_it(project, sandbox):
    def hotfix():
        project.write_spec("hotfix")
        project.simulate("release").ended("released", ok=True)
        project.failing = True

    project.use_traffic_stages()
    project.manifest["checks"]["canary"]["http"]["timeout"] = "2m"
    once_during(project, "canary", hotfix)
    assert "Someone else is releasing to the service" in project.simulate("release").ended("stopped", ok=False).message
    assert project.traffic() == {"hotfix": 100}


def test_a_failure_edge_rolls_back_only_its_own_unfinished_release(project):
    stop_in_process(project, writes=5)
    project.write_spec("v3")
    project.simulate("rollback", rollback_unfinished_only=True).ended("unchanged", ok=True)
    assert project.serving("canary") == {"v2"}
    project.write_spec("v2")
    project.simulate("rollback", rollback_unfinished_only=True).ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}


def test_a_plain_rollback_finishes_one_that_was_going_to_a_named_config(project):
    for title in ("v2", "v3"):
        project.write_spec(title)
        project.simulate("release")
    stop_in_process(project, 1, "rollback", rollback_to=project.first)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}


def test_a_rollback_during_a_bake_stops_the_release(project):
    project.manifest["stages"].insert(1, project.stage("soak"))
    project.manifest["checks"]["soak"]["http"]["timeout"] = "2m"
    once_during(project, "soak", lambda: project.simulate("rollback"))
    project.simulate("release").ended("stopped", ok=False)
    assert project.everywhere() == {"v1"}


def test_a_manifest_with_no_service_cannot_finish_the_release_of_a_config(project):
    stop_in_process(project, writes=5)
    del project.manifest["service"]
    project.pin(2)
    assert "unfinished on canary" in project.simulate("release").ended("failed", ok=False).message


def test_replacing_stray_instances_keeps_the_way_back(project, sandbox):
    config_id = project.simulate("release").config_id
    stray = sandbox.aws.instances("main")[0]["id"]
    sandbox.aws.client("ec2").create_tags(Resources=[stray], Tags=[{"Key": STAMP, "Value": project.first}])
    assert project.simulate("release").ended("released", ok=True).config_id == config_id
    assert project.everywhere() == {"v2"}
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}


@pytest.mark.parametrize(("writes", "status"), [(5, "stopped"), (12, "unchanged")])
def test_a_rollback_leaves_a_stamp_that_someone_else_set(project, sandbox, writes, status):
    stop_in_process(project, writes)
    call("asg_tags", names=["canary"], tags={STAMP: "hotfix"})
    project.simulate("rollback").ended(status, ok=status == "unchanged")
    assert sandbox.aws.tags("canary")[STAMP] == "hotfix"


def test_a_half_recorded_finish_does_not_let_a_later_failure_undo_it(project, sandbox):
    del project.manifest["service"]
    project.pin(2)
    stop_in_process(project, writes=7)
    (done,) = [name for name in project.groups if "state=done" in sandbox.aws.tags(name)["slipway:release"]]
    project.manifest["fleets"][done]["launch_template_version"] = 3
    project.failing = True
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.templates("canary") == project.templates("main") == {"2"}


def test_a_gate_guards_later_stages_although_its_own_fleet_has_no_change(project):
    project.write_spec("v1")
    project.manifest["stages"][0]["approval"] = True
    project.manifest["fleets"]["main"]["launch_template_version"] = 2
    project.simulate("release").ended("awaiting_approval", ok=True)
    assert project.templates("main") == {"1"}
    project.simulate("release", approve="canary").ended("released", ok=True)


def test_after_someone_elses_deploy_a_failed_canary_leaves_the_groups_that_it_never_reached(project, sandbox):
    project.pin(2)
    project.simulate("release").ended("released", ok=True)
    sandbox.google.deploy(SERVICE, {"theirs.json": spec("theirs")})
    before = sandbox.aws.instances("main")
    project.write_spec("bad")
    assert "on another config: main" in project.simulate("release").ended("rolled_back", ok=False).message
    assert sandbox.aws.instances("main") == before


def test_reverting_a_commit_at_the_gate_takes_its_template_back_too(project):
    project.manifest["stages"][1]["approval"] = True
    project.pin(2)
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.pin(None)
    project.write_spec("v1")
    project.simulate("release").ended("released", ok=True)
    assert (project.everywhere(), project.templates("canary")) == ({"v1"}, {"1"})


def test_the_advice_after_a_rollback_never_names_the_config_that_was_escaped_from(project):
    escaped = project.simulate("release").config_id
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert escaped not in project.simulate("rollback").ended("unchanged", ok=True).message


def test_a_rollback_names_the_instances_that_it_may_not_replace(project):
    stop_in_process(project, writes=5)
    project.manifest["fleets"]["canary"]["refresh"] = False
    assert "keeps 2 instances on another version" in project.simulate("rollback").ended("rolled_back", ok=True).message
