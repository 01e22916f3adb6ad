import contextlib
import gzip
import json
import socket
import ssl
import threading
import time
from base64 import b64decode
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.modules import call, call_once, failure
from tests.sandbox.server import Reply, Server

pytestmark = pytest.mark.usefixtures("sandbox")

OK, BAD = Reply(200, "prêt".encode()), Reply(503, b"")
LOOPBACK = x509.IPAddress(ip_address("127.0.0.1"))


class Target(Server):
    """Gives its replies in turn, and then the last one for ever."""

    def __init__(self):
        super().__init__(self._next_reply)
        self.replies, self.requests = [OK], []

    def _next_reply(self, request):
        self.requests.append(request)
        return self.replies[min(len(self.requests), len(self.replies)) - 1]


@pytest.fixture
def target():
    with Target() as server:
        yield server


@pytest.fixture
def closed_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def passes(check, **options):
    return call("release_check", checks={"c": check}, interval="1ms", bake="0s", **options)["checks"]["c"]


def stops(check, **options):
    return failure("release_check", checks={"c": check}, interval="1ms", **options)


def vector(*values):
    """With no timestamp, as these are made long before they are served."""
    series = [{"metric": {}, "value": [0, str(value)]} for value in values]
    return Reply.json(200, {"status": "success", "data": {"resultType": "vector", "result": series}})


def ratio(url, **options):
    return {"prometheus": {"url": url, "query": "errors", "max": 0.01, **options}}


