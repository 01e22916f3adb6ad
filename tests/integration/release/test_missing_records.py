"""Recovery with less to go by: no records, or no release_vars."""

import json

import pytest

from tests.releasing.project import SERVICE, STAMP

pytestmark = pytest.mark.usefixtures("clock")


def without_vars(project, action, unknown="launch_template_version", **variables):
    written = "".join(f"{key} = {json.dumps(value)}\n" for key, value in project.manifest.items())
    needing_vars = written.replace(f'"{unknown}": ', f'"{unknown}": var.missing ? null : ')
    (project.folder / "release.hcl").write_text(needing_vars)
    return project.simulate(action, manifest="release.hcl", **variables)


@pytest.fixture
def pinned(project):
    """Only template versions are released, so no stamp or traffic tells on a group."""
    del project.manifest["service"]
    project.pin(2)
    return project


def test_with_the_records_stripped_at_the_gate_the_way_back_is_what_the_traffic_names(project):
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.strip_tags()
    project.failing = True
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.everywhere() == {"v1"}


def test_a_group_with_no_record_that_launches_a_config_which_never_served_is_not_back(project):
    project.gate()
    abandoned = project.simulate("release").ended("awaiting_approval", ok=True).config_id
    project.write_spec("v3")
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.set_tag("main", STAMP, abandoned, propagate=True)
    project.strip_tags()
    message = project.simulate("rollback").ended("stopped", ok=False).message
    assert (project.serving("canary"), project.serving("main")) == ({"v1"}, {"v1", "v2"})
    assert "stamped main" in message
    project.simulate("rollback", rollback_to=project.first).ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}


@pytest.mark.parametrize("has_service", [True, False])
def test_a_canary_that_could_not_be_rolled_back_stays_suspect(project, has_service):
    if not has_service:
        del project.manifest["service"]
    project.pin(2)
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.strip_tags()
    for _ in range(2):
        assert (
            "to roll back to is unknown for canary" in project.simulate("rollback").ended("stopped", ok=False).message
        )
    assert "canary" in project.simulate("status").ended("drifted", ok=True).message

    project.pin(3)
    # The config is the one that was rolled back.
    accepted = [project.refused(approve="everyone").acceptance] if has_service else []
    released = project.simulate("release", approve="everyone", accept=accepted).ended("released", ok=True)
    assert "canary: the template version to roll back to is unknown" in released.report
    assert "template version 3" in released.message
    project.simulate("rollback").ended("stopped", ok=False)
    assert (project.templates("canary"), project.templates("main")) == ({"3"}, {"1"})


def test_a_group_that_lost_its_records_and_so_missed_a_rollback_is_never_settled(pinned):
    pinned.simulate("release").ended("released", ok=True)
    pinned.strip_tags(groups=["main"])
    assert "to roll back to is unknown for main" in pinned.simulate("rollback").ended("stopped", ok=False).message
    assert (pinned.templates("canary"), pinned.templates("main")) == ({"1"}, {"2"})
    for run in (pinned.simulate, lambda action: without_vars(pinned, action)):
        assert "main" in run("status").ended("drifted", ok=True).message
        assert "to roll back to is unknown for main" in run("rollback").ended("stopped", ok=False).message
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


@pytest.mark.parametrize(("pin", "token"), [("2", "var.token"), ("var.template", '"a"')], ids=["header", "pin"])
def test_a_rollback_needs_no_variable_that_only_a_check_or_a_pin_uses(project, pin, token):
    url = project.manifest["checks"]["canary"]["http"]["url"]
    (project.folder / "release.hcl").write_text(f"""
        service = {{ name = "{SERVICE}", project = "acme", specs = ["openapi.json"] }}
        fleets = {{
          canary = {{ region = "eu-west-1", groups = ["canary"], launch_template_version = {pin} }}
          main   = {{ region = "eu-west-1", groups = ["main"], launch_template_version = {pin} }}
        }}
        checks = {{
          up = {{ http = {{ url = "{url}", headers = {{ a = {token} }} }} }}
        }}
        stages = [
          {{ name = "canary", fleets = ["canary"], checks = ["up"] }},
          {{ name = "everyone", fleets = ["main"], approval = true }},
        ]
    """)
    given = {"token": "secret", "template": 2}
    project.simulate("release", manifest="release.hcl", vars=given).ended("awaiting_approval", ok=True)
    assert project.running("canary") == {("v2", 2)}
    project.simulate("status", manifest="release.hcl").ended("unfinished", ok=True)
    project.simulate("rollback", manifest="release.hcl").ended("rolled_back", ok=True)
    assert (project.everywhere(), project.running()) == ({"v1"}, {("v1", 1)})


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


def test_status_with_no_release_vars_holds_a_group_to_the_template_on_record(pinned):
    pinned.simulate("release").ended("released", ok=True)
    without_vars(pinned, "status").ended("settled", ok=True)
    pinned.save_template("main", 3)
    assert "main" in without_vars(pinned, "status").ended("drifted", ok=True).message


def test_going_back_to_the_config_that_serves_says_that_it_leaves_the_template(project):
    project.write_spec("v1")
    project.pin(2)
    project.simulate("release").ended("released", ok=True)
    assert "release_rollback_to=previous" in without_vars(project, "rollback").ended("failed", ok=False).message
    message = without_vars(project, "rollback", rollback_to=project.first).ended("unchanged", ok=True).message
    assert "Images and template versions stay" in message
