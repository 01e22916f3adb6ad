"""How long a manifest takes to load, against an empty playbook run, and how that grows with its size."""

import functools
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import yaml

from ansible_collections.slipway.rollout.plugins.plugin_utils._manifest.load import load_manifest
from tests.playbook import run_tasks

RUNS = 9
LINES_PER_FLEET = 10

# Ansible forks a worker for each task, so a lookup also pays for its imports.
FIRST_LOAD = """
import sys, time, pathlib, ansible.executor.task_executor
if sys.argv[2:]:  # Ansible's own importer, which compiles a collection's files every time.
    import ansible.plugins.loader
    ansible.plugins.loader.init_plugin_loader()
start = time.process_time()
from ansible_collections.slipway.rollout.plugins.plugin_utils._manifest.load import load_manifest
load_manifest(pathlib.Path(sys.argv[1]), schema="release")
print(time.process_time() - start)
"""


def release_of(lines):
    names = [f"fleet-{number}" for number in range(lines // LINES_PER_FLEET - 1)]
    fleets = "".join(
        f'  {name} = {{\n    region = local.region\n    groups = ["${{local.app}}-{name}"]\n'
        f'    tags   = merge(local.tags, {{ tier = upper("{name}") }})\n  }}\n'
        for name in names
    )
    stages = "".join(
        f'  {{\n    name   = "{name}"\n    fleets = ["{name}"]\n    checks = ["up"]\n  }},\n' for name in names
    )
    return (
        'locals {\n  region = "eu-west-1"\n  app    = "orders"\n  tags   = { team = "payments" }\n}\n'
        'checks = { up = { http = { url = "https://orders.example/healthz" } } }\n'
        f"fleets = {{\n{fleets}}}\nstages = [\n{stages}]\n"
    )


def processor_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(action):
    start = processor_time()
    action()
    return processor_time() - start


def peak_megabytes(action):
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def first_load(*arguments):
    return float(subprocess.run([sys.executable, "-c", FIRST_LOAD, *arguments], capture_output=True, check=True).stdout)


def medians(measures):
    """Takes the measures in turns, so that a busy moment slows them all."""
    rounds = [{name: measure() for name, measure in measures.items()} for _ in range(RUNS)]
    return {name: statistics.median(each[name] for each in rounds) for name in measures}


def main(folder):
    loads = {}
    measures = {"playbook": functools.partial(seconds, lambda: run_tasks([]).succeeded())}
    for lines in (200, 2000):
        paths = {"HCL": folder / f"{lines}.hcl", "YAML": folder / f"{lines}.yml"}
        paths["HCL"].write_text(release_of(lines))
        paths["YAML"].write_text(yaml.safe_dump(load_manifest(paths["HCL"])))
        for form, path in paths.items():
            loads[form, lines] = functools.partial(load_manifest, path, schema="release")
            measures[form, lines] = functools.partial(seconds, loads[form, lines])
            if lines == 200:
                measures[form] = functools.partial(first_load, path)
                measures[form, "source"] = functools.partial(first_load, path, "from source")
    times = medians(measures)
    memory = {name: peak_megabytes(load) for name, load in loads.items()}

    print(f"Release manifests with their schema, in CPU time; medians of {RUNS}.")
    print(f"An empty playbook takes {times['playbook']:.2f} s.\n")
    print("| Form | Load | Time | Against | Peak memory |\n|---|---|---|---|---|")
    for form in ("HCL", "YAML"):
        small, large = (form, 200), (form, 2000)
        for label, name, peak in (
            ("first in a process", form, ""),
            ("first, and compiled from source", (form, "source"), ""),
            ("loaded again", small, f"{memory[small]:.1f} MB"),
        ):
            share = f"{times[name] / times['playbook']:.0%} of an empty playbook"
            print(f"| {form} | 200 lines, {label} | {times[name] * 1000:.0f} ms | {share} | {peak} |")
        growth = f"{times[large] / times[small]:.1f} times the time of 200 lines"
        peak = f"{memory[large]:.1f} MB, {memory[large] / memory[small]:.1f} times"
        print(f"| {form} | 2,000 lines, loaded again | {times[large] * 1000:.0f} ms | {growth} | {peak} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
