"""How long checks are asked, and which samples count: in a bake, in a recheck and in the background."""

import itertools
import time

import pytest
from moto.cloudwatch.models import cloudwatch_backends

from ansible_collections.slipway.rollout.plugins.module_utils._core.errors import RolloutError
from tests.modules import call, call_once, failure
from tests.sandbox.aws import balancers
from tests.sandbox.environment import REGION
from tests.sandbox.server import Reply, Server

pytestmark = pytest.mark.usefixtures("sandbox", "clock")


class Source(Server):
    """A Prometheus, and on any other path a service that is well unless the value is 1.

    `value` gets the query and the seconds since the first request. None is no data, and "down" no answer.
    """

    def __init__(self):
        super().__init__(self._answer)
        self.value, self.asked, self.began = lambda query, seconds: 0, [], time.time()

    def _answer(self, request):
        self.asked.append(round(time.time() - self.began))
        value = self.value(request.query.get("query", request.headers["Host"]), self.asked[-1])
        if value == "down" or (value == 1 and "query" not in request.query):
            return Reply(503, b"")
        series = [] if value is None else [{"metric": {}, "value": [0, str(value)]}]
        return Reply.json(200, {"status": "success", "data": {"resultType": "vector", "result": series}})

    def gives(self, *values):
        """In turn, again and again."""
        turns = itertools.cycle(values)
        self.value = lambda query, seconds: next(turns)

    def metric(self, query="x", **options):
        return {"prometheus": {"url": self.url, "query": query, "max": 0.5, **options}}

    def http(self, host="127.0.0.1"):
        return {"http": {"url": f"http://{host}:{self.server_port}"}}


@pytest.fixture
def source(clock):
    with Source() as server:
        yield server


def run(check, **options):
    """The verdict, the check's result, and the seconds that it took."""
    began = time.time()
    try:
        result = call("release_check", checks={"c": check}, **options)
    except RolloutError as error:
        result = error.details
    return result["verdict"], result["checks"]["c"], time.time() - began


def rounds(number, options):
    """Leaves the task unfinished, with its `resume` in the options."""
    for _ in range(number):
        result = call_once("release_check", **options)
        options["resume"] = result["resume"]
        time.sleep(result["pause"])
    return result


def alarm(sandbox, name, state="OK", periods=1):
    client = sandbox.aws.client("cloudwatch")
    metric = {"Namespace": "n", "MetricName": "m", "Threshold": 1, "ComparisonOperator": "GreaterThanThreshold"}
    client.put_metric_alarm(AlarmName=name, Period=60, EvaluationPeriods=periods, **metric)
    client.set_alarm_state(AlarmName=name, StateValue=state, StateReason="test")
    return {"cloudwatch": {"alarms": [name]}}


