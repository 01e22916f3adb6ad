"""What a release and a rollback do, case by case, with the role's steps taken in-process."""

import pytest

from tests.releasing.crashes import stop_in_process
from tests.releasing.project import SERVICE, STAMP, Project, spec

WAY_BACK, PROGRESS = "slipway:previous", "slipway:release"


def set_tag(sandbox, group, key, value, propagate=False):
    tag = {"ResourceId": group, "ResourceType": "auto-scaling-group", "PropagateAtLaunch": propagate}
    sandbox.aws.client("autoscaling").create_or_update_tags(Tags=[{**tag, "Key": key, "Value": value}])


def gate_everyone(project):
    project.manifest["stages"][1]["approval"] = True


def someone_deploys(sandbox):
    return sandbox.google.deploy(SERVICE, {"theirs.json": spec("theirs")})


def test_the_way_back_is_stored_unpropagated_before_the_stamp(project, sandbox):
    project.pin(2)
    project.simulate("release").ended("released", ok=True)
    first, second = [write.params["Tags"] for write in sandbox.writes if write.action == "CreateOrUpdateTags"][:2]
    assert {tag["Key"]: tag["PropagateAtLaunch"] for tag in first} == {
        WAY_BACK: False,
        PROGRESS: False,
        "slipway:by": False,
    }
    assert [tag["Key"] for tag in second] == [STAMP]
    assert sandbox.aws.tags("main")[WAY_BACK] == f"v=2&config={project.first}&template=1"
    assert project.templates("main") == {"2"}


def test_a_failed_last_stage_rolls_back_traffic_first_and_keeps_descriptive_tags(project, sandbox):
    project.manifest["service"]["proxy"] = "esp"
    project.manifest["stages"][0]["traffic"] = 10
    project.manifest["fleets"]["canary"]["tags"] = {"team": "payments"}
    project.pin(2)
    sandbox.aws.fail_refresh("main", "Instances failed to launch")
    result = project.simulate("release").ended("rolled_back", ok=False)
    assert "Instances failed to launch" in result.message
    assert (
        f"Rolled back traffic to {project.first} 100%; canary, main to {project.first} with template version 1."
        in result.message
    )
    assert project.everywhere() == {"v1"}
    assert project.templates("canary") == project.templates("main") == {"1"}
    assert sandbox.aws.tags("canary")["team"] == "payments"
    actions = [write.action for write in sandbox.writes]
    failed_refresh = [index for index, action in enumerate(actions) if action == "StartInstanceRefresh"][1]
    assert actions[failed_refresh + 1] == "CreateServiceRollout"


def test_a_promotion_that_keeps_failing_rolls_the_fleets_back(project, sandbox):
    sandbox.google.fail_operation("rollout", code=9)
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.everywhere() == {"v1"}


def test_traffic_is_rolled_back_even_if_the_read_lags_behind_the_shift(project, sandbox):
    project.use_traffic_stages()
    project.write_spec("bad")
    project.on_check = lambda stage: sandbox.fail("ListServiceRollouts", "stale")
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.traffic() == {"v1": 100}


def test_a_rollout_that_timed_out_is_replaced_by_the_rollback(project, sandbox):
    def only_the_promotion_hangs(record):
        sandbox.google.operation_seconds = 600 if "-promote-" in str(record.params) else 0.05

    project.manifest["service"]["timeout"] = "8s"
    sandbox.before_request = only_the_promotion_hangs
    assert "Timed out" in project.simulate("release").ended("rolled_back", ok=False).message
    assert [rollout["status"] for rollout in sandbox.google.rollouts(SERVICE)] == ["SUCCESS", "CANCELLED", "SUCCESS"]
    assert project.everywhere() == {"v1"}


def test_a_failed_rollback_says_what_is_left_and_can_be_finished(project, sandbox):
    project.write_spec("bad")
    project.on_check = lambda stage: sandbox.aws.planned_refresh_failures.setdefault("canary", ["No capacity"])
    message = project.simulate("release").ended("rollback_failed", ok=False).message
    assert 'Check "canary" failed' in message
    assert message.endswith(
        f"capacity. Still to roll back: canary to {project.first}. Mend the cause, then run slipway.rollout.rollback."
    )
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}


