"""A few walks of the model, and proof that it notices a broken rule. `make soak` takes thousands."""

import re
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


def first_seed_with(complaint):
    for seed in range(1000):
        try:
            walk_in(Memory(), seed, STEPS)
        except AssertionError as error:
            if re.search(complaint, str(error)):
                return seed
    pytest.fail("No walk noticed.")


@pytest.mark.parametrize(
    ("break_a_rule", "complaint"),
    [
        (a_repair_is_a_release_of_its_own, "rolled back, but not to"),
        (the_way_back_is_what_the_group_launches, "rolled back, but not to"),
        (any_pass_counts, "with no pass"),
        (the_ending_is_taken_on_trust, "is not what serves"),
        (what_cannot_be_read_is_absent, "rolled back, but not to"),
        (something_else_steers_the_submit, "passed gate|with no pass"),
    ],
)
def test_the_model_notices_a_broken_rule(break_a_rule, complaint):
    with pytest.MonkeyPatch.context() as patch:
        break_a_rule(patch)
        seed = first_seed_with(complaint)
    walk_in(Memory(), seed, STEPS)  # With the rule kept, the same walk holds.
