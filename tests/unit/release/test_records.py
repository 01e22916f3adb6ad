import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slipway.rollout.plugins.plugin_utils._release.records import (
    Marker,
    Move,
    Progress,
    State,
    Version,
)

versions = st.builds(Version, st.none() | st.text(min_size=1), st.none() | st.integers(min_value=1).map(str))


def test_format_1_as_it_is_stored_on_users_groups_and_services():
    assert Version.decode("v=1&config=2026-03-02r4&template=3") == Version("2026-03-02r4", "3")
    assert Progress.decode("v=1&serial=7&state=checked&config=2026-03-09r0&template=4&over=2026-03-02r1") == Progress(
        7, State.CHECKED, Version("2026-03-09r0", "4"), "2026-03-02r1"
    )
    assert Marker.in_rollout_id("slipway1-7-pass-0a1b2c3d.20260309-101500-9f3e") == Marker(7, Move.PASS, "0a1b2c3d")
    assert Marker.in_rollout_id("2026-03-09r0") is None


@pytest.mark.parametrize("text", ["", "hello", "v=2&serial=1&state=done", "v=1&state=done", "v=1&serial=1&state=new"])
def test_a_record_that_cannot_be_read_is_never_guessed_at(text):
    with pytest.raises(ValueError, match=r"format|invalid|not a valid"):
        Progress.decode(text)


@settings(derandomize=True, database=None)
@given(st.builds(Progress, st.integers(min_value=1), st.sampled_from(State), versions, st.none() | st.text(min_size=1)))
def test_any_stamp_survives_being_recorded(progress):
    assert Progress.decode(progress.encode()) == progress
    assert Version.decode(progress.target.encode()) == progress.target
