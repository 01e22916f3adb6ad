"""The way back is one whole version that really served, also for a group that joined later."""

import re

import pytest

from tests.releasing.crashes import stop_after
from tests.releasing.interruptions import kill_when, once_before, watching
from tests.releasing.project import STAMP

pytestmark = pytest.mark.usefixtures("clock")


def release(project, title, template):
    project.write_spec(title)
    project.pin(template)
    return project.simulate("release")


def assert_all_serve(project, title, template):
    assert project.running() == {(title, template)}
    assert project.everywhere() == {title}
    assert set().union(*map(project.templates, project.groups)) == {str(template)}


def test_a_rollback_takes_along_a_group_that_joined_already_stamped(project):
    config_id = project.simulate("release").ended("released", ok=True).config_id
    project.add_group("extra", fleet="main", stamp=config_id)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert_all_serve(project, "v1", 1)
    project.simulate("status").ended("settled", ok=True)


def test_a_group_that_joined_keeps_its_way_back_when_a_release_takes_over_its_rollback(project):
    config_id = project.simulate("release").ended("released", ok=True).config_id
    project.add_group("extra", fleet="canary", stamp=config_id)
    kill_when(project, lambda: project.sandbox.aws.tags("extra")[STAMP] == project.first, "rollback")
    project.write_spec("bad")
    project.simulate("release").ended("rolled_back", ok=False)
    assert_all_serve(project, "v1", 1)


def test_a_group_that_replaces_another_keeps_the_way_back(project, sandbox):
    config_id = release(project, "v2", 2).ended("released", ok=True).config_id
    project.add_group("twin", fleet="main", stamp=config_id, template=2)
    project.simulate("release").ended("released", ok=True)
    assert not sandbox.aws.refreshes("twin")
    sandbox.aws.client("autoscaling").delete_auto_scaling_group(AutoScalingGroupName="main", ForceDelete=True)
    project.manifest["fleets"]["main"]["groups"].remove("main")
    project.groups.remove("main")
    project.simulate("release").ended("unchanged", ok=True)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.running("canary") == {("v1", 1)}
    assert (project.serving("twin"), project.images("twin")) == ({"v1"}, project.images("canary"))


def test_a_named_config_brings_a_group_that_joined_to_the_image_that_it_went_with(project):
    config_id = release(project, "v2", 2).ended("released", ok=True).config_id
    project.add_group("extra", fleet="main", stamp=config_id, template=2)
    project.simulate("rollback", rollback_to=project.first).ended("rolled_back", ok=True)
    assert (project.everywhere(), project.images("extra")) == ({"v1"}, project.images("main"))
    assert project.running("main") == {("v1", 1)}


def test_a_named_config_never_brings_the_template_that_failed_with_it(project):
    config_id = release(project, "v2", 2).ended("released", ok=True).config_id
    project.simulate("rollback").ended("rolled_back", ok=True)
    project.failing = True
    acceptance = release(project, "v2", 3).ended("failed", ok=False).acceptance
    project.simulate("release", accept=acceptance).ended("rolled_back", ok=False)
    project.simulate("rollback", rollback_to=config_id).ended("stopped", ok=False)
    assert project.running() == {("v2", 1)}


def test_a_rollback_undoes_the_release_everywhere_after_a_stamp_was_mended(project):
    project.simulate("release").ended("released", ok=True)
    project.set_tag("main", STAMP, project.first, propagate=True)
    project.simulate("release").ended("released", ok=True)
    assert_all_serve(project, "v2", 1)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert_all_serve(project, "v1", 1)


def test_a_failed_repair_restores_only_the_new_group(project):
    release(project, "v2", 2).ended("released", ok=True)
    project.add_group("extra", fleet="main", stamp=project.first)
    project.failing = True
    project.simulate("release").ended("rolled_back", ok=False)
    assert (project.running("extra"), project.running("canary", "main")) == ({("v1", 1)}, {("v2", 2)})
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert_all_serve(project, "v1", 1)


