"""A few walks of the model on the sandbox, with faults in the requests. `make soak` takes hundreds."""

import pytest

from tests.releasing.model.sandboxed import Sandboxed
from tests.releasing.model.walk import walk_in


@pytest.mark.parametrize("seed", [1, 4, 7])
def test_every_promise_holds_on_a_walk(sandbox, tmp_path, seed):
    world = Sandboxed(sandbox, tmp_path, seed)
    walk_in(world, seed, steps=4)
    assert world.faults
    assert sandbox.writes
