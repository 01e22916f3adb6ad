"""What the person who is paged can learn from status and history, and do in an emergency."""

import re

import pytest

from tests.releasing.crashes import stop_in_process
from tests.releasing.one_group import OneGroup
from tests.releasing.project import SERVICE, STAMP, spec


def state(project, status):
    return project.simulate("status", by="someone-on-call").ended(status, ok=True).report.partition("### State")[2]


def add_tags(sandbox, group, tags):
    place = {"ResourceId": group, "ResourceType": "auto-scaling-group", "PropagateAtLaunch": True}
    entries = [place | {"Key": key, "Value": value} for key, value in tags.items()]
    for start in range(0, len(entries), 25):
        sandbox.aws.client("autoscaling").create_or_update_tags(Tags=entries[start : start + 25])


def test_status_says_who_started_it_when_why_and_what_it_waits_for(project):
    project.manifest["stages"][1]["approval"] = True
    project.simulate("release", by="Zoë Müller", note="Baskets & carts, 100% = done")
    who = r"started by Zoë Müller at \d{4}-\d\d-\d\dT[\d:]{8}Z: Baskets & carts, 100% = done\n"
    waiting = state(project, "unfinished")
    assert re.search(who, waiting)
    assert 'waits for the approval of stage "everyone"' in waiting

    project.simulate("release", approve="everyone", by="the-approver").ended("released", ok=True)
    finished = state(project, "settled")
    assert re.search(who, finished)
    assert "approval" not in finished


def test_a_release_that_was_rolled_back_waits_for_no_approval(project):
    project.manifest["stages"][1]["approval"] = True
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert "approval" not in state(project, "settled")


def test_status_says_which_check_failed_until_the_next_release(project):
    project.write_spec("bad")
    project.simulate("release", by="ada", note="x" * 5000).ended("rolled_back", ok=False)
    failed = state(project, "settled")
    assert "The check that failed: canary" in failed
    assert re.search(r"started by ada at \S+ x{50,250}\.\.\.\n", failed)

    project.write_spec("v2")
    project.simulate("release", by="grace").ended("released", ok=True)
    assert not re.search("failed|ada", state(project, "settled"))


@pytest.mark.parametrize("variable", ["GITHUB_ACTOR", "GITLAB_USER_LOGIN"])
def test_the_author_is_the_ci_user_by_default(project, monkeypatch, variable):
    for name in ("GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, "octocat")
    project.simulate("release")
    assert "started by octocat at" in state(project, "settled")


def test_status_says_how_far_a_refresh_is(project, sandbox):
    sandbox.aws.seconds_per_instance = 600
    stop_in_process(project, writes=4)
    assert sandbox.aws.refreshes("canary")
    assert re.search(r"canary is being refreshed: .*0%", state(project, "unfinished"))


def test_with_no_group_the_author_is_not_recorded(project):
    project.use_traffic_stages()
    project.simulate("release", by="ada").ended("released", ok=True)
    assert "not recorded" in state(project, "settled")


def test_a_group_with_room_for_only_three_tags_is_released_and_rolled_back(project, sandbox):
    for group in project.groups:
        add_tags(sandbox, group, {f"theirs-{number}": "x" for number in range(46)})
        assert len(sandbox.aws.tags(group).keys() - {STAMP}) == 47
    project.simulate("release", by="ada").ended("released", ok=True)
    assert project.everywhere() == {"v2"}
    assert "not recorded" in state(project, "settled")
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}


def test_a_share_with_room_for_only_one_more_tag_leaves_out_the_author(sandbox, tmp_path):
    with OneGroup(sandbox, tmp_path, "config") as web:
        add_tags(sandbox, "web", {f"theirs-{number}": "x" for number in range(46)})
        web.simulate("release", by="ada").ended("released", ok=True)
        web.assert_all_at("v2")


@pytest.mark.parametrize("what", ["main", "the traffic"])
def test_someone_elses_change_is_drift_which_a_release_mends(project, sandbox, what):
    project.simulate("release").ended("released", ok=True)
    project.simulate("status", fail_on_changes=True).ended("settled", ok=True)
    if what == "main":
        add_tags(sandbox, "main", {STAMP: project.first})
    else:
        sandbox.google.deploy(SERVICE, {"openapi.json": spec("theirs")})
    assert what in project.simulate("status").ended("drifted", ok=True).message
    project.simulate("status", fail_on_changes=True).ended("drifted", ok=False)
    project.simulate("release").ended("released", ok=True)
    project.simulate("status", fail_on_changes=True).ended("settled", ok=True)


def test_an_instance_on_another_image_is_drift(sandbox, tmp_path):
    with OneGroup(sandbox, tmp_path, "image", size=2, percent=50) as web:
        web.simulate("release").ended("released", ok=True)
        for version, size in (("1", 3), ("2", 3)):
            sandbox.aws.client("autoscaling").update_auto_scaling_group(
                AutoScalingGroupName="web",
                LaunchTemplate={"LaunchTemplateName": "web", "Version": version},
                DesiredCapacity=size,
            )
        assert web.census() == {"v1": 1, "v2": 2}
        web.simulate("status").ended("drifted", ok=True)


def test_skipped_checks_and_another_bake_show_in_the_plan_the_record_and_the_report(project):
    project.manifest["stages"][0]["bake"] = "1h"
    project.on_check = lambda stage: setattr(project, "failing", stage == "canary")
    emergency, words = {"skip_checks": "canary", "bake": "100ms"}, "EMERGENCY: canary skipped, bake set to 0.1s"
    assert words in project.simulate("plan", **emergency).report

    result = project.simulate("release", **emergency).ended("released", ok=True)
    assert project.everywhere() == {"v2"}
    assert {stage for stage, _ in project.checked} == {"everyone"}
    assert result.verdicts["canary"]["canary"]["verdict"] == "skipped"
    assert 'Check "canary" was skipped' in result.report
    assert words in state(project, "settled")
    assert words in project.simulate("history").report
    project.simulate("release").ended("unchanged", ok=True)


def test_a_stage_that_skipped_a_check_is_no_pass_for_a_run_that_skips_none(project):
    project.write_spec("bad")
    project.manifest["stages"][1]["approval"] = True
    project.simulate("release", skip_checks=["canary"]).ended("awaiting_approval", ok=True)
    main = project.sandbox.aws.instances("main")
    project.simulate("release", approve="everyone").ended("rolled_back", ok=False)
    assert project.sandbox.aws.instances("main") == main


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"skip_checks": "canry"}, 'no check is named "canry". Did you mean "canary"?'),
        ({"bake": "soon"}, "release_bake"),
    ],
)
def test_a_mistake_in_an_emergency_variable_is_named(project, sandbox, variables, message):
    assert message in project.simulate("release", **variables).ended("failed", ok=False).message
    assert not sandbox.requests
