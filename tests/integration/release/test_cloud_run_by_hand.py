"""Someone changes a Cloud Run service while a release is unfinished, or the manifest names another container."""

import pytest

from tests.releasing.on_cloud_run import OnCloudRun, backend_image

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def web(request, sandbox, tmp_path):
    """Its last stage has a gate and no check."""
    with OnCloudRun(sandbox, tmp_path, getattr(request, "param", "image")) as project:
        project.check_its_url()
        project.manifest["stages"][-1] |= {"approval": True, "checks": []}
        del project.manifest["checks"]["everyone"]
        yield project


def was_checked_since(web, revision):
    """The sandbox keeps revisions in order, and those after a deploy inherit its settings."""
    (service,) = web.run.services.values()
    made = list(service.revisions)
    return any(made.index(visited) > made.index(revision) for _, _, visited, _ in web.run.visits)


def settings(web):
    return web.run.service("web")["template"]["containers"][0]["env"]


@pytest.mark.parametrize("stages", [slice(None), slice(1, None)], ids=["with a dark launch", "without"])
def test_settings_from_the_gate_are_checked_before_they_get_all_requests(web, stages):
    web.manifest["stages"] = web.manifest["stages"][stages]
    checksum = web.simulate("release").ended("awaiting_approval", ok=True).plan_checksum
    theirs = web.run.deploy("web", env={"POOL": "5"})
    web.simulate("release", approve="everyone", expect_plan=checksum).ended("released", ok=True)
    assert was_checked_since(web, theirs)
    assert settings(web) == [{"name": "POOL", "value": "5"}]


def test_settings_from_a_bake_stop_the_run_and_the_next_checks_them(web):
    web.stage("canary-too")
    web.manifest["stages"][1]["checks"].append("canary-too")
    deployed = []
    web.once_during("canary-too", lambda: deployed.append(web.run.deploy("web", env={"POOL": "5"})))
    assert "changed the settings" in web.simulate("release", approve="everyone").ended("stopped", ok=False).message
    assert web.shares() == {"v1": 90, "v2": 10}
    web.simulate("release", approve="everyone").ended("released", ok=True)
    assert was_checked_since(web, deployed[0])
    assert settings(web) == [{"name": "POOL", "value": "5"}]


def test_a_canary_that_was_taken_out_by_hand_has_its_share_again_before_it_gets_all(web, sandbox):
    web.simulate("release").ended("awaiting_approval", ok=True)
    web.run.route("web", web.original)
    web.simulate("status").ended("drifted", ok=True)
    web.simulate("release").ended("awaiting_approval", ok=True)
    assert web.shares() == {"v1": 90, "v2": 10}
    web.simulate("status").ended("unfinished", ok=True)


def test_verify_does_not_vouch_for_a_deploy_that_its_checks_cannot_see(web):
    web.simulate("release").ended("awaiting_approval", ok=True)
    web.run.deploy("web", backend_image("bad"), to_latest=True)
    web.simulate("verify").ended("stopped", ok=False)


@pytest.mark.parametrize("then", ["a clean-up", "a release that fails", "a release that works"])
def test_a_hotfix_with_all_requests_is_the_way_back(web, then):
    web.simulate("release").ended("awaiting_approval", ok=True)
    web.run.deploy("web", web.run.add_image(backend_image("hotfix")), to_latest=True)
    if then == "a clean-up":
        web.simulate("rollback", rollback_unfinished_only=True).ended("rolled_back", ok=True)
    elif then == "a release that fails":
        web.aim_at("bad")
        web.simulate("release").ended("rolled_back", ok=False)
    else:
        web.aim_at("v3")
        web.simulate("release").ended("awaiting_approval", ok=True)
        web.simulate("release", approve="everyone").ended("released", ok=True)
        web.simulate("rollback").ended("rolled_back", ok=True)
    web.assert_all_at("hotfix")


@pytest.mark.parametrize(("title", "ending"), [("v3", "awaiting_approval"), ("bad", "rolled_back")])
def test_a_hotfix_after_a_rollback_that_did_not_end_is_the_way_back(web, sandbox, title, ending):
    web.simulate("release").ended("awaiting_approval", ok=True)
    sandbox.fail("UpdateRunService", "denied", after=1)
    web.simulate("rollback").ended("rollback_failed", ok=False)
    web.run.deploy("web", web.run.add_image(backend_image("hotfix")), to_latest=True)
    web.aim_at(title)
    web.simulate("release").ended(ending, ok=title == "v3")
    assert web.shares() == ({"hotfix": 90, "v3": 10} if title == "v3" else {"hotfix": 100})


def test_a_canary_that_a_deploy_gave_all_requests_is_no_way_back_and_stops_no_later_release(web, sandbox):
    def deploy_once_the_template_has_it(record):
        if record.action == "UpdateRunService" and web.launches() == "v2":
            sandbox.before_request = None
            web.run.deploy("web", env={"POOL": "5"}, to_latest=True)

    sandbox.before_request = deploy_once_the_template_has_it
    web.manifest["stages"] = web.manifest["stages"][1:]
    web.simulate("release").ended("stopped", ok=False)
    assert web.shares() == {"v2": 100}
    web.aim_at("v3")
    web.simulate("release").ended("awaiting_approval", ok=True)
    assert web.shares() == {"v1": 90, "v3": 10}


@pytest.mark.parametrize("web", ["pin"], indirect=True)
def test_a_release_can_follow_a_rollback_that_did_not_reach_a_service(web, sandbox):
    web.add_a_backend_and_a_group()
    web.simulate("release", approve="everyone").ended("released", ok=True)
    sandbox.before_request = lambda record: "denied" if record.action == "UpdateRunService" else None
    web.simulate("rollback").ended("rollback_failed", ok=False)
    sandbox.before_request = None
    web.aim_at("v3")
    web.backend["image"] = backend_image("v3")
    web.simulate("release").ended("awaiting_approval", ok=True)
    assert web.shares() == web.shares("api") == {"v1": 90, "v3": 10}


@pytest.mark.parametrize("web", ["pin"], indirect=True)
def test_a_pin_does_not_overwrite_an_image_from_the_gate(web):
    web.simulate("release").ended("awaiting_approval", ok=True)
    web.run.deploy("web", patched := web.run.add_image("gcr.io/acme/esp:patched", kind="serverless"))
    web.simulate("release", approve="everyone").ended("stopped", ok=False)
    assert web.run.service("web")["template"]["containers"][0]["image"] == patched


def test_one_containers_image_never_goes_into_another(web):
    def images():
        return {one["name"]: one["image"] for one in web.run.service("web")["template"]["containers"]}

    log = {"name": "log", "image": web.run.add_image("acme/log:1")}
    app = {"name": "app", "image": backend_image("v1"), "ports": [{"containerPort": 8080}]}
    web.run.create("web", backend_image("v1"), {}, template={"containers": [app, log]})
    web.simulate("release", approve="everyone").ended("released", ok=True)

    web.place |= {"container": "log", "image": web.run.add_image("acme/log:2")}
    assert "are of its container app" in web.refused().message
    web.simulate("rollback", rollback_to="previous").ended("rolled_back", ok=True)
    assert images() == {"app": backend_image("v1"), "log": "acme/log:1"}
