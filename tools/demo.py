"""Walks through examples/orders_api on the sandbox: `make demo`."""

import json
import shlex
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import yaml

from tests.playbook import ROOT
from tests.sandbox import Sandbox
from tools.showing import heading, show

SERVICE = "orders.endpoints.acme.cloud.goog"
STAMP = "endpoints-service-config-id"
REPORT = ROOT / "build" / "report.html"


def play(sandbox, folder, playbook, *arguments, succeeds=True):
    arguments = ("-e", "release_manifest=release.hcl", *arguments)
    print(f"$ ansible-playbook slipway.rollout.{playbook} {shlex.join(arguments)}", flush=True)
    address = json.dumps({"release_vars": {"proxy_url": f"{sandbox.url}/proxy"}})
    status = show(sandbox, folder, playbook, *arguments, "-e", address)
    expect((status == 0) == succeeds, f"the playbook exited with {status}")


def expect(condition, problem):
    if not condition:
        sys.exit(f"The demo went wrong: {problem}.")


def edit_paths(folder, edit):
    spec = yaml.safe_load((folder / "openapi.yaml").read_text())
    edit(spec["paths"])
    (folder / "openapi.yaml").write_text(yaml.safe_dump(spec))


def walk_through(sandbox, folder, dead_address):
    first = sandbox.google.deploy(SERVICE, {"openapi.yaml": (folder / "openapi.yaml").read_text()})
    sandbox.aws.create_group("orders-canary", size=2, tags={STAMP: first}, DefaultInstanceWarmup=0)
    main_tags = {STAMP: first, "app": "orders", "tier": "main"}
    sandbox.aws.create_group("orders-main", size=6, tags=main_tags, DefaultInstanceWarmup=0)
    print(f"The sandbox, on loopback, has the Orders API at config {first}, served by two Auto Scaling groups.")

    heading("1. Add POST /orders to the spec, and plan")
    creation = {"operationId": "createOrder", "responses": {"201": {"description": "The new order."}}}
    edit_paths(folder, lambda paths: paths["/orders"].update(post=creation))
    play(sandbox, folder, "plan")

    heading("2. Release it: the canary first, then everyone")
    play(sandbox, folder, "release", "-e", "release_approve=everyone")
    good, main_instances = sandbox.google.traffic(SERVICE), sandbox.aws.instances("orders-main")

    heading("3. Release again: nothing changes")
    sandbox.requests.clear()
    play(sandbox, folder, "release")
    expect(not sandbox.writes, "a release with nothing to change wrote something")

    heading("4. Route GET /orders to a dead backend: the canary's check fails, and the release rolls back")
    edit_paths(folder, lambda paths: paths["/orders"]["get"].update({"x-google-backend": {"address": dead_address}}))
    record = 'release_note="Move the orders to a new backend" release_report_file=report.html'
    play(sandbox, folder, "release", "-e", "release_approve=everyone", "-e", record, succeeds=False)
    canary = {instance["tags"][STAMP] for instance in sandbox.aws.instances("orders-canary")}
    expect(sandbox.google.traffic(SERVICE) == good and canary == set(good), "the bad config is still serving")
    expect(sandbox.aws.instances("orders-main") == main_instances, "the main fleet was touched")

    heading("5. See what serves where: the failure above was meant, and the main fleet was never touched")
    play(sandbox, folder, "status")


def main():
    with Sandbox() as sandbox, tempfile.TemporaryDirectory() as scratch, socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))  # Bound but not listening, so that connections to it are refused.
        folder = shutil.copytree(ROOT / "examples" / "orders_api", Path(scratch) / "orders_api")
        walk_through(sandbox, folder, f"http://127.0.0.1:{dead.getsockname()[1]}")
        REPORT.parent.mkdir(exist_ok=True)
        shutil.copy(folder / "report.html", REPORT)
    print(f"The report of the release that rolled back is in {REPORT.relative_to(ROOT)}. Open {REPORT.as_uri()}")


if __name__ == "__main__":
    main()
