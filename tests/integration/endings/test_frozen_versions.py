"""A version is known by its contents, whatever becomes of $Latest, the template or a parameter."""

import pytest

from tests.releasing.one_group import IMAGES
from tests.releasing.project import STAMP

pytestmark = pytest.mark.usefixtures("clock")
PARAMETER = "/shop/web/ami"


@pytest.fixture
def on_latest(project):
    for group in project.groups:
        project.save_template(group, "$Latest")
        project.relaunch(group)
    return project


@pytest.fixture
def on_a_parameter(one_group, sandbox):
    web = one_group(size=4, percent=25)
    sandbox.aws.put_parameter(PARAMETER, IMAGES["v1"])
    web.save_template("web", web.add_template_version("web", ImageId=f"resolve:ssm:{PARAMETER}"))
    web.relaunch("web")
    return web


def test_a_build_in_the_bake_does_not_change_what_later_stages_get(on_latest, sandbox):
    def build():
        for group in on_latest.groups:
            on_latest.add_template_version(group, ImageId=sandbox.aws.create_image(4))

    on_latest.once_during("canary", build)
    on_latest.simulate("release").ended("released", ok=True)
    assert on_latest.running() == {("v2", 3)}
    assert on_latest.templates("canary") == on_latest.templates("main") == {"3"}
    on_latest.simulate("rollback").ended("rolled_back", ok=True)
    assert on_latest.running() == {("v1", 3)}


def test_a_group_follows_latest_again_if_that_is_still_what_was_planned(on_latest):
    on_latest.simulate("release").ended("released", ok=True)
    assert on_latest.running() == {("v2", 3)}
    assert on_latest.templates("canary") == on_latest.templates("main") == {"3", "$Latest"}


def test_a_rollback_finds_the_old_image_after_the_template_was_replaced(one_group, sandbox):
    web, ec2 = one_group(size=2), sandbox.aws.client("ec2")
    web.use_one_stage()
    web.simulate("release").ended("released", ok=True)
    ec2.delete_launch_template(LaunchTemplateName="web")
    data = {"ImageId": IMAGES["v2"], "InstanceType": "t3.micro"}
    ec2.create_launch_template(LaunchTemplateName="web", LaunchTemplateData=data)
    web.save_template("web", 1)

    web.simulate("rollback").ended("rolled_back", ok=True)
    web.assert_all_at("v1")


def test_a_number_is_not_used_on_a_template_that_replaces_the_planned_one_in_mid_release(project, sandbox):
    def replace_the_template():
        ec2 = sandbox.aws.client("ec2")
        ec2.delete_launch_template(LaunchTemplateName="main")
        ec2.create_launch_template(LaunchTemplateName="main", LaunchTemplateData={"ImageId": IMAGES["v1"]})
        project.add_template_version("main", ImageId=sandbox.aws.create_image(0xBAD))
        project.save_template("main", 1)

    project.pin(2)
    project.once_during("canary", replace_the_template)
    message = project.simulate("release").ended("stopped", ok=False).message
    assert project.images("main") == {IMAGES["v1"]}
    assert "Someone else has given main another launch template" in message


@pytest.mark.parametrize("was_in_the_release", [True, False])
def test_a_repair_does_not_change_whether_a_rollback_takes_the_template_along(project, was_in_the_release):
    if was_in_the_release:
        project.save_template("main", 2)
    project.simulate("release").ended("released", ok=True)
    project.save_template("main", 2)
    project.relaunch("main")
    project.set_tag("canary", STAMP, project.first, propagate=True)
    project.simulate("release").ended("released", ok=True)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.running("main") == {("v1", 1 if was_in_the_release else 2)}


def test_with_no_record_a_rollback_does_not_install_what_latest_has_come_to_mean(on_latest):
    on_latest.simulate("release").ended("released", ok=True)
    on_latest.add_template_version("main", InstanceType="m7i.large")
    on_latest.strip_tags()
    on_latest.simulate("rollback").ended("rolled_back", ok=True)
    assert on_latest.running() == {("v1", 3)}


def test_a_group_with_no_record_is_not_back_on_the_image_that_the_release_brought(project, sandbox):
    image = sandbox.aws.create_image(0x22)
    for group in project.groups:
        project.save_template(group, project.add_template_version(group, ImageId=image))
    project.simulate("release").ended("released", ok=True)
    project.strip_tags(groups=["canary"])
    assert "unknown for canary" in project.simulate("rollback").ended("stopped", ok=False).message
    assert project.running("main") == {("v1", 1)}


def test_a_rollback_says_when_a_group_cannot_follow_latest_again(on_latest):
    on_latest.simulate("release").ended("released", ok=True)
    on_latest.add_template_version("main", InstanceType="m7i.large")
    message = on_latest.simulate("rollback").ended("rolled_back", ok=True).message
    assert (on_latest.templates("canary"), on_latest.templates("main")) == ({"3", "$Latest"}, {"3"})
    assert "main no longer follows $Latest" in message


def test_a_named_config_leaves_alone_a_group_that_the_unfinished_release_never_reached(on_latest):
    on_latest.gate()
    on_latest.simulate("release").ended("awaiting_approval", ok=True)
    on_latest.add_template_version("main", InstanceType="m7i.large")
    on_latest.simulate("rollback", rollback_to=on_latest.first).ended("rolled_back", ok=True)
    assert (on_latest.running(), on_latest.templates("main")) == ({("v1", 3)}, {"3", "$Latest"})


def test_a_failed_image_goes_back_to_the_one_that_ran_and_not_to_what_the_parameter_names(on_a_parameter, sandbox):
    web = on_a_parameter
    web.use_one_stage()
    web.aim_at("bad")
    sandbox.aws.put_parameter(PARAMETER, IMAGES["bad"])
    web.simulate("release").ended("rolled_back", ok=False)
    assert web.census() == {"v1": 4}
    assert web.scale_out() == "v1"


def test_a_rollback_finds_the_old_image_when_the_parameter_moved_after_the_release(on_a_parameter, sandbox):
    web = on_a_parameter
    web.simulate("release").ended("released", ok=True)
    sandbox.aws.put_parameter(PARAMETER, IMAGES["v2"])
    web.simulate("rollback").ended("rolled_back", ok=True)
    assert web.census() == {"v1": 4}
    assert web.scale_out() == "v1"


def test_a_share_is_refused_if_the_parameter_has_moved_already(on_a_parameter, sandbox):
    on_a_parameter.aim_at("bad")
    sandbox.aws.put_parameter(PARAMETER, IMAGES["bad"])
    assert PARAMETER in on_a_parameter.refused().message
