"""release_check against a real Prometheus, which scrapes a small exporter."""

import json
import socket
import subprocess

import pytest

from tests.modules import call, failure
from tests.playbook import run_tasks, task
from tests.sandbox.server import Reply, Server

METRICS = 'error_ratio{fleet="main"} 0.002\nerror_ratio{fleet="canary",city="Zürich & co+"} 0.07\nrequests 0\n'


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with Server(lambda request: Reply(200, METRICS.encode(), {"Content-Type": "text/plain"})) as exporter:
        job = {"job_name": "orders", "scrape_interval": "1s", "static_configs": [{"targets": [exporter.address]}]}
        (folder / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
        command = ["prometheus", "--config.file=config.yml", "--storage.tsdb.path=data", "--log.level=error"]
        with subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=folder) as server:
            try:
                patient = {"error_limit": 300, "inconclusive_limit": 300}
                scraped = {"prometheus": {"url": f"http://{address}", "query": "requests", "min": 0}, **patient}
                call("release_check", checks={"scraped": scraped}, interval="200ms")
                yield f"http://{address}"
            finally:
                server.terminate()


def checks(url, query):
    return {"errors": {"prometheus": {"url": url, "query": query, "max": 0.01}}}


@pytest.mark.parametrize("query", ['error_ratio{fleet="main"}', "scalar(min(error_ratio))"])
def test_a_vector_or_scalar_within_bounds_passes(prometheus, query):
    result = call("release_check", checks=checks(prometheus, query))
    assert result["checks"]["errors"]["message"] == 'Check "errors" passed: 0.002 <= max 0.01 (1 of 1 sample).'


@pytest.mark.parametrize(
    ("query", "cause", "message"),
    [
        ('error_ratio{city="Zürich & co+"}', "failure", "0.07 > max 0.01"),
        ("1 / requests", "failure", "inf > max 0.01"),
        ("no_such_series", "inconclusive", "the query gave no data"),
        ("requests / requests", "inconclusive", "the query gave NaN"),
        ("sum(", "error", "parse error"),
        ("error_ratio[1m]", "error", "the query gives a matrix"),
        ('"text"', "error", "the query gives a string"),
    ],
)
def test_other_results_get_their_verdict(prometheus, query, cause, message):
    error = failure("release_check", checks=checks(prometheus, query), interval="1ms")
    assert error.cause == cause
    assert message in str(error)


def test_a_wrong_path_is_an_error(prometheus):
    error = failure("release_check", checks=checks(f"{prometheus}/wrong", "up"), interval="1ms")
    assert (error.cause, "answered 404 with no query result" in str(error)) == ("error", True)


def test_one_bad_series_fails_a_playbook_with_the_numbers(prometheus):
    arguments = {"checks": checks(prometheus, "error_ratio"), "bake": "10m", "interval": "100ms"}
    run = run_tasks([task("bake", "release_check", arguments)]).failed()
    assert "0 of 600 s: errors failed: 0.07 > max 0.01" in run.output
    assert run["bake"]["msg"] == 'Check "errors" failed: 0.07 > max 0.01 in 2 samples (1 allowed).'
