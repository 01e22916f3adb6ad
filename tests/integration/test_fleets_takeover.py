"""A group that a rollback, a later run or its own scaling takes from a task that is replacing its instances."""

import time

import pytest

from ansible_collections.slipway.rollout.plugins.module_utils._asg.replace import converge
from tests.integration.test_fleets import STAMP, fleet
from tests.integration.test_fleets_shares import (
    BY_TWO,
    NEW,
    OLD,
    TERMINATE,
    at,
    census,
    create,
    ids,
    kill_after,
    settings,
)
from tests.modules import call, failure
from tests.releasing.interruptions import once_before

pytestmark = pytest.mark.usefixtures("clock")
RECORD, SURGE = "slipway:release", "slipway:surge"
UPDATE, CANCEL = "UpdateAutoScalingGroup", "CancelInstanceRefresh"
SHARE = at(NEW, 20, preferences=BY_TWO)
GROWN = 3  # The writes after which a share's group has grown.


@pytest.fixture
def aws(sandbox):
    create(sandbox.aws, MaxSize=20)
    return sandbox.aws


def recording(fleets, value, *expected):
    return [fleets[0] | {"records": {"web": {"write": {RECORD: value}, "expect": {RECORD: list(expected)}}}}]


def put_tag(aws, key, value):
    tag = {"ResourceId": "web", "ResourceType": "auto-scaling-group", "Key": key, "Value": value}
    aws.client("autoscaling").create_or_update_tags(Tags=[tag | {"PropagateAtLaunch": False}])


def on_nth(sandbox, hook, number, matches, event):
    """Something else happens just before or after the nth matching request."""
    matched = []

    def watch(record):
        matched.extend([record] * matches(record))
        if len(matched) == number:
            setattr(sandbox, hook, None)
            event()

    setattr(sandbox, hook, watch)


def is_terminate(record):
    return record.action == TERMINATE


def start_refresh(aws, name="web", version="2"):
    desired = {"LaunchTemplate": {"LaunchTemplateName": name, "Version": version}}
    aws.client("autoscaling").start_instance_refresh(AutoScalingGroupName=name, DesiredConfiguration=desired)


