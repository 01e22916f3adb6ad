"""Seeded walks on Cloud Run, where a gateway and its backend are released among kills and other people's deploys.

The oracle goes by what the containers really run, and reads no annotation.
"""

import json
import random
import re
import traceback
from collections import Counter
from typing import NamedTuple
from urllib.parse import urlsplit

import requests

from tests.releasing.on_cloud_run import BAKED, backend_image
from tests.releasing.project import SERVICE, spec
from tests.sandbox.gcp.run import REGION
from tests.sandbox.gcp.run_containers import STOCK
from tests.sandbox.server import Request
from tests.simulation import boundary, product
from tests.simulation.clock import START, Clock
from tests.simulation.run import MOST_REQUESTS, SECONDS_A_REQUEST, KilledError
from tests.simulation.walk import FaultError, Report
from tests.simulation.world import World

# Each service's proxy.
SHAPES = ({"web": "pin"}, {"web": "baked"}, {"api": "none"}, {"web": "pin", "api": "none"})
HABITS = {"release_an_edit": 5, "release": 2, "approve": 4, "rollback": 3, "status": 1, "verify": 1}
SHARE = 10


class Seen(NamedTuple):
    """One service, by the titles of its versions."""

    shares: dict
    launches: str
    tagged: set

    @property
    def everything(self):
        return {*self.shares, self.launches, *self.tagged}


def walk(seed):
    clock = Clock()
    with product.remembering(), boundary.cut_off(clock, seed):
        taken = Walk(seed, clock)
        try:
            taken.take()
        except FaultError:
            pass
        except Exception as error:
            taken.tell("".join(traceback.format_exception(error)))
            taken.require(False, f"{type(error).__name__} was raised", error)
    return Report(seed, taken.endings, taken.faults, taken.story)


