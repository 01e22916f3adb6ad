"""Terraform's AWS provider and amazon.aws agree with our module about the same groups."""

import pytest

from tests.peers.clients import AmazonAws, Tofu
from tests.playbook import run_tasks, task

GROUPS = ["orders-canary", "orders-main"]


def tags(team, propagate=True):
    return [
        {"key": "team", "value": team, "propagate_at_launch": propagate},
        {"key": "cost centre", "value": "Zürich & <Genève>", "propagate_at_launch": False},
        {"key": "empty", "value": "", "propagate_at_launch": True},
    ]


def our_tags(wanted):
    return run_tasks([task("Tag", "asg_tags", {"names": GROUPS, "tags": wanted})]).succeeded()


@pytest.fixture(autouse=True)
def groups(sandbox):
    for name in GROUPS:
        sandbox.aws.create_group(name, tags={"foreign": "kept"})


def test_provider_and_asg_tags_each_find_the_others_work_done(sandbox, tmp_path):
    tofu = Tofu(sandbox, tmp_path, "aws")
    tofu.declare_tags(GROUPS, tags("payments"))
    tofu.apply()
    sandbox.requests.clear()
    assert (our_tags(tags("payments")).changed, sandbox.writes) == (False, [])

    tofu.declare_tags(GROUPS, tags("billing", propagate=False))
    assert tofu.plans_changes()
    assert our_tags(tags("billing", propagate=False)).changed
    assert not tofu.plans_changes()

    tofu.destroy()
    assert [sandbox.aws.tags(name) for name in GROUPS] == [{"foreign": "kept"}] * 2


def test_amazon_aws_and_asg_tags_each_find_the_others_work_done(sandbox, tmp_path):
    amazon = AmazonAws(sandbox, tmp_path)
    assert amazon.run(amazon.tag_task(GROUPS, {"team": "payments"})).changed
    assert not our_tags({"team": "payments"}).changed
    assert our_tags({"team": "billing"}).changed

    sandbox.requests.clear()
    amazon.run(amazon.tag_task(GROUPS, {"team": "billing"}))
    # Its `changed` tells nothing: it is true for any group with a tag that the task does not list.
    actions = {record.action for record in sandbox.requests}
    assert "DescribeAutoScalingGroups" in actions
    assert not actions & {"CreateOrUpdateTags", "DeleteTags"}


def test_amazon_aws_starts_and_follows_a_refresh(sandbox, tmp_path):
    before = {instance["id"] for instance in sandbox.aws.instances(GROUPS[0])}
    start = {"amazon.aws.autoscaling_instance_refresh": {"name": GROUPS[0], "state": "started"}}
    follow = {
        "amazon.aws.autoscaling_instance_refresh_info": {"name": GROUPS[0]},
        "register": "found",
        "until": "found.instance_refreshes[0].status == 'Successful'",
        "delay": 1,
    }
    AmazonAws(sandbox, tmp_path).run(start, follow)
    after = {instance["id"] for instance in sandbox.aws.instances(GROUPS[0])}
    assert (len(after), after & before) == (2, set())