class TestHttp:
    def test_it_sends_the_url_headers_and_login_and_reports_none_of_the_secrets(self, target):
        url = f"http://me:p%40ss@{target.address}/health/?key=k3y"
        result = passes({"http": {"url": url, "headers": {"x-api-key": "s3cret\n"}, "body": "prêt", "status": None}})
        [request] = target.requests
        assert (request.target, request.headers["x-api-key"]) == ("/health/?key=k3y", "s3cret")
        assert request.headers["Authorization"] == "Basic bWU6cEBzcw=="
        assert result["message"].startswith(f'Check "c" passed: {target.url}/health/ answered 200 in ')

    @pytest.mark.parametrize(("login", "sent"), [("me:%E9", b"me:\xe9"), (":t0ken", b":t0ken"), ("t0ken", b"t0ken:")])
    def test_a_login_is_sent_as_it_is_written(self, target, login, sent):
        passes({"http": {"url": f"http://{login}@{target.address}"}})
        assert b64decode(target.requests[0].headers["Authorization"].removeprefix("Basic ")) == sent

    def test_a_check_whose_bake_is_cut_short_has_not_passed(self, target, closed_url):
        checks = {"up": {"http": {"url": target.url}}, "down": {"http": {"url": closed_url}}}
        checks["tolerant"] = checks["down"] | {"failure_limit": 9}
        found = failure("release_check", checks=checks, interval="1ms", bake="1h").details["checks"]
        assert [one["verdict"] for one in found.values()] == ["inconclusive", "failed", "inconclusive"]
        assert found["up"]["message"].startswith('Check "up" was cut short. Its last sample passed: ')
        assert found["tolerant"]["message"].startswith('Check "tolerant" was cut short. Its last sample failed: ')

    @pytest.mark.parametrize(
        ("reply", "options", "problem"),
        [
            (BAD, {}, "answered 503, not 200"),
            (OK, {"status": [401, 403]}, "answered 200, not 401 or 403"),
            (OK, {"body": "ready"}, 'answered without "ready"'),
            (Reply(200, b"x" * 2**22 + b"ready"), {"body": "ready"}, 'answered without "ready"'),
            (Reply(302, b"", {"Location": "/elsewhere"}), {}, "answered 302, not 200"),
            (None, {}, "did not answer (RemoteDisconnected)"),
        ],
    )
    def test_a_second_wrong_answer_fails(self, target, reply, options, problem):
        target.replies = [reply]
        error = stops({"http": {"url": target.url, **options}}, bake="1h")
        assert str(error) == f'Check "c" failed: {target.url} {problem} in 2 samples (1 allowed).'
        assert (error.cause, [request.target for request in target.requests]) == ("failure", ["/", "/"])

    @pytest.mark.parametrize(
        "reply",
        [
            Reply(200, gzip.compress("prêt".encode() * 99), {"Content-Encoding": "gzip"}),
            Reply(200, "prêt".encode("latin-1"), {"Content-Type": "text/plain; charset=ISO-8859-1"}),
            Reply(200, "prêt".encode(), {"Content-Type": "text/plain; charset=no-such"}),
        ],
    )
    def test_a_body_is_unpacked_and_decoded_as_its_server_declares(self, target, reply):
        target.replies = [reply]
        assert passes({"http": {"url": target.url, "body": "prêt"}})["verdict"] == "passed"

    def test_the_size_limit_is_on_what_is_unpacked(self, target):
        target.replies = [Reply(200, gzip.compress(b"x" * 2**22 + b"ready"), {"Content-Encoding": "gzip"})]
        assert 'answered without "ready"' in str(stops({"http": {"url": target.url, "body": "ready"}}))

    @pytest.mark.parametrize(("no_proxy", "proxied"), [("127.0.0.0/8", 0), ("127.0.0.1", 0), ("10.0.0.0/8", 1)])
    def test_a_proxy_is_used_unless_no_proxy_has_the_address(self, target, monkeypatch, no_proxy, proxied):
        with Target() as proxy:
            for name, value in {"http_proxy": proxy.url, "no_proxy": no_proxy, "NO_PROXY": no_proxy}.items():
                monkeypatch.setenv(name, value)
            passes({"http": {"url": target.url}})
        assert (len(proxy.requests), len(target.requests)) == (proxied, 1 - proxied)

    def test_a_dead_proxy_is_no_failure_of_the_release(self, target, closed_url, monkeypatch):
        for name, value in {"http_proxy": closed_url, "no_proxy": "", "NO_PROXY": ""}.items():
            monkeypatch.setenv(name, value)
        error = stops({"http": {"url": target.url}})
        assert (error.cause, "the proxy for" in str(error)) == ("error", True)

    @pytest.mark.parametrize(
        "reply",
        [Reply(103, b""), Reply(407, b""), Reply(200, b"", {f"X-{number}": "x" for number in range(120)})],
        ids=["early hints", "a proxy's login", "many headers"],
    )
    def test_an_answer_that_our_client_cannot_get_past_is_no_failure_of_the_release(self, target, reply):
        target.replies = [reply]
        assert stops({"http": {"url": target.url}}).cause == "error"

    def test_no_login_is_taken_from_netrc(self, target, monkeypatch, tmp_path):
        (tmp_path / "netrc").write_text("default login me password s3cret\n")
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        passes({"http": {"url": target.url}})
        assert "Authorization" not in target.requests[0].headers

    def test_an_error_status_can_be_the_right_one(self, target):
        target.replies = [Reply(401, b"no key")]
        assert passes({"http": {"url": target.url, "status": 401, "body": "no key"}})["verdict"] == "passed"

    def test_a_closed_port_has_failed(self, closed_url):
        error = stops({"http": {"url": closed_url}})
        assert (error.cause, "Connection refused" in str(error)) == ("failure", True)

    @pytest.mark.parametrize(
        ("options", "problem"), [({"max_latency": "50ms"}, "s > max_latency 0.05s"), ({"timeout": 0.05}, "Timeout")]
    )
    def test_a_slow_answer_has_failed(self, target, options, problem):
        target.respond = lambda request: time.sleep(0.5) or OK
        assert problem in str(stops({"http": {"url": target.url, **options}, "failure_limit": 0}))

    @pytest.mark.parametrize(("bytes_sent", "problem"), [(5000, "TimeoutError"), (0, "IncompleteRead")])
    def test_a_body_that_trickles_or_is_cut_short_has_failed(self, bytes_sent, problem):
        def answer():
            with listener.accept()[0] as client, contextlib.suppress(OSError):
                client.recv(4096)
                client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 5000\r\n\r\n")
                for _ in range(bytes_sent):
                    client.sendall(b"x")
                    time.sleep(0.01)

        with socket.create_server(("127.0.0.1", 0)) as listener:
            threading.Thread(target=answer, daemon=True).start()
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            assert problem in str(stops({"http": {"url": url, "timeout": 1}, "failure_limit": 0}))

    @pytest.mark.parametrize(
        ("headers", "kind"), [({}, "application/json"), ({"content-type": "text/x-json"}, "text/x-json")]
    )
    def test_a_body_that_is_data_is_sent_as_json(self, target, headers, kind):
        body = {"a": True, "b": None, "c": ["$(stage)"]}
        passes({"http": {"url": target.url, "request_body": body, "headers": headers}}, facts={"stage": '"'})
        [request] = target.requests
        assert (json.loads(request.body), request.headers["Content-Type"]) == (body | {"c": ['"']}, kind)

    @pytest.mark.parametrize(
        ("options", "verdict"),
        [
            ({}, "failed"),
            ({"server_name": "orders.example"}, "passed"),
            ({"headers": {"host": "orders.example:8443"}}, "passed"),
            ({"headers": {"Host": "orders.example"}, "server_name": "other.example"}, "failed"),
        ],
    )
    def test_a_certificate_is_held_to_the_server_name_or_the_host_header(self, tmp_path, options, verdict):
        pem = self_signed(tmp_path / "server.pem", x509.DNSName("orders.example"))
        with secure_target(pem) as server:
            check = {"http": {"url": f"https://{server.address}", "ca_path": str(pem), **options}}
            assert call("release_check", check_mode=True, checks={"c": check})["verdict"] == verdict

    def test_ca_path_is_relative_to_the_folder(self, tmp_path):
        with secure_target(self_signed(tmp_path / "server.pem", LOOPBACK)) as server:
            check = {"http": {"url": f"https://{server.address}", "ca_path": "server.pem"}}
            assert passes(check, folder=str(tmp_path))["verdict"] == "passed"

    def test_each_check_keeps_its_own_tls_settings(self, tmp_path):
        server = secure_target(pem := self_signed(tmp_path / "server.pem", LOOPBACK))
        settings = {"strict": {}, "trusting": {"ca_path": str(pem)}, "lax": {"validate_certs": False}}
        checks = {name: {"http": {"url": f"https://{server.address}", **tls}} for name, tls in settings.items()}
        with server:
            error = failure("release_check", checks=checks, interval="1ms")
        assert "CERTIFICATE_VERIFY_FAILED" in str(error)
        assert [check["samples"]["passed"] for check in error.details["checks"].values()] == [0, 2, 2]


