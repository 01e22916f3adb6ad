"""A release is known by what it releases, and its way back is one whole version that really served."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.releasing.crashes import stop_in_process
from tests.releasing.project import STAMP


def release(project, title, template):
    project.write_spec(title)
    project.pin(template)
    return project.simulate("release")


def assert_all_serve(project, title, template):
    assert project.running() == {(title, template)}
    assert project.everywhere() == {title}
    assert set().union(*map(project.templates, project.groups)) == {str(template)}


def test_a_rollback_undoes_the_release_everywhere_after_a_new_group_was_brought_up(project):
    project.simulate("release").ended("released", ok=True)
    project.add_group("extra", fleet="main", stamp=project.first)
    project.simulate("release").ended("released", ok=True)
    assert_all_serve(project, "v2", 1)
    project.play("rollback").ended("rolled_back", ok=True)
    assert_all_serve(project, "v1", 1)


def test_a_rollback_takes_along_a_group_that_joined_already_stamped(project):
    config_id = project.simulate("release").ended("released", ok=True).config_id
    project.add_group("extra", fleet="main", stamp=config_id)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert_all_serve(project, "v1", 1)
    project.simulate("status").ended("settled", ok=True)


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
    result = project.simulate("rollback")
    assert project.running("canary", "main") == {("v1", 1)}
    assert "extra" in result.message
    assert result.ok == (project.running("extra") == {("v1", 1)}), result.message


def test_a_bad_release_that_began_during_a_promotion_is_unfinished_and_rolls_back(project, sandbox):
    baking, promoted, rivals = threading.Event(), threading.Event(), []

    def hold_the_promotion(record):
        if record.action == "CreateServiceRollout":
            sandbox.before_request = None
            project.write_spec("bad")
            project.once_during("canary", lambda: baking.set() or promoted.wait(120))
            rivals.append(pool.submit(project.simulate, "release"))
            baking.wait(120)

    with ThreadPoolExecutor() as pool:
        sandbox.before_request = hold_the_promotion
        try:
            project.simulate("release")
            assert (project.traffic(), project.serving("canary")) == ({"v2": 100}, {"bad"})
            project.simulate("status").ended("unfinished", ok=True)
        finally:
            promoted.set()
    ending = rivals[0].result()
    assert not ending.ok
    assert ending.status != "rolled_back" or project.everywhere() == {"v2"}, ending.message
    project.simulate("release").ended("rolled_back", ok=False)
    assert_all_serve(project, "v2", 1)


def test_the_way_back_is_the_template_that_instances_ran_and_not_the_one_saved_on_the_group(project):
    for group in project.groups:
        project.save_template(group, 2)
    project.pin(2)
    project.failing = True
    project.play("release").ended("rolled_back", ok=False)
    assert project.running() == {("v1", 1)}
    rerun = project.simulate("release").ended("rolled_back", ok=False)
    assert 'Check "canary" failed' in rerun.message
    assert project.running() == {("v1", 1)}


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
    assert project.running("canary") != {("v1", 1)}
    assert not result.ok
    assert re.search(r"template[^.]*canary|canary[^.;]*template", result.message), result.message


def test_a_bad_release_over_a_killed_rollback_to_ends_on_one_whole_version(project):
    release(project, "v2", 2).ended("released", ok=True)
    stop_in_process(project, 1, "rollback", rollback_to=project.first)
    assert (project.traffic(), project.running()) == ({"v1": 100}, {("v2", 2)})
    release(project, "bad", 3).ended("rolled_back", ok=False)
    assert_all_serve(project, "v1", 1)


@pytest.mark.parametrize("action", ["release", "rollback"])
def test_a_tag_key_changed_at_the_gate_does_not_leave_the_old_key_on_the_failed_config(project, sandbox, action):
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    for fleet in project.manifest["fleets"].values():
        fleet["tag_key"] = "config"
    project.failing = True
    sandbox.requests.clear()
    if action == "release":
        assert "tag_key" in project.simulate("release", approve="everyone").ended("failed", ok=False).message
        assert not sandbox.writes
    else:
        project.simulate("rollback").ended("rolled_back", ok=True)
        assert_all_serve(project, "v1", 1)
