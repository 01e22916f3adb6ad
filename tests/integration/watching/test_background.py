"""Checks that watch while instances are replaced, and through later stages."""

import pytest

from tests.releasing.interruptions import once_before

pytestmark = pytest.mark.usefixtures("clock")


def set_alarm(sandbox, state):
    sandbox.aws.client("cloudwatch").set_alarm_state(AlarmName="errors", StateValue=state, StateReason="test")


@pytest.fixture
def web(one_group, sandbox):
    """Its last stage replaces one instance every 20 seconds, and has no check of its own."""
    web = one_group("image", size=6, percent=10)
    web.manifest["stages"][1]["timeout"] = "2h"
    web.fleet["preferences"] = {"instance_warmup": 0, "min_healthy_percentage": 90}
    web.manifest["stages"][0]["interval"] = "10s"
    web.manifest["stages"][1]["checks"] = []
    del web.manifest["checks"]["everyone"]
    sandbox.aws.seconds_per_instance = 20
    return web


def break_at(web, count):
    web.on_check = lambda _: setattr(web, "failing", web.failing or len(web.running("v2")) >= count)


def test_a_failure_amid_a_later_stages_replacement_cancels_it_and_rolls_back(web):
    web.manifest["checks"]["canary"]["background"] = True
    break_at(web, 3)
    result = web.simulate("release").ended("rolled_back", ok=False)
    assert result.verdicts["everyone"]["canary"]["verdict"] == "failed"
    assert 3 <= list(web.ever_launched().values()).count("v2") <= 4
    web.assert_all_at("v1")


def test_a_check_that_is_not_in_the_background_is_asked_only_in_its_bake(web):
    break_at(web, 3)
    web.simulate("release").ended("released", ok=True)
    assert len(web.checked) == 1


def test_a_good_release_is_watched_all_the_way(web):
    web.manifest["checks"]["canary"]["background"] = True
    counts = set()
    web.on_check = lambda _: counts.add(len(web.running("v2")))
    web.simulate("release").ended("released", ok=True)
    assert len(counts) > 3
    assert max(counts) == 6


def test_it_watches_a_later_stage_that_only_waits(project):
    project.manifest["checks"]["canary"]["background"] = True
    project.manifest["stages"].append({"name": "soak", "bake": "2s"})
    samples = []
    project.on_check = lambda name: samples.append(name) or setattr(project, "failing", "everyone" in samples[:-10])
    assert project.simulate("release").ended("rolled_back", ok=False).stage == "soak"
    assert project.everywhere() == {"v1"}


@pytest.mark.parametrize(("background", "ending"), [(None, "rolled_back"), (False, "released")])
def test_an_alarm_is_in_the_background_unless_it_says_otherwise(web, sandbox, background, ending):
    web.check_a_quiet_alarm("canary")
    web.manifest["checks"]["canary"]["background"] = background
    set_alarm(sandbox, "OK")
    with once_before(
        sandbox,
        lambda _: len(web.running("v2")) >= 3,
        lambda: set_alarm(sandbox, "ALARM"),
    ):
        assert web.simulate("release").status == ending
    web.assert_all_at("v1" if background is None else "v2")


def test_an_alarm_that_fires_already_is_refused_and_once_accepted_a_fix_ships_past_a_gate(web, sandbox):
    web.check_a_quiet_alarm("canary")
    web.fleet["preferences"]["alarms"] = ["errors"]
    web.gate()
    set_alarm(sandbox, "ALARM")
    refusal = web.refused()
    assert "errors" in refusal.message
    assert web.refused("plan").acceptance == refusal.acceptance
    waiting = web.simulate("release", accept=refusal.acceptance).ended("awaiting_approval", ok=True)
    assert f"release_accept={refusal.acceptance}" in waiting.message
    assert web.refused(approve="everyone").acceptance == refusal.acceptance
    web.simulate("release", approve="everyone", accept=refusal.acceptance).ended("released", ok=True)
    web.assert_all_at("v2")
    web.aim_at("v3")
    web.refused(accept=refusal.acceptance)


def test_a_background_check_that_fails_already_must_still_pass_its_bake(web):
    web.manifest["checks"]["canary"]["background"] = True
    web.failing = True
    web.simulate("release", accept=web.refused().acceptance).ended("rolled_back", ok=False)
    web.assert_all_at("v1")


def test_a_revert_needs_no_acceptance_of_the_alarm_that_it_is_for(web, sandbox):
    web.check_a_quiet_alarm("canary")
    set_alarm(sandbox, "OK")
    web.simulate("release").ended("released", ok=True)
    web.aim_at("v3")
    web.gate()
    web.simulate("release").ended("awaiting_approval", ok=True)
    set_alarm(sandbox, "ALARM")
    web.aim_at("v2")
    web.simulate("release", approve="everyone").ended("released", ok=True)
    web.assert_all_at("v2")


def test_a_first_release_with_no_way_back_still_stops_replacing(one_group, sandbox):
    web = one_group("config", deployed=False)
    web.fleet["preferences"] = {"instance_warmup": 0, "min_healthy_percentage": 90}
    web.manifest["checks"] = {}
    web.use_one_stage()
    web.manifest["stages"][0] |= {"interval": "10s", "timeout": "2h"}
    web.manifest["checks"]["everyone"]["background"] = True
    sandbox.aws.seconds_per_instance = 20
    break_at(web, 2)
    web.simulate("release").ended("stopped", ok=False)
    refreshes = sandbox.aws.client("autoscaling").describe_instance_refreshes(AutoScalingGroupName="web")
    assert [one["Status"] for one in refreshes["InstanceRefreshes"]] == ["Cancelled"]
    assert len(web.running("v2")) < 5


def test_a_delay_does_not_begin_again_in_later_stages(project):
    project.manifest["checks"]["canary"] |= {"background": True, "delay": "10m"}
    project.manifest["stages"][1] |= {"checks": [], "bake": "5m"}
    project.manifest["stages"][0]["interval"] = "1m"
    project.on_check = lambda _: setattr(project, "failing", "v2" in project.serving("main"))
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.everywhere() == {"v1"}


def test_an_alarm_of_a_gated_stage_that_fires_before_it_begins_is_refused(project, sandbox):
    project.check_a_quiet_alarm("everyone")
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    set_alarm(sandbox, "ALARM")
    assert project.refused(approve="everyone").acceptance.startswith("failing-already")
