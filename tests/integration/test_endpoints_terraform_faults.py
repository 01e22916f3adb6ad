"""The cases that Terraform's google_endpoints_service gets wrong."""

from tests.unit.endpoints.samples import NAME, deploy, deployed_elsewhere, failure, remove, writes


def test_rerun_finishes_a_failed_rollout_without_a_second_config(sandbox):
    old = deployed_elsewhere(sandbox)
    sandbox.google.fail_operation("rollout", code=3)
    assert failure(deploy, "2").details["changed"]
    assert sandbox.google.traffic(NAME) == {old: 100}
    result = deploy("2")
    assert result["changed"]
    assert sandbox.google.traffic(NAME) == {result["config_id"]: 100}
    assert [config["id"] for config in sandbox.google.configs(NAME)] == [result["config_id"], old]


def test_rerun_after_a_failed_submit_deploys(sandbox):
    old = deployed_elsewhere(sandbox)
    sandbox.google.fail_operation("submit", code=3)
    failure(deploy, "2")
    assert deploy("2")["traffic"] == sandbox.google.traffic(NAME) != {old: 100}


def test_someone_elses_deploy_is_reverted(sandbox):
    ours = deploy()["config_id"]
    theirs = deployed_elsewhere(sandbox, "2")
    result = deploy()
    assert (result["changed"], result["previous_config_id"]) == (True, theirs)
    assert sandbox.google.traffic(NAME) == {ours: 100}


def test_real_run_returns_the_servers_id_when_its_date_is_another(sandbox):
    sandbox.google.today = "2001-02-03"
    assert deploy()["config_id"] == "2001-02-03r0"


def test_service_deleted_elsewhere_can_be_planned_and_updated(sandbox):
    deployed_elsewhere(sandbox)
    sandbox.google.delete(NAME)
    assert deploy("2", check_mode=True)["changed"]
    assert deploy("2")["traffic"] == {sandbox.google.configs(NAME)[0]["id"]: 100}


def test_deploy_after_delete_restores_the_service_and_its_config(sandbox):
    config_id = deployed_elsewhere(sandbox)
    remove()
    result = deploy()
    assert (result["changed"], result["config_id"]) == (True, config_id)
    assert sandbox.google.traffic(NAME) == {config_id: 100}
    assert writes(sandbox) == ["DeleteService", "CreateService", "UndeleteService"]


def test_existing_service_is_adopted_without_an_import(sandbox):
    config_id = deployed_elsewhere(sandbox)
    result = deploy()
    assert (result["changed"], result["config_id"], sandbox.writes) == (False, config_id, [])


def test_comment_only_edit_does_not_redeploy(sandbox):
    deploy()
    assert not deploy(extra="# Owned by payments.\n")["changed"]
    assert len(sandbox.google.configs(NAME)) == 1
