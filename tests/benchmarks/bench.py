"""Runs contenders in turns on one sandbox, and makes sure that each run did its work."""

import json
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from tests.peers.clients import Command
from tests.playbook import BIN

HERE = Path(__file__).parent
OURS = "slipway.rollout"


@dataclass(frozen=True)
class Contender:
    name: str
    command: Command
    trial: Callable[[], AbstractContextManager] = nullcontext  # Untimed: sets the work up, then checks that it is done.
    most_runs: int = sys.maxsize


@dataclass(frozen=True)
class Figures:
    """Medians."""

    name: str
    runs: int
    requests: int
    busiest_minute: int
    tasks: int
    steps: int
    lines: int
    cpu: float
    wall: float
    megabytes: float


class Bench:
    def __init__(self, sandbox, folder, runs):
        self.sandbox, self.folder, self.runs = sandbox, folder, runs

    def ansible(self, *arguments, env=None):
        """Without the tests' recording callback, which a user would not pay for."""
        home = self.folder / "ansible"
        settings = {"ANSIBLE_HOME": str(home), "ANSIBLE_REMOTE_TMP": str(home / "tmp"), "ANSIBLE_NOCOLOR": "true"}
        return Command([BIN / "ansible-playbook", *arguments], (env or self.sandbox.env) | settings, self.folder)

    def play(self, *tasks, env=None):
        with tempfile.NamedTemporaryFile("w", suffix=".yml", dir=self.folder, delete=False) as file:
            yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": list(tasks)}], file)
        return self.ansible(file.name, env=env)

    def empty_playbook(self):
        return Contender("An empty playbook", self.play())

    @contextmanager
    def reading_only(self):
        yield
        assert self.sandbox.requests, "it did not look at the cloud"
        assert not self.sandbox.writes, f"it wrote with nothing to change: {self.sandbox.writes[0]}"

    def race(self, *contenders):
        """Takes them in turns, so that a busy moment slows them all."""
        samples = [[] for _ in contenders]
        for turn in range(self.runs):
            for contender, taken in zip(contenders, samples, strict=True):
                if turn < contender.most_runs:
                    taken.append(self._measure(contender))
        return [
            Figures(contender.name, len(taken), **{key: _median(taken, key) for key in taken[0]})
            for contender, taken in zip(contenders, samples, strict=True)
        ]

    def _measure(self, contender):
        report = self.folder / "cost.json"
        metered = [sys.executable, HERE / "meter.py", report, *contender.command.arguments]
        with contender.trial():
            self.sandbox.requests.clear()
            output = replace(contender.command, arguments=metered).run().stdout
        times = [record.time for record in self.sandbox.requests]
        cost = json.loads(report.read_text())
        print(f"{contender.name}: {cost['wall']:.2f} s", file=sys.stderr)
        return cost | {
            "requests": len(times),
            "busiest_minute": max((sum(start <= time < start + 60 for time in times) for start in times), default=0),
            "tasks": len(re.findall(r"^TASK \[", output, re.MULTILINE)),
            "steps": output.count("=> (item="),
            "lines": len(output.splitlines()),
        }


def _median(samples, key):
    return statistics.median(sample[key] for sample in samples)
