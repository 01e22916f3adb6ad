"""`meter.py REPORT COMMAND...` runs the command, and writes what its process tree cost to REPORT. Linux only.

It is a process of its own so that its sampling does not compete with the sandbox for one interpreter.
"""

import contextlib
import json
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path

SAMPLE_SECONDS = 0.025


def tree_bytes(pid):
    """Proportional set sizes, which count once the pages that Ansible's forks share."""
    total = 0
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # A process may end at any moment.
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                total += int(line.split()[1]) * 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(tree_bytes, children.read_text().split()))
    return total


def main(report, *command):
    samples, ended = [], threading.Event()

    def sample():
        while not ended.wait(SAMPLE_SECONDS):
            samples.append(tree_bytes(process.pid))

    start = time.perf_counter()
    process = subprocess.Popen(command)
    threading.Thread(target=sample, daemon=True).start()
    status = process.wait()
    wall = time.perf_counter() - start
    ended.set()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {"cpu": usage.ru_utime + usage.ru_stime, "wall": wall, "megabytes": max(samples, default=0) / 1e6}
    Path(report).write_text(json.dumps(cost))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
