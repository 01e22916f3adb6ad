"""Runs a manifest's release on the sandbox, with the groups that it names: `make rehearse MANIFEST=release.hcl`."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from ansible_collections.slipway.rollout.plugins.module_utils._errors import RolloutError
from ansible_collections.slipway.rollout.plugins.plugin_utils._release.loading import load_release
from tests.sandbox import Sandbox
from tools.showing import show


def create_groups(sandbox, fleet):
    names = fleet.get("groups") or [f"{fleet['name']}-{number}" for number in (1, 2)]
    for name in names:
        sandbox.aws.create_group(
            name,
            region=fleet.get("region", sandbox.env["AWS_DEFAULT_REGION"]),
            account=fleet["role_arn"].split(":")[4] if "role_arn" in fleet else None,
            tags=fleet.get("selector"),
            template_versions=fleet.get("launch_template_version", 1),
        )


def for_the_sandbox(release):
    """The manifest without what would leave loopback or take long: its checks, profiles, pauses and alarms."""
    left_out = ("name", "profile", "preferences")
    fleets = {
        fleet["name"]: {key: value for key, value in fleet.items() if key not in left_out} for fleet in release.fleets
    }
    stages = [{"name": stage.name, "fleets": stage.fleets, "traffic": stage.traffic} for stage in release.stages]
    return {"service": release.service, "fleets": fleets, "stages": stages}


def main():
    parser = argparse.ArgumentParser(prog="python -m tools.rehearse", description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("--vars", default="", help="release_vars, as YAML or JSON")
    options = parser.parse_args()
    try:
        inputs = {"action": "validate", "manifest": options.manifest, "vars": options.vars}
        release, checks = load_release(inputs, [Path.cwd()])
    except RolloutError as error:
        return str(error)
    if checks:
        print(f"These checks are valid but are not run, as they would reach real hosts: {', '.join(checks)}.")
    print("Approvals are taken as given.", flush=True)
    with Sandbox() as sandbox, tempfile.TemporaryDirectory() as folder:
        for fleet in release.fleets:
            create_groups(sandbox, fleet)
        manifest = Path(folder) / "rehearsal.json"
        manifest.write_text(json.dumps(for_the_sandbox(release)))
        for playbook in ("release", "status"):
            if status := show(sandbox, folder, playbook, "-e", f"release_manifest={manifest}"):
                return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
