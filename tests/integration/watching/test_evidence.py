"""A stage passes only on evidence of the release."""

import base64
import itertools
import time

import pytest

pytestmark = pytest.mark.usefixtures("clock")


def test_with_no_stages_half_of_the_requests_failing_is_no_pass(project):
    project.manifest |= {"stages": [], "checks": {"canary": project.manifest["checks"]["canary"]}}
    turns = itertools.cycle([False, True])
    project.on_check = lambda _: setattr(project, "failing", next(turns))
    project.simulate("release").ended("rolled_back", ok=False)


@pytest.mark.parametrize(("bake", "samples"), [(None, range(10, 13)), ("0s", [1])])
def test_an_unset_bake_is_ten_intervals(project, bake, samples):
    project.manifest["stages"][0] |= {"bake": bake, "interval": "10s"}
    project.simulate("release").ended("released", ok=True)
    assert [name for name, _ in project.checked].count("canary") in samples


@pytest.mark.parametrize(("variables", "waits"), [({}, True), ({"bake": "0s"}, False)], ids=["", "release_bake"])
def test_a_bake_lasts_until_an_alarm_can_see_the_release(project, sandbox, variables, waits):
    project.check_a_quiet_alarm("canary", periods=3)
    project.manifest["stages"][0]["interval"] = "10s"
    sandbox.aws.client("cloudwatch").set_alarm_state(AlarmName="errors", StateValue="OK", StateReason="test")
    assert ('Stage "canary" bakes for 3m' in project.simulate("plan", **variables).report) == waits
    began = time.time()
    project.simulate("release", **variables).ended("released", ok=True)
    assert (time.time() - began >= 180) == waits


def test_a_stage_that_only_moves_traffic_waits_for_the_proxies_to_pick_it_up(project):
    project.use_traffic_stages()
    del project.manifest["checks"]["canary"]["delay"]
    project.manifest["stages"][0]["interval"] = "10s"
    began, times = time.time(), []
    project.on_check = lambda _: times.append(time.time())
    project.simulate("release").ended("released", ok=True)
    assert times[0] - began >= 360


def in_no_stage(project):
    for stage in project.manifest["stages"]:
        stage["checks"] = []


def before_any_traffic(project):
    in_no_stage(project)
    project.manifest["stages"].insert(0, project.stage("early"))


def on_old_instances(project):
    for fleet in project.manifest["fleets"].values():
        fleet["refresh"] = False


@pytest.mark.parametrize("blind", [in_no_stage, before_any_traffic, on_old_instances])
def test_a_manifest_whose_checks_cannot_see_the_release_is_refused(project, blind):
    blind(project)
    refusal = project.refused()
    assert "No check can see the release" in refusal.message
    assert project.refused("validate").acceptance == refusal.acceptance
    project.simulate("release", accept=refusal.acceptance).ended("released", ok=True)


def test_proxies_that_follow_the_rollouts_are_refused_as_the_checks_would_see_the_old_config(project):
    script = base64.b64encode(b"#!/bin/sh\ndocker run esp --rollout_strategy=managed").decode()
    project.save_template("canary", project.add_template_version("canary", UserData=script))
    assert "--rollout_strategy=fixed" in project.refused().message


def test_a_stage_with_no_fleets_watches_all_that_has_the_release_so_far(project):
    canary, everyone = project.manifest["stages"]
    project.set_stages(canary, project.stage("soak"), everyone, project.stage("watch"))
    for name in ("soak", "watch"):
        project.manifest["checks"][name]["http"]["url"] += "-$(groups)"
    project.simulate("release").ended("released", ok=True)
    assert [name for name, _ in project.checked] == ["canary", "soak-canary", "everyone", "watch-canary,main"]


def test_target_health_in_a_stage_with_no_fleets_finds_the_canary(one_group):
    web = one_group("image", size=4, percent=25, target_group=True)
    web.manifest["checks"]["health"] = {"target_health": {}}
    web.manifest["stages"].insert(1, {"name": "soak", "checks": ["health"], "bake": "0s"})
    web.simulate("release").ended("released", ok=True)


def test_a_stage_with_no_fleets_needs_an_instance_of_those_before_it(project, sandbox):
    canary, everyone = project.manifest["stages"]
    project.set_stages(canary | {"checks": []}, project.stage("watch"), everyone)
    sandbox.aws.scale("canary", 0)
    assert 'Stage "watch" has no instance' in project.simulate("release").ended("stopped", ok=False).message
    assert project.serving("main") == {"v1"}
