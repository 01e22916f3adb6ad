"""One release under many faults, stale reads among them."""

import pytest

from tests.releasing.storm import Storm


@pytest.mark.parametrize("seed", range(4))
def test_a_release_weathers_faults(project, seed):
    storm = Storm(project, seed)
    storm.weather(project.simulate)
    assert storm.faults