def secure_target(pem):
    server, context = Target(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return server


def self_signed(path, host):
    key, name, now = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=t"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([host]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    return path


class TestPrometheus:
    def test_the_query_stays_text_below_the_servers_path(self, target):
        target.replies, query = [vector(0.002)], 'sum(x{a=~"é+&b=#"}) / 2'
        assert passes(ratio(f"{target.url}/prom/?org=7", query=query))["measurements"][0]["value"] == 0.002
        [request] = target.requests
        assert (request.path, request.query) == ("/prom/api/v1/query", {"org": "7", "query": query})

    @pytest.mark.parametrize(
        ("reply", "cause", "message"),
        [
            (vector(0, 0.07), "failure", "failed: 0.07 > max 0.01 in 2 samples (1 allowed)."),
            (vector("+Inf"), "failure", "failed: inf > max 0.01"),
            (vector(), "inconclusive", "is inconclusive in 4 samples (3 allowed): the query gave no data."),
            (vector("NaN"), "inconclusive", "(3 allowed): the query gave NaN"),
            (Reply(502, b"<html>"), "error", "answered 502 with no query result."),
            (Reply.json(200, []), "error", "answered 200 with no query result"),
            (Reply.json(400, {"status": "error", "error": "parse error"}), "error", "refused the query (parse error)"),
            (None, "error", "did not answer"),
        ],
    )
    def test_what_does_not_pass_says_why(self, target, reply, cause, message):
        target.replies = [reply]
        error = stops(ratio(target.url))
        assert (error.cause, error.details["cause"]) == (cause, cause)
        assert message in str(error)

    def test_bad_samples_within_each_budget_are_forgiven(self, target):
        target.replies = [vector(1), *[vector(), BAD] * 3, vector(0)]
        assert passes(ratio(target.url))["samples"] == {"failed": 1, "inconclusive": 3, "error": 3, "passed": 1}

    @pytest.mark.parametrize(
        ("limit", "reply"), [("failure_limit", vector(1)), ("inconclusive_limit", vector()), ("error_limit", BAD)]
    )
    def test_a_budget_can_be_set(self, target, limit, reply):
        target.replies = [reply]
        assert "in 25 samples (24 allowed)" in str(error := stops({**ratio(target.url), limit: 24}))
        assert len(error.details["checks"]["c"]["measurements"]) == 20


class TestCloudWatch:
    @staticmethod
    def alarm(sandbox, name, state, **place):
        client = sandbox.aws.client("cloudwatch", **place)
        client.put_metric_alarm(
            AlarmName=name,
            Namespace="orders",
            MetricName="errors",
            Statistic="Sum",
            Period=60,
            EvaluationPeriods=1,
            Threshold=1,
            ComparisonOperator="GreaterThanThreshold",
        )
        client.set_alarm_state(AlarmName=name, StateValue=state, StateReason="test")

    def test_it_reads_alarms_in_its_own_region_and_account(self, sandbox):
        self.alarm(sandbox, "a", "ALARM")
        self.alarm(sandbox, "a", "OK", region="us-east-1", account="222222222222")
        check = {"alarms": ["a"], "region": "us-east-1", "role_arn": "arn:aws:iam::222222222222:role/release"}
        assert passes({"cloudwatch": check})["message"] == 'Check "c" passed: alarm a is OK (1 of 1 sample).'

    @pytest.mark.parametrize(
        ("alarms", "cause", "message"),
        [
            (["ok", "quiet", "gone", "firing"], "failure", "alarm firing is in state ALARM in 2 samples (1 allowed)."),
            (["ok", "quiet", "gone"], "error", "in 4 samples (3 allowed): alarm gone does not exist."),
            (["ok", "quiet"], "inconclusive", "in 4 samples (3 allowed): alarm quiet is in state INSUFFICIENT_DATA."),
        ],
    )
    def test_the_worst_alarm_decides(self, sandbox, alarms, cause, message):
        for name, state in {"ok": "OK", "quiet": "INSUFFICIENT_DATA", "firing": "ALARM"}.items():
            self.alarm(sandbox, name, state)
        error = stops({"cloudwatch": {"alarms": alarms}})
        assert (error.cause, str(error).endswith(message)) == (cause, True)

    @pytest.mark.parametrize("fault", ["denied", "server_error", "drop"])
    def test_no_answer_is_an_error_and_spends_the_budget(self, sandbox, fault):
        sandbox.fail("DescribeAlarms", fault, times=100)
        assert stops({"cloudwatch": {"alarms": ["a"]}}).cause == "error"
        assert len(sandbox.requests) == 4


class TestBake:
    def test_it_samples_until_the_end(self, target):
        result = call("release_check", checks={"c": {"http": {"url": target.url}}}, bake="500ms", interval="1h")
        assert (result["verdict"], result["changed"]) == ("passed", False)
        assert [one["seconds"] >= 0.5 for one in result["checks"]["c"]["measurements"]] == [False, True]

    def test_it_pauses_for_the_interval(self, target):
        result = call_once("release_check", checks={"c": {"http": {"url": target.url}}}, bake="1h", interval="10m")
        assert 540 < result["pause"] <= 600

    def test_a_failing_check_is_heard_out_though_another_cannot_measure(self, target, closed_url):
        target.replies = [BAD]
        checks = {"metrics": {**ratio(closed_url), "error_limit": 0}, "up": {"http": {"url": target.url}}}
        error = failure("release_check", checks=checks, interval="1ms")
        assert error.cause == "failure"
        assert [check["verdict"] for check in error.details["checks"].values()] == ["error", "failed"]

    @pytest.mark.parametrize(("reply", "verdict"), [(OK, "passed"), (BAD, "failed")])
    def test_check_mode_returns_the_verdict_of_one_sample(self, target, reply, verdict):
        target.replies = [reply]
        result = call("release_check", check_mode=True, checks={"c": {"http": {"url": target.url}}}, bake="1h")
        assert (result["verdict"], result["checks"]["c"]["verdict"], len(target.requests)) == (verdict, verdict, 1)

    @pytest.mark.parametrize("options", [{"bake": "soon"}, {"interval": "0s"}, {"checks": {}}])
    def test_bad_timing_or_no_check_is_not_taken_for_a_failed_check(self, target, options):
        assert failure("release_check", **{"checks": {"c": {"http": {"url": target.url}}}} | options).cause == "input"


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("htp", {}, "needs exactly one of http, prometheus, cloudwatch, cloud_monitoring, target_health, command."),
        ("http", {"url": None}, "missing required arguments: url"),
        ("http", {"staus": 200}, "http.staus"),
        *(
            ("http", {"url": url}, "url needs http:// or https://")
            for url in ("127.0.0.1/s3cret", "http://127.0.0.1:s3cret", "http://[", "http:///x", "http://127.0.0.1/é")
        ),
        ("http", {"url": "https://127.0.0.1:1", "ca_path": "/no/such.pem"}, "from ca_path /no/such.pem"),
        ("http", {"headers": {"a": "s3cret\r\nb: c"}}, 'the header "a" holds a line break'),
        ("http", {"headers": {"key: s3cret": ""}}, "a header's name may hold only"),
        ("http", {"headers": "key: s3cret"}, "'headers'"),
        ("http", {"server_name": "https://a"}, "server_name is a host's name"),
        ("http", {"status": []}, "status needs at least one code"),
        ("http", {"timeout": 0}, "timeout must be more than 0 seconds."),
        ("http", {"max_latency": "fast"}, 'max_latency: "fast" is not a duration.'),
        ("prometheus", {"query": "up"}, "needs min or max."),
        ("prometheus", {"query": "up", "max": "nan"}, "must be finite numbers"),
        ("prometheus", {"query": "up", "min": 2, "max": 1}, "min may not be above max"),
        ("prometheus", {"query": " ", "min": 1}, "query is empty."),
        ("cloudwatch", {"url": None, "alarms": []}, "needs from 1 to 100 alarms."),
    ],
)
def test_a_bad_check_is_refused_before_any_sample(target, kind, options, message):
    checks = {"good": {"http": {"url": target.url}}, "bad": {kind: {"url": target.url} | options}}
    error = failure("release_check", checks=checks)
    assert (error.cause, target.requests) == ("input", [])
    assert str(error).startswith('Check "bad": ')
    assert message in str(error)
    assert "s3cret" not in str(error)