class TestRollback:
    @pytest.mark.parametrize("fleets", [at(OLD), at(OLD, refresh=False), [fleet()]], ids=["whole", "launch", "empty"])
    def test_it_cancels_a_refresh_that_has_replaced_nothing_yet(self, aws, sandbox, fleets):
        aws.seconds_per_instance, old = 60, ids(aws)
        start_refresh(aws)
        predicted = call("fleet_state", check_mode=True, fleets=fleets, supersede=True)
        result = call("fleet_state", fleets=fleets, supersede=True)
        assert ([one["Status"] for one in aws.refreshes("web")], ids(aws)) == (["Cancelled"], old)
        assert (predicted["changed"], result["changed"], predicted["diff"]) == (True, True, result["diff"])

    @pytest.mark.parametrize("obstacle", ["Standby", "Terminate", "DescribeInstanceRefreshes", "DescribeTags", CANCEL])
    def test_the_group_launches_the_way_back_whatever_fails(self, aws, sandbox, obstacle):
        call("fleet_state", fleets=at(NEW))
        client, aws.seconds_per_instance = aws.client("autoscaling"), 0
        if obstacle == "Standby":
            standby = {"InstanceIds": [min(ids(aws))], "ShouldDecrementDesiredCapacity": True}
            client.enter_standby(AutoScalingGroupName="web", **standby)
        elif obstacle == "Terminate":
            aws.suspend("web", obstacle)
        else:
            aws.seconds_per_instance = 600
            client.start_instance_refresh(AutoScalingGroupName="web")
            sandbox.fail(obstacle, "denied", times=99)
        failure("fleet_state", fleets=at(OLD), supersede=True)
        assert settings(aws)[0] == OLD

    def test_every_group_is_stopped_and_set_back_before_any_instance_is_replaced(self, aws, sandbox):
        aws.create_group("api", tags={STAMP: "r1"}, template_versions=3, template_version=2)
        call("fleet_state", fleets=at(NEW))
        aws.seconds_per_instance = 5
        start_refresh(aws, "api", "3")
        sandbox.requests.clear()
        records = {"api": {"write": {RECORD: "reverting"}}}
        call("fleet_state", fleets=at(OLD, groups=["web", "api"], records=records), supersede=True)
        done = [one for one in sandbox.writes if one.status == 200]
        of_api = [one.action for one in done if "'api'" in str(one.params)]
        assert of_api[:4] == ["CreateOrUpdateTags", CANCEL, "CreateOrUpdateTags", UPDATE]
        first = next(at for at, one in enumerate(done) if one.action == TERMINATE or SURGE in str(one.params))
        assert sum("LaunchTemplate" in one.params for one in done[:first]) == 2

    @pytest.mark.parametrize("new", [NEW, ("r1", "1")], ids=["image", "config"])
    def test_it_retires_protected_bad_instances_and_no_good_one(self, aws, sandbox, monkeypatch, new):
        good = ids(aws)
        aws.client("autoscaling").update_auto_scaling_group(
            AutoScalingGroupName="web", NewInstancesProtectedFromScaleIn=True
        )
        kill_after(monkeypatch, sandbox, GROWN, at(new, 20, preferences=BY_TWO))
        call("fleet_state", fleets=at(OLD), supersede=True)
        assert (ids(aws), settings(aws)) == (good, (OLD, (0, 10, 20), {}))

    def test_one_that_was_killed_keeps_the_good_instances_that_it_launched(self, aws, sandbox, monkeypatch):
        call("fleet_state", fleets=at(("r1", "1"), 10))
        aws.seconds_to_launch = 120
        kill_after(monkeypatch, sandbox, 2, at(OLD))
        good = ids(aws, OLD)
        call("fleet_state", fleets=at(OLD), supersede=True)
        assert (ids(aws), len(aws.healthy("web"))) == (good, 10)

    # The release's first two writes are its record and its claim, and the last only removes the surge's tag.
    @pytest.mark.parametrize("write", range(3, 13))
    def test_it_takes_a_swap_over_just_before_any_write_of_a_release(self, sandbox, write):
        create(aws := sandbox.aws)
        back = {"fleets": recording(at(OLD), "reverting", "started"), "supersede": True}
        on_nth(sandbox, "before_request", write, lambda record: record.write, lambda: call("fleet_state", **back))
        error = failure("fleet_state", fleets=recording(SHARE, "started", None))
        assert (error.cause, census(aws), settings(aws)[:2]) == ("conflict", {OLD: 10}, (OLD, (0, 10, 10)))


