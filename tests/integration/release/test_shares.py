"""Releases through a share of one group, judged by the instances that EC2 has launched."""

import pytest

from tests.releasing.crashes import stop_after
from tests.releasing.interruptions import watching
from tests.releasing.one_group import (
    KINDS,
    OneGroup,
    assert_the_whole_story,
)

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture(params=KINDS)
def web(request, sandbox, tmp_path):
    with OneGroup(sandbox, tmp_path, request.param) as made:
        yield made


def test_a_bad_version_a_good_one_a_rerun_and_a_rollback(web):
    assert_the_whole_story(web, web.simulate)


def test_a_scale_out_in_the_bake_or_at_the_gate_launches_the_old_version_and_stops_nothing(web, sandbox):
    web.gate()
    web.in_the_bake(lambda: sandbox.aws.scale("web", 12))
    gated = web.simulate("release").ended("awaiting_approval", ok=True)
    assert web.census() == {"v1": 10, "v2": 2}
    sandbox.aws.scale("web", 16)
    assert web.census() == {"v1": 14, "v2": 2}
    canaries = web.running("v2")
    assert 'approval of stage "everyone"' in web.simulate("status").ended("unfinished", ok=True).report

    web.simulate("release", approve="everyone", expect_plan=gated.plan_checksum).ended("released", ok=True)
    assert web.census() == {"v2": 16}
    assert canaries < web.running("v2")
    assert web.limits() == (0, 16, 20)


def test_a_share_is_rounded_up_and_rises_through_the_stages(web):
    web.set_stages(*(web.stage(f"to-{percent}", fleets=["web"], percent=percent) for percent in (1, 25, 100)))
    seen = []
    web.on_check = lambda stage: seen.append(web.running("v2"))
    report = web.simulate("release").ended("released", ok=True).report
    assert list(map(len, seen)) == [1, 3, 10]
    assert seen[0] < seen[1] < seen[2]
    for number in ("1 instance of 10", "2 instances of 10", "7 instances"):
        assert f"replace {number}\n" in report


@pytest.mark.parametrize("deployed", [False, True], ids=["first release", "unstamped group"])
def test_a_share_where_no_instance_has_a_stamp(sandbox, tmp_path, deployed):
    with OneGroup(sandbox, tmp_path, "config", deployed=deployed, stamped=False) as web:
        web.gate()
        web.simulate("release").ended("awaiting_approval", ok=True)
        canaries = web.running("v2")
        assert len(canaries) == 2
        assert len(web.originals & set(web.instances())) == 8
        if deployed:
            assert web.launches() != "v2"
        web.simulate("release", approve="everyone").ended("released", ok=True)
        web.assert_all_at("v2")
        assert canaries < web.running("v2")


def test_a_bad_config_leaves_the_other_instances_of_an_unstamped_group_alone(sandbox, tmp_path):
    with OneGroup(sandbox, tmp_path, "config", stamped=False) as web:
        web.aim_at("bad")
        web.simulate("release").ended("rolled_back", ok=False)
        assert "bad" not in {*web.census(), web.launches(), *web.traffic()}
        assert len(web.originals & set(web.instances())) == 8


def test_a_rollback_restores_a_template_that_its_first_read_did_not_show_moved(sandbox, tmp_path):
    with OneGroup(sandbox, tmp_path, "image") as web:
        stop_after(web, "web: set *LaunchTemplate*")
        assert web.launches() == "v2"
        sandbox.fail("DescribeAutoScalingGroups", "stale")
        assert "web to template version 1" in web.simulate("rollback").ended("rolled_back", ok=True).message
        web.assert_all_at("v1")


def test_a_rollback_that_cannot_restore_such_a_template_fails_and_the_next_one_does(sandbox, tmp_path):
    def deny_templates(record):
        return "denied" if "LaunchTemplate" in record.params and record.write else None

    with OneGroup(sandbox, tmp_path, "image") as web:
        stop_after(web, "web: set *LaunchTemplate*")
        sandbox.fail("DescribeAutoScalingGroups", "stale")
        sandbox.before_request = deny_templates
        assert "Still to roll back: web" in web.simulate("rollback").ended("rollback_failed", ok=False).message
        sandbox.before_request = None
        web.simulate("rollback").ended("rolled_back", ok=True)
        web.assert_all_at("v1")


@pytest.mark.parametrize(("percent", "refresh"), [(20, True), (100, True), (100, False)])
def test_a_stage_whose_groups_lose_every_instance_in_the_bake_does_not_pass(sandbox, tmp_path, percent, refresh):
    with OneGroup(sandbox, tmp_path, "config", percent=percent) as web:
        web.fleet["refresh"] = refresh
        web.manifest["stages"][1:] = [web.stage("everyone", fleets=["web"], checks=[])] if percent < 100 else []
        accept = None if refresh else web.refused().acceptance  # Its check cannot see the release.
        web.in_the_bake(lambda: sandbox.aws.scale("web", 0))
        assert "no instance" in web.simulate("release", accept=accept).ended("stopped", ok=False).message
        assert web.traffic() == {"v1": 100}

        web.manifest["stages"][0]["allow_empty"] = True
        web.simulate("release", accept=accept).ended("released", ok=True)


def test_only_the_version_that_failed_leaves_below_the_floor(sandbox, tmp_path):
    with OneGroup(sandbox, tmp_path, "config", size=4, percent=50) as web:
        web.gate()
        web.simulate("release").ended("awaiting_approval", ok=True)
        web.manifest["fleets"]["first"] = {"region": "eu-west-1", "groups": ["canary"]}
        web.set_stages(web.stage("first", fleets=["first"]), *web.manifest["stages"])
        web.aim_at("bad")
        web.failing, sandbox.aws.seconds_to_launch, in_service = True, 0.5, []

        def count(_):
            in_service.append(
                sum(one["LifecycleState"] == "InService" for one in sandbox.aws.group("web")["Instances"])
            )

        with watching(sandbox, after=lambda record: record.write and count(record)):
            web.simulate("release").ended("rolled_back", ok=False)
        web.assert_all_at("v1")
        assert min(in_service) == web.size