def test_a_failed_first_release_stops_and_a_mended_one_follows(sandbox, tmp_path):
    with Project(sandbox, tmp_path, deployed=False) as project:
        project.write_spec("bad")
        assert (
            "nothing to go back to for the traffic, canary"
            in project.simulate("release").ended("stopped", ok=False).message
        )
        assert project.serving("main") == {None}
        project.write_spec("v2")
        project.simulate("release").ended("released", ok=True)
        assert "first release" in project.simulate("rollback").ended("stopped", ok=False).message
        assert project.everywhere() == {"v2"}


def test_an_unreachable_metrics_source_stops_without_a_rollback(project, sandbox):
    project.manifest["checks"]["canary"] = {"prometheus": {"url": f"{sandbox.url}/none", "query": "up", "min": 1}}
    result = project.simulate("release").ended("stopped", ok=False)
    assert result.verdicts["canary"]["canary"]["verdict"] == "error"
    assert (project.serving("canary"), project.serving("main")) == ({"v2"}, {"v1"})
    assert "Unfinished: canary." in project.simulate("status").ended("unfinished", ok=True).message


@pytest.mark.parametrize("with_fleets", [True, False])
def test_a_gate_stops_the_run_and_approval_does_not_repeat_passed_stages(project, with_fleets):
    if not with_fleets:
        project.use_traffic_stages()
    gate_everyone(project)
    for _ in range(2):
        result = project.simulate("release").ended("awaiting_approval", ok=True)
    assert result.message.endswith(f"release_approve=everyone release_expect_plan={result.plan_checksum}")
    assert project.traffic() == ({"v1": 100} if with_fleets else {"v1": 90, "v2": 10})
    project.simulate("release", approve="everyone").ended("released", ok=True)
    assert [stage for stage, _ in project.checked] == ["canary", "everyone"]
    assert project.everywhere() == {"v2"}


def test_a_stage_with_only_checks_is_checked_again_if_they_did_not_finish(project):
    project.manifest["stages"].insert(1, project.stage("soak"))
    stop_in_process(project, writes=5)
    project.checked.clear()
    project.simulate("release").ended("released", ok=True)
    assert [stage for stage, _ in project.checked] == ["soak", "everyone"]


def test_a_newer_release_over_an_unfinished_one_keeps_the_last_good_version(project):
    project.pin(2)
    stop_in_process(project, writes=8)
    project.write_spec("bad")
    project.pin(3)
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.everywhere() == {"v1"}
    assert project.templates("canary") == project.templates("main") == {"1"}


def test_releasing_the_old_spec_again_clears_an_unfinished_release(project):
    project.use_traffic_stages()
    stop_in_process(project, writes=3)
    project.write_spec("v1")
    project.simulate("release").ended("released", ok=True)
    assert project.traffic() == {"v1": 100}


def test_a_deploy_during_the_release_is_not_overwritten_until_a_rerun(project, sandbox):
    project.on_check = lambda stage: stage == "everyone" and someone_deploys(sandbox)
    assert "Someone else changed what is serving" in project.simulate("release").ended("stopped", ok=False).message
    assert project.traffic() == {"theirs": 100}
    project.on_check = None
    project.simulate("release").ended("released", ok=True)
    assert [stage for stage, _ in project.checked] == ["canary", "everyone"] * 2


@pytest.mark.parametrize("with_fleets", [True, False])
def test_a_deploy_at_a_gate_voids_the_approval(project, sandbox, with_fleets):
    if not with_fleets:
        project.use_traffic_stages()
    gate_everyone(project)
    project.simulate("release").ended("awaiting_approval", ok=True)
    someone_deploys(sandbox)
    assert "needs a new approval" in project.simulate("release", approve="everyone").ended("stopped", ok=False).message
    assert max(project.traffic(), key=project.traffic().get) == "theirs"
    project.simulate("release", approve="everyone").ended("released", ok=True)


