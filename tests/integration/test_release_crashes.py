"""Every write is a place to die. tests/peers has the whole matrix, with real playbooks and SIGKILL."""

import pytest

from tests.releasing.crashes import (
    WRITES_OF_A_RELEASE,
    WRITES_OF_A_ROLLBACK,
    assert_a_stopped_rollback_recovers,
    assert_rerun_finishes,
    assert_rollback_undoes,
    kill_playbook,
    stop_in_process,
    writes_in_words,
)


def test_the_order_of_writes_of_a_release_and_of_its_rollback(project, sandbox):
    project.manifest["service"]["proxy"] = "esp"
    project.manifest["stages"][0]["traffic"] = 10
    project.pin(2)
    project.simulate("release").ended("released", ok=True)
    *in_order, last, other_last = writes_in_words(project)
    assert in_order == [
        ("service", "SubmitConfigSource"),
        ("canary", "started, with the way back"),
        ("canary", "stamp v2"),
        ("canary", "StartInstanceRefresh"),
        ("traffic", "v1 90%, v2 10%"),
        ("canary", "checked"),
        ("main", "started, with the way back"),
        ("main", "stamp v2"),
        ("main", "StartInstanceRefresh"),
        ("main", "checked"),
        ("traffic", "v2 100%"),
    ]
    assert {last, other_last} == {("canary", "done"), ("main", "done")}

    sandbox.requests.clear()
    project.simulate("rollback").ended("rolled_back", ok=True)
    first, *side_by_side, last, other_last = writes_in_words(project)
    assert first == ("traffic", "v1 100%")
    assert sorted(side_by_side, key=lambda write: write[0]) == [
        (group, what)
        for group in project.groups
        for what in ("reverting, with the way back", "stamp v1", "StartInstanceRefresh")
    ]
    assert {last, other_last} == {("canary", "reverted"), ("main", "reverted")}


def test_the_crash_tests_cover_every_write(project, sandbox):
    project.simulate("release").ended("released", ok=True)
    assert len(sandbox.writes) == WRITES_OF_A_RELEASE
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert len(sandbox.writes) == WRITES_OF_A_RELEASE + WRITES_OF_A_ROLLBACK


@pytest.mark.parametrize("writes", range(1, WRITES_OF_A_RELEASE + 1))
def test_a_stopped_release_recovers(project, writes):
    stop_in_process(project, writes)
    recover = assert_rerun_finishes if writes % 3 == 1 else assert_rollback_undoes
    recover(project, project.simulate)


@pytest.mark.parametrize("recover", [assert_rerun_finishes, assert_rollback_undoes])
@pytest.mark.parametrize("writes", range(1, 7))
def test_a_stopped_release_with_no_fleets_recovers(project, writes, recover):
    project.use_traffic_stages()
    stop_in_process(project, writes)
    recover(project, project.simulate)


@pytest.mark.parametrize(("writes", "action"), [(1, "rollback"), (4, "release"), (8, "rollback")])
@pytest.mark.long
def test_a_stopped_rollback_can_be_finished_or_overtaken(project, writes, action):
    assert_a_stopped_rollback_recovers(project, writes, action)


@pytest.mark.long
def test_a_killed_playbook_is_rolled_back_by_another(project):
    kill_playbook(project, writes=4)
    assert_rollback_undoes(project, project.play)
