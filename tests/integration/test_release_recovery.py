"""Recovery with less to go by: no release_vars, no records, or a region that cannot be read."""

import json
import re

import pytest

from tests.releasing.project import STAMP


@pytest.mark.parametrize("unknown", ["launch_template_version", "specs"])
def test_going_back_with_no_release_vars_restores_the_template_after_a_failed_release_too(project, unknown):
    def release(title, pin, **variables):
        project.write_spec(title)
        project.pin(pin)
        return project.simulate("release", **variables)

    release("v2", 2).ended("released", ok=True)
    release("bad", 3).ended("rolled_back", ok=False)
    written = "".join(f"{key} = {json.dumps(value)}\n" for key, value in project.manifest.items())
    needing_vars = written.replace(f'"{unknown}": ', f'"{unknown}": var.missing ? null : ')
    (project.folder / "release.hcl").write_text(needing_vars)
    project.simulate("rollback", manifest="release.hcl", rollback_to=project.first).ended("rolled_back", ok=True)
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
