"""A release keeps its groups, and a group keeps its service, whatever happens to the manifest or the tags."""

import pytest

from tests.releasing.project import SERVICE, STAMP, spec

pytestmark = pytest.mark.usefixtures("clock")
BILLING = "billing.endpoints.acme.cloud.goog"


class TestAnotherDefaultRegion:
    def roll_back_from_elsewhere(self, project, monkeypatch, *, fleets_with_no_region):
        for name in fleets_with_no_region:
            del project.manifest["fleets"][name]["region"]
        project.simulate("release").ended("released", ok=True)
        monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        return project.simulate("rollback")

    def test_a_group_is_found_in_the_region_of_another_fleet(self, project, monkeypatch):
        result = self.roll_back_from_elsewhere(project, monkeypatch, fleets_with_no_region=["main"])
        assert project.everywhere() == {"v1"}, result.message
        result.ended("rolled_back", ok=True)

    def test_groups_that_cannot_be_found_fail_the_rollback(self, project, monkeypatch):
        result = self.roll_back_from_elsewhere(project, monkeypatch, fleets_with_no_region=["canary", "main"])
        assert "main" in result.ended("rollback_failed", ok=False).message
        assert project.traffic() == {"v1": 100}


def test_one_acceptance_lets_a_rollback_do_without_a_group_that_is_gone(project, sandbox):
    sandbox.aws.create_group("far", tags={STAMP: project.first}, region="us-east-1")
    project.manifest["fleets"]["far"] = {"region": "us-east-1", "groups": ["far"]}
    project.manifest["stages"].append({"name": "far", "fleets": ["far"]})
    project.simulate("release").ended("released", ok=True)
    del project.manifest["fleets"]["far"], project.manifest["stages"][-1]
    acceptance = project.simulate("rollback").ended("rollback_failed", ok=False).acceptance
    project.simulate("rollback", accept=acceptance).ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}


def test_a_service_that_is_dropped_at_the_gate_is_not_taken_for_none(project):
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    service = project.manifest.pop("service")
    project.pin(1)
    assert SERVICE in project.simulate("rollback").ended("rollback_failed", ok=False).message
    assert project.serving("canary") == {"v1"}
    project.manifest["service"] = service
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}


class TestARetaggedCanary:
    @pytest.fixture(autouse=True)
    def two_canaries(self, project):
        project.add_group("second", fleet="canary", stamp=project.first)
        project.manifest["fleets"]["canary"] = {"region": "eu-west-1", "selector": {"tier": "canary"}}
        for group in ("canary", "second"):
            project.set_tag(group, "tier", "canary")

    def test_goes_back_when_the_check_fails(self, project):
        project.write_spec("bad")
        project.once_during("canary", lambda: project.set_tag("second", "tier", "spare"))
        project.simulate("release").ended("rolled_back", ok=False)
        assert project.everywhere() == {"v1"}

    def test_gets_no_settings_of_a_release_that_is_taken_over(self, project, sandbox):
        fleet, ec2 = project.manifest["fleets"]["canary"], sandbox.aws.client("ec2")
        numbers = {project.add_template_version(name, KeyName="abandoned") for name in ("canary", "second")}
        (fleet["launch_template_version"],) = numbers
        project.gate()
        project.simulate("release").ended("awaiting_approval", ok=True)
        project.set_tag("second", "tier", "spare")
        del fleet["launch_template_version"]
        fleet["image_id"] = sandbox.aws.create_image(0x22)
        accepted = project.refused().message.rpartition("release_accept=")[2]
        project.simulate("release", accept=accepted).ended("awaiting_approval", ok=True)
        found = ec2.describe_launch_template_versions(
            LaunchTemplateName="second", Versions=[*project.templates("second")]
        )
        (data,) = (one["LaunchTemplateData"] for one in found["LaunchTemplateVersions"])
        assert (data["ImageId"], data.get("KeyName")) == (fleet["image_id"], None)

    def test_goes_back_from_the_gate(self, project):
        project.gate()
        project.simulate("release").ended("awaiting_approval", ok=True)
        project.set_tag("second", "tier", "spare")
        project.simulate("rollback").ended("rolled_back", ok=True)
        assert project.everywhere() == {"v1"}


class TestACanaryDroppedAtTheGate:
    @pytest.fixture(autouse=True)
    def dropped(self, project):
        project.gate()
        project.simulate("release").ended("awaiting_approval", ok=True)
        del project.manifest["fleets"]["canary"], project.manifest["checks"]["canary"]
        project.set_stages(project.stage("everyone", fleets=["main"]))

    def test_is_named_by_status(self, project):
        assert "canary" in project.simulate("status").ended("unfinished", ok=True).message

    def test_is_taken_back_by_a_rollback(self, project):
        result = project.simulate("rollback")
        assert project.everywhere() == {"v1"}, result.message
        result.ended("rolled_back", ok=True)

    def test_holds_a_release_up_until_that_is_accepted(self, project):
        refusal = project.refused()
        assert "canary" in refusal.message
        project.simulate("release", accept=refusal.acceptance).ended("released", ok=True)
        assert project.serving("main") == {"v2"}


@pytest.mark.parametrize("tag_key", [STAMP, "billing-config"])
def test_a_copied_manifest_takes_another_services_groups_only_when_that_is_accepted(project, sandbox, tag_key):
    project.simulate("release").ended("released", ok=True)
    sandbox.google.today = "2030-01-01"  # So that the two services have no config ID in common.
    sandbox.google.deploy(BILLING, {"openapi.json": spec("billing 1").replace(SERVICE, BILLING)})
    (project.folder / "openapi.json").write_text(spec("billing 2").replace(SERVICE, BILLING))
    project.manifest["service"]["name"] = BILLING
    for fleet in project.manifest["fleets"].values():
        fleet["tag_key"] = tag_key

    refusal = project.refused()
    assert SERVICE in refusal.message

    project.simulate("release", accept=refusal.acceptance).ended("released", ok=True)
    stamps = {one["tags"][tag_key] for group in project.groups for one in sandbox.aws.instances(group)}
    assert stamps == set(sandbox.google.traffic(BILLING)) == {"2030-01-01r1"}
    project.simulate("release").ended("unchanged", ok=True)


def test_a_service_may_change_its_own_tag_key(project, sandbox):
    project.simulate("release").ended("released", ok=True)
    project.write_spec("v3")
    for fleet in project.manifest["fleets"].values():
        fleet["tag_key"] = "config"
    project.simulate("release").ended("released", ok=True)
    stamps = {one["tags"]["config"] for group in project.groups for one in sandbox.aws.instances(group)}
    assert set(map(project.title, stamps)) == {"v3"}


def test_status_tells_groups_of_one_name_apart_by_region(project, sandbox):
    sandbox.aws.create_group("main", region="us-east-1", tags={STAMP: project.first}, template_versions=3)
    project.manifest["fleets"]["america"] = {"region": "us-east-1", "groups": ["main"]}
    project.manifest["stages"][1]["fleets"].append("america")
    project.pin(2)
    project.simulate("release").ended("released", ok=True)
    sandbox.aws.client("autoscaling", "us-east-1").update_auto_scaling_group(
        AutoScalingGroupName="main", LaunchTemplate={"LaunchTemplateName": "main", "Version": "3"}
    )

    status = project.simulate("status").ended("drifted", ok=True)
    assert "us-east-1" in status.message
    assert not [line for line in status.report.splitlines() if "eu-west-1" in line and "drifted" in line.lower()]