class TestBake:
    def test_with_no_bake_a_service_that_fails_half_its_requests_does_not_pass(self, source):
        source.gives(0, 1)
        assert run(source.http())[0] == "failed"
        source.gives(0, 1)
        assert run(source.http(), bake="0s")[1]["samples"]["passed"] == 1

    @pytest.mark.parametrize(
        ("check", "options", "first", "last"),
        [
            ({}, {}, 0, 600),
            ({"delay": "20m"}, {}, 1200, 1800),
            ({}, {"serving_after": "6m"}, 360, 960),
            ({}, {"serving_after": "6m", "bake": "2m"}, 360, 480),
            ({}, {"serving_after": "6m", "bake": "20m"}, 360, 1200),
            ({}, {"serving_after": "6m", "bake": "0s"}, 360, 360),
            ({"delay": "2m"}, {"serving_after": "6m", "bake": "0s"}, 120, 120),
        ],
    )
    def test_sampling_starts_after_the_delay_and_lasts_long_enough(self, source, check, options, first, last):
        assert run(source.http() | check, interval="1m", **options)[0] == "passed"
        assert (source.asked[0], source.asked[-1]) == pytest.approx((first, last), abs=10)

    @pytest.mark.parametrize(("query", "visible"), [("x[3m] offset 5m", 480), ("x[1m+30s]", 90), ("x", 300)])
    def test_it_lasts_until_a_query_can_see_the_release(self, source, query, visible):
        source.value = lambda query, seconds: int(seconds >= visible - 1)
        options = {"bake": "30s", "interval": "1m"}
        assert run(source.metric(query), **options)[0] == "passed"
        assert run(source.metric(query), serving_after="0s", **options)[0] == "failed"

    def test_data_that_is_all_from_before_the_release_neither_fails_nor_stops_it(self, source):
        source.value = lambda query, seconds: 1 if seconds < 290 else None if seconds < 470 else 0
        verdict, check, _ = run(source.metric("x[3m] offset 5m"), bake="0s", interval="30s", serving_after="0s")
        assert (verdict, check["samples"]) == ("passed", {"passed": 1, "failed": 0, "error": 0, "inconclusive": 0})

    def test_a_fault_need_not_fill_the_range_to_fail_it(self, source):
        source.gives(1)
        verdict, _, seconds = run(source.metric("x[30m]"), serving_after="0s")
        assert (verdict, seconds < 60) == ("failed", True)

    def test_it_waits_neither_for_yesterdays_baseline_nor_for_a_check_that_only_reports(self, source):
        checks = {
            "compared": source.metric("x[1m]", baseline={"query": "x[1m] offset 1d"}),
            "shown": source.metric("x[1h]") | {"report_only": True},
        }
        assert call("release_check", checks=checks, interval="1m", serving_after="0s")["verdict"] == "passed"
        assert source.asked[-1] < 700

    @pytest.mark.parametrize("name", ["slow", "both"])
    def test_it_lasts_for_an_alarms_evaluation(self, sandbox, name):
        alarm(sandbox, "slow", periods=3)
        alarm(sandbox, "both")
        # moto has no PutCompositeAlarm.
        cloudwatch_backends[sandbox.aws.account][REGION].alarms["both"].rule = 'ALARM("slow") OR NOT OK(gone)'
        verdict, _, seconds = run({"cloudwatch": {"alarms": [name]}}, bake="1m", interval="2m", serving_after="0s")
        assert (verdict, seconds) == ("passed", pytest.approx(180, abs=20))

    @pytest.mark.parametrize("frozen", ["between samples", "during a sample"])
    def test_time_that_nobody_watched_does_not_count(self, source, clock, frozen):
        options = {"checks": {"c": source.http() | {"failure_limit": 9}}, "bake": "400s"}
        if frozen == "during a sample":
            source.value = lambda query, seconds: clock.skip(400 * (len(source.asked) == 1)) or 0
        rounds(1, options)
        clock.skip(400 * (frozen == "between samples"))
        assert call("release_check", **options)["verdict"] == "passed"
        assert len(source.asked) >= 40

    def test_a_sample_that_is_slower_than_the_interval_is_watched_time(self):
        check = {"command": {"argv": ["sleep", "1.3"]}}
        assert run(check, bake="1s", interval="10ms", allow_commands=True)[1]["samples"]["passed"] == 2


class TestRecheck:
    @pytest.mark.parametrize(
        ("check", "options", "samples"),
        [({"delay": "1h"}, {}, 2), ({"failure_limit": 3, "in_a_row": True}, {}, 4), ({}, {"bake": "55s"}, 7)],
    )
    def test_it_takes_as_few_samples_as_could_fail_a_check(self, source, check, options, samples):
        assert run(source.metric("x[1h]") | check, mode="recheck", **options)[0] == "passed"
        assert (len(source.asked), source.asked[-1] < 70) == (samples, True)

    @pytest.mark.parametrize(("value", "cause"), [(1, "failure"), (None, "inconclusive"), ("down", "error")])
    def test_it_ends_as_a_bake_does(self, source, value, cause):
        source.gives(value)
        assert failure("release_check", checks={"c": source.metric()}, mode="recheck").cause == cause

    @pytest.mark.parametrize(
        ("ours", "baseline", "bake", "verdict"),
        [
            (0.1, "0.1", "0s", "passed"),
            (0.1, "none", "0s", "passed"),
            (0.1, 'x{i=~"$(old_instances)"}', "0s", "passed"),
            (0.9, "none", "0s", "failed"),
            (0.4, "0.1", "0s", "failed"),
            (None, "0.1", "0s", "inconclusive"),
        ],
    )
    def test_a_comparison_needs_no_new_proof(self, source, ours, baseline, bake, verdict):
        source.value = lambda query, seconds: {"x": ours, "0.1": 0.1}.get(query)
        assert run(source.metric(baseline={"query": baseline}), mode="recheck", bake=bake)[0] == verdict


