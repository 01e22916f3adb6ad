"""This repository as an AWX project. tests/peers/test_awx_workflow.py runs every playbook, and the whole workflow."""

import json

import yaml

from tests.awx import SESSION_TOKEN, WORKFLOW, Job
from tests.distribution import AWX_EXAMPLE, copy_of_checkout
from tests.playbook import ROOT
from tests.releasing.project import spec


def test_a_job_reads_both_clouds_with_stock_credentials_and_survey_text(project, sandbox, tmp_path, monkeypatch):
    checkout = copy_of_checkout(tmp_path / "checkout")
    (checkout / "openapi.json").write_text(spec("v2", paths=["/renamed"]))
    (checkout / "release.yml").write_text(json.dumps(project.manifest))  # Our playbook has the same name.
    answers = {
        "release_manifest": "release.yml",
        "release_vars": "",
        "release_approve": "canary, everyone",
        "release_allow_breaking": "false",
    }
    tokens, parse = set(), sandbox.aws.parse

    def note_token(request):
        tokens.add(request.headers["X-Amz-Security-Token"])
        return parse(request)

    monkeypatch.setattr(sandbox.aws, "parse", note_token)

    result = Job(sandbox, checkout, "playbooks/plan.yml", answers).wait().ended("failed", ok=False)

    assert "release_allow_breaking" in result.message, 'the answer "false" must be false'
    assert result.report.startswith("## Plan: failed")
    assert tokens == {SESSION_TOKEN}
    assert "Token" in {record.action for record in sandbox.requests}
    assert not sandbox.writes


def test_the_consumer_project_has_each_playbook():
    ours, theirs = ({path.name for path in (root / "playbooks").glob("*.yml")} for root in (ROOT, AWX_EXAMPLE))
    assert ours == theirs >= {template["playbook"].split("/")[1] for template in WORKFLOW["workflow_job_templates"]}


def test_the_workflow_sets_only_the_roles_variables_and_no_answer_overrides_a_safeguard():
    specs = yaml.safe_load((ROOT / "roles/release/meta/argument_specs.yml").read_text())
    asked = {question["variable"] for question in WORKFLOW["workflow_survey"]["spec"]}
    fixed = {name for node in WORKFLOW["workflow_nodes"] for name in node.get("extra_data", {})}
    assert asked | fixed <= specs["argument_specs"]["main"]["options"].keys()
    assert not asked & {*fixed, "release_expect_plan"}
