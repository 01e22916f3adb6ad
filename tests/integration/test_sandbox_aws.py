"""Where the sandbox is stricter than moto, through boto3."""

import boto3
import pytest
from botocore.exceptions import ClientError


@pytest.fixture
def autoscaling(sandbox):
    sandbox.aws.create_group("web", tags={"team": "payments"})
    return sandbox.aws.client("autoscaling")


def tag(key, value="v", group="web", without=None):
    fields = {"ResourceId": group, "ResourceType": "auto-scaling-group", "PropagateAtLaunch": True}
    return {name: item for name, item in {"Key": key, "Value": value, **fields}.items() if name != without}


def many(count, prefix="k"):
    return [tag(f"{prefix}{number}") for number in range(count)]


@pytest.mark.parametrize(
    "bad",
    [
        many(25),
        [tag("k" * 129)],
        [tag("k", "v" * 257)],
        [tag("k", "\x01")],
        [tag("aws:mine")],
        [tag("k", without="ResourceType")],
        [tag("k", without="PropagateAtLaunch")],
        [tag("k", group="missing")],
    ],
)
def test_one_bad_tag_fails_the_whole_call(sandbox, autoscaling, bad):
    with pytest.raises(ClientError, match="ValidationError"):
        autoscaling.create_or_update_tags(Tags=[tag("good"), *bad])
    assert sandbox.aws.tags("web") == {"team": "payments"}


def test_group_holds_fifty_tags_beside_awss_own(sandbox):
    sandbox.aws.create_group("web", tags={"aws:cloudformation:stack-name": "stack"})
    autoscaling = sandbox.aws.client("autoscaling")
    autoscaling.create_or_update_tags(Tags=many(25, "a"))
    autoscaling.create_or_update_tags(Tags=many(25, "b"))
    with pytest.raises(ClientError, match="LimitExceeded"):
        autoscaling.create_or_update_tags(Tags=[tag("more")])
    with pytest.raises(ClientError, match="reserved"):
        autoscaling.delete_tags(Tags=[tag("aws:cloudformation:stack-name", without="Value")])
    assert len(sandbox.aws.tags("web")) == 51


@pytest.mark.parametrize("value", ["", " padded ", "é<&>\"'😀", "a\tb\nc", "a\r\nb", "<RequestId>x</RequestId>"])
def test_value_comes_back_as_written(autoscaling, value):
    autoscaling.create_or_update_tags(Tags=[tag("team", value)])
    assert autoscaling.describe_auto_scaling_groups()["AutoScalingGroups"][0]["Tags"] == [tag("team", value)]


def test_delete_with_a_wrong_value_keeps_the_tag(sandbox, autoscaling):
    autoscaling.delete_tags(Tags=[tag("team", "wrong")])
    assert sandbox.aws.tags("web") == {"team": "payments"}
    autoscaling.delete_tags(Tags=[tag("team", without="Value")])
    assert sandbox.aws.tags("web") == {}


def test_tags_page_and_filter(autoscaling):
    autoscaling.create_or_update_tags(Tags=[*many(24), tag("private") | {"PropagateAtLaunch": False}])
    filters = [{"Name": "propagate-at-launch", "Values": ["true"]}]
    pages = autoscaling.get_paginator("describe_tags").paginate(Filters=filters, PaginationConfig={"PageSize": 10})
    assert [len(page["Tags"]) for page in pages] == [10, 10, 5]


def test_groups_page_and_filter_and_can_leave_out_instances(sandbox, autoscaling):
    for number in range(101):
        sandbox.aws.create_group(f"app-{number}", size=1, tags={"app": "orders"})
    paginator = autoscaling.get_paginator("describe_auto_scaling_groups")
    filters = [{"Name": "tag:app", "Values": ["orders", "billing"]}]
    pages = [page["AutoScalingGroups"] for page in paginator.paginate(Filters=filters, IncludeInstances=False)]
    assert [len(page) for page in pages] == [50, 50, 1]
    assert "Instances" not in pages[0][0]
    names = [f"app-{number}" for number in range(100)]
    named = autoscaling.describe_auto_scaling_groups(AutoScalingGroupNames=names, MaxRecords=100)
    assert (len(named["AutoScalingGroups"]), named.get("NextToken")) == (100, None)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"AutoScalingGroupNames": [str(number) for number in range(51)]}, "ValidationError"),
        ({"MaxRecords": 101}, "ValidationError"),
        ({"NextToken": "nonsense"}, "InvalidNextToken"),
        ({"Filters": [{"Name": "colour", "Values": ["red"]}]}, "ValidationError"),
        ({"Filters": [{"Name": "tag:app", "Values": list("abcdef")}]}, "ValidationError"),
    ],
)
def test_describe_past_a_limit_is_refused(autoscaling, arguments, code):
    with pytest.raises(ClientError, match=code):
        autoscaling.describe_auto_scaling_groups(**arguments)


