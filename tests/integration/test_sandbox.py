"""The sandbox's core: its environment, request log, faults, command and proxy route."""

import http.client
import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError, ConnectionClosedError

from tests.playbook import ROOT
from tests.sandbox.environment import environment
from tests.sandbox.server import Reply, Server

NAME = "orders.endpoints.acme.cloud.goog"


@pytest.fixture
def autoscaling(sandbox):
    sandbox.aws.create_group("web", tags={"team": "old"})
    return boto3.Session().client("autoscaling", config=Config(retries={"total_max_attempts": 1}))


def retag(autoscaling):
    tag = {"Key": "team", "Value": "new", "PropagateAtLaunch": True}
    autoscaling.create_or_update_tags(Tags=[{"ResourceId": "web", "ResourceType": "auto-scaling-group", **tag}])


def get(sandbox, target, **headers):
    connection = http.client.HTTPConnection(sandbox.url.removeprefix("http://"))
    try:
        connection.request("GET", target, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    finally:
        connection.close()


def test_environment_drops_real_credentials_profiles_and_proxies(monkeypatch, tmp_path):
    names = [
        "AWS_PROFILE",
        "AWS_SESSION_TOKEN",
        "AWS_ENDPOINT_URL_EC2",
        "GOOGLE_APPLICATION_CREDENTIALS",
        "https_proxy",
    ]
    for name in [*names, "AWS_ACCESS_KEY_ID", "EDITOR"]:
        monkeypatch.setenv(name, "the user's")
    env = environment("127.0.0.1:1", tmp_path)
    assert [name for name, value in env.items() if value == "the user's"] == ["EDITOR"]


def test_metadata_look_ups_are_refused(sandbox):
    assert get(sandbox, "/computeMetadata/v1/project/project-id")[0] == 403
    assert sandbox.refused == ["/computeMetadata/v1/project/project-id"]


def test_command_reaches_the_sandbox_and_its_status_is_passed_on():
    script = """if True:
        import os, sys, urllib.error, urllib.request
        try:
            urllib.request.urlopen(os.environ["SLIPWAY_SANDBOX_URL"] + "/v1/services")
        except urllib.error.HTTPError as error:
            sys.exit(error.code - 394)"""
    run = subprocess.run(
        [sys.executable, "-m", "tests.sandbox", "--", "python", "-c", script], cwd=ROOT, capture_output=True
    )
    assert (run.returncode, run.stdout, run.stderr) == (7, b"", b"")


def test_log_holds_clients_requests_but_not_set_up(sandbox, autoscaling):
    sandbox.aws.client("autoscaling").describe_tags()
    autoscaling.describe_tags(MaxRecords=7)
    retag(autoscaling)
    read, write = sandbox.requests
    assert (read.cloud, read.service, read.action, read.status) == ("aws", "autoscaling", "DescribeTags", 200)
    assert read.params == {"MaxRecords": 7}
    assert sandbox.writes == [write]


def test_reset_empties_both_clouds_and_restores_settings(sandbox, autoscaling):
    sandbox.google.deploy(NAME, {"api.json": spec({})})
    sandbox.fail("DescribeAutoScalingGroups", "denied")
    sandbox.latency = sandbox.google.operation_seconds = 60
    sandbox.reset()
    assert autoscaling.describe_auto_scaling_groups()["AutoScalingGroups"] == []
    assert sandbox.google.configs(NAME) == []
    assert sandbox.google.operation_seconds < 1


@pytest.mark.parametrize(
    ("kind", "status", "code"),
    [
        ("throttle", 400, "Throttling"),
        ("rate_exceeded", 400, "RateExceeded"),
        ("server_error", 500, "InternalFailure"),
        ("denied", 403, "AccessDenied"),
    ],
)
def test_refused_write_has_no_effect(sandbox, autoscaling, kind, status, code):
    sandbox.fail("CreateOrUpdateTags", kind)
    with pytest.raises(ClientError) as raised:
        retag(autoscaling)
    assert raised.value.response["Error"]["Code"] == code
    assert raised.value.response["ResponseMetadata"]["HTTPStatusCode"] == status
    assert sandbox.aws.tags("web") == {"team": "old"}


@pytest.mark.parametrize(("kind", "value"), [("drop", "old"), ("lose_reply", "new")])
def test_closed_connection_comes_before_or_after_the_effect(sandbox, autoscaling, kind, value):
    sandbox.fail("CreateOrUpdateTags", kind)
    with pytest.raises(ConnectionClosedError):
        retag(autoscaling)
    assert sandbox.aws.tags("web") == {"team": value}


def test_stale_read_comes_at_its_turn_and_changes_nothing(sandbox, autoscaling):
    retag(autoscaling)
    sandbox.fail("DescribeTags", "stale", times=2, after=1)
    assert [autoscaling.describe_tags()["Tags"][0]["Value"] for _ in range(4)] == ["new", "old", "old", "new"]


def test_hooks_see_the_state_on_each_side_of_the_effect(sandbox, autoscaling):
    seen = []
    sandbox.before_request = sandbox.after_request = lambda _: seen.append(sandbox.aws.tags("web")["team"])
    retag(autoscaling)
    assert seen == ["old", "new"]


def test_requests_wait_side_by_side_in_a_hook_that_chooses_their_fault(sandbox):
    together = threading.Barrier(3, timeout=30)
    sandbox.before_request = lambda _: (together.wait(), "server_error")[1]
    with ThreadPoolExecutor(3) as pool:
        assert [status for status, _ in pool.map(get, [sandbox] * 3, ["/v1/services"] * 3)] == [503] * 3


def test_rate_limit_lets_a_burst_through(sandbox):
    sandbox.rate_limit("google", per_second=0.001, burst=2)
    token = f"Bearer {sandbox.env['GCP_ACCESS_TOKEN']}"
    assert [get(sandbox, "/v1/services", Authorization=token)[0] for _ in range(3)] == [200, 200, 429]


def spec(operation):
    return json.dumps(
        {
            "swagger": "2.0",
            "info": {"title": "Orders", "version": "1"},
            "host": NAME,
            "securityDefinitions": {"key": {"type": "apiKey", "name": "key", "in": "query"}},
            "paths": {"/orders/{id}": {"get": {"operationId": "getOrder", **operation}}},
        }
    )


def serve(sandbox, operation):
    config_id = sandbox.google.deploy(NAME, {"api.json": spec(operation)}, rollout=False)
    sandbox.aws.create_group("web", tags={"endpoints-service-config-id": config_id})
    return config_id


def test_proxy_serves_the_config_that_each_instance_was_launched_with(sandbox):
    old = serve(sandbox, {})
    new = sandbox.google.deploy(NAME, {"api.json": spec({})})
    second = sandbox.aws.instances("web")[1]["id"]
    sandbox.aws.client("ec2").create_tags(
        Resources=[second], Tags=[{"Key": "endpoints-service-config-id", "Value": new}]
    )
    assert [json.loads(get(sandbox, "/proxy/web/orders/7")[1])["config_id"] for _ in range(3)] == [old, new, old]
    assert get(sandbox, "/proxy/web/orders/7/lines")[0] == 404
    assert sandbox.requests == []


def test_proxy_demands_an_api_key_where_the_config_does(sandbox):
    serve(sandbox, {"security": [{"key": []}]})
    assert get(sandbox, "/proxy/web/orders/7")[0] == 401
    assert get(sandbox, "/proxy/web/orders/7?key=k")[0] == 200
    assert get(sandbox, "/proxy/web/orders/7", **{"x-api-key": "k"})[0] == 200


@pytest.mark.parametrize(
    ("translation", "target"), [("CONSTANT_ADDRESS", "/app?id=7"), ("APPEND_PATH_TO_ADDRESS", "/app/orders/7")]
)
def test_proxy_forwards_to_a_backend_while_it_lives(sandbox, translation, target):
    with Server(lambda request: Reply(202, request.target.encode())) as backend:
        serve(sandbox, {"x-google-backend": {"address": f"{backend.url}/app", "path_translation": translation}})
        assert get(sandbox, "/proxy/web/orders/7") == (202, target)
    assert get(sandbox, "/proxy/web/orders/7")[0] == 503


@pytest.mark.parametrize("host", ["orders.example", "192.0.2.1"])
def test_proxy_dials_nothing_beyond_loopback(sandbox, monkeypatch, host):
    serve(sandbox, {"x-google-backend": {"address": f"http://{host}"}})
    resolve, hosts = socket.getaddrinfo, []

    def loopback_only(name, *arguments):
        hosts.append(name)
        return resolve(name, *arguments) if name == "127.0.0.1" else []

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    assert get(sandbox, "/proxy/web/orders/7")[0] == 503
    assert hosts == ["127.0.0.1"]
