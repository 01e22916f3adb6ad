"""The requests that start, read and stop an instance refresh."""

from .._module import Json
from .connection import Aws, AwsError
from .goals import Drift, Goal
from .groups import Group
from .refresh_plan import Refresh
from .templates import launch_settings


def start_refresh(aws: Aws, group: Group, goal: Goal, drift: Drift) -> str:
    # SkipMatching compares only templates and instance types: with it, a change of tags replaces nothing.
    skip_matching = not drift.by_tag and goal.preferences.get("SkipMatching", True)
    request: Json = {"Preferences": goal.preferences | {"SkipMatching": skip_matching}}
    # AWS saves a desired configuration only on success, and cannot roll back without one.
    if group.template and (goal.pin or goal.preferences.get("AutoRollback")):
        request["DesiredConfiguration"] = launch_settings(group, goal.pin or group.template.version)
    started = aws.call(
        "autoscaling", "StartInstanceRefresh", repeatable=False, AutoScalingGroupName=group.name, **request
    )
    return str(started["InstanceRefreshId"])


def recent_refreshes(aws: Aws, name: str) -> list[Refresh]:
    listed = aws.call("autoscaling", "DescribeInstanceRefreshes", AutoScalingGroupName=name, MaxRecords=10)
    return [Refresh.of(refresh) for refresh in listed["InstanceRefreshes"]]


def cancel_refresh(aws: Aws, name: str) -> None:
    try:
        aws.call("autoscaling", "CancelInstanceRefresh", AutoScalingGroupName=name)
    except AwsError as error:
        if error.code != "ActiveInstanceRefreshNotFound":
            raise


def save_version(aws: Aws, group: Group, version: str) -> None:
    aws.call(
        "autoscaling", "UpdateAutoScalingGroup", AutoScalingGroupName=group.name, **launch_settings(group, version)
    )
