"""The release playbook: one service, and three checked stages of one fleet each."""

import json
from contextlib import contextmanager

from tests.benchmarks.bench import OURS, Contender
from tests.benchmarks.deploys import new_spec
from tests.benchmarks.tables import Target, report
from tests.releasing.project import SERVICE, STAMP, spec
from tests.sandbox.environment import REGION


class Release:
    def __init__(self, bench, number):
        """A tenth of the groups are the canary, three tenths come next, and the rest last."""
        self._sandbox = sandbox = bench.sandbox
        self._spec = bench.folder / "openapi.json"
        self._spec.write_text(spec("first"))
        first = sandbox.google.deploy(SERVICE, {self._spec.name: self._spec.read_text()})
        self._names = names = [f"group-{index}-of-{number}" for index in range(number)]
        for name in names:
            sandbox.aws.create_group(name, tags={STAMP: first})
        tenth = number // 10
        fleets = {"canary": names[:tenth], "early": names[tenth : 4 * tenth], "main": names[4 * tenth :]}
        manifest = {
            "service": {"name": SERVICE, "project": "acme", "specs": [self._spec.name]},
            "fleets": {name: {"region": REGION, "groups": groups} for name, groups in fleets.items()},
            "checks": {name: {"http": {"url": f"{sandbox.url}/proxy/{fleets[name][0]}/orders"}} for name in fleets},
            "stages": [{"name": name, "fleets": [name], "checks": [name]} for name in fleets],
        }
        path = bench.folder / f"release-{number}.hcl"
        path.write_text("".join(f"{key} = {json.dumps(value, indent=2)}\n" for key, value in manifest.items()))
        self.command = bench.ansible("slipway.rollout.release", "-e", json.dumps({"release_manifest": str(path)}))

    @contextmanager
    def with_a_new_spec(self):
        google, aws = self._sandbox.google, self._sandbox.aws
        # Two releases share the service, so it first goes back to what this one's groups serve.
        google.roll_out(SERVICE, {aws.tags(self._names[0])[STAMP]: 100})
        with new_spec(google, self._spec):
            yield
        stamps = {instance["tags"][STAMP] for name in self._names for instance in aws.instances(name)}
        assert stamps == set(google.traffic(SERVICE)), "an instance runs an old config"


def unchanged(bench):
    """A release with nothing to change: one service, 100 groups, three stages"""
    release = Release(bench, 100)
    figures = ours, empty = bench.race(Contender(OURS, release.command, bench.reading_only), bench.empty_playbook())
    targets = [
        Target("Requests", ours.requests, "at most", 12),
        Target("Wall time, against the empty playbook", ours.wall / empty.wall, "at most", 6, "x"),
        Target("CPU, against the empty playbook", ours.cpu / empty.cpu, "at most", 6, "x"),
    ]
    return report(figures, targets)


def changed(bench):
    """The same release with a changed spec"""

    def contender(number):
        release = Release(bench, number)
        return Contender(f"{OURS}, {number} groups", release.command, release.with_a_new_spec, most_runs=1)

    figures = few, many = bench.race(contender(10), contender(100))
    return report(figures, [Target("Tasks for 100 groups, against those for 10", many.tasks, "at most", few.tasks)])
