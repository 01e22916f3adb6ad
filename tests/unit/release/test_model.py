"""A few walks of the model, and proof that it notices a broken rule. `make soak` takes thousands."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.rollout.plugins.plugin_utils._release import steps
from ansible_collections.slipway.rollout.plugins.plugin_utils._release.plans import attempt, proofs, way_back
from ansible_collections.slipway.rollout.plugins.plugin_utils._release.procedures import release, rollback
from ansible_collections.slipway.rollout.plugins.plugin_utils._release.records import Version
from tests.releasing.model.memory import Memory
from tests.releasing.model.walk import SHAPES, walk_in

STEPS = 12


@pytest.mark.parametrize("shape", range(len(SHAPES)), ids=SHAPES)
def test_every_promise_holds_on_a_walk(shape):
    endings = [walk_in(Memory(), seed, STEPS) for seed in range(shape, 12 * len(SHAPES), len(SHAPES))]
    assert {"released", "rolled_back", "killed"} <= set().union(*endings)


def a_repair_is_a_release_of_its_own(patch):
    patch.setattr(attempt.Attempt, "_is_repair", False)


def the_way_back_is_what_the_group_launches(patch):
    patch.setattr(way_back, "_served", lambda group, target, *_: Version(target.config and group.stamp, group.template))


def any_pass_counts(patch):
    patch.setattr(proofs.Proofs, "last_stage_in", lambda self, proof: proofs.position_in(proof))


def the_ending_is_taken_on_trust(patch):
    patch.setattr(release, "still_to_release", lambda fresh, gate: [])


def what_cannot_be_read_is_absent(patch):
    patch.setattr(rollback.Clouds, "unknown", [])


def something_else_steers_the_submit(patch):
    def submit(service, *, enable=False, as_shipped=steps.submit):
        step = as_shipped(service, enable=enable)
        return replace(step, arguments=step.arguments | {"rollout": True})

    patch.setattr(steps, "submit", submit)


@pytest.mark.parametrize(
    ("break_a_rule", "seed", "complaint"),
    [
        (a_repair_is_a_release_of_its_own, 641, "rolled back, but not to"),
        (the_way_back_is_what_the_group_launches, 26, "rolled back, but not to"),
        (any_pass_counts, 20, "with no pass"),
        (the_ending_is_taken_on_trust, 155, "is not what serves"),
        (what_cannot_be_read_is_absent, 11, "rolled back, but not to"),
        (something_else_steers_the_submit, 0, "passed gate|with no pass"),
    ],
)
def test_the_model_notices_a_broken_rule(monkeypatch, break_a_rule, seed, complaint):
    walk_in(Memory(), seed, STEPS)
    break_a_rule(monkeypatch)
    with pytest.raises(AssertionError, match=complaint):
        walk_in(Memory(), seed, STEPS)
