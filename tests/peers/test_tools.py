"""The demo, and rehearsals of each kind of manifest."""

import json
import re
import subprocess
import sys

from tests.distribution import copy_of_checkout, output_of
from tests.playbook import ROOT
from tests.releasing.project import SERVICE, spec


def rehearse(*arguments):
    return output_of(sys.executable, "-m", "tools.rehearse", *arguments, cwd=ROOT)


def test_the_demo_runs_in_a_folder_with_a_space_and_leaves_a_report(tmp_path):
    checkout = copy_of_checkout(tmp_path / "my projects")
    (scratch := tmp_path / "my scratch").mkdir()
    output = output_of(sys.executable, "-m", "tools.demo", cwd=checkout, TMPDIR=scratch)
    assert "[WARNING]" not in output
    assert "build/report.html" in output.splitlines()[-1]
    assert "Release: rolled back" in (checkout / "build" / "report.html").read_text()


def test_a_rehearsal_takes_images_through_their_shares_in_two_regions():
    images = json.dumps({"images": "eu-west-1:ami-0abc1234,us-east-1:ami-0123456789abcdef0"})
    output = rehearse("examples/image_release/release.hcl", "--vars", images)
    assert "replace 2 instances of 10" in output
    assert re.search(r"eu-west-1 .* 10 x v2 ami-0+abc1234 +done", output)
    assert re.search(r"us-east-1 .* 2 x v2 ami-0123456789abcdef0 +done", output)


def test_a_rehearsal_has_templates_pins_profiles_and_traffic_and_runs_no_check_of_the_users(tmp_path):
    (tmp_path / "openapi.json").write_text(spec("${title}"))
    fleet = {"groups": ["orders"], "launch_template_version": 7, "preferences": {"bake_time": 3600}}
    manifest = {
        "service": {"name": SERVICE, "specs": ["openapi.json"], "spec_vars": {"title": "Orders"}, "proxy": "esp"},
        "fleets": {name: fleet | {"profile": name} for name in ("staging", "production")},
        "checks": {"smoke": {"command": {"argv": ["touch", str(tmp_path / "ran")]}}},
        "stages": [
            {"name": "staging", "fleets": ["staging"], "traffic": 10, "checks": ["smoke"], "bake": "2h"},
            {"name": "production", "fleets": ["production"], "approval": True},
        ],
    }
    (tmp_path / "release.json").write_text(json.dumps(manifest))
    output = rehearse(tmp_path / "release.json")
    assert len(re.findall(r"2 x \S+r1 v7 +done +\S+r0 v6", output)) == 2
    assert not (tmp_path / "ran").exists()


def test_a_rehearsal_names_the_checks_that_it_can_fail():
    command = [sys.executable, "-m", "tools.rehearse", "examples/orders_api/release.hcl", "--fail", "canry"]
    refused = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert refused.returncode == 1
    assert 'no stage has a check named "canry". The checks: canary, main.' in refused.stderr
