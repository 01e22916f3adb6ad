"""What the person on call is told, and can do without the release's variables."""

import re
import time

import pytest
import yaml

from tests.releasing.interruptions import kill_when, once_before
from tests.releasing.one_group import IMAGES

pytestmark = pytest.mark.usefixtures("clock")

A_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"


def assert_undoes_nobodys_work(message):
    assert not re.search(r"cancel-instance-refresh|again|slipway\.rollout\.|serial=|slipway:", message), message


def test_a_run_that_is_rolled_back_amid_a_refresh_says_by_whom(one_group, sandbox):
    web = one_group("image", size=4)
    web.use_one_stage()
    web.manifest["stages"][0]["timeout"] = "2h"
    sandbox.aws.seconds_per_instance = 10
    with once_before(sandbox, lambda _: web.running("v2"), lambda: web.simulate("rollback", by="on-call")):
        message = web.simulate("release").ended("stopped", ok=False).message
    assert "This release was rolled back by on-call" in message
    assert_undoes_nobodys_work(message)
    web.assert_all_at("v1")


@pytest.mark.parametrize("shape", ["fleets", "traffic"])
def test_a_run_that_is_rolled_back_in_a_bake_stops_within_a_minute(project, shape):
    if shape == "traffic":
        project.use_traffic_stages()
    project.manifest["stages"][0] |= {"bake": "1h", "interval": "5m"}
    ended = []
    project.once_during("canary", lambda: ended.append((project.simulate("rollback", by="on-call"), time.time())))
    message = project.simulate("release").ended("stopped", ok=False).message
    assert time.time() - ended[0][1] < 60
    assert "This release was rolled back" + " by on-call" * (shape == "fleets") in message
    assert_undoes_nobodys_work(message)
    assert project.everywhere() == {"v1"}


def test_a_run_whose_release_someone_else_goes_on_with_names_them(project):
    project.gate()
    project.once_during("canary", lambda: project.simulate("release", by="grace"))
    message = project.simulate("release", by="ada").ended("stopped", ok=False).message
    assert re.search("Another run, by grace, .* which ada began", message), message


def test_the_loser_of_two_pipelines_is_told_who_is_releasing_what_since_when(one_group, sandbox):
    def win(_):
        web.aim_at("v3")
        return web.simulate("release", by="pipeline-7").ended("awaiting_approval", ok=True)

    web = one_group("image", size=4, percent=25)
    web.gate()
    won = []  # Between the loser's plan and its first write.
    result = web.simulate_with_hook("before_stage", lambda event: won or won.append(win(event)) or True)
    message = result.ended("stopped", ok=False).message
    assert web.census() == {"v1": 3, "v3": 1}
    assert re.search(f"{IMAGES['v3']}, which pipeline-7 began at {A_TIME}", message)
    assert_undoes_nobodys_work(message)


@pytest.mark.parametrize("what", ["config", "image", "pin"])
def test_previous_undoes_the_latest_release_with_no_spec_and_no_variables_and_only_once(one_group, sandbox, what):
    web = one_group("config" if what == "config" else "image", size=2, percent=50)
    web.simulate("release").ended("released", ok=True)
    web.aim_at("v3")
    if what == "pin":
        web.fleet["launch_template_version"] = web.add_template_version("web", ImageId=web.fleet.pop("image_id"))
    web.simulate("release").ended("released", ok=True)
    (web.folder / "openapi.json").unlink()
    web.save_as_hcl(
        {f'"{IMAGES["v3"]}"': "var.ami", '"launch_template_version": 3': '"launch_template_version": var.n'}
    )
    assert "release_rollback_to=previous" in web.refused("rollback", manifest="release.hcl").message
    web.simulate("rollback", manifest="release.hcl", rollback_to="previous").ended("rolled_back", ok=True)
    web.assert_all_at("v2")
    sandbox.requests.clear()
    web.simulate("rollback", manifest="release.hcl", rollback_to=" Previous").ended("unchanged", ok=True)
    assert not sandbox.writes


def test_previous_undoes_the_release_that_an_unfinished_repair_is_of(project):
    project.gate()
    project.simulate("release", approve="everyone").ended("released", ok=True)
    project.add_group("late", fleet="canary", stamp=project.first)
    project.add_group("later", fleet="main", stamp=project.first)
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.simulate("rollback", rollback_to="previous").ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}
    project.simulate("rollback", rollback_to="previous").ended("unchanged", ok=True)


def test_previous_fails_where_no_release_is_on_record(project):
    assert "No release is on record" in project.refused("rollback", rollback_to="previous").message


@pytest.mark.parametrize("playbook", ["history", "status"])
def test_the_story_of_an_image_is_told_whole(one_group, playbook):
    web = one_group("image", size=2, percent=50)
    web.simulate("release", by="pipeline", note="new kernel")
    web.simulate("rollback", by="on-call", note="it leaks", rollback_to="previous")
    report = web.simulate(playbook).report
    assert re.search(f"{IMAGES['v2']}.* by pipeline at {A_TIME}: new kernel", report)
    assert re.search(f"rolled back by on-call at {A_TIME}: it leaks", report)


def test_status_in_a_bake_gives_the_stage_and_since_when(project):
    seen = []
    project.manifest["stages"][0] |= {"bake": "12m", "interval": "6m"}
    project.once_during("everyone", lambda: seen.append((project.simulate("status"), time.time())))
    project.simulate("release")
    (since,) = re.findall(f'Stage "everyone" has been under way since ({A_TIME})', seen[0][0].message)
    assert since > time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seen[0][1] - 600))


def test_status_after_a_killed_rollback_says_whose_it_is(project):
    project.simulate("release")
    kill_when(project, lambda: "v1" in project.serving("main"), "rollback", by="on-call")
    assert "is being rolled back by on-call" in project.simulate("status").ended("unfinished", ok=True).message


def test_status_gives_the_reason_of_a_rollback_for_an_unhealthy_image(one_group, sandbox):
    web = one_group("image", size=4, percent=25, target_group=True)
    web.aim_at("bad")
    sandbox.aws.unhealthy.add(IMAGES["bad"])
    web.simulate("release").ended("rolled_back", ok=False)
    assert "is unhealthy in the target group" in web.simulate("status").ended("settled", ok=True).message


def test_status_is_unhealthy_where_the_load_balancer_says_so(one_group, sandbox):
    web = one_group("image", size=5, target_group=True)
    web.simulate("release").ended("released", ok=True)
    sandbox.aws.unhealthy.update(web.instances())
    assert "0 of 5 in web" in web.simulate("status").ended("unhealthy", ok=True).message


def test_a_hooks_reason_is_in_the_message(project):
    (project.folder / "hook.yml").write_text(yaml.safe_dump([{"ansible.builtin.fail": {"msg": "A freeze is on."}}]))
    result = project.play("release", hook_before_stage="hook.yml").ended("stopped", ok=False)
    assert result.message.startswith("The hook before_stage failed: A freeze is on.")
