"""The verify playbook."""

import pytest

from tests.releasing.one_group import KINDS

pytestmark = pytest.mark.usefixtures("clock")


def test_at_a_gate_it_asks_the_stages_so_far_and_afterwards_all_and_writes_nothing(project, sandbox):
    def asked():
        project.checked.clear()
        sandbox.requests.clear()
        project.simulate("verify").ended("verified", ok=True)
        assert not sandbox.writes
        return {name for name, _ in project.checked}

    project.gate()
    project.simulate("release")
    assert asked() == {"canary"}
    project.simulate("release", approve="everyone")
    assert asked() == {"canary", "everyone"}


def test_a_failure_is_unhealthy_and_changes_nothing(project, sandbox):
    project.simulate("release")
    project.failing = True
    sandbox.requests.clear()
    assert "release_rollback_to=previous" in project.simulate("verify").ended("unhealthy", ok=False).message
    assert not sandbox.writes


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_finished", [False, True], ids=["at a gate", "afterwards"])
def test_on_request_it_rolls_back_once_and_the_pipeline_does_not_bring_it_back(one_group, sandbox, kind, is_finished):
    web = one_group(kind, size=4, percent=25)
    web.simulate("release").ended("released", ok=True)
    web.aim_at("v3")
    web.gate()
    web.simulate("release", approve="everyone" * is_finished)
    web.failing = True
    web.simulate("verify", rollback_on_failure=True).ended("rolled_back", ok=False)
    web.assert_all_at("v2")
    sandbox.requests.clear()
    web.simulate("verify", rollback_on_failure=True).ended("unhealthy", ok=False)
    assert not sandbox.writes
    assert web.refused(approve="everyone").acceptance.startswith("rolled-back")


def test_it_does_not_undo_a_release_that_came_while_it_looked(project):
    def release_another():
        project.write_spec("v3")
        project.simulate("release").ended("released", ok=True)
        project.failing = True

    project.simulate("release")
    project.once_during("canary", release_another)
    project.simulate("verify", rollback_on_failure=True).ended("unhealthy", ok=False)
    assert project.everywhere() == {"v3"}


def test_no_data_is_neither_verified_nor_a_reason_to_roll_back(project, sandbox):
    project.simulate("release")
    project.check_a_quiet_alarm("everyone")
    sandbox.aws.client("cloudwatch").set_alarm_state(
        AlarmName="errors", StateValue="INSUFFICIENT_DATA", StateReason="-"
    )
    project.simulate("verify", rollback_on_failure=True).ended("stopped", ok=False)
    assert project.everywhere() == {"v2"}


def test_with_no_check_nothing_is_verified(project):
    project.manifest |= {"checks": {}, "stages": []}
    project.simulate("release")
    assert "nothing to verify" in project.refused("verify").message


def test_the_playbook_needs_neither_the_spec_nor_the_image(one_group):
    web = one_group("config", size=2, percent=50)
    web.fleet["image_id"] = "ami-00000000000000022"
    web.simulate("release").ended("released", ok=True)
    (web.folder / "openapi.json").unlink()
    web.save_as_hcl({'"ami-00000000000000022"': "var.ami"})
    web.play("verify", manifest="release.hcl").ended("verified", ok=True)


def test_a_canary_with_no_instance_is_not_verified(project, sandbox):
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    sandbox.aws.scale("canary", 0)
    assert "No instance of canary" in project.simulate("verify").ended("stopped", ok=False).message


def test_what_was_rolled_back_while_it_looked_is_not_verified(project):
    project.simulate("release").ended("released", ok=True)
    project.once_during("canary", lambda: project.simulate("rollback", by="grace"))
    assert "rolled back by grace" in project.simulate("verify").ended("stopped", ok=False).message


def test_checks_that_only_report_verify_nothing(project):
    project.simulate("release").ended("released", ok=True)
    for check in project.manifest["checks"].values():
        check["report_only"] = True
    project.failing = True
    project.simulate("verify").ended("stopped", ok=False)