class TestOwners:
    def test_a_task_stops_writing_once_a_rival_has_the_record(self, aws, sandbox):
        on_nth(sandbox, "after_request", 1, lambda one: one.action == UPDATE, lambda: put_tag(aws, RECORD, "theirs"))
        error = failure("fleet_state", fleets=recording(SHARE, "ours", None))
        assert (error.cause, sandbox.writes[-1].action, len(ids(aws))) == ("conflict", UPDATE, 12)

    def test_a_releases_surge_goes_only_to_a_task_that_holds_its_records(self, aws, sandbox, monkeypatch):
        kill_after(monkeypatch, sandbox, GROWN, SHARE, owner="7.ab12")
        sandbox.requests.clear()
        for error in (failure("fleet_state", fleets=at(NEW)), failure("asg_refresh", name="web")):
            assert (error.cause, str(error).startswith('"7.ab12" has added'), sandbox.writes) == ("conflict", True, [])
        canaries = ids(aws, NEW)
        call("fleet_state", fleets=recording(SHARE, "started", None), owner="7.cd34")
        assert (ids(aws, NEW), settings(aws)) == (canaries, (OLD, (0, 10, 20), {RECORD: "started"}))

    def test_a_task_whose_surge_was_taken_over_leaves_it_alone_even_when_it_fails(self, aws, sandbox):
        def take_over():
            put_tag(aws, SURGE, aws.tags("web")[SURGE].replace("first", "second"))

        aws.seconds_to_launch = 600
        on_nth(sandbox, "after_request", 1, lambda one: one.action == UPDATE, take_over)
        assert "Timed out" in str(failure("fleet_state", fleets=SHARE, owner="first", timeout=1))
        assert (sandbox.writes[-1].action, len(ids(aws))) == (UPDATE, 12)

    @pytest.mark.parametrize("goal", [at(("r1", "1"), 20), [fleet()]], ids=["share", "empty"])
    def test_the_surge_of_a_stage_that_is_no_longer_wanted_goes_with_its_instances(
        self, aws, sandbox, monkeypatch, goal
    ):
        call("fleet_state", fleets=at(("r1", "1"), 20))
        at_the_gate = ids(aws)
        kill_after(monkeypatch, sandbox, GROWN, at(("r1", "1")))
        assert len(ids(aws)) == 11
        call("fleet_state", fleets=goal)
        assert (len(ids(aws, OLD) & at_the_gate), settings(aws)[1:]) == (8, ((0, 10, 20), {}))

    def test_a_rerun_counts_the_warmup_from_when_instances_were_in_service(self, aws, sandbox, monkeypatch, clock):
        aws.seconds_to_launch, share = 120, at(NEW, 20, preferences=BY_TWO | {"instance_warmup": 60})
        kill_after(monkeypatch, sandbox, GROWN, share)
        clock.skip(120)
        in_service, canaries, retired = time.monotonic(), ids(aws, NEW), []
        on_nth(sandbox, "before_request", 1, is_terminate, lambda: retired.append(time.monotonic()))
        call("fleet_state", fleets=share)
        assert (retired[0] - in_service >= 60, ids(aws, NEW), len(ids(aws))) == (True, canaries, 10)


class TestSizes:
    @pytest.mark.parametrize("capacity", [10, 20, 6])
    @pytest.mark.parametrize("terminate", [1, 2])
    @pytest.mark.parametrize(("hook", "stated"), [("before", True), ("before", False), ("after", True)])
    def test_a_capacity_that_is_set_as_a_swap_ends_is_kept(self, aws, sandbox, capacity, terminate, hook, stated):
        def scale():
            aws.protect("web", *ids(aws, OLD) if capacity == 10 else ids(aws, NEW))  # So our choice stays, or goes.
            aws.scale("web", capacity)
            aws.client("autoscaling").set_instance_protection(
                AutoScalingGroupName="web", InstanceIds=sorted(ids(aws)), ProtectedFromScaleIn=False
            )

        aws.terminations_state_capacity = stated
        on_nth(sandbox, f"{hook}_request", terminate, is_terminate, scale)
        call("fleet_state", fleets=SHARE)
        assert (settings(aws), len(ids(aws))) == ((OLD, (0, capacity, 20), {}), capacity)

    @pytest.mark.parametrize("capacity", [6, 20])
    def test_a_late_read_of_a_capacity_that_the_surge_overwrote_leaves_no_surge(self, aws, sandbox, capacity):
        def scale():
            aws.scale("web", capacity)
            sandbox.fail("DescribeAutoScalingGroups", "stale", 2)

        with once_before(sandbox, lambda record: record.action == UPDATE, scale):
            call("fleet_state", fleets=SHARE)
        assert settings(aws) == (OLD, (0, 10, 20), {})

    def test_a_scale_out_is_not_taken_for_a_surge_that_never_grew(self, aws, sandbox, monkeypatch):
        assert kill_after(monkeypatch, sandbox, 1, SHARE)
        aws.scale("web", 12)
        call("fleet_state", fleets=at(OLD), supersede=True)
        assert settings(aws) == (OLD, (0, 12, 20), {})

    def test_a_termination_whose_reply_is_lost_is_not_sent_again(self, aws, sandbox):
        sandbox.fail(TERMINATE, "lose_reply")
        on_nth(sandbox, "after_request", 1, is_terminate, lambda: sandbox.fail("DescribeAutoScalingGroups", "stale", 3))
        call("fleet_state", fleets=SHARE)
        assert (sum(map(is_terminate, sandbox.writes)), settings(aws)[1], len(ids(aws))) == (2, (0, 10, 20), 10)

    def test_a_failure_takes_the_surge_back_though_its_last_read_is_from_before_it(self, aws, sandbox, monkeypatch):
        def time_out(*arguments, as_shipped=converge._time_out):
            sandbox.fail("DescribeAutoScalingGroups", "stale")
            as_shipped(*arguments)

        call("fleet_state", fleets=at(new := ("r1", "1"), 20, preferences=BY_TWO))
        aws.seconds_to_launch = 600
        monkeypatch.setattr(converge, "_time_out", time_out)
        failure("fleet_state", fleets=at(new, preferences=BY_TWO), timeout=60)
        assert settings(aws) == (new, (0, 10, 20), {})

    def test_a_failure_takes_a_whole_batch_back_though_aws_states_no_capacity(self, aws):
        aws.terminations_state_capacity, aws.seconds_to_launch, old = False, 600, ids(aws)
        failure("fleet_state", fleets=SHARE, timeout=60, keep_going=True)
        assert (ids(aws), settings(aws)) == (old, (OLD, (0, 10, 20), {}))


