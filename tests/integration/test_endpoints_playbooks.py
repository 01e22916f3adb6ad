"""The Endpoints modules in real playbook runs."""

from tests.playbook import run_tasks, task
from tests.unit.endpoints.samples import NAME, openapi


def test_deploy_then_submit_then_split_then_read(sandbox):
    split = {
        "service_name": NAME,
        "traffic": "{{ {old.config_id: 90, new.config_id: 10} }}",
        "expected_traffic": "{{ old.traffic }}",
        "label": "canary",
    }
    run = run_tasks(
        [
            task("deploy", "endpoints_service", {"openapi_config": openapi(), "enable": True}, register="old"),
            task("again", "endpoints_service", {"openapi_config": openapi(), "enable": True}),
            task("submit", "endpoints_service", {"openapi_config": openapi("2"), "rollout": False}, register="new"),
            task("split", "endpoints_rollout", split),
            task("split again", "endpoints_rollout", split),
            task("info", "endpoints_service_info", {"service_name": NAME}),
        ],
        "--diff",
    ).succeeded()

    old, new = run["deploy"]["config_id"], run["submit"]["config_id"]
    assert [result["changed"] for _, result in run.tasks] == [True, False, True, True, False, False]
    assert run["submit"]["traffic"] == {old: 100}
    assert run["split"]["rollout_id"].startswith("canary.")
    assert run["info"]["traffic"] == {old: 90, new: 10}
    assert '+  version: "2"' in run.output
