from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slipway.rollout.plugins.module_utils._endpoints.traffic import Shift
from ansible_collections.slipway.rollout.plugins.plugin_utils._release.records import (
    Author,
    Marker,
    Move,
    Progress,
    ReleaseId,
    State,
    Version,
    WayBack,
    short_digest,
)

LONGEST_TAG = 256
V3, V4 = Version("2026-03-02r4", "3"), Version("2026-03-09r0", "4")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def maybe(strategy):
    return st.none() | strategy


def versions_with(configs):
    return st.builds(Version, maybe(configs), maybe(st.integers(1, 10**6).map(str)))


texts = st.text(min_size=1, max_size=40)
long_texts = st.builds(lambda text, times: text * times, st.text(max_size=8), st.integers(1, 300))
# Google allows a config ID 63 of these characters.
config_ids = st.builds(lambda text, times: (text * times)[:63], st.text("az09._-", min_size=1), st.integers(1, 63))
digests = texts.map(short_digest)
serials = st.integers(1, 99_999)
releases = st.builds(ReleaseId, serials, st.text("012345676789abcdef", min_size=8, max_size=8))
proofs = st.builds("{}-{}".format, st.integers(0, 99), digests)


def progresses(configs, failed):
    return st.builds(
        Progress,
        releases,
        st.sampled_from(State),
        versions_with(configs),
        image=maybe(st.just("ami-012345676789abcdef0")),
        over=maybe(digests),
        proof=maybe(proofs),
        key=maybe(digests),
        repair=st.just(0) | serials,
        emergency=st.booleans(),
        untold=st.booleans(),
        failed=failed,
    )


@pytest.mark.parametrize(
    ("record", "text"),
    [
        (
            Progress(ReleaseId(7, "0a1b2c3d"), State.CHECKED, V4, over="3d4e5f", proof="0-9f8e7d"),
            "v=2&serial=7&id=0a1b2c3d&state=checked&config=2026-03-09r0&template=4&over=3d4e5f&proof=0-9f8e7d",
        ),
        (
            Progress(
                ReleaseId(7, "0a1b2c3d"), State.REVERTED, Version(), "ami-1", None, None, "aa11bb", 9, True, "up, 5xx"
            ),
            "v=2&serial=7&id=0a1b2c3d&state=reverted&image=ami-1&key=aa11bb&repair=9&emergency=1&failed=up%2C+5xx",
        ),
        (WayBack(V3, V3.config), "v=2&config=2026-03-02r4&template=3"),
        (WayBack(V3, None), "v=2&config=2026-03-02r4&template=3&stamp="),
        (
            WayBack(Version(), "x", Version(template="2"), V4, (V3, Version("a"))),
            "v=2&before_repair=:2&overtaken=2026-03-09r0:4&stamp=x&earlier=2026-03-02r4:3&earlier=a:",
        ),
        (
            Author(7, "ops@acme.example", "2026-03-09T10:15:00Z", "Fix A&B"),
            "v=2&serial=7&at=2026-03-09T10:15:00Z&by=ops@acme.example&note=Fix+A%26B",
        ),
    ],
)
def test_format_2_as_it_is_stored_on_groups(record, text):
    assert record.encode() == text
    assert type(record).decode(text) == record
    assert type(record).decode(f"{text}&later=1") == record


@pytest.mark.parametrize(
    ("marker", "label"),
    [
        (Marker(ReleaseId(7, "0a1b2c3d"), Move.PROMOTE), "slipway2-7-promote-0a1b2c3d"),
        (Marker(ReleaseId(7, "01234567"), Move.PASS, "1-678901"), "slipway2-7-pass-01234567-1-678901"),
    ],
)
def test_format_2_as_it_is_stored_in_rollout_ids(marker, label):
    assert marker.label == label
    assert Marker.in_rollout_id(f"{label}.20260309-101500-9f3e") == marker


def test_format_1_is_read():
    release = ReleaseId(7, "v1")
    assert WayBack.decode("v=1&config=2026-03-02r4&template=3") == WayBack(V3, V3.config)
    assert Progress.decode("v=1&serial=7&state=checked&config=2026-03-09r0&template=4&over=2026-03-02r1") == Progress(
        release, State.CHECKED, V4, over=short_digest("2026-03-02r1")
    )
    assert Marker.in_rollout_id("slipway1-7-pass-0a1b2c3d.20260309-101500-9f3e") == Marker(release, Move.PASS)
    assert Marker.in_rollout_id("slipway1-7-rollback.20260309-101500-9f3e") == Marker(release, Move.ROLLBACK)


