"""ansible-playbook is killed right after each write of a two-stage release, and a new playbook run recovers."""

import pytest

from tests.releasing.crashes import WRITES_OF_A_RELEASE, assert_rerun_finishes, assert_rollback_undoes, kill_playbook


@pytest.mark.parametrize("recover", [assert_rerun_finishes, assert_rollback_undoes])
@pytest.mark.parametrize("writes", range(1, WRITES_OF_A_RELEASE + 1))
def test_a_killed_release_recovers(project, writes, recover):
    kill_playbook(project, writes)
    recover(project, project.play)