class Walk:
    def __init__(self, seed, clock):
        self.random, self.clock, self.google = random.Random(seed), clock, World().google
        self.story, self.endings, self.faults, self._serial = [], Counter(), [], 1
        self.proxies, self.cloud = SHAPES[seed % len(SHAPES)], self.google.run
        self.is_stormy, self.cloud.reconcile_seconds = self._chance(0.6), self.random.choice([0, 1])
        if is_unlikely := self._chance(0.4):
            self.cloud.assume_the_unlikely()
        self.target, self.approves = dict.fromkeys(self.proxies, "v1"), False
        for name in self.proxies:
            self.cloud.create(name, *self._build(name, "v1", rollout=True))
        # What the oracle knows. After a kill it is open whether a release had finished, so there may be several.
        self.good = {name: {"v1"} for name in self.proxies}  # Where an unfinished release may go back to,
        self.previous = {name: set() for name in self.proxies}  # and a finished one.
        self.begun, self.is_waiting, self.is_calm = None, False, True
        self.passed, self.approved, self.settings, self._has_rolled_back = set(), set(), {}, False
        self.tell(f"Seed {seed}: {self.proxies}{', the unlikely readings' * is_unlikely}")
        clock.sleep(60)

    def take(self):
        self.release_an_edit()
        for _ in range(self.random.choice([1, 2, 3, 6])):
            if self.is_stormy and self._chance(0.25):
                self.deploy_by_hand()
            getattr(self, self.random.choices(list(HABITS), list(HABITS.values()))[0])()
        if self._chance(0.4):
            self.recover()

    def tell(self, line, *, is_detail=False):
        self.story.append((f"{self.clock.now - START:8.3f} {line}", is_detail))

    def require(self, holds, kind, particulars=""):
        if not holds:
            self.faults.append((kind, str(particulars)))

    def view(self):
        def seen(name):
            shares = Counter()
            for contents, percent in self.cloud.serving(name).items():
                shares[self._title(contents)] += percent
            tagged = set(map(self._title, self.cloud.tags(name).values()))
            return Seen(dict(shares), self._title(self.cloud.launches(name)), tagged)

        return {name: seen(name) for name in self.proxies}

    # What people do.

    def release_an_edit(self):
        for name in self.random.sample(list(self.proxies), self.random.randint(1, len(self.proxies))):
            kinds = ["v", "v", "v", "bad", *["dead"] * (self.proxies[name] != "pin")]
            self._aim(name, self.random.choice(kinds))
        self.release(approves=self._chance(0.4))

    def release(self, *, approves=False):
        self._run("release", {"approve": ["everyone"]} if approves else {})

    def approve(self):
        self.release(approves=True)

    def rollback(self):
        self._run("rollback", {"rollback_to": "previous"} if self._chance(0.4) else {})

    def status(self):
        self._run("status", {})

    def verify(self):
        self._run("verify", {})

    def recover(self):
        """Whatever has happened, once it is quiet a good version can be released by doing what the messages say."""
        for name in self.proxies:
            self._aim(name, "v")
        variables = {"approve": ["everyone"]}
        for _ in range(4):
            outcome = self._run("release", variables, is_left_alone=True)
            if outcome.status == "released":
                return
            if checksum := re.search(r"release_expect_plan=(\w+)", outcome.message):
                variables["expect_plan"] = checksum[1]
        self.require(False, "a good version cannot be released", outcome.message)

    def deploy_by_hand(self):
        """A setting, which inherits the template's version, or a version of someone's own."""
        name, to_latest = self.random.choice(list(self.proxies)), self._chance(0.3)
        self._serial += 1
        image, env, self.settings[name] = None, {}, f"s{self._serial}"
        if self.proxies[name] == "none" and self._chance(0.5):
            image, env = self._build(name, title := f"hand{self._serial}")
            self.good[name].add(title)
            self.previous[name].add(title)
        self.cloud.deploy(name, image, env | {"SETTING": self.settings[name]}, to_latest=to_latest)
        self.is_calm, self._disturbed[name] = False, self.clock.now
        self.tell(f"someone deploys {image or 'a setting'} to {name}{', with all traffic' * to_latest}")

    # One run. Each of its requests comes through `http`.

    def _run(self, action, variables, *, is_left_alone=False):
        self._action, self._requests, self._writes, self._looked, self._disturbed = action, 0, 0, {}, {}
        self._start, self._mishaps, self._fault_rate = self.view(), {}, 0
        self.approves, self._takes_over = "approve" in variables, self.begun not in (None, self.target)
        if not is_left_alone:
            self._plan_mishaps()
        self.tell(f"{action} {self.target} {variables or ''}")
        boundary.this_thread.listener = self
        try:
            outcome = product.play(action, self._files(), variables, None)
        except KilledError:
            outcome = None
        now = self.view()
        self.tell(f"  ends {outcome.status}: {outcome.message}" if outcome else "  is killed")
        self.tell(f"    {now}")
        self.endings[f"{action}: {outcome.status if outcome else 'killed'}"] += 1
        if outcome:
            self._judge(outcome, now)
        self.clock.sleep(60)
        self._remember(outcome and outcome.status, self.view())
        if self.faults:
            raise FaultError
        return outcome

    def _plan_mishaps(self):
        def kill():
            raise KilledError

        most = 60 * len(self.proxies) if self._action == "release" else 15 * len(self.proxies)
        if self._chance(0.3):
            self._mishaps[self.random.randrange(most)] = kill
        if self.is_stormy and self._chance(0.5):
            self._mishaps[self.random.randrange(most)] = self.deploy_by_hand
        self._fault_rate = 0.05 * self._chance(0.2)

    def http(self, method, url, headers, body):
        self.clock.sleep(SECONDS_A_REQUEST)
        self._mishaps.pop(self._requests, lambda: None)()
        self._requests += 1
        assert self._requests < MOST_REQUESTS, "the run does not end"
        self._judge_exposure()
        parts, headers = urlsplit(url), {name.title(): value for name, value in headers.items()}
        request = Request(method, f"{parts.path}?{parts.query}", headers, body)
        if parts.path.startswith("/run/"):
            return self._visit(request)
        call = self.google.parse(request)
        fault = self._chance(self._fault_rate) and self.random.choice(["server_error", "drop", "lose_reply"])
        if fault == "server_error":
            reply = self.google.refuse(call, fault)
        elif fault != "drop":
            reply = self.google.answer(call, stale=False)
            if call.record.write:
                self._note_write(call, reply)
            elif call.record.action == "GetRunService" and not fault:
                self._looked[parts.path.rpartition("/")[2]] = self.clock.now
        if fault in ("drop", "lose_reply"):
            raise requests.ConnectionError("The connection was dropped.")
        return reply.status, reply.body

    def _visit(self, request):
        reply = self.cloud.visit(request)
        answer = json.loads(reply.body) if reply.status == 200 else {}
        title = self._title_of_config(answer.get("config_id")) or answer.get("image", "bad").rpartition(":")[2]
        self.tell(f"  a check finds {title}", is_detail=True)
        if "bad" in title:
            return 500, b""
        self.passed.add(title)
        return 200, b""

    # The oracle.

    def _note_write(self, call, reply):
        self.tell(f"  {call.record.action}: {reply.status} {json.dumps(call.body)[:900]}", is_detail=True)
        self.require(self._action in ("release", "rollback"), f"{self._action} wrote something")
        self._writes += 1
        if self._action == "release" and call.record.service == "run":
            # Without a checksum, an approval is not for a release that takes over one which waits.
            if self.approves and not (self.is_waiting and self.begun != self.target):
                self.approved |= set(self.target.values())
            self.begun = dict(self.target)

    def _judge_exposure(self):
        """No request reaches a version before its check has passed in the dark, nor more than the share unapproved."""
        for name, seen in self.view().items() if self._action == "release" and self._writes else ():
            title = self.target[name]
            allowed = 100 if title in self.approved else SHARE
            allowed = max(allowed * (title in self.passed), self._start[name].shares.get(title, 0))
            is_new = title not in self.good[name] and name not in self._disturbed
            self.require(seen.shares.get(title, 0) <= allowed or not is_new, "a version got requests too early", name)

    def _judge(self, outcome, now):
        status = outcome.status
        for name, seen in now.items():
            if self._disturbed.get(name, 0) >= self._looked.get(name, 0) > 0:
                continue  # Nothing could have shown it.
            title, ways = self.target[name], self.good[name] | self.previous[name]
            if status == "released" or (status, self._action) == ("unchanged", "release"):
                self.require(seen == Seen({title: 100}, title, set()), f"{status}, but it is not on the target", name)
            elif status == "awaiting_approval" and title not in ways:
                is_held = seen.shares.get(title, 0) <= SHARE and seen.launches != title
                self.require(is_held, "awaiting_approval, but the release is past the gate", name)
            elif status == "rolled_back":
                ways = ways if self._may_have_finished() else self.good[name]
                self.require(seen.everything <= ways and not seen.tagged, "rolled_back, but it is not back", name)
            elif status == "settled":
                self.require(seen.shares.keys() <= ways and not seen.tagged, "settled, but it is in mid-release", name)
        if status == "rolled_back" and self.begun and self.is_calm:
            is_left = all(seen.shares == {self.begun[name]: 100} for name, seen in now.items())
            self.require(not is_left, "rolled_back, but the release is everywhere")
        if self.is_calm and not self._fault_rate:
            self.require(self._is_foreseen(status), f"a calm {self._action} ended {status} for no reason")
        for name, value in self.settings.items():
            env = self.cloud.service(name)["template"]["containers"][0].get("env", ())
            self.require({"name": "SETTING", "value": value} in env, "someone's setting is lost", name)

    def _may_have_finished(self):
        return self._action == "rollback" and not self.is_waiting

    def _is_foreseen(self, status):
        is_bad = any(title.startswith(("bad", "dead")) for title in self.target.values())
        if self._action == "release":
            was_undone = status == "failed" and not self._writes and self._has_rolled_back
            good = ("released", "unchanged", "awaiting_approval")
            # A run that was killed beyond the gate has left more than awaiting_approval allows.
            shares = (self._start[name].shares.get(title, 0) for name, title in self.target.items())
            is_unfinished = (self.good[name] != {title} for name, title in self.target.items())
            is_beyond = any(share > SHARE and new for share, new in zip(shares, is_unfinished, strict=True))
            if status == "stopped":
                return is_beyond and (self._takes_over or not self.approves)
            return was_undone or status in (("rolled_back",) if is_bad else good)
        if self._action == "rollback":
            return status in ("rolled_back", "unchanged") or (status == "failed" and not self.is_waiting)
        return status in ("settled", "unfinished", "verified") or (self._action == "verify" and not self.is_waiting)

    def _remember(self, status, now):
        is_everywhere = all(seen.shares == {self.target[name]: 100} for name, seen in now.items())
        if self._action == "release" and self._writes and is_everywhere and status != "rolled_back":
            is_new = any(self.good[name] != {title} for name, title in self.target.items())
            for name, title in self.target.items() if is_new else ():
                is_sure = status == "released" and self.is_calm and len(self.good[name]) == 1
                self.previous[name] = self.good[name] | (set() if is_sure else self.previous[name])
                self.good[name] = {title} | (set() if status == "released" else self.good[name])
        if self._action == "rollback" and self._writes:
            self._has_rolled_back = True
            for name, seen in now.items():
                self.good[name] = set(seen.shares) if status == "rolled_back" else self.good[name] | self.previous[name]
        if self._writes or status == "awaiting_approval":
            self.is_waiting = status == "awaiting_approval"

    # The manifest and its versions.

    def _files(self):
        def fleet(name):
            proxy, title = self.proxies[name], self.target[name]
            image = {"pin": None, "baked": BAKED.format("$(config_id)"), "none": backend_image(title)}[proxy]
            place = {"project": "acme", "region": REGION, "services": [name], "proxy": proxy, "image": image}
            return {"cloud_run": place}

        stage = {"fleets": list(self.proxies), "checks": ["up"], "bake": "0s", "timeout": "2m"}
        manifest = {
            "fleets": {name: fleet(name) for name in self.proxies},
            "checks": {"up": {"http": {"url": "$(url)/orders"}}},
            "stages": [
                stage | {"name": "dark", "percent": 0},
                stage | {"name": "canary", "percent": SHARE},
                stage | {"name": "everyone", "approval": True},
            ],
        }
        files = {"openapi.json": spec(self.target["web"])} if "web" in self.proxies else {}
        manifest |= {"service": {"name": SERVICE, "project": "acme", "specs": list(files)}} if files else {}
        return files | {"release.hcl": "".join(f"{key} = {json.dumps(value)}\n" for key, value in manifest.items())}

    def _aim(self, name, kind):
        self._serial += 1
        self.target = self.target | {name: f"{kind}{self._serial}"}
        if self.proxies[name] != "pin":
            self._build(name, self.target[name])

    def _build(self, name, title, *, rollout=False):
        """The image and the variables of a version. A dead one does not start."""
        starts = not title.startswith("dead")
        if self.proxies[name] == "none":
            return self.cloud.add_image(backend_image(title), starts=starts), {}
        config_id = self.google.deploy(SERVICE, {"openapi.json": spec(title)}, rollout=rollout)
        if self.proxies[name] == "pin":
            return STOCK, {"ENDPOINTS_SERVICE_NAME": SERVICE, "ENDPOINTS_SERVICE_VERSION": config_id}
        return self.cloud.add_image(BAKED.format(config_id), baked=(SERVICE, config_id), starts=starts), {}

    def _title(self, contents):
        return self._title_of_config(contents.config_id) or contents.image.rpartition(":")[2]

    def _title_of_config(self, config_id):
        return config_id and self.google.services[SERVICE].configs[config_id]["title"]

    def _chance(self, probability):
        return self.random.random() < probability
