"""One run of a playbook. Every request that it makes comes through here, and the world may act before each."""

import time
from collections import defaultdict
from urllib.parse import urlsplit

import requests
from botocore.exceptions import ClientError, ConnectionClosedError

from tests.sandbox.server import Request
from tests.simulation import product
from tests.simulation.aws import refusal
from tests.simulation.boundary import this_thread
from tests.simulation.manifests import CHECKS
from tests.simulation.world import TRAFFIC

SECONDS_A_REQUEST = 0.002
# One look at a group takes several requests, and what happens amid them may be missed.
SECONDS_A_LOOK = 8 * SECONDS_A_REQUEST
MOST_REQUESTS = 20_000
_AWS_REFUSALS = {
    "denied": ("AccessDenied", "The caller is not authorized.", 403),
    "throttle": ("Throttling", "Rate exceeded", 400),
    "server_error": ("InternalFailure", "An unknown error.", 500),
}


class KilledError(BaseException):
    """The machine that ran the playbook has died."""


class Run:
    def __init__(self, walk, action, manifest, variables):
        self.world, self.oracle, self._random, self._tell = walk.world, walk.oracle, walk.random, walk.tell
        self.action, self.manifest, self.target, self.variables = action, manifest, manifest.target, variables
        self.name = f"run {walk.count_run()}"
        self.plan_was_for = None  # The manifest whose checksum is in release_expect_plan.
        self.plan_may_be_stale = False  # Something has been done since that plan.
        self.rolls_back_to = None  # The title of the config in release_rollback_to.
        # What is to go wrong.
        self.mishaps = []  # Each is (after how many writes, after how many more requests, what happens).
        self.denied, self.fault_rate, self.hook_fails, self.is_killed = None, 0, False, False
        # What has happened.
        self.started, self.start = time.time(), self.world.view()
        self.requests = self.writes = 0
        self.first_write = self.last_work = None  # Work is a change to what serves, or a check.
        self.has_changed_something = self.has_failed_a_check = self.has_a_rival = False
        self.samples = defaultdict(list)  # By stage: when each was taken, and whether it passed.
        self._seen, self._seen_before, self._retired = {}, {}, {}

    @property
    def has_failed_since_it_wrote(self):
        """A check that is only tried before the first write decides nothing."""
        samples = (sample for its in self.samples.values() for sample in its)
        return any(not passes and when >= (self.first_write or 0) for when, passes in samples)

    @property
    def undoes_the_latest(self):
        """If it rolls back, it does so whatever the manifest releases."""
        return self.action == "verify" or self.variables.get("rollback_to") == "previous"

    def to_its_end(self):
        """Its outcome, or None if it is killed."""
        this_thread.listener = self
        hooks = {"hook_after_stage": "hook.yml"} if self.manifest.has_hook else {}
        self._tell(f"{self.name}: {self.action} {self.target} {self.variables or ''}")
        self.oracle.begins(self)
        try:
            outcome = product.play(self.action, self.manifest.files, self.variables | hooks, self._hook)
        except KilledError:
            outcome = None
        now = self.world.view()
        self._tell(f"{self.name} " + (f"ends {outcome.status}: {outcome.message}" if outcome else "is killed"))
        self._tell(f"    {now}")
        self.oracle.ends(self, outcome, now)
        return outcome

    def could_not_know(self, thing):
        """Whether someone else changed it after this run's last look. A run must look after its last work."""
        must_have_looked = (self.last_work or self.started) - self.world.lag
        looked = max(self._seen.get(thing, 0), must_have_looked)
        return self.world.is_changed_since(thing, looked - SECONDS_A_LOOK, but_by=self)

    def writes_blind(self, thing):
        """Whether someone else changed it between this run's last look and its write. No write is conditional."""
        return self.world.is_changed_since(thing, self._seen.get(thing, self.started) - SECONDS_A_LOOK, but_by=self)

    def has_just_retired(self, name):
        """Whether it has lowered the group's size by terminating an instance, and not looked since."""
        return self._retired.get(name, 0) > self._seen.get(name, self.started)

    def was_disturbed(self, thing):
        return self.world.is_changed_since(thing, self.started, but_by=self)

    def aws(self, service, region, operation, arguments):
        is_write = not (operation.startswith(("describe", "get")) or arguments.get("DryRun"))
        fault = self._before_request(region, is_write)
        if fault in _AWS_REFUSALS:
            raise refusal(*_AWS_REFUSALS[fault])
        if fault != "drop":
            call = getattr(self.world.aws.client(service, region), operation)
            if is_write:
                answer = self._write(operation, arguments, self._groups_in(arguments), lambda: call(**arguments))
            else:
                answer = self._as_read(operation, arguments, call(**arguments))
        if fault:
            raise ConnectionClosedError(endpoint_url=service)
        return answer

    def http(self, method, url, headers, body):
        if url.startswith(CHECKS):
            self._before_request(None, is_write=False)
            return 200 if self._sample(*url.split("/")[-2:]) else 500, b""
        google, parts = self.world.google, urlsplit(url)
        headers = {name.title(): value for name, value in headers.items()}
        call = google.parse(Request(method, f"{parts.path}?{parts.query}", headers, body))
        fault = self._before_request("google", call.record.write)
        if fault in _AWS_REFUSALS:
            reply = google.refuse(call, fault)
        elif fault != "drop" and call.record.write:
            shown = {key: value for key, value in call.body.items() if key in ("rolloutId", "trafficPercentStrategy")}
            reply = self._write(call.record.action, shown, [TRAFFIC], lambda: google.answer(call, stale=False))
        elif fault != "drop":
            lagging = self._lagging(TRAFFIC)
            if call.record.action == "ListServiceRollouts":
                self._seen[TRAFFIC] = lagging[0] if lagging else time.time()
            reply = google.answer(call, stale=bool(lagging))
        if fault in ("drop", "lose_reply"):
            raise requests.ConnectionError("The connection was dropped.")
        return reply.status, reply.body

    def _before_request(self, place, is_write):
        """The fault that the request meets, if any."""
        time.sleep(SECONDS_A_REQUEST)
        self.requests += 1
        assert self.requests < MOST_REQUESTS, "the run does not end"
        for mishap in [one for one in self.mishaps if one[0] <= self.writes]:
            self.mishaps.remove(mishap)
            writes, requests_left, happen = mishap
            self.mishaps.append((writes, requests_left - 1, happen)) if requests_left else happen()
        if self.is_killed:
            raise KilledError
        if place and place == self.denied:
            return "denied"
        if place and self.fault_rate and self._random.random() < self.fault_rate * (3 if is_write else 1):
            fault = self._random.choice(["throttle", "server_error", "drop", *["lose_reply"] * 2 * is_write])
            self._tell(f"  {self.name} meets a {fault}", is_detail=True)
            return fault
        return None

    def _write(self, operation, arguments, things, write):
        world, before = self.world, self.world.view()
        if world.lag:
            world.before_write |= {thing: (time.time(), self._reads_of(thing)) for thing in things}
        try:
            answer = write()
        except ClientError as error:
            self._tell(f"  {self.name}: {operation} is refused: {error.response['Error']['Message']}", is_detail=True)
            raise
        self._tell(f"  {self.name}: {operation} {_in_short(arguments)}", is_detail=True)
        self.writes += 1
        if arguments.get("ShouldDecrementDesiredCapacity"):
            self._retired |= dict.fromkeys(things, time.time())
        self.oracle.wrote(self, things, arguments, before, world.view())
        for thing in things:
            world.changed(thing, by=self)
        return answer

    def _groups_in(self, arguments):
        names = {arguments.get("AutoScalingGroupName"), *(tag["ResourceId"] for tag in arguments.get("Tags", ()))}
        if instance := self.world.aws.instances.get(arguments.get("InstanceId")):
            names.add(instance.tags["aws:autoscaling:groupName"])
        followed = self.world.aws.templates.get(arguments.get("LaunchTemplateId")), "$Latest"
        return [name for name, group in self.world.groups.items() if name in names or group.setting == followed]

    def _reads_of(self, thing):
        group = self.world.groups.get(thing)
        return group and (group.describe(), [one.describe(thing) for one in group.refreshes])

    def _lagging(self, thing):
        last = self.world.before_write.get(thing)
        return last if last and time.time() < last[0] + self.world.lag and self._random.random() < 0.5 else None

    def _as_read(self, operation, arguments, answer):
        if operation == "describe_instance_refreshes" and (lagging := self._lagging(arguments["AutoScalingGroupName"])):
            return {"InstanceRefreshes": lagging[1][1]}
        # A search for other groups, with the read before it that tells which to leave out, is no look at the members.
        is_a_search = any(one["Name"] == "tag-key" for one in arguments.get("Filters", ()))
        for index, described in enumerate(answer.get("AutoScalingGroups", ())):
            lagging = self._lagging(name := described["AutoScalingGroupName"])
            if not is_a_search:
                self._seen_before[name] = self._seen.get(name, self.started)
            self._seen[name] = self._seen_before.get(name, 0) if is_a_search else lagging[0] if lagging else time.time()
            if lagging:
                answer["AutoScalingGroups"][index] = lagging[1][0]
        return answer

    def _sample(self, stage_name, check):
        """A check fails if it was written to, in an outage, or if anything bad serves where it looks."""
        view, (stage,) = self.world.view(), (one for one in self.manifest.stages if one.name == stage_name)
        sees_all = stage.background or not stage.fleets
        groups = [group for group in view.members.values() if group.fleet in stage.fleets or sees_all]
        is_bad = any(one.is_bad for group in groups for one in group.instances)
        is_bad |= bool(stage.traffic) and any("bad" in title for title in view.traffic)
        passes = not (is_bad or check == "fails" or self.world.has_an_outage)
        self._tell(f"  {self.name}: check {stage_name} {'passes' if passes else 'fails'}", is_detail=True)
        self.last_work, self.has_failed_a_check = time.time(), self.has_failed_a_check or not passes
        self.samples[stage.name].append((time.time(), passes))
        self.oracle.sampled(self, stage, view, passes)
        return passes

    def _hook(self, event):
        self._tell(f"  {self.name}: the hook {'fails' if self.hook_fails else 'runs'}", is_detail=True)
        return not self.hook_fails


def _in_short(arguments):
    tags = (f"{tag['ResourceId']} {tag['Key']}={tag.get('Value', '')}" for tag in arguments.get("Tags", ()))
    return ", ".join([*tags, *(f"{key}={value}" for key, value in arguments.items() if key != "Tags")])