class TestBackground:
    def test_stray_failures_no_data_and_errors_never_end_it(self, source):
        source.gives(1, 0, *[None] * 5, 1, None, *["down"] * 5, 0)
        options = {"checks": {"c": source.metric()}, "mode": "background", "interval": "10m"}
        rounds(44, options)
        result = call("release_check", **options, bake="0s")
        assert (result["verdict"], result["checks"]["c"]["samples"]["failed"]) == ("passed", 6)
        assert "warnings" not in result

    def test_failures_in_a_row_fail_it(self, source):
        source.gives(0, 0, 1, "down", 1)
        error = failure("release_check", checks={"c": source.metric()}, mode="background")
        assert (error.cause, "in 2 samples in a row (1 allowed)" in str(error)) == ("failure", True)

    @pytest.mark.parametrize(("then", "verdict"), [(1, "failed"), (0, "passed")])
    def test_closing_it_hears_out_a_check_that_is_failing(self, source, then, verdict):
        source.gives(0, 1, then)
        options = {"checks": {"c": source.http()}, "mode": "background"}
        rounds(1, options)
        assert run(source.http(), mode="background", bake="0s", resume=options["resume"])[0] == verdict
        assert source.asked == pytest.approx([0, 10, 20], abs=3)

    def test_closing_it_covers_the_time_since_the_last_sample(self, source, clock):
        source.gives(0, 1, 1)
        options = {"mode": "background", "interval": "1m"}
        resume = call_once("release_check", checks={"c": source.http()}, **options)["resume"]
        clock.skip(30)
        assert run(source.http(), **options, bake="0s", resume=resume)[0] == "failed"

    def test_closing_it_takes_no_sample_that_is_not_due(self, source):
        options = {"checks": {"c": source.http(), "late": source.http() | {"delay": "1h"}}, "mode": "background"}
        resume = call_once("release_check", **options)["resume"]
        closed = call_once("release_check", **options, bake="0s", resume=resume)
        assert ([one["verdict"] for one in closed["checks"].values()], len(source.asked)) == (
            ["passed", "inconclusive"],
            1,
        )

    def test_a_source_that_never_answered_is_a_warning(self, source):
        source.gives("down")
        options = {"checks": {"c": source.metric()}, "mode": "background"}
        rounds(6, options)
        [warning] = call("release_check", **options, bake="0s")["warnings"]
        assert warning.startswith('Check "c" could not measure: ')


class TestInstancesThatAreStarting:
    @pytest.fixture(params=["target_health", "address"])
    def web(self, request, sandbox, source):
        """A group of two, a check on each of its instances, and a way to make one fail that check."""

        class Web:
            check = {"target_health": {}} if request.param == "target_health" else source.http("$(address)")

            def create(self, grace, age):
                sandbox.aws.create_group("web", target_group=True, HealthCheckGracePeriod=grace)
                time.sleep(age)
                self.options = {"checks": {"c": self.check}, "fleets": [{"groups": ["web"]}], "interval": "1m"}

            def spoil(self, index):
                instance = sandbox.aws.instances("web")[index]["id"]
                sandbox.aws.unhealthy.add(instance)
                sandbox.aws.addresses[instance] = "localhost"

            def finish(self, **options):
                rest = {key: value for key, value in self.options.items() if key != "checks"}
                return run(self.check, **rest, **options)

        source.value = lambda host, seconds: int("localhost" in host)
        return Web()

    @pytest.mark.parametrize(
        ("grace", "bake", "verdict"), [(600, "8m", "passed"), (0, "4m", "passed"), (120, "20m", "failed")]
    )
    def test_one_from_a_scale_out_has_time_to_come_up(self, sandbox, web, grace, bake, verdict):
        web.create(grace, age=3600)
        rounds(1, web.options)
        sandbox.aws.scale("web", 3)
        web.spoil(2)
        assert web.finish(bake=bake)[0] == verdict

    def test_the_bake_waits_for_one_that_it_began_with(self, web):
        web.create(300, age=0)
        web.spoil(0)
        verdict, _, seconds = web.finish(bake="0s")
        assert (verdict, 300 <= seconds <= 450) == ("failed", True)

    def test_one_that_was_up_has_no_more_grace(self, web):
        web.create(3600, age=0)
        rounds(1, web.options)
        web.spoil(0)
        verdict, _, seconds = web.finish()
        assert (verdict, seconds < 120) == ("failed", True)

    def test_the_background_judges_none_within_its_grace_period(self, web):
        web.create(300, age=0)
        web.spoil(0)
        verdict, _, seconds = web.finish(mode="background")
        assert (verdict, 300 <= seconds <= 450) == ("failed", True)

    def test_one_that_takes_traffic_has_no_more_grace(self, sandbox, source):
        sandbox.aws.create_group("web", target_group=True, HealthCheckGracePeriod=3600)
        source.gives(1)
        verdict, _, seconds = run(source.http("$(address)"), fleets=[{"groups": ["web"]}])
        assert (verdict, seconds < 60) == ("failed", True)

    def test_a_background_query_leaves_them_out(self, sandbox, source, clock):
        sandbox.aws.create_group("web", size=1, HealthCheckGracePeriod=300)
        clock.skip(400)
        sandbox.aws.scale("web", 2)
        first, asked = sandbox.aws.instances("web")[0]["id"], []
        source.value = lambda query, seconds: asked.append(query) or 0
        run(source.metric('x{i=~"$(new_instances)"}'), fleets=[{"groups": ["web"]}], mode="background", bake="0s")
        assert asked == [f'x{{i=~"{first}"}}']

    def test_the_load_balancers_own_fault_proves_nothing(self, sandbox, monkeypatch):
        monkeypatch.setitem(balancers.REASONS, "unhealthy", "Elb.InternalError")
        sandbox.aws.create_group("web", target_group=True)
        sandbox.aws.unhealthy = {sandbox.aws.instances("web")[0]["id"]}
        assert run({"target_health": {}}, fleets=[{"groups": ["web"]}])[0] == "inconclusive"


