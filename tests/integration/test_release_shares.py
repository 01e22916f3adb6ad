"""Releases through a share of one group, judged by the instances that EC2 has launched."""

import pytest

from tests.releasing.crashes import stop_in_process
from tests.releasing.one_group import (
    KINDS,
    OneGroup,
    assert_a_bad_version_reaches_only_the_canaries,
    assert_rerun_finishes,
    assert_rollback_undoes,
    assert_the_whole_story,
)


@pytest.fixture(params=KINDS)
def web(request, sandbox, tmp_path):
    with OneGroup(sandbox, tmp_path, request.param) as made:
        yield made


def in_the_bake(web, event):
    """Once, as the canary's first sample is taken."""

    def once(stage):
        web.on_check = None
        event()

    web.on_check = once


def scale_in(web, instances):
    for instance in instances:
        web.sandbox.aws.client("autoscaling").terminate_instance_in_auto_scaling_group(
            InstanceId=instance, ShouldDecrementDesiredCapacity=True
        )


def test_a_bad_version_a_good_one_a_rerun_and_a_rollback(web):
    assert_the_whole_story(web, web.simulate)


def test_a_playbook_rolls_a_bad_image_back_from_two_instances_of_ten(sandbox, tmp_path):
    with OneGroup(sandbox, tmp_path, "image") as web:
        assert_a_bad_version_reaches_only_the_canaries(web, web.play)


def test_a_scale_out_in_the_bake_or_at_the_gate_launches_the_old_version_and_stops_nothing(web, sandbox):
    web.gate()
    in_the_bake(web, lambda: sandbox.aws.scale("web", 12))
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


@pytest.mark.parametrize("lost", [1, 2])
def test_canaries_that_were_scaled_in_during_the_bake_are_no_pass(web, lost):
    in_the_bake(web, lambda: scale_in(web, sorted(web.running("v2"))[:lost]))
    assert not web.simulate("release").ok
    assert list(web.ever_launched().values()).count("v2") == 2

    web.checked.clear()
    web.simulate("release").ended("released", ok=True)
    assert web.checked[0] == ("canary", {"v1", "v2"})


def test_a_share_is_rounded_up_and_rises_through_the_stages(web):
    web.set_stages(*(web.stage(f"to-{percent}", fleets=["web"], percent=percent) for percent in (1, 25, 100)))
    seen = []
    web.on_check = lambda stage: seen.append(web.running("v2"))
    report = web.simulate("release").ended("released", ok=True).report
    assert list(map(len, seen)) == [1, 3, 10]
    assert seen[0] < seen[1] < seen[2]
    for number in ("1 instance of 10", "2 instances of 10", "7 instances"):
        assert f"replace {number}\n" in report


def test_the_group_never_has_fewer_healthy_instances_than_it_began_with(sandbox, tmp_path):
    with OneGroup(sandbox, tmp_path, "image", target_group=True, HealthCheckType="ELB", MaxSize=10) as web:
        sandbox.aws.seconds_to_healthy, healthy = 0, []
        sandbox.after_request = lambda record: healthy.append(len(sandbox.aws.healthy("web")))
        assert_a_bad_version_reaches_only_the_canaries(web, web.simulate)
        assert min(healthy) == 10


def test_a_rollback_at_the_gate_replaces_only_the_canaries(web):
    web.gate()
    web.simulate("release").ended("awaiting_approval", ok=True)
    others = web.running("v1")
    web.simulate("rollback").ended("rolled_back", ok=True)
    web.assert_all_at("v1")
    assert len(others & web.running("v1")) == 8


def test_another_version_at_the_gate_replaces_the_canaries_and_keeps_the_way_back(web):
    web.gate()
    web.simulate("release").ended("awaiting_approval", ok=True)
    others = web.running("v1")
    web.aim_at("v3")
    web.simulate("release").ended("awaiting_approval", ok=True)
    assert (web.census(), web.running("v1")) == ({"v1": 8, "v3": 2}, others)
    assert_rollback_undoes(web, web.simulate)


def test_a_failure_after_the_share_restores_the_whole_group(web):
    web.on_check = lambda stage: setattr(web, "failing", stage == "everyone")
    web.simulate("release").ended("rolled_back", ok=False)
    web.assert_all_at("v1")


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


@pytest.mark.parametrize("recover", [assert_rerun_finishes, assert_rollback_undoes])
def test_a_release_that_stopped_in_its_surge_recovers(web, sandbox, recover):
    """tests/peers stops it after every write."""
    stop_in_process(web, writes=5)
    assert "slipway:surge" in sandbox.aws.tags("web")
    recover(web, web.simulate)