@pytest.mark.parametrize("title", ["v2", "bad"])
def test_a_competing_release_on_a_group_is_neither_continued_nor_undone(project, sandbox, title):
    project.write_spec(title)
    theirs = "v=1&serial=1&state=started&config=theirs"
    project.on_check = lambda stage: set_tag(sandbox, "canary", PROGRESS, theirs)
    assert "Someone else is releasing to canary" in project.simulate("release").ended("stopped", ok=False).message
    assert sandbox.aws.tags("canary")[PROGRESS] == theirs
    assert project.serving("main") == {"v1"}


def test_rollback_undoes_one_release_and_only_once(project, sandbox):
    for title in ("v2", "v3"):
        project.write_spec(title)
        project.simulate("release").ended("released", ok=True)
    project.simulate("rollback", rollback_unfinished_only="true").ended("unchanged", ok=True)
    project.simulate("rollback").ended("rolled_back", ok=True)
    sandbox.requests.clear()
    assert "already rolled back" in project.simulate("rollback").ended("unchanged", ok=True).message
    assert project.everywhere() == {"v2"}
    assert not sandbox.writes


def test_rollback_leaves_the_good_release_before_one_that_changed_nothing(project):
    project.simulate("release").ended("released", ok=True)
    project.write_spec("v3")
    stop_in_process(project, writes=1)
    assert f"release_rollback_to={project.first}" in project.simulate("rollback").ended("unchanged", ok=True).message
    assert project.everywhere() == {"v2"}


def test_rollback_to_an_older_config_needs_no_spec(project, sandbox):
    for title in ("v2", "v3"):
        project.write_spec(title)
        project.simulate("release").ended("released", ok=True)
    (project.folder / "openapi.json").write_text("{ broken")
    assert "Set release_rollback_to" in project.simulate("rollback").message
    sandbox.requests.clear()
    assert 'no config "2001-01-01r0"' in project.simulate("rollback", rollback_to="2001-01-01r0").message
    assert not sandbox.writes
    project.simulate("rollback", rollback_to=project.first).ended("rolled_back", ok=True)
    project.simulate("rollback", rollback_to=project.first).ended("unchanged", ok=True)
    assert project.everywhere() == {"v1"}
    project.simulate("status").ended("settled", ok=True)


def test_fleets_alone_release_a_template_version_and_roll_back_only_the_latest_change(project, sandbox):
    del project.manifest["service"]
    project.pin(2)
    project.simulate("release").ended("released", ok=True)
    project.manifest["fleets"]["canary"]["launch_template_version"] = 3
    project.simulate("release").ended("released", ok=True)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.templates("canary") == project.templates("main") == {"2"}
    assert project.everywhere() == {"v1"}
    assert not [request for request in sandbox.requests if request.cloud == "google"]


def test_the_way_back_from_latest_is_the_version_that_the_instances_ran(project, sandbox):
    latest = {"LaunchTemplateName": "canary", "Version": "$Latest"}
    sandbox.aws.client("autoscaling").update_auto_scaling_group(AutoScalingGroupName="canary", LaunchTemplate=latest)
    project.pin(3)
    project.write_spec("bad")
    project.simulate("release").ended("rolled_back", ok=False)
    assert project.templates("canary") == {"1"}


def test_a_change_of_descriptive_tags_replaces_nothing_and_needs_no_approval(project, sandbox):
    project.write_spec("v1")
    gate_everyone(project)
    project.manifest["fleets"]["main"]["tags"] = {"team": "payments"}
    project.simulate("release").ended("released", ok=True)
    assert [write.action for write in sandbox.writes] == ["CreateOrUpdateTags"]
    project.simulate("release").ended("unchanged", ok=True)


def test_a_fleet_without_refresh_is_only_stamped(project, sandbox):
    project.manifest["fleets"]["main"] |= {"refresh": False, "launch_template_version": 2}
    project.simulate("release").ended("released", ok=True)
    assert (project.serving("main"), project.templates("main")) == ({"v1", "v2"}, {"1", "2"})
    project.simulate("release").ended("unchanged", ok=True)


