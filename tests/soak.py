"""Seeded walks through what operators do, many at a time: `make soak`."""

import argparse
import multiprocessing
import os
import sys
import tempfile
import traceback
from collections import Counter
from functools import cache
from pathlib import Path

from tests.releasing.model.memory import Memory
from tests.releasing.model.sandboxed import Sandboxed
from tests.releasing.model.walk import walk_in
from tests.sandbox import Sandbox


@cache
def own_sandbox():
    """One for each worker process, which lasts as long as it does."""
    sandbox = Sandbox().__enter__()
    os.environ.clear()
    os.environ.update(sandbox.env)
    return sandbox


def in_memory(seed):
    return counted(Memory(), seed, steps=12)


def on_the_sandbox(seed):
    own_sandbox().reset()
    with tempfile.TemporaryDirectory() as folder:
        world = Sandboxed(own_sandbox(), Path(folder), seed)
        return counted(world, seed, steps=3) + Counter(
            {f"fault: {kind}": count for kind, count in world.faults.items()}
        )


def counted(world, seed, steps):
    try:
        return walk_in(world, seed, steps)
    except Exception:
        print(traceback.format_exc(), flush=True)
        return Counter(BROKEN=1)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--memory", type=int, default=10_000, help="how many walks on the in-memory cloud")
    parser.add_argument("--sandbox", type=int, default=200, help="how many on the sandbox, with request faults")
    options, broken = parser.parse_args(), 0
    # On the sandbox, much of a release is waiting.
    for walk, count, workers in ((in_memory, options.memory, 1), (on_the_sandbox, options.sandbox, 3)):
        with multiprocessing.Pool(workers * os.cpu_count()) as pool:
            seen = sum(pool.imap_unordered(walk, range(options.first, options.first + count)), Counter())
        print(
            f"{count} walks {walk.__name__.replace('_', ' ')}:",
            *(f"{n:8} {name}" for name, n in seen.most_common()),
            sep="\n",
        )
        broken += seen["BROKEN"]
    print(f"{options.memory + options.sandbox - broken} passed, {broken} failed")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
