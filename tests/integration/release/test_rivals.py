"""Releases that meet other releases, rollbacks and changes made by hand."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.modules import call
from tests.releasing.project import SERVICE, STAMP, spec

pytestmark = pytest.mark.usefixtures("clock")


def test_a_deploy_during_the_release_is_not_overwritten_until_a_rerun(project, sandbox):
    project.on_check = lambda stage: (
        stage == "everyone" and sandbox.google.deploy(SERVICE, {"theirs.json": spec("theirs")})
    )
    assert "Someone else changed what is serving" in project.simulate("release").ended("stopped", ok=False).message
    assert project.traffic() == {"theirs": 100}
    project.on_check = None
    project.simulate("release").ended("released", ok=True)
    assert [stage for stage, _ in project.checked] == ["canary", "everyone"] * 2


@pytest.mark.parametrize("title", ["v2", "bad"])
def test_a_competing_release_on_a_group_is_neither_continued_nor_undone(project, sandbox, title):
    project.write_spec(title)
    theirs = "v=1&serial=1&state=started&config=theirs"
    project.on_check = lambda stage: project.set_tag("canary", "slipway:release", theirs)
    assert "Another run is at work" in project.simulate("release").ended("stopped", ok=False).message
    assert sandbox.aws.tags("canary")["slipway:release"] == theirs
    assert project.serving("main") == {"v1"}


def test_a_failed_run_does_not_undo_a_hotfix_that_overtook_it(project, sandbox):
    def hotfix():
        project.write_spec("hotfix")
        project.simulate("release").ended("released", ok=True)
        project.failing = True

    project.use_traffic_stages()
    project.once_during("canary", hotfix)
    assert "This run has stopped" in project.simulate("release").ended("stopped", ok=False).message
    assert project.traffic() == {"hotfix": 100}


def test_a_rollback_during_a_bake_stops_the_release(project):
    project.manifest["stages"].insert(1, project.stage("soak"))
    project.once_during("soak", lambda: project.simulate("rollback"))
    project.simulate("release").ended("stopped", ok=False)
    assert project.everywhere() == {"v1"}


@pytest.mark.parametrize("is_finished", [False, True], ids=["at the gate", "finished"])
def test_a_rollback_leaves_and_names_a_stamp_that_someone_else_set(project, sandbox, is_finished):
    project.gate()
    project.simulate("release", approve=["everyone"] * is_finished)
    assert project.serving("main") == {"v2" if is_finished else "v1"}
    call("asg_tags", names=["canary"], tags={STAMP: "hotfix"})
    assert "Someone else has stamped canary" in project.simulate("rollback").ended("stopped", ok=False).message
    assert sandbox.aws.tags("canary")[STAMP] == "hotfix"
    assert (project.traffic(), project.serving("main")) == ({"v1": 100}, {"v1"})


def test_a_rollback_that_is_run_again_names_a_stamp_on_a_group_that_was_not_reached(project, sandbox):
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    sandbox.before_request = lambda record: "denied" if record.write and "Tags" not in record.action else None
    project.simulate("rollback").ended("rollback_failed", ok=False)
    sandbox.before_request = None
    call("asg_tags", names=["main"], tags={STAMP: "hotfix"})
    assert "Someone else has stamped main" in project.simulate("rollback").ended("stopped", ok=False).message
    assert (project.serving("canary"), sandbox.aws.tags("main")[STAMP]) == ({"v1"}, "hotfix")


def test_traffic_goes_back_with_the_groups_after_a_deploy_by_hand_was_overruled(project, sandbox):
    second = project.simulate("release").ended("released", ok=True).config_id
    sandbox.google.deploy(SERVICE, {"theirs.json": spec("theirs")})
    project.simulate("rollback", rollback_to=second).ended("rolled_back", ok=True)
    project.add_group("late", fleet="main", stamp=project.first)
    project.simulate("release").ended("released", ok=True)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}


def test_a_group_that_joined_on_an_older_config_does_not_take_the_traffic_back(project):
    project.simulate("release").ended("released", ok=True)
    project.add_group("late", fleet="canary", stamp=project.first)
    project.gate()
    for version in (2, 3):
        project.pin(version)
        project.simulate("release").ended("awaiting_approval", ok=True)
        project.simulate("rollback").ended("rolled_back", ok=True)
        assert project.traffic() == {"v2": 100}


def test_a_promotion_that_lands_after_a_rival_took_over_settles_nothing(project, sandbox):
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
            project.simulate("release").ended("stopped", ok=False)
            assert (project.traffic(), project.serving("canary")) == ({"v2": 100}, {"bad"})
            project.simulate("status").ended("unfinished", ok=True)
        finally:
            promoted.set()
    rivals[0].result().ended("rolled_back", ok=False)
    assert (project.everywhere(), project.running()) == ({"v1"}, {("v1", 1)})
    project.simulate("release").ended("rolled_back", ok=False)
    assert (project.everywhere(), project.running()) == ({"v1"}, {("v1", 1)})