@pytest.mark.parametrize("rollout_id", ["2026-03-09r0", "slipway.20260309-101500-9f3e", "my-slipway1-7-promote.1"])
def test_someone_elses_rollout_has_no_marker(rollout_id):
    assert Marker.in_rollout_id(rollout_id) is None


@pytest.mark.parametrize("kind", [Progress, WayBack, Author])
@pytest.mark.parametrize("text", ["", "hello", "serial=1&state=done", "v=3&serial=1&id=0a1b2c3d&state=done"])
def test_an_unknown_format_is_refused(kind, text):
    with pytest.raises(ValueError, match="not a known format"):
        kind.decode(text)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (Progress, "v=1&state=done"),
        (Progress, "v=2&serial=1&id=0a1b2c3d"),
        (Progress, "v=2&serial=1&id=0a1b2c3d&state=new"),
        (WayBack, "v=2&template=%24Latest"),
        (WayBack, "v=2&earlier=2026-03-02r4"),
    ],
)
def test_a_damaged_record_is_never_guessed_at(kind, text):
    with pytest.raises(ValueError, match=r"invalid|not a valid"):
        kind.decode(text)


@seeded
@given(progresses(texts, st.none()))
def test_any_progress_survives_being_recorded(progress):
    assert Progress.decode(progress.encode()) == progress


@seeded
@given(progresses(config_ids, long_texts))
def test_progress_fits_a_tag_and_gives_up_only_the_failed_checks_names(progress):
    tag = progress.encode()
    assert len(tag) <= LONGEST_TAG
    assert Progress.decode(tag) in (progress, replace(progress, failed=None))


short_versions = versions_with(st.text("a1:&=+% ", min_size=1, max_size=5))


@seeded
@given(
    st.builds(
        WayBack,
        short_versions,
        maybe(st.text("a1:&=+% ", min_size=1, max_size=5)),
        maybe(short_versions),
        maybe(short_versions),
        st.lists(short_versions, max_size=3).map(tuple),
    )
)
def test_any_way_back_survives_being_recorded(way_back):
    assert WayBack.decode(way_back.encode()) == way_back


long_versions = versions_with(config_ids)


@seeded
@given(
    st.builds(
        WayBack,
        long_versions,
        maybe(long_texts),
        maybe(long_versions),
        maybe(long_versions),
        st.lists(long_versions, max_size=3).map(tuple),
    )
)
def test_a_way_back_fits_a_tag_and_keeps_what_a_rollback_needs(way_back):
    tag = way_back.encode()
    assert len(tag) <= LONGEST_TAG
    read = WayBack.decode(tag)
    assert (read.version, read.before_repair) == (way_back.version, way_back.before_repair)
    assert set(read.earlier) <= set(way_back.earlier)


@seeded
@given(st.builds(Author, serials, long_texts, st.just("2026-03-09T10:15:00Z"), long_texts, long_texts))
def test_any_name_and_note_are_cut_to_fit_a_tag(author):
    tag = author.encode()
    assert len(tag) <= LONGEST_TAG
    assert tag.isascii()
    read = Author.decode(tag)
    assert (read.serial, read.at) == (author.serial, author.at)
    for field in ("by", "note", "emergency"):
        whole, kept = getattr(author, field), getattr(read, field)
        assert kept == whole or (kept.endswith("...") and whole.startswith(kept[:-3]))


def test_a_long_note_does_not_crowd_out_the_name():
    read = Author.decode(Author(7, "zoë@acme.example", "2026-03-09T10:15:00Z", "因" * 5000).encode())
    assert read.by == "zoë@acme.example"
    assert read.note.startswith("因" * 10)


@seeded
@given(
    st.builds(Marker, releases, st.sampled_from(Move))
    | st.builds(Marker, releases, st.sampled_from([Move.SHIFT, Move.PASS]), proofs)
)
def test_any_marker_is_a_label_that_endpoints_rollout_accepts_and_is_read_back(marker):
    assert len(marker.label) <= 40
    assert Shift({"2026-03-09r0": 100}, marker.label).label == marker.label
    assert Marker.in_rollout_id(f"{marker.label}.20260309-101500-9f3e") == marker