def test_fleets_in_other_regions_and_accounts_are_refreshed_side_by_side(project, sandbox):
    sandbox.aws.create_group("main", region="us-east-1", account="222222222222")
    role = "arn:aws:iam::222222222222:role/release"
    project.manifest["fleets"]["abroad"] = {"region": "us-east-1", "role_arn": role, "groups": ["main"]}
    project.manifest["stages"][1]["fleets"].append("abroad")
    config_id = project.simulate("release").ended("released", ok=True).config_id
    abroad = sandbox.aws.instances("main", region="us-east-1", account="222222222222")
    assert {instance["tags"][STAMP] for instance in abroad} == {config_id}
    calls = [request.action for request in sandbox.requests if "Refresh" in request.action]
    assert calls.count("StartInstanceRefresh") == 3
    assert "StartInstanceRefresh StartInstanceRefresh" in " ".join(calls)


@pytest.mark.parametrize(
    ("fleet", "message"),
    [
        ({"groups": ["mian"]}, 'Fleet "main": No Auto Scaling group in eu-west-1 is named "mian".'),
        ({"groups": ["main", "canary"]}, 'The group canary is in two fleets: "canary" and "main".'),
        ({"launch_template_version": 9}, "has no version 9"),
        ({"tags": {f"tag{number}": "" for number in range(47)}}, "main would have 51 tags"),
    ],
)
def test_what_would_fail_in_a_later_stage_fails_before_any_write(project, sandbox, fleet, message):
    project.manifest["fleets"]["main"] |= fleet
    assert message in project.simulate("release").ended("failed", ok=False).message
    assert not sandbox.writes


def test_the_guard_stops_a_breaking_change_unless_it_is_allowed(project, sandbox):
    project.write_spec("v2", paths=["/baskets"])
    refused = project.simulate("release", allow_breaking="false").ended("failed", ok=False)
    assert "The route GET /orders is removed." in refused.message
    assert not sandbox.writes
    project.simulate("release", allow_breaking="true").ended("released", ok=True)


def test_a_plans_checksum_holds_through_its_own_release(project):
    gate_everyone(project)
    project.pin(2)
    checksum = project.simulate("plan").ended("planned", ok=True).expect_plan
    project.simulate("release", expect_plan=checksum).ended("awaiting_approval", ok=True)
    project.simulate("release", expect_plan=checksum, approve="everyone").ended("released", ok=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda project: project.write_spec("v3"),
        lambda project: project.pin(2),
        lambda project: someone_deploys(project.sandbox),
        lambda project: set_tag(project.sandbox, "main", STAMP, "other", propagate=True),
        lambda project: project.sandbox.aws.client("autoscaling").update_auto_scaling_group(
            AutoScalingGroupName="main", LaunchTemplate={"LaunchTemplateName": "main", "Version": "$Latest"}
        ),
    ],
    ids=["spec", "manifest", "traffic", "stamp", "template"],
)
def test_a_change_since_the_plan_refuses_the_release(project, sandbox, change):
    checksum = project.simulate("plan").expect_plan
    change(project)
    assert "not the plan that was approved" in project.simulate("release", expect_plan=checksum).message
    assert not sandbox.writes


def test_records_of_a_newer_format_are_refused_but_can_be_torn_down(project, sandbox):
    set_tag(sandbox, "main", PROGRESS, "v=3&whatever")
    assert "upgrade" in project.simulate("release").ended("failed", ok=False).message
    assert f"release_confirm_teardown={SERVICE}" in project.simulate("teardown", confirm_teardown="yes").message
    assert not sandbox.writes
    project.simulate("teardown", confirm_teardown=SERVICE).ended("torn_down", ok=True)
    assert sandbox.aws.tags("main") == {"owner": "someone-else"}
    assert not sandbox.google.exists(SERVICE)
    project.simulate("teardown", confirm_teardown=SERVICE).ended("unchanged", ok=True)


def test_a_release_after_a_teardown_restores_the_service(project):
    project.simulate("teardown", confirm_teardown=SERVICE).ended("torn_down", ok=True)
    project.simulate("release").ended("released", ok=True)
    assert project.everywhere() == {"v2"}
