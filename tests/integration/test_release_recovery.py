"""Recovery with less to go by: no release_vars, no records, or a region that cannot be read."""

import json
import re

import pytest

from tests.releasing.project import STAMP


def without_vars(project, action, unknown="launch_template_version", **variables):
    written = "".join(f"{key} = {json.dumps(value)}\n" for key, value in project.manifest.items())
    needing_vars = written.replace(f'"{unknown}": ', f'"{unknown}": var.missing ? null : ')
    (project.folder / "release.hcl").write_text(needing_vars)
    return project.simulate(action, manifest="release.hcl", **variables)


@pytest.mark.parametrize("unknown", ["launch_template_version", "specs"])
def test_going_back_with_no_release_vars_restores_the_template_after_a_failed_release_too(project, unknown):
    def release(title, pin, **variables):
        project.write_spec(title)
        project.pin(pin)
        return project.simulate("release", **variables)

    release("v2", 2).ended("released", ok=True)
    release("bad", 3).ended("rolled_back", ok=False)
    without_vars(project, "rollback", unknown, rollback_to=project.first).ended("rolled_back", ok=True)
    assert project.running() == {("v1", 1)}


@pytest.mark.parametrize("has_service", [True, False])
def test_a_canary_that_could_not_be_rolled_back_stays_suspect(project, has_service):
    if not has_service:
        del project.manifest["service"]
    project.pin(2)
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.strip_tags()
    for _ in range(2):
        assert "cannot be told for canary" in project.simulate("rollback").ended("stopped", ok=False).message
    assert "canary" in project.simulate("status").ended("drifted", ok=True).message

    project.pin(3)
    released = project.simulate("release", approve="everyone").ended("released", ok=True)
    assert "canary: the last good template version cannot be told" in released.report
    assert "template version 3" in released.message
    project.simulate("rollback").ended("stopped", ok=False)
    assert (project.templates("canary"), project.templates("main")) == ({"3"}, {"1"})


def test_a_rollback_does_not_vouch_for_a_region_that_it_cannot_read(project, sandbox):
    sandbox.aws.create_group("main", region="us-east-1", tags={STAMP: project.first}, DefaultInstanceWarmup=0)
    project.manifest["fleets"]["main"]["region"] = "us-east-1"
    project.simulate("release").ended("released", ok=True)
    sandbox.before_request = lambda record: "denied" if record.region == "us-east-1" else None
    project.simulate("rollback").ended("rollback_failed", ok=False)
    again = project.simulate("rollback").ended("rollback_failed", ok=False)
    assert project.title(sandbox.aws.tags("main", "us-east-1")[STAMP]) == "v2"
    assert again.message.startswith("Could not be read: ")
    assert "Nothing to roll back" not in again.report


def test_history_lists_a_release_that_failed_before_it_had_any_traffic(project):
    project.write_spec("bad")
    project.simulate("release", by="ada").ended("rolled_back", ok=False)
    assert re.search("begun and rolled back.* started by ada", project.simulate("history").report)


def test_history_names_the_template_version_of_a_release_with_no_service(project):
    del project.manifest["service"]
    project.pin(2)
    assert project.simulate("release").message == "Released template version 2."
    assert "released template version 2 to the fleets" in project.simulate("history").report


@pytest.fixture
def pinned(project):
    """Only template versions are released, so no stamp or traffic tells on a group."""
    del project.manifest["service"]
    project.pin(2)
    return project


def test_a_group_that_lost_its_records_and_so_missed_a_rollback_is_never_settled(pinned):
    pinned.simulate("release").ended("released", ok=True)
    pinned.strip_tags(groups=["main"])
    assert "cannot be told for main" in pinned.simulate("rollback").ended("stopped", ok=False).message
    assert (pinned.templates("canary"), pinned.templates("main")) == ({"1"}, {"2"})
    for run in (pinned.simulate, lambda action: without_vars(pinned, action)):
        assert "main" in run("status").ended("drifted", ok=True).message
        assert "cannot be told for main" in run("rollback").ended("stopped", ok=False).message
    pinned.pin(1)
    pinned.simulate("release").ended("released", ok=True)
    without_vars(pinned, "status").ended("settled", ok=True)


def test_an_unfinished_release_that_lost_its_records_is_never_settled(pinned):
    pinned.gate()
    pinned.simulate("release").ended("awaiting_approval", ok=True)
    pinned.strip_tags()
    assert "canary" in pinned.simulate("status").ended("drifted", ok=True).message
    for action in ("status", "rollback"):
        message = without_vars(pinned, action).ended("failed", ok=False).message
        assert ("canary" in message, "release_vars" in message) == (True, True)
    assert pinned.templates("canary") == {"2"}


def test_status_with_no_release_vars_holds_a_group_to_the_template_on_record(pinned):
    pinned.simulate("release").ended("released", ok=True)
    without_vars(pinned, "status").ended("settled", ok=True)
    pinned.save_template("main", 3)
    assert "main" in without_vars(pinned, "status").ended("drifted", ok=True).message


def test_going_back_to_the_config_that_serves_says_that_it_leaves_the_template(project):
    project.write_spec("v1")
    project.pin(2)
    project.simulate("release").ended("released", ok=True)
    assert "unless only an image or a pin" in without_vars(project, "rollback").ended("failed", ok=False).message
    message = without_vars(project, "rollback", rollback_to=project.first).ended("unchanged", ok=True).message
    assert "Images and template versions stay" in message
