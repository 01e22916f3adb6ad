"""Tagging Auto Scaling groups, beside boto3, amazon.aws and Terraform's provider."""

import json
import sys
from contextlib import contextmanager
from dataclasses import dataclass

from tests.benchmarks.bench import HERE, OURS, Contender
from tests.benchmarks.tables import Measure, report
from tests.peers.clients import AmazonAws, Command, Tofu
from tests.playbook import task
from tests.sandbox.environment import REGION

TAGS = {f"key-{number}": f"value-{number}" for number in range(10)}
CHANGING = "key-0"
LATENCY = 0.05
INSTANCES_A_GROUP = 100


@dataclass(frozen=True)
class Groups:
    """Groups that carry TAGS. Sets of different sizes get a region each, so that none slows the sandbox for another."""

    aws: object
    names: list
    region: str

    @classmethod
    def create(cls, aws, number, region=REGION, size=2):
        names = [f"group-{index:04}" for index in range(number)]
        for name in names:
            aws.create_group(name, region=region, size=size, tags=TAGS)
        return cls(aws, names, region)

    def tag_task(self, **arguments):
        return task("Tag", "asg_tags", {"region": self.region, "tags": TAGS, "propagate_at_launch": True, **arguments})

    @contextmanager
    def one_value_wrong(self):
        wrong = {"ResourceType": "auto-scaling-group", "Key": CHANGING, "Value": "old", "PropagateAtLaunch": True}
        for start in range(0, len(self.names), 25):
            tags = [{**wrong, "ResourceId": name} for name in self.names[start : start + 25]]
            self.aws.client("autoscaling", self.region).create_or_update_tags(Tags=tags)
        yield
        assert all(self.aws.tags(name, self.region) == TAGS for name in self.names), "a group has the wrong tags"

    @contextmanager
    def one_value_wrong_on_instances_too(self):
        for name in self.names:
            ids = [instance["id"] for instance in self.aws.instances(name, self.region)]
            self.aws.client("ec2", self.region).create_tags(Resources=ids, Tags=[{"Key": CHANGING, "Value": "old"}])
        with self.one_value_wrong():
            yield
        values = {one["tags"][CHANGING] for name in self.names for one in self.aws.instances(name, self.region)}
        assert values == {TAGS[CHANGING]}, "an instance has the wrong tags"


def bare_boto3(bench, groups):
    (bench.folder / "wanted.json").write_text(json.dumps({"names": groups.names, "tags": TAGS}))
    return Command([sys.executable, HERE / "bare_boto3.py", "wanted.json"], bench.sandbox.env, bench.folder)


def unchanged(bench):
    """Tags on 100 groups, nothing to change"""
    sandbox = bench.sandbox
    groups = Groups.create(sandbox.aws, 100)
    amazon, tofu = AmazonAws(sandbox, bench.folder), Tofu(sandbox, bench.folder / "tofu", "aws")
    tofu.declare_tags(groups.names, [{"key": key, "value": TAGS[key], "propagate_at_launch": True} for key in TAGS])
    tofu.apply()

    @contextmanager
    def keeping_tags():
        yield
        assert len(sandbox.requests) >= len(groups.names), "it did not look at every group"
        assert all(sandbox.aws.tags(name) == TAGS for name in groups.names), "a group has the wrong tags"

    figures = ours, empty, bare, terraform, loop = bench.race(
        Contender(OURS, bench.play(groups.tag_task(names=groups.names)), bench.reading_only),
        bench.empty_playbook(),
        Contender("A bare boto3 script", bare_boto3(bench, groups), bench.reading_only),
        Contender("OpenTofu, 1,000 resources", tofu.command("apply", "-auto-approve"), bench.reading_only, most_runs=1),
        Contender(
            "An amazon.aws loop",
            bench.play(amazon.tag_task(groups.names, TAGS), env=amazon.env),
            keeping_tags,
            most_runs=1,
        ),
    )
    measures = [
        Measure("CPU, against the empty playbook plus the script", ours.cpu / (empty.cpu + bare.cpu)),
        Measure("OpenTofu's CPU, against ours", terraform.cpu / ours.cpu),
        Measure("amazon.aws's CPU, against ours", loop.cpu / ours.cpu),
    ]
    return report(figures, measures)


def changed(bench):
    """One value on 100 groups, with 50 ms of latency"""
    groups = Groups.create(bench.sandbox.aws, 100)
    bench.sandbox.latency = LATENCY
    figures = ours, bare = bench.race(
        Contender(OURS, bench.play(groups.tag_task(names=groups.names)), groups.one_value_wrong),
        Contender("A serial bare boto3 script", bare_boto3(bench, groups), groups.one_value_wrong),
    )
    measures = [
        Measure("Wall time, against the script", ours.wall / bare.wall),
    ]
    return report(figures, measures)


def many_groups(bench):
    """One value on 1,000 groups"""

    def contender(number, region):
        groups = Groups.create(bench.sandbox.aws, number, region)
        command = bench.play(groups.tag_task(names=groups.names))
        return Contender(f"{OURS}, {number:,} groups", command, groups.one_value_wrong)

    return growth(*bench.race(contender(100, "eu-west-1"), contender(1000, "eu-west-2")))


def many_instances(bench):
    """One value on 10,000 instances, found by a selector"""

    def contender(number, region):
        groups = Groups.create(bench.sandbox.aws, number // INSTANCES_A_GROUP, region, INSTANCES_A_GROUP)
        command = bench.play(groups.tag_task(selector={"key-1": TAGS["key-1"]}, update_instances=True))
        return Contender(f"{OURS}, {number:,} instances", command, groups.one_value_wrong_on_instances_too)

    return growth(*bench.race(contender(1000, "eu-west-1"), contender(10_000, "eu-west-2")))


def growth(tenth, whole):
    measures = [
        Measure("Wall time, against a tenth of the size", whole.wall / tenth.wall),
        Measure("Memory, against a tenth of the size", whole.megabytes / tenth.megabytes),
    ]
    return report([tenth, whole], measures)
