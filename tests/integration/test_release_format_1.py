"""Going on from what version 1.0.0 recorded. tests/peers does so from every one of its writes."""

import pytest

from tests.releasing.upgrade import (
    RECORDED,
    Point,
    assert_release_goes_on,
    assert_rollback_restores,
    left_by_1_0,
    served,
)


@pytest.mark.parametrize(
    ("point", "recover"),
    [
        (Point("pins", "release", 4), assert_release_goes_on),
        (Point("pins", "approval", 5), assert_rollback_restores),
        (Point("pins", "rollback_to", 1), assert_rollback_restores),
        (Point("traffic", "release", 3), assert_release_goes_on),
        (Point("no_service", "approval", 4), assert_rollback_restores),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_what_1_0_left_recovers(sandbox, tmp_path, point, recover):
    with left_by_1_0(point, sandbox, tmp_path) as project:
        recover(project, point)


@pytest.mark.parametrize(
    ("gate", "point"),
    [
        ("everyone", Point("pins", "approval", 0)),
        ("everyone", Point("traffic", "approval", 0)),
        ("everyone", Point("no_service", "approval", 0)),
        ("canary", Point("pins", "release", 1)),
        ("canary", Point("traffic", "release", 1)),
        ("canary", Point("no_service", "release", 0)),
    ],
    ids=str,
)
def test_a_release_left_at_a_gate_takes_the_checksum_that_1_0_printed(sandbox, tmp_path, gate, point):
    with left_by_1_0(point, sandbox, tmp_path) as project:
        # An HTTP check's port would be part of the checksum.
        project.check_a_quiet_alarm("canary", "everyone")
        project.manifest["stages"][0]["approval"] = gate == "canary"
        approval = {"approve": "canary,everyone", "expect_plan": RECORDED[point.shape]["checksums"][gate]}

        project.manifest["stages"][1]["timeout"] = "61s"
        assert "not the plan that was approved" in project.simulate("release", **approval).message
        assert not sandbox.writes

        project.manifest["stages"][1]["timeout"] = "60s"
        if gate == "canary":  # The same checksum serves for the next gate, which today's code reaches.
            project.simulate("release", **approval | {"approve": gate}).ended("awaiting_approval", ok=True)
        project.simulate("release", **approval).ended("released", ok=True)
        assert served(project) == point.new
