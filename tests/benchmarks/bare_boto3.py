"""The least that a script can do to tag groups: one read, then one write after another. Takes a JSON file."""

import json
import sys
from pathlib import Path

import boto3


def main(names, tags):
    client = boto3.client("autoscaling")
    found = client.describe_auto_scaling_groups(AutoScalingGroupNames=names, MaxRecords=100, IncludeInstances=False)
    for group in found["AutoScalingGroups"]:
        present = {tag["Key"]: tag["Value"] for tag in group["Tags"]}
        common = {"ResourceId": group["AutoScalingGroupName"], "ResourceType": "auto-scaling-group"}
        if writes := [
            {**common, "Key": key, "Value": value, "PropagateAtLaunch": True}
            for key, value in tags.items()
            if present.get(key) != value
        ]:
            client.create_or_update_tags(Tags=writes)


if __name__ == "__main__":
    main(**json.loads(Path(sys.argv[1]).read_text()))
