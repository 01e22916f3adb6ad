"""A rollback takes bad instances out of traffic before it waits for any launch."""

import time

import pytest

from ansible_collections.slipway.rollout.plugins.module_utils._core import polling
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

LAUNCH = 60
AT_ONCE = {"min_healthy_percentage": 0}


@pytest.fixture(autouse=True)
def few_looks(clock, monkeypatch):
    monkeypatch.setattr(polling, "poll_pause", lambda waited: 3 if waited < 3 else LAUNCH / 2)


def released(sandbox, bad, size=10, new=NEW, **options):
    """A group in which `bad` instances run the release, and launches are slow from now on."""
    create(aws := sandbox.aws, size=size, target_group=True, HealthCheckType="ELB", **options)
    call("fleet_state", fleets=at(new, 100 * bad // size if bad < size else None, preferences=AT_ONCE))
    assert len(ids(aws, new)) == bad
    aws.seconds_to_launch = LAUNCH
    return aws


class Traffic:
    """What the load balancer sends requests to, after each write from now on."""

    def __init__(self, sandbox, new=NEW):
        aws, began = sandbox.aws, time.monotonic()
        self.fewest, self.bad_before_any_launch = len(aws.healthy("web")), None

        def note(record):
            if record.write:
                serving = set(aws.healthy("web"))
                self.fewest = min(self.fewest, len(serving))
                if time.monotonic() < began + LAUNCH / 2:
                    self.bad_before_any_launch = len(serving & ids(aws, new))

        sandbox.after_request = note


def roll_back(**preferences):
    return call("fleet_state", fleets=at(OLD, preferences=preferences), supersede=True, owner="7.ab12")


@pytest.mark.parametrize(
    ("bad", "size", "floor", "left", "fewest"),
    [
        (2, 10, None, 0, 8),
        (5, 10, 100, 0, 5),
        (1, 2, None, 0, 1),
        (6, 10, None, 5, 9),
        (10, 10, 70, 7, 7),
        (10, 10, 45, 5, 5),
        (3, 3, 0, 1, 1),
        (3, 3, None, 3, 3),
        (1, 1, 0, 1, 1),
    ],
)
def test_half_of_a_group_goes_whole_and_more_goes_as_far_as_the_floor(sandbox, bad, size, floor, left, fewest):
    aws = released(sandbox, bad, size)
    good, traffic = ids(aws, OLD), Traffic(sandbox)
    roll_back(min_healthy_percentage=floor)
    assert (traffic.bad_before_any_launch, traffic.fewest) == (left, fewest)
    assert (census(aws), len(aws.healthy("web")), good <= ids(aws)) == ({OLD: size}, size, True)
    assert settings(aws) == (OLD, (0, size, size), {})


def test_the_floor_is_the_groups_maintenance_policy_if_the_preferences_have_none(sandbox):
    released(sandbox, 4, 4, InstanceMaintenancePolicy={"MinHealthyPercentage": 50, "MaxHealthyPercentage": 100})
    traffic = Traffic(sandbox)
    roll_back()
    assert (traffic.bad_before_any_launch, traffic.fewest) == (2, 2)


def test_a_group_that_may_grow_does_so_while_it_evicts(sandbox):
    aws = released(sandbox, 10)
    traffic, began = Traffic(sandbox), time.monotonic()
    roll_back(min_healthy_percentage=90, max_healthy_percentage=190)
    assert (traffic.bad_before_any_launch, traffic.fewest, census(aws)) == (9, 9, {OLD: 10})
    assert time.monotonic() - began < 3 * LAUNCH


def test_good_instances_that_do_not_serve_are_no_capacity(sandbox):
    aws = released(sandbox, 2, 4)
    aws.unhealthy |= ids(aws, OLD)
    traffic = Traffic(sandbox)
    roll_back()
    assert (traffic.bad_before_any_launch, traffic.fewest, census(aws)) == (2, 2, {OLD: 4})


@pytest.mark.parametrize(("sick", "kept"), [(3, 1), (4, 4)], ids=["most", "all, which then all get requests"])
def test_bad_instances_that_do_not_serve_go_whatever_the_floor(sandbox, sick, kept):
    aws = released(sandbox, 4, 4)
    aws.unhealthy |= set(sorted(ids(aws))[:sick])
    failure("fleet_state", fleets=at(OLD), supersede=True, timeout=LAUNCH // 2)
    assert len(ids(aws, NEW)) == kept


def test_a_good_instance_whose_tags_lag_is_not_taken_for_a_bad_one(sandbox):
    aws = released(sandbox, 2, new=(new := ("r1", "1")), MaxSize=20)
    aws.seconds_of_tag_lag = 100
    aws.scale("web", 11)
    good, traffic = ids(aws, OLD), Traffic(sandbox, new)
    roll_back()
    assert (traffic.bad_before_any_launch, good <= ids(aws), census(aws)) == (0, True, {OLD: 11})


@pytest.mark.parametrize("writes", range(1, 8))
def test_a_rollback_in_the_middle_of_its_own_runs_swap_waits_for_no_launch(sandbox, monkeypatch, writes):
    aws = released(sandbox, 2)
    kill_after(monkeypatch, sandbox, writes, at(NEW, 40, preferences=BY_TWO), owner="7.ab12")
    good, traffic = ids(aws, OLD), Traffic(sandbox)
    roll_back()
    assert (traffic.bad_before_any_launch, good <= ids(aws), census(aws)) == (0, True, {OLD: 10})
    assert settings(aws) == (OLD, (0, 10, 10), {})


def test_a_rollback_in_the_middle_of_a_refresh_evicts_only_once_that_has_ended(sandbox, clock):
    aws = released(sandbox, 2)
    aws.seconds_per_instance = 2
    call("asg_refresh", name="web", launch_template_version=2, match_tags=[], wait=False)
    clock.skip(LAUNCH + 20)
    traffic, bad = Traffic(sandbox), set(aws.images("web")) - ids(aws, OLD)
    sandbox.requests.clear()
    roll_back()
    evicted = [one for record in sandbox.writes if record.action == TERMINATE for one in record.params["InstanceIds"]]
    assert (traffic.bad_before_any_launch, sorted(evicted), census(aws)) == (0, sorted(bad), {OLD: 10})


@pytest.mark.parametrize("fault", ["lose_reply", "server_error", "drop"])
def test_an_eviction_that_is_not_answered_takes_no_more_and_no_less(sandbox, fault):
    aws = released(sandbox, 4, 4)
    traffic = Traffic(sandbox)
    sandbox.fail(TERMINATE, fault)
    sandbox.fail("DescribeAutoScalingGroups", "stale", times=2, after=2)
    roll_back(min_healthy_percentage=50)
    assert (traffic.bad_before_any_launch, traffic.fewest, census(aws)) == (2, 2, {OLD: 4})


def test_more_instances_than_one_call_takes_all_go(sandbox):
    create(aws := sandbox.aws, size=102)
    call("fleet_state", fleets=at(NEW, preferences=AT_ONCE), supersede=True)
    assert (census(aws), aws.refreshes("web")) == ({NEW: 102}, [])


def test_check_mode_names_the_bad_instances_and_evicts_none(sandbox):
    aws = released(sandbox, 2)
    sandbox.requests.clear()
    result = call("fleet_state", fleets=at(OLD), supersede=True, check_mode=True)
    assert (result["changed"], sandbox.writes) == (True, [])
    assert set(result["groups"][0]["outdated_instances"]) == ids(aws, NEW)


@pytest.mark.parametrize(("preferences", "left"), [({}, 0), ({"scale_in_protected_instances": "Ignore"}, 2)])
def test_instances_that_the_group_protected_go_unless_the_preferences_say_otherwise(sandbox, preferences, left):
    aws = released(sandbox, 2)
    aws.protect("web", *ids(aws))
    good = ids(aws, OLD)
    roll_back(**preferences)
    assert (len(ids(aws, NEW)), good <= ids(aws)) == (left, True)


def test_bad_instances_do_not_wait_for_a_slow_cancel(sandbox):
    aws = released(sandbox, 2, new=(new := ("r1", "1")))
    aws.seconds_per_instance = 2 * LAUNCH
    aws.client("autoscaling").start_instance_refresh(AutoScalingGroupName="web")
    traffic = Traffic(sandbox, new)
    roll_back()
    assert (traffic.bad_before_any_launch, census(aws)) == (0, {OLD: 10})


def test_a_new_instance_whose_tags_lag_is_not_the_one_to_go(sandbox):
    aws = released(sandbox, 4, 4, new=("r1", "1"), MaxSize=8)
    aws.seconds_to_launch, aws.seconds_of_tag_lag = 0, 100
    roll_back()
    assert (census(aws), sum(one.action == TERMINATE for one in sandbox.writes)) == ({OLD: 4}, 4)