def test_update_changes_only_what_it_names(sandbox):
    sandbox.aws.create_group("web", mixed=True, HealthCheckType="ELB")
    before = sandbox.aws.group("web")
    changes = {"DefaultCooldown": 7, "TerminationPolicies": ["OldestInstance"]}
    sandbox.aws.client("autoscaling").update_auto_scaling_group(AutoScalingGroupName="web", **changes)
    assert sandbox.aws.group("web") == before | changes


def test_metrics_can_be_disabled(sandbox, autoscaling):
    metrics = ["GroupMinSize", "GroupMaxSize"]
    autoscaling.enable_metrics_collection(AutoScalingGroupName="web", Metrics=metrics, Granularity="1Minute")
    autoscaling.disable_metrics_collection(AutoScalingGroupName="web", Metrics=["GroupMinSize"])
    assert [each["Metric"] for each in sandbox.aws.group("web")["EnabledMetrics"]] == ["GroupMaxSize"]


def test_tags_and_template_reach_only_instances_launched_later(sandbox):
    sandbox.aws.create_group("web", size=1, tags={"team": "old"}, template_versions=2)
    autoscaling = sandbox.aws.client("autoscaling")
    autoscaling.create_or_update_tags(Tags=[tag("team", "new"), tag("private") | {"PropagateAtLaunch": False}])
    template = {"LaunchTemplateName": "web", "Version": "$Latest"}
    autoscaling.update_auto_scaling_group(AutoScalingGroupName="web", LaunchTemplate=template, DesiredCapacity=2)
    old, new = sandbox.aws.instances("web")
    assert [(each["tags"]["team"], each["template_version"]) for each in (old, new)] == [("old", "1"), ("new", "2")]
    assert "private" not in new["tags"]


def test_instance_tags_page_and_take_200_filter_values_in_all(sandbox):
    sandbox.aws.create_group("web", size=201, tags={"team": "payments"})
    ec2 = sandbox.aws.client("ec2")
    ids = [instance["id"] for instance in sandbox.aws.instances("web")]
    key = {"Name": "key", "Values": ["te*"]}
    filters = [{"Name": "resource-id", "Values": ids[:199]}, key]
    pages = ec2.get_paginator("describe_tags").paginate(Filters=filters, PaginationConfig={"PageSize": 150})
    assert [len(page["Tags"]) for page in pages] == [150, 49]
    with pytest.raises(ClientError, match="FilterLimitExceeded"):
        ec2.describe_tags(Filters=[{"Name": "resource-id", "Values": ids[:200]}, key])


def test_instances_filter_by_tag_and_state(sandbox, autoscaling):
    sandbox.aws.create_group("other")
    gone = sandbox.aws.instances("web")[0]["id"]
    autoscaling.terminate_instance_in_auto_scaling_group(InstanceId=gone, ShouldDecrementDesiredCapacity=False)
    filters = [{"Name": "tag:team", "Values": ["payments"]}, {"Name": "instance-state-name", "Values": ["running"]}]
    found = sandbox.aws.client("ec2").describe_instances(Filters=filters)["Reservations"]
    assert [each["Instances"][0]["InstanceId"] for each in found] == [
        each["id"] for each in sandbox.aws.instances("web")
    ]


def test_assumed_role_sees_only_its_own_account_and_region(sandbox, autoscaling):
    sandbox.aws.create_group("theirs", account="222222222222", region="us-east-2")
    sandbox.aws.create_group("elsewhere", account="222222222222")
    session = boto3.Session()
    role = session.client("sts").assume_role(RoleArn="arn:aws:iam::222222222222:role/release", RoleSessionName="test")
    keys = [role["Credentials"][name] for name in ("AccessKeyId", "SecretAccessKey", "SessionToken")]
    groups = boto3.Session(*keys, "us-east-2").client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    assert [group["AutoScalingGroupName"] for group in groups] == ["theirs"]
    assert sandbox.writes == []


@pytest.mark.parametrize(
    ("service", "method", "action", "code"),
    [
        ("ec2", "describe_tags", "DescribeTags", "UnauthorizedOperation"),
        ("cloudwatch", "describe_alarms", "DescribeAlarms", "AccessDenied"),
    ],
)
def test_each_service_refuses_in_its_own_protocol(sandbox, service, method, action, code):
    sandbox.fail(action, "denied")
    with pytest.raises(ClientError, match=code):
        getattr(boto3.Session().client(service), method)()
