"""A module behaves the same inside Ansible's worker as in a process of its own."""

import json
import sys

import pytest

from tests.playbook import run_tasks, task

ELSEWHERE = {"PYTHONUNBUFFERED": "1"}  # Only a new Python can honour that, so it makes the action start one.


def both_ways(name, module, arguments, environment=None, **keywords):
    return [
        task(f"{name} {where}", module, arguments, environment=(environment or {}) | extra, **keywords)
        for where, extra in (("inside", {}), ("outside", ELSEWHERE))
    ]


def tasks_that_started_python(run):
    return [part.partition("]")[0] for part in run.output.split("TASK [") if "Using module file" in part]


def test_results_environment_secrets_warnings_and_check_mode_are_the_same(sandbox, tmp_path):
    sandbox.aws.create_group("web")
    sandbox.aws.create_group("abroad", region="us-east-1")
    secret, tags = "hunter2-hunter2", {"names": ["web"], "tags": {"a b": "c"}}
    keys = {"access_key": sandbox.env["AWS_ACCESS_KEY_ID"], "secret_key": secret}
    cases = {
        "checked": both_ways("checked", "asg_tags", tags, check_mode=True, diff=True),
        "abroad": both_ways("abroad", "asg_tags_info", {"names": ["abroad"]}, {"AWS_REGION": "us-east-1"}),
        "home": both_ways("home", "asg_tags_info", {"names": ["web"]}),
        "secret": both_ways("secret", "asg_tags", {**tags, **keys, "names": [secret]}, ignore_errors=True),
        "invalid": both_ways("invalid", "asg_tags", {**tags, "colour": "red"}, ignore_errors=True),
        "relative": both_ways("relative", "endpoints_service", {"config_files": ["none.yaml"]}, ignore_errors=True),
    }
    run = run_tasks([one for pair in cases.values() for one in pair], "-vvv").succeeded()

    def seen(name):
        result = run[name]
        return {key: result[key] for key in result if not key.startswith(("_", "exception", "invocation", "stderr"))}

    for name in cases:
        assert json.dumps(seen(f"{name} inside"), sort_keys=True) == json.dumps(seen(f"{name} outside"), sort_keys=True)
    assert run["checked inside"]["changed"]
    assert run["checked inside"]["diff"]
    assert "instance metadata tags" in run["checked inside"]["warnings"][0]
    assert not sandbox.writes
    assert f'named \\"{secret}' not in run.output
    assert tasks_that_started_python(run) == [f"{name} outside" for name in cases]


@pytest.mark.skipif(" " in sys.executable, reason="Ansible's async does not quote the interpreter's path")
def test_an_async_task_gets_a_process_of_its_own(sandbox):
    sandbox.aws.create_group("web")
    plain = task("plain", "asg_tags_info", {"names": ["web"]})
    run = run_tasks([plain, plain | {"name": "async", "poll": 1, "async": 120}], "-vvv").succeeded()
    assert run["async"]["groups"] == run["plain"]["groups"]
    assert tasks_that_started_python(run) == ["async"]
