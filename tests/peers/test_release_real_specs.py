"""Google's own sample specs, and a long manifest, released and rolled back through ansible-playbook."""

import json
import re
import shutil

import pytest
import yaml

from tests.playbook import SPECS, needs_specs, run_playbook
from tests.releasing.project import STAMP

NAME = "sample.endpoints.acme.cloud.goog"


@needs_specs
@pytest.mark.parametrize(
    ("sample", "files"),
    [
        ("oas2-airports", ["openapi.yaml"]),
        ("oas3-echo", ["openapi.yaml"]),
        ("grpc-helloworld", ["api_config.yaml", "api_descriptor.pb"]),
    ],
)
def test_a_sample_is_released_twice_and_rolled_back(sandbox, tmp_path, sample, files):
    def play(playbook):
        run = run_playbook(f"slipway.rollout.{playbook}", variables={"release_manifest": "release.json"}, cwd=tmp_path)
        serving = {instance["tags"][STAMP] for instance in sandbox.aws.instances("web")}
        assert serving == set(sandbox.google.traffic(NAME)), run.succeeded().output
        return run.succeeded().stats["release_status"], serving

    for file in files:
        shutil.copyfile(SPECS / sample / file, tmp_path / file)
    document = tmp_path / files[0]
    named = re.sub(
        r"(?m)^(host|name): .*|(?<=url: )\"?http.*",
        lambda m: f"{m[1]}: {NAME}" if m[1] else f"https://{NAME}",
        document.read_text(),
    )
    document.write_text(named)
    sandbox.aws.create_group("web")
    manifest = {"service": {"specs": files}, "fleets": {"web": {"groups": ["web"]}}}
    (tmp_path / "release.json").write_text(json.dumps(manifest))
    _, first = play("release")
    document.write_text(re.sub(r"(?m)^( *title): .*", r"\1: The second", named, count=1))
    status, second = play("release")
    assert (status, first & second) == ("released", set())
    assert play("rollback") == ("rolled_back", first)


def test_many_stages_with_hooks_are_not_too_deep_for_ansible(project):
    project.use_traffic_stages()
    project.set_stages(*(project.stage(f"step-{share}", traffic=share) for share in range(10, 80, 10)))
    (project.folder / "hook.yml").write_text(yaml.safe_dump([{"ansible.builtin.debug": {"msg": "HOOK"}}]))
    result = project.play("release", hook_before_stage="hook.yml", hook_after_stage="hook.yml")
    assert result.ended("released", ok=True).output.count('"HOOK"') == 14
