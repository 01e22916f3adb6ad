"""ansible-playbook is killed right after each write of a two-stage release, and a new playbook run recovers."""

import pytest

from tests.releasing.crashes import (
    WRITES_OF_A_RELEASE,
    WRITES_OF_A_ROLLBACK,
    assert_a_stopped_rollback_recovers,
    assert_rerun_finishes,
    assert_rollback_undoes,
    kill_playbook,
)


@pytest.mark.parametrize("recover", [assert_rerun_finishes, assert_rollback_undoes])
@pytest.mark.parametrize("writes", range(1, WRITES_OF_A_RELEASE + 1))
def test_a_killed_release_recovers(project, writes, recover):
    kill_playbook(project, writes)
    recover(project, project.play)


@pytest.mark.parametrize("action", ["rollback", "release"])
@pytest.mark.parametrize("writes", range(1, WRITES_OF_A_ROLLBACK + 1))
def test_a_rollback_stopped_in_process_can_be_finished_or_overtaken(project, writes, action):
    assert_a_stopped_rollback_recovers(project, writes, action)
