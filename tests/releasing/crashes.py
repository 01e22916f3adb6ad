"""Stopping a run right after one of its writes."""

import contextlib
import os
import signal
import subprocess
import threading
from urllib.parse import parse_qs

# Submit; for each stage the way back, the stamp, the refresh and the verdict; promote; and each group's last record.
WRITES_OF_A_RELEASE = 1 + 2 * 4 + 1 + 2
# The traffic; and for each group its record, the stamp, the refresh and its last record.
WRITES_OF_A_ROLLBACK = 1 + 2 * 4


@contextlib.contextmanager
def cut_off_after(sandbox, writes, then=lambda: None):
    """Once that many writes have taken effect, no request has any more."""
    lock, admitted = threading.Lock(), []

    def before(record):
        with lock:
            if len(admitted) >= writes:
                return "denied"
            if record.write:
                admitted.append(record)
            return None

    def after(record):
        if len(admitted) == writes and record is admitted[-1]:
            then()

    sandbox.before_request, sandbox.after_request = before, after
    try:
        yield
    finally:
        sandbox.before_request = sandbox.after_request = None
    assert len(admitted) == writes, f"the run made only {len(admitted)} writes"


def writes_in_words(project):
    """Each write so far, as what it was made to and what it did."""

    def describe(write):
        if write.action == "CreateServiceRollout":
            shares = write.params["trafficPercentStrategy"]["percentages"]
            return "traffic", ", ".join(sorted(f"{project.title(one)} {share:g}%" for one, share in shares.items()))
        if write.action == "CreateOrUpdateTags":
            tags = {tag["Key"]: tag["Value"] for tag in write.params["Tags"]}
            group = write.params["Tags"][0]["ResourceId"]
            if record := tags.get("slipway:release"):
                return group, parse_qs(record)["state"][0] + (", with the way back" * ("slipway:previous" in tags))
            return group, f"stamp {', '.join(map(project.title, tags.values()))}"
        return write.params.get("AutoScalingGroupName", "service"), write.action

    return list(map(describe, project.sandbox.writes))


def stop_in_process(project, writes, action="release", **variables):
    with cut_off_after(project.sandbox, writes):
        project.simulate(action, **variables)


def kill_playbook(project, writes):
    with cut_off_after(project.sandbox, writes, then=lambda: kill_tree(playbook.process.pid)):
        playbook = project.start("release")
        run = playbook.wait()
    assert run.status == -signal.SIGKILL, run.output


def kill_tree(root):
    """As when the machine dies. Ansible's workers have sessions of their own, so one signal would miss them."""
    table = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    parents = [tuple(map(int, line.split())) for line in table.splitlines()]
    doomed = [root]
    for pid in doomed:
        doomed += [child for child, parent in parents if parent == pid]
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def assert_rerun_finishes(project, run):
    assert run("release").ok
    assert project.everywhere() == {"v2"}
    assert len(project.sandbox.google.configs(project.manifest["service"]["name"])) == 2
    for stage in project.manifest["stages"]:
        assert any(name == stage["name"] and "v2" in serving for name, serving in project.checked)
    project.simulate("status").ended("settled", ok=True)
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.everywhere() == {"v1"}, "the way back must survive the crash"


def assert_rollback_undoes(project, run):
    result = run("rollback")
    assert result.ok, result.message
    assert project.everywhere() == {"v1"}
    project.simulate("status").ended("settled", ok=True)
    project.simulate("rollback").ended("unchanged", ok=True)


def assert_a_stopped_rollback_recovers(project, writes, action):
    """Another rollback finishes it, and a release overtakes it."""
    project.pin(2)
    project.simulate("release").ended("released", ok=True)
    stop_in_process(project, writes, "rollback")
    result = project.simulate(action)
    assert result.ok, result.message
    title, template = ("v2", 2) if action == "release" else ("v1", 1)
    assert (project.everywhere(), project.running()) == ({title}, {(title, template)})
    assert project.simulate("rollback").ok
    assert (project.everywhere(), project.running()) == ({"v1"}, {("v1", 1)})
