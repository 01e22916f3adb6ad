"""The clouds as version 1.0.0 left them after each of its writes, and how today's code must go on from there."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.releasing.project import SERVICE, STAMP, Project, spec

RECORDED = yaml.safe_load((Path(__file__).parent / "format_1" / "writes.yml").read_text())
DAY = "2026-03-02"


@dataclass(frozen=True)
class Point:
    """A two-stage release of v2 over v1, gated on "everyone", and killed after some writes of one of its runs."""

    shape: str  # "pins", "traffic" (no fleets) or "no_service"
    run: str
    count: int

    def __str__(self):
        return f"{self.shape}-{self.run}-{self.count}"

    @property
    def writes(self):
        runs = RECORDED[self.shape]["runs"]
        finished = [*runs["release"], *runs["approval"]]
        before = {"release": [], "failure": runs["release"][:-1], "approval": runs["release"]}.get(self.run, finished)
        return [*before, *runs[self.run][: self.count]]

    @property
    def old(self):
        return {"pins": {"v1", ("v1", 1)}, "traffic": {"v1"}, "no_service": {"v1", ("v1", 1)}}[self.shape]

    @property
    def new(self):
        return {"pins": {"v2", ("v2", 2)}, "traffic": {"v2"}, "no_service": {"v1", ("v1", 2)}}[self.shape]


POINTS = [
    Point(shape, run, count + 1)
    for shape, recorded in RECORDED.items()
    for run, writes in recorded["runs"].items()
    for count in range(len(writes))
]


@contextlib.contextmanager
def left_by_1_0(point, sandbox, folder):
    sandbox.google.today = DAY
    with Project(sandbox, folder) as project:
        if point.shape == "traffic":
            project.use_traffic_stages()
        elif point.shape == "no_service":
            del project.manifest["service"]
        project.pin(2)
        project.gate()
        for write in point.writes:
            _replay(project, write)
        sandbox.google.today = None
        yield project


def _replay(project, write):
    google, aws = project.sandbox.google, project.sandbox.aws
    if title := write.get("config"):
        google.deploy(SERVICE, {"openapi.json": spec(title)}, rollout=False)
    if rollout_id := write.get("rollout"):
        strategy = {"trafficPercentStrategy": {"percentages": write["traffic"]}}
        google.services[SERVICE].add_rollout(DAY, "SUCCESS", strategy, rollout_id)
    for group in project.groups:
        for key, value in write.get(group, {}).items():
            if key == "stamp":
                project.set_tag(group, STAMP, value, propagate=True)
            elif key == "template":
                project.save_template(group, value)
            elif key == "instances":
                aws.scale(group, 0)
                aws.scale(group, 2)
                assert project.running(group) == {(project.title(value[0]), int(value[1]))}
            else:
                project.set_tag(group, key, value)


def served(project):
    return project.everywhere() | project.running()


def assert_release_goes_on(project, point):
    if point.run in ("release", "failure"):
        project.simulate("release").ended("awaiting_approval", ok=True)
        assert project.traffic().get("v2", 0) <= 10
        assert not project.sandbox.aws.refreshes("main")
    result = project.simulate("release", approve="everyone")
    assert result.status in ("released", "unchanged"), result.message
    assert served(project) == point.new
    if point.run != "approval":
        assert [stage for stage, _ in project.checked] == ["canary", "everyone"]
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert served(project) == point.old


def assert_rollback_restores(project, point):
    result = project.simulate("rollback")
    assert result.status in ("rolled_back", "unchanged"), result.message
    assert served(project) == point.old
    assert all(project.templates(group) == {"1"} for group in project.groups)
    project.simulate("status").ended("settled", ok=True)
