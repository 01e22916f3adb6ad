"""One release under seeded faults, and what must hold afterwards."""

import random
from collections import Counter

from tests.releasing.project import SERVICE, STAMP, spec

FAULT_RATE = 0.12
READ_FAULTS = ("throttle", "server_error", "drop", "stale", "stale")
WRITE_FAULTS = ("throttle", "server_error", "drop", "lose_reply", "lose_reply", "lose_reply")


class Storm:
    """The seed fixes the scenario and each action's faults. How many polls a wait takes still varies."""

    def __init__(self, project, seed):
        self.project, self.sandbox, self.seed = project, project.sandbox, seed
        self.raging = True
        self.problems = []
        self.seen = Counter()
        self.faults = Counter()
        choose = random.Random(seed)
        self.new = "bad" if choose.random() < 0.25 else "v2"
        self.shape = choose.choice(["fleets", "fleets", "pinned", "traffic", "both"])
        self.rival_after = choose.randrange(1, 10) if choose.random() < 0.2 else None
        self._set_up(choose)

    def _set_up(self, choose):
        project = self.project
        # A stale read sees the time before the latest write, which should not be before the service existed.
        self.sandbox.google.deploy(SERVICE, {"unused.json": spec("unused")}, rollout=False)
        project.write_spec(self.new)
        if self.shape == "traffic":
            project.use_traffic_stages()
        if self.shape in ("pinned", "both"):
            project.pin(2)
        if self.shape == "both":
            project.manifest["service"]["proxy"] = "esp"
            project.manifest["stages"].insert(1, project.stage("half", traffic=50))
        if choose.random() < 0.3:
            self.sandbox.google.fail_operation(choose.choice(["submit", "rollout"]), times=choose.choice([1, 2, 5]))
        if project.groups and choose.random() < 0.15:
            self.sandbox.aws.fail_refresh(choose.choice(project.groups), "No capacity", times=choose.choice([1, 2]))
        self.settings = self._foreign_settings()
        self.sandbox.before_request = self._before

    def _before(self, record):
        self.seen[record.action] += 1
        if record.write:
            self.seen["writes"] += 1
            self._watch(record)
            if self.seen["writes"] == self.rival_after:
                self.sandbox.google.deploy(SERVICE, {"theirs.json": spec("theirs")})
                self.faults["competing deploy"] += 1
        choose = random.Random(f"{self.seed} {record.action} {self.seen[record.action]}")
        if not self.raging or choose.random() >= FAULT_RATE * (2 if record.write else 1):
            return None
        self.faults[fault := choose.choice(WRITE_FAULTS if record.write else READ_FAULTS)] += 1
        return fault

    def _watch(self, record):
        """Judges a write as it arrives, as the end state would hide a wrong order."""
        project = self.project
        if record.action == "StartInstanceRefresh":
            group = record.params["AutoScalingGroupName"]
            running = any(
                refresh["Status"] in ("Pending", "InProgress") for refresh in self.sandbox.aws.refreshes(group)
            )
            wanted = record.params.get("DesiredConfiguration", {}).get("LaunchTemplate", {}).get("Version")
            if (
                not running
                and len(project.serving(group)) == 1
                and (not wanted or project.templates(group) == {wanted})
            ):
                self.problems.append(f"a needless refresh of {group}")
        for tag in record.params.get("Tags", ()) if record.action == "CreateOrUpdateTags" else ():
            if (tag["ResourceId"], tag["Key"]) == ("main", STAMP) and project.title(tag["Value"]) == self.new:
                self._require_checked(project.manifest["stages"][:-1], "main was stamped")

    def _require_checked(self, stages, event):
        for stage in stages:
            if not any(name == stage["name"] and self.new in serving for name, serving in self.project.checked):
                self.problems.append(f"{event} before stage {stage['name']} passed its checks")

    def _foreign_settings(self):
        ours = ("Tags", "Instances", "LaunchTemplate")
        return [
            ({key: value for key, value in self.sandbox.aws.group(name).items() if key not in ours}, foreign_tags)
            for name in self.project.groups
            for foreign_tags in [
                {k: v for k, v in self.sandbox.aws.tags(name).items() if k != STAMP and "slipway:" not in k}
            ]
        ]

    def _only(self, title):
        """A rival's deploy may stand: it is not ours to undo, and may have come after our last write."""
        templates = {"2" if title == self.new and self.shape in ("pinned", "both") else "1"}
        traffic = set(self.project.traffic())
        # A release that began after it has the rival's config as its way back.
        titles = [{title}, *([traffic] if title == "v1" else [])]
        return traffic in ({title}, {"theirs"}) and all(
            self.project.serving(group) in titles and self.project.templates(group) == templates
            for group in self.project.groups
        )

    def weather(self, run):
        """Releases, and reruns until the release or its rollback is whole. Returns each run's status."""
        statuses = []
        while not statuses or statuses[-1] not in ("released", "unchanged", "rolled_back"):
            assert len(statuses) < 5, f"no convergence: {statuses}"
            self.raging = len(statuses) < 2
            result = run("release")
            statuses.append(result.status)
            assert result.ok == (result.status in ("released", "unchanged")), result.message
        assert self._only(self.new if result.ok else "v1"), f"{statuses}: {result.message}: {self.project.everywhere()}"
        if result.ok:
            self._require_checked(self.project.manifest["stages"], "the release succeeded")
        assert not self.problems
        assert self._foreign_settings() == self.settings
        titles = [config["title"] for config in self.sandbox.google.configs(SERVICE)]
        assert titles.count(self.new) == 1, "a second config was made"
        return statuses