@pytest.mark.parametrize("mode", ["bake", "recheck", "background"])
@pytest.mark.parametrize("recovers", [True, False])
def test_a_comparison_that_looks_worse_at_the_end_is_heard_out(source, mode, recovers):
    source.value = lambda query, seconds: 0.1 if query == "old" or (recovers and seconds > 15) else 0.4
    verdict, _, seconds = run(source.metric(baseline={"query": "old"}), mode=mode, bake="0s")
    if recovers:
        assert (verdict, seconds < 30) == ("inconclusive" if mode == "bake" else "passed", True)
    else:
        assert verdict == "failed"


def test_alarms_can_be_left_out(sandbox):
    alarm(sandbox, "quiet")
    checks = {"one": alarm(sandbox, "firing", "ALARM"), "two": {"cloudwatch": {"alarms": ["$(stage)", "quiet"]}}}
    options = {"checks": checks, "facts": {"stage": "firing"}, "bake": "0s"}
    assert failure("release_check", **options).cause == "failure"
    found = call("release_check", **options, without_alarms=["firing"])["checks"]
    assert [(one["verdict"], one["message"]) for one in (found["one"], found["two"])] == [
        ("skipped", 'Check "one" was not asked: all of its alarms are left out.'),
        ("passed", 'Check "two" passed: alarm quiet is OK (1 of 1 sample).'),
    ]


class TestProbe:
    def test_it_says_which_bakes_will_be_longer(self, sandbox, source):
        checks = {"x": alarm(sandbox, "slow", periods=3), "up": source.http()}
        stages = [
            {"name": "short", "checks": ["x", "up"], "serving_after": "0s"},
            {"name": "long", "checks": ["x"], "serving_after": "0s", "interval": "1m"},
            {"name": "traffic", "checks": ["up"], "serving_after": "6m", "bake": "1m"},
        ]
        result = call("release_check", checks=checks, probe=True, stages=stages)
        assert (result["doubts"], source.asked) == ([], [])
        assert result["bakes"] == {
            "short": {"seconds": 180, "why": 'check "x" looks back 3m'},
            "traffic": {"seconds": 420, "why": "the release serves after 6m"},
        }

    @pytest.mark.parametrize("probe_service", [False, True])
    def test_it_names_the_background_checks_that_fail_already(self, sandbox, source, probe_service):
        source.gives(1)
        for name, state in {"a": "ALARM", "b": "OK", "c": "ALARM", "accepted": "ALARM"}.items():
            alarm(sandbox, name, state)
        checks = {
            "alarms": {"cloudwatch": {"alarms": ["a", "b", "c", "accepted"]}},
            "in a bake": {"cloudwatch": {"alarms": ["a"]}, "background": False},
            "errors": source.metric() | {"background": True},
            "of the canary": source.metric('x{c="$(config_id)"}') | {"background": True},
            "each": source.http("$(address)") | {"background": True},
            "up in a bake": source.http(),
            "up": source.http() | {"background": True},
        }
        options = {
            "probe_service": probe_service,
            "without_alarms": ["accepted"],
            "facts": {"previous_config_id": "r0"},
        }
        result = call("release_check", checks=checks, probe=True, **options)
        expected = [("alarms", "a"), ("alarms", "c"), ("errors", None), *[("up", None)] * probe_service]
        assert [(one["check"], one["alarm"]) for one in result["failing"]] == expected
        assert [doubt.split('"')[1] for doubt in result["doubts"]] == ["in a bake", "of the canary"]
        assert len(source.asked) == 2 + probe_service
