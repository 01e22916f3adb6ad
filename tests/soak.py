"""Releases under seeded faults, many at a time: `make soak`."""

import argparse
import multiprocessing
import os
import sys
import tempfile
import traceback
from collections import Counter
from functools import cache, partial
from pathlib import Path

from tests.releasing.project import Project
from tests.releasing.storm import Storm
from tests.sandbox import Sandbox


@cache
def own_sandbox():
    """One for each worker process, which lasts as long as it does."""
    sandbox = Sandbox().__enter__()
    os.environ.clear()
    os.environ.update(sandbox.env)
    return sandbox


def soak_one(seed, playbooks):
    sandbox = own_sandbox()
    sandbox.reset()
    with tempfile.TemporaryDirectory() as folder, Project(sandbox, Path(folder)) as project:
        storm = Storm(project, seed)
        try:
            ending = " then ".join(storm.weather(project.play if playbooks else project.simulate))
        except Exception:
            print(f"Seed {seed} ({storm.shape}, {storm.new}) failed:\n{traceback.format_exc()}", flush=True)
            ending = "FAILED"
        return ending, storm.faults


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="how many seeds")
    parser.add_argument("--playbooks", action="store_true", help="run ansible-playbook, not the steps in-process")
    parser.add_argument("--workers", type=int, default=3 * os.cpu_count(), help="most of a release is waiting")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    with multiprocessing.Pool(options.workers) as pool:
        results = list(pool.imap_unordered(partial(soak_one, playbooks=options.playbooks), seeds))
    endings = Counter(ending for ending, _ in results)
    for name, number in [*endings.most_common(), *sum((faults for _, faults in results), Counter()).most_common()]:
        print(f"{number:6} {name}")
    print(f"{len(seeds) - endings['FAILED']} passed, {endings['FAILED']} failed")
    return 1 if endings["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