class TestConfirm:
    @pytest.mark.parametrize(("size", "percent"), [(6, 20), (3, 50)])
    def test_the_replacement_of_a_canary_is_no_scale_out(self, sandbox, clock, size, percent):
        create(aws := sandbox.aws, size=size)
        clock.skip(60)
        call("fleet_state", fleets=at(NEW, percent))
        clock.skip(60)
        terminate = aws.client("autoscaling").terminate_instance_in_auto_scaling_group
        terminate(InstanceId=min(ids(aws, NEW)), ShouldDecrementDesiredCapacity=False)
        error = failure("fleet_state", fleets=at(NEW, percent, confirm=True))
        assert (error.cause, str(error).endswith("and needs 2.")) == ("unconfirmed", True)

    @pytest.mark.parametrize("awaited", ["web", "api"])
    def test_a_record_that_a_rival_writes_during_the_wait_stays(self, aws, sandbox, awaited):
        def rival():
            put_tag(aws, RECORD, "theirs")
            aws.tags_appear.clear()

        aws.create_group("api", tags={STAMP: "r0"}, MaxSize=20)
        aws.seconds_of_tag_lag = 600
        aws.scale(awaited, 11)
        on_nth(sandbox, "after_request", 2, lambda one: one.action == "DescribeTags", rival)
        fleets = [*recording(at(OLD, confirm=True), "passed", None), *at(OLD, confirm=True, name="api", groups=["api"])]
        assert (failure("fleet_state", fleets=fleets).cause, sandbox.writes) == ("conflict", [])


@pytest.mark.parametrize(
    ("module", "arguments", "action"),
    [
        ("fleet_state", {"fleets": [fleet(launch_template_version=2, refresh=False)]}, UPDATE),
        ("fleet_state", {"fleets": SHARE}, "CreateOrUpdateTags"),
        ("asg_refresh", {"name": "web", "launch_template_version": 2}, "StartInstanceRefresh"),
    ],
)
def test_a_write_whose_reply_is_lost_is_a_change_though_all_else_is_then_denied(
    aws, sandbox, module, arguments, action
):
    def fault(record):
        if any(one.fault for one in sandbox.writes):
            return "denied"
        return "lose_reply" if record.action == action else None

    sandbox.before_request = fault
    assert failure(module, **arguments).details["changed"]
