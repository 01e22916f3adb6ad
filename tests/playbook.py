"""Runs the real ansible-playbook and reads back what it did."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent
SPECS = ROOT.parent / "shared" / "specs"

needs_specs = pytest.mark.skipif(not SPECS.is_dir(), reason="Google's sample specs are not in ../shared/specs")


@dataclass(frozen=True)
class Run:
    status: int
    output: str
    tasks: list  # (task name, result) in order, without skipped tasks
    stats: dict  # what set_stats published

    def __getitem__(self, task_name):
        """The last result of the task with this name."""
        results = [result for name, result in self.tasks if name == task_name]
        assert results, f"no task {task_name!r} ran:\n{self.output}"
        return results[-1]

    def succeeded(self):
        assert self.status == 0, self.output
        return self

    def failed(self):
        assert self.status != 0, self.output
        return self

    @property
    def changed(self):
        return any(result.get("changed") for _, result in self.tasks)


class Playbook:
    """One ansible-playbook process, started at once."""

    def __init__(self, playbook, *arguments, variables=None, env=None, cwd=None):
        self._folder = tempfile.TemporaryDirectory(prefix="playbook-")
        folder = Path(self._folder.name)
        (folder / "vars.json").write_text(json.dumps(variables or {}))
        self._output = folder / "output"
        self._record = folder / "record.jsonl"
        self._record.touch()
        settings = {
            "ANSIBLE_CALLBACK_PLUGINS": str(ROOT / "tests" / "callback"),
            "ANSIBLE_HOME": str(folder),
            "ANSIBLE_REMOTE_TMP": str(folder / "tmp"),
            "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
            "ANSIBLE_LOCALHOST_WARNING": "false",
            "ANSIBLE_NOCOLOR": "true",
            "PLAYBOOK_RECORD": str(self._record),
        }
        with self._output.open("w") as output:
            self.process = subprocess.Popen(
                [BIN / "ansible-playbook", playbook, "-e", f"@{folder / 'vars.json'}", *arguments],
                env={**(os.environ if env is None else env), **settings},
                cwd=cwd or folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def wait(self):
        status = self.process.wait(timeout=600)
        events = [json.loads(line) for line in self._record.read_text().splitlines()]
        run = Run(
            status,
            self._output.read_text(),
            tasks=[(event["task"], event["result"]) for event in events if "task" in event],
            stats=next((event["stats"] for event in events if "stats" in event), {}),
        )
        self._folder.cleanup()
        return run


def run_playbook(playbook, *arguments, **options):
    return Playbook(playbook, *arguments, **options).wait()


def run_tasks(tasks, *arguments, **options):
    """Runs the tasks as one play on localhost. Put many in one run: starting Ansible is the slow part."""
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as file:
        yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}], file, sort_keys=False)
        file.flush()
        return run_playbook(file.name, *arguments, **options)


def task(name, module, arguments, **keywords):
    return {"name": name, f"slipway.rollout.{module}": arguments, **keywords}
