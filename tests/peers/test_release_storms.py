"""One release under many faults, through ansible-playbook."""

import pytest

from tests.releasing.storm import Storm


@pytest.mark.parametrize("seed", range(8, 12))
def test_a_playbook_weathers_faults(project, seed):
    storm = Storm(project, seed)
    storm.weather(project.play)
    assert storm.faults
