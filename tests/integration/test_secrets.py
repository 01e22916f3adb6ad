"""No key, token or check header shows at -vvv, or in a diff, a task's result, an artifact, a file or a record."""

import json

import pytest

from tests.playbook import run_playbook
from tests.releasing.project import SERVICE, STAMP
from tests.sandbox.environment import AWS_SECRET_KEY, GOOGLE_TOKEN
from tests.sandbox.server import Reply, Server

SESSION_TOKEN = "session-token-9f41c7"
API_KEY = "check-header-5be20d"
COMMAND_KEY = "command-key-77c0aa"
UNUSED_IN_SPEC = "spec-variable-31e9b2"
MINTED_TOKEN = "ya29.sandbox-"

MANIFEST = f"""
service = {{ name = "{SERVICE}", specs = ["openapi.json"], spec_vars = {{ spare = var.spare }} }}
fleets  = {{ canary = {{ groups = ["canary"] }} }}
checks = {{
  up = {{ http = {{ url = var.url, headers = {{ x-api-key = var.api_key }} }}, failure_limit = 0 }}
  smoke = {{
    command     = {{ argv = ["sh", "-c", "echo refused $KEY $0; false", var.api_key], env = {{ KEY = var.key }} }}
    report_only = true
  }}
}}
"""


@pytest.mark.parametrize(
    ("answer", "auth_kind", "status", "report"),
    [(200, "accesstoken", "released", "report.md"), (500, "serviceaccount", "rolled_back", "report.html")],
)
def test_a_release_shows_no_secret(project, sandbox, answer, auth_kind, status, report):
    key, received = sandbox.google.service_account_key(), []
    credentials = {
        "AWS_SESSION_TOKEN": SESSION_TOKEN,
        "GCP_AUTH_KIND": auth_kind,
        "GCP_SERVICE_ACCOUNT_CONTENTS": json.dumps(key),
    }
    (project.folder / "release.hcl").write_text(MANIFEST)

    def echo_the_headers(request):
        received.append(request.headers["x-api-key"])
        return Reply(answer, str(request.headers).encode())

    with Server(echo_the_headers) as target:
        run = run_playbook(
            *("slipway.rollout.release", "-vvv", "--diff"),
            variables={
                "release_manifest": "release.hcl",
                "release_vars": {
                    "url": target.url,
                    "api_key": API_KEY,
                    "key": COMMAND_KEY,
                    "spare": UNUSED_IN_SPEC,
                },
                "release_allow_commands": True,
                "release_result_file": "result.json",
                "release_report_file": report,
            },
            env=sandbox.env | credentials | {"ANSIBLE_SHOW_CUSTOM_STATS": "true", "ANSIBLE_INJECT_INVOCATION": "true"},
            cwd=project.folder,
        )

    assert run.stats["release_status"] == status, run.output
    assert set(received) == {API_KEY}
    assert '"config_files"' in run.output, "arguments must be on show, or this test would prove little"
    assert any(line.startswith("+") and STAMP in line for line in run.output.splitlines()), "and so must diffs"
    secrets = [
        AWS_SECRET_KEY,
        SESSION_TOKEN,
        GOOGLE_TOKEN,
        MINTED_TOKEN,
        API_KEY,
        COMMAND_KEY,
        UNUSED_IN_SPEC,
        *key["private_key"].splitlines()[1:-2],
    ]
    shown = {"output": run.output, "results": json.dumps(run.tasks), "artifacts": json.dumps(run.stats)}
    shown |= {name: (project.folder / name).read_text() for name in ("result.json", report)}
    shown["records"] = str([write.params for write in sandbox.writes])
    assert "refused" in shown[report]
    assert "slipway:" in shown["records"]
    assert [(place, secret) for place, text in shown.items() for secret in secrets if secret in text] == []


@pytest.mark.parametrize("template", ["${key + 1}", "${tonumber(key)}", "${{a = 1}[key]}", "%{ if key }x%{ endif }"])
def test_a_mistake_in_a_template_does_not_quote_a_variable(project, template):
    manifest = f'service = {{ name = "{SERVICE}", specs = ["openapi.json"], spec_vars = {{ key = var.key }} }}'
    (project.folder / "release.hcl").write_text(manifest)
    (project.folder / "openapi.json").write_text(template)
    result = project.simulate("plan", manifest="release.hcl", vars={"key": API_KEY}).ended("failed", ok=False)
    assert "openapi.json:1:" in result.message
    assert API_KEY not in str(result.artifacts)
