"""What a person rolled back stays out until someone means to bring it back, and a rollback never declines quietly."""

import pytest

from tests.releasing.interruptions import kill_when
from tests.releasing.one_group import OneGroup

pytestmark = pytest.mark.usefixtures("clock")
ON_CALL = {"by": "grace", "note": "Checkout is down"}


@pytest.fixture(params=["image", pytest.param("config", marks=pytest.mark.long)])
def web(request, sandbox, tmp_path):
    with OneGroup(sandbox, tmp_path, request.param, size=2, percent=50) as made:
        yield made


def assert_refused_until_accepted(web, **variables):
    refusal = web.refused(**variables)
    assert "grace" in refusal.message
    assert "Checkout is down" in refusal.message
    web.simulate("release", accept=refusal.acceptance, **variables).ended("released", ok=True)
    web.assert_all_at("v2")


def test_the_next_pipeline_run_does_not_undo_a_rollback(web):
    web.simulate("release").ended("released", ok=True)
    web.simulate("rollback", **ON_CALL).ended("rolled_back", ok=True)
    assert_refused_until_accepted(web)


def test_a_late_approval_does_not_undo_a_rollback(web):
    web.gate()
    web.simulate("release").ended("awaiting_approval", ok=True)
    web.simulate("rollback", **ON_CALL).ended("rolled_back", ok=True)
    assert_refused_until_accepted(web, approve="everyone")


def test_another_release_that_fails_does_not_make_a_rollback_forgotten(web):
    web.simulate("release").ended("released", ok=True)
    web.simulate("rollback", **ON_CALL).ended("rolled_back", ok=True)
    web.aim_at("bad")
    web.simulate("release").ended("rolled_back", ok=False)
    web.aim_at("v2")
    assert_refused_until_accepted(web)


def test_a_rollback_of_traffic_alone_is_not_undone_either(project):
    project.use_traffic_stages()
    project.simulate("release").ended("released", ok=True)
    project.simulate("rollback", **ON_CALL).ended("rolled_back", ok=True)
    project.simulate("release", accept=project.refused().acceptance).ended("released", ok=True)
    assert project.traffic() == {"v2": 100}


def test_going_back_past_a_config_bars_it_too(project):
    project.use_traffic_stages()
    for title, status in (("v2", "released"), ("bad", "rolled_back"), ("v3", "released")):
        project.write_spec(title)
        project.simulate("release").ended(status, ok=status == "released")
    project.simulate("rollback", rollback_to=project.first).ended("rolled_back", ok=True)
    project.write_spec("bad")
    project.simulate("plan").ended("planned", ok=True)
    project.write_spec("v2")
    project.simulate("release", accept=project.refused().acceptance).ended("released", ok=True)


def test_a_fix_needs_no_acceptance(web):
    web.simulate("release").ended("released", ok=True)
    web.simulate("rollback", **ON_CALL).ended("rolled_back", ok=True)
    web.aim_at("v3")
    web.simulate("release").ended("released", ok=True)
    web.assert_all_at("v3")


def test_a_rejected_release_needs_no_acceptance(web):
    web.gate()
    web.simulate("release").ended("awaiting_approval", ok=True)
    web.simulate("rollback", rollback_unfinished_only=True, **ON_CALL).ended("rolled_back", ok=True)
    web.simulate("release", approve="everyone").ended("released", ok=True)
    web.assert_all_at("v2")


def test_a_failed_check_needs_no_acceptance_even_if_a_person_finished_its_rollback(web, sandbox):
    def records():
        return {key: value for key, value in sandbox.aws.tags("web").items() if key.startswith("slipway:")}

    in_the_bake = {}
    web.failing = True
    web.in_the_bake(lambda: in_the_bake.update(records()))
    kill_when(web, lambda: in_the_bake and records() != in_the_bake)
    assert web.running("v2")
    web.simulate("rollback", **ON_CALL).ended("rolled_back", ok=True)

    web.failing = False
    web.simulate("release").ended("released", ok=True)
    web.assert_all_at("v2")


def test_a_rollback_that_declines_fails(web):
    web.simulate("release").ended("released", ok=True)
    web.aim_at("v1")
    web.refused("rollback")
    web.simulate("rollback", rollback_unfinished_only=True).ended("unchanged", ok=True)
    web.assert_all_at("v2")


def test_a_rollback_that_finds_everything_back_does_not_fail(web):
    web.simulate("release").ended("released", ok=True)
    web.simulate("rollback").ended("rolled_back", ok=True)
    web.simulate("rollback").ended("unchanged", ok=True)
    web.assert_all_at("v1")