def test_with_no_service_a_rollback_takes_along_a_group_that_was_brought_up(project):
    del project.manifest["service"]
    release(project, "v1", 2).ended("released", ok=True)
    project.add_group("extra", fleet="main", stamp=project.first)
    project.simulate("release").ended("released", ok=True)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert_all_serve(project, "v1", 1)


def test_with_no_service_a_rollback_does_not_pass_over_a_group_that_joined_at_the_gate(project):
    del project.manifest["service"]
    project.gate()
    release(project, "v1", 2).ended("awaiting_approval", ok=True)
    project.add_group("extra", fleet="canary", stamp=project.first, template=2)
    project.simulate("release", approve="everyone").ended("released", ok=True)
    assert "extra" in project.simulate("rollback").ended("rolled_back", ok=True).message
    assert project.running("canary", "main") == {("v1", 1)}
    assert project.images("extra") == project.images("canary")


def test_replacing_stray_instances_keeps_the_way_back(project, sandbox):
    config_id = project.simulate("release").config_id
    stray = sandbox.aws.instances("main")[0]["id"]
    sandbox.aws.client("ec2").create_tags(Resources=[stray], Tags=[{"Key": STAMP, "Value": project.first}])
    assert project.simulate("release").ended("released", ok=True).config_id == config_id
    assert project.everywhere() == {"v2"}
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}


def test_the_way_back_from_latest_is_the_version_that_the_instances_ran(project, sandbox):
    latest = {"LaunchTemplateName": "canary", "Version": "$Latest"}
    sandbox.aws.client("autoscaling").update_auto_scaling_group(AutoScalingGroupName="canary", LaunchTemplate=latest)
    project.pin(3)
    project.write_spec("bad")
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.templates("canary") == {"1"}


def test_a_template_that_moved_without_a_pin_is_in_the_plan_and_in_the_way_back(project):
    project.save_template("canary", "$Latest")
    project.write_spec("bad")
    plan = project.simulate("plan").ended("planned", ok=True).report
    assert re.search(r"canary: .*template.* 1 -> .*3", plan), plan
    message = project.simulate("release").ended("rolled_back", ok=False).message
    assert_all_serve(project, "v1", 1)
    assert re.search(r"canary no longer follows \$Latest", message), message


def test_a_rollback_to_an_older_config_takes_its_template_along_after_a_failed_release(project):
    release(project, "v2", 2).ended("released", ok=True)
    release(project, "bad", 3).ended("rolled_back", ok=False)
    project.simulate("rollback", rollback_to=project.first).ended("rolled_back", ok=True)
    assert_all_serve(project, "v1", 1)


def test_a_rollback_to_an_older_config_names_a_group_whose_template_cannot_be_told(project):
    release(project, "v2", 2).ended("released", ok=True)
    project.strip_tags(groups=["canary"])
    result = project.simulate("rollback", rollback_to=project.first)
    assert project.running("main") == {("v1", 1)}
    assert project.running("canary") == {("v1", 2)}
    result.ended("stopped", ok=False)
    assert re.search(r"template[^.]*canary|canary[^.;]*template", result.message), result.message


def test_a_bad_release_over_a_killed_rollback_to_ends_on_one_whole_version(project):
    release(project, "v2", 2).ended("released", ok=True)
    stop_after(project, "traffic: v1 100%", "rollback", rollback_to=project.first)
    assert (project.traffic(), project.running()) == ({"v1": 100}, {("v2", 2)})
    release(project, "bad", 3).ended("rolled_back", ok=False)
    assert_all_serve(project, "v1", 1)


def test_a_newer_release_over_an_unfinished_one_keeps_the_last_good_version(project):
    project.pin(2)
    stop_after(project, "main: StartInstanceRefresh")
    project.write_spec("bad")
    project.pin(3)
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.everywhere() == {"v1"}
    assert project.templates("canary") == project.templates("main") == {"1"}


