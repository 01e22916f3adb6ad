"""An image and a config through a share of one group: with real playbooks, and stopped after every write."""

import pytest

from tests.releasing.crashes import kill_playbook, stop_in_process
from tests.releasing.one_group import (
    KINDS,
    OneGroup,
    assert_rerun_finishes,
    assert_rollback_undoes,
    assert_the_whole_story,
)

WRITES = {"image": 13, "config": 19}

recoveries = pytest.mark.parametrize("recover", [assert_rerun_finishes, assert_rollback_undoes])


@pytest.fixture
def small(sandbox, tmp_path, kind):
    with OneGroup(sandbox, tmp_path, kind, size=2, percent=50, MaxSize=2) as made:
        yield made


@pytest.mark.parametrize("kind", KINDS)
def test_playbooks_take_a_group_of_ten_through_a_bad_version_a_good_one_a_rerun_and_a_rollback(sandbox, tmp_path, kind):
    with OneGroup(sandbox, tmp_path, kind) as web:
        assert_the_whole_story(web, web.play)


@pytest.mark.parametrize("kind", KINDS)
def test_the_crash_tests_cover_every_write(small, sandbox, kind):
    small.simulate("release").ended("released", ok=True)
    assert len(sandbox.writes) == WRITES[kind], [write.action for write in sandbox.writes]


@recoveries
@pytest.mark.parametrize(("kind", "writes"), [(kind, n + 1) for kind in KINDS for n in range(WRITES[kind])])
def test_a_stopped_release_recovers(small, writes, recover):
    stop_in_process(small, writes)
    recover(small, small.simulate)


@pytest.mark.parametrize("kind", ["image"])
def test_a_playbook_that_is_killed_in_its_surge_is_rolled_back_by_another(small):
    kill_playbook(small, writes=5)
    assert small.census() == {"v1": 2, "v2": 1}
    assert_rollback_undoes(small, small.play)
