"""Deploying a changed Endpoints spec, beside gcloud and Terraform's provider."""

import uuid
from contextlib import contextmanager

from tests.benchmarks.bench import OURS, Contender
from tests.benchmarks.tables import Measure, report
from tests.peers.clients import Gcloud, Tofu
from tests.playbook import task
from tests.releasing.project import SERVICE, spec

OPERATION_SECONDS = 3
OPERATIONS = 2  # One submits the config, and one rolls it out.


@contextmanager
def new_spec(google, path):
    title = uuid.uuid4().hex
    path.write_text(spec(title))
    yield
    [config_id] = google.traffic(SERVICE)
    assert google.configs_with_id(config_id, SERVICE)[0]["title"] == title, "the new spec is not serving"


def deploy(bench):
    """A deploy whose two operations take 3 s each"""
    google, path = bench.sandbox.google, bench.folder / "openapi.json"
    gcloud, tofu = Gcloud(bench.sandbox, bench.folder / "gcloud"), Tofu(bench.sandbox, bench.folder / "tofu", "google")
    tofu.declare_service(SERVICE, path)

    def trial():
        return new_spec(google, path)

    # The first deploys make OpenTofu's state, and gcloud's bytecode.
    google.operation_seconds = 0
    with trial():
        tofu.apply()
    with trial():
        gcloud.deploy(path)
    google.operation_seconds = OPERATION_SECONDS

    figures = ours, _, cli, terraform = bench.race(
        Contender(OURS, bench.play(task("Deploy", "endpoints_service", {"config_files": [str(path)]})), trial),
        Contender("A playbook of one `ping`", bench.play({"ansible.builtin.ping": {}})),
        Contender("gcloud", gcloud.command("endpoints", "services", "deploy", path), trial),
        Contender("OpenTofu", tofu.command("apply", "-auto-approve"), trial, most_runs=1),
    )
    measures = [
        Measure("Wall time, against gcloud", ours.wall / cli.wall),
        Measure("Wall time, against OpenTofu", ours.wall / terraform.wall),
        Measure("Requests in the busiest minute", ours.busiest_minute, ""),
    ]
    return report(figures, measures)