def test_releasing_the_old_spec_again_clears_an_unfinished_release(project):
    project.use_traffic_stages()
    stop_after(project, "traffic: v1 90%, v2 10%")
    project.write_spec("v1")
    project.simulate("release").ended("released", ok=True)
    assert project.traffic() == {"v1": 100}


def test_reverting_a_commit_at_the_gate_takes_its_template_back_too(project):
    project.gate()
    project.pin(2)
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.pin(None)
    project.write_spec("v1")
    project.simulate("release").ended("released", ok=True)
    assert (project.everywhere(), project.templates("canary")) == ({"v1"}, {"1"})


def test_a_half_recorded_finish_does_not_let_a_later_failure_undo_it(project, sandbox):
    del project.manifest["service"]
    project.pin(2)
    stop_after(project, "*: done")
    (done,) = [name for name in project.groups if "state=done" in sandbox.aws.tags(name)["slipway:release"]]
    project.manifest["fleets"][done]["launch_template_version"] = 3
    project.on_check = lambda _: setattr(project, "failing", "3" in project.templates(done))
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.templates("canary") == project.templates("main") == {"2"}


def test_a_group_that_joined_keeps_a_stamp_in_a_rollback_that_cannot_read_the_service(project, sandbox):
    project.gate()
    config_id = project.simulate("release").ended("awaiting_approval", ok=True).config_id
    project.add_group("extra", fleet="canary", stamp=config_id)
    with watching(sandbox, before=lambda request: "denied" if request.cloud == "google" else None):
        project.simulate("rollback")
    assert project.serving("extra") == project.serving("canary") == {"v1"}


def test_a_named_config_never_brings_the_template_of_a_release_that_did_not_finish(project):
    config_id = release(project, "v2", 2).ended("released", ok=True).config_id
    project.simulate("rollback").ended("rolled_back", ok=True)
    project.gate()
    acceptance = release(project, "v2", 3).ended("failed", ok=False).acceptance
    project.simulate("release", accept=acceptance).ended("awaiting_approval", ok=True)
    project.simulate("rollback").ended("rolled_back", ok=True)
    project.simulate("rollback", rollback_to=config_id)
    assert 3 not in {template for _, template in project.running()}


def test_a_rollback_has_not_succeeded_if_a_group_that_it_never_reached_is_moved_before_its_last_look(project, sandbox):
    def looks_at_main():
        read = (one for one in sandbox.requests if one.action == "DescribeAutoScalingGroups")
        return sum("main" in str(one.params) for one in read)

    def rolled_back(title):
        release(project, title, 2).ended("awaiting_approval", ok=True)
        sandbox.requests.clear()
        return project.simulate("rollback", rollback_unfinished_only=True)

    project.gate()
    rolled_back("v2").ended("rolled_back", ok=True)
    looks = looks_at_main()

    def is_the_last_look(request):
        is_a_look = request.action == "DescribeAutoScalingGroups" and "main" in str(request.params)
        return is_a_look and "reverting" in str(sandbox.aws.tags("canary")) and looks_at_main() >= looks - 1

    with once_before(sandbox, is_the_last_look, lambda: project.save_template("main", 2)):
        assert rolled_back("v3").status != "rolled_back"


def test_a_release_that_takes_over_half_a_rollback_takes_the_traffic_where_that_was_going(project, sandbox):
    project.simulate("release").ended("released", ok=True)
    with watching(sandbox, before=lambda request: "denied" if request.action == "CreateServiceRollout" else None):
        project.simulate("rollback", rollback_to=project.first).ended("rollback_failed", ok=False)
    project.write_spec("bad")
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.everywhere() == {"v1"}


def test_a_repair_after_the_loss_of_our_tags_still_knows_the_config_before(project):
    project.simulate("release").ended("released", ok=True)
    project.strip_tags()
    project.set_tag("main", STAMP, project.first, propagate=True)
    project.simulate("release").ended("released", ok=True)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}
