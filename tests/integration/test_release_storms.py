"""A few seeds of the soak. `make soak` runs hundreds."""

import pytest

from tests.releasing.storm import Storm


@pytest.mark.parametrize("seed", range(8))
def test_a_release_weathers_faults(project, seed):
    storm = Storm(project, seed)
    storm.weather(project.simulate)
    assert storm.faults
