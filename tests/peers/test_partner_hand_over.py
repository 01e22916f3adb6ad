"""How a partner job hands one file over, when the sender, the receiver or a server gets in between."""

import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.peers.clients import installed
from tests.peers.exchange import files, free_port, is_listening, wait_for
from tests.peers.partner_job import FAIL, SECRET, Job, Outcome, at, places

FINE = Outcome(0, "")
DECRYPTING = {"decrypt_with": "keys/private.asc"}
FILE_ROUTES = ["folder>sftp", "sftp>folder"]
ALL_ROUTES = [*FILE_ROUTES, "bucket>bucket"]


@pytest.fixture(scope="module")
def running_places():
    with places() as running:
        yield running


@pytest.fixture
def job_for(running_places):
    return lambda route, **settings: Job(*running_places, route, **settings)


@pytest.mark.parametrize("route", FILE_ROUTES)
def test_a_file_whose_sender_only_paused_is_kept_whole_and_reported_until_it_is_sent_again(job_for, route):
    job = job_for(route)
    with (job.source / "a.csv").open("wb", buffering=0) as sender:
        sender.write(b"half")
        assert job.run() == FINE
        sender.write(b" and the rest")
    assert job.collect() == {"a.csv": b"half"}

    outcome = job.run(keep_days=0)

    assert job.at_source() == [b"half and the rest"]
    [held] = job.source.iterdir()
    assert outcome.status == 1
    assert "'a.csv': it changed after 4 bytes were delivered, and now has 17" in outcome.errors
    assert held.name in outcome.errors

    held.rename(job.source / "a.csv")
    assert job.run() == FINE
    assert job.collect() == {"a.csv": b"half and the rest"}


@pytest.mark.parametrize("route", ALL_ROUTES)
def test_a_file_that_takes_the_name_of_one_being_delivered_survives(job_for, route):
    job = job_for(route)
    job.send("a.csv", b"monday")

    assert job.run(at("before delete", lambda: job.send("a.csv", b"tuesday")), keep_days=0) == FINE

    assert (job.collect(), files(job.source)) == ({"a.csv": b"monday"}, {"a.csv": b"tuesday"})


def test_a_file_that_is_written_during_the_settle_time_keeps_its_name(job_for):
    job = job_for("folder>folder")
    with (job.source / "a.csv").open("wb", buffering=0) as sender:
        outcome = job.run(at("after other", lambda: sender.write(b"more")))

    assert outcome.status == 1
    assert "still being written" in outcome.errors
    assert (files(job.source), files(job.destination)) == ({"a.csv": b"more"}, {})


@pytest.mark.parametrize(
    "mishap", [None, ("before upload", FAIL), ("after download", signal.SIGKILL)], ids=["calm", "failure", "kill"]
)
def test_a_file_that_the_server_deletes_once_it_is_read_is_delivered(job_for, mishap):
    job = job_for("sftp>folder")
    job.send("a.csv", b"only once")

    def server(moment):
        if moment == "after download":
            next(job.source.iterdir()).unlink()
        return mishap[1] if mishap and moment == mishap[0] else None

    if mishap:
        assert job.run(server).status != 0
    assert (job.run() if mishap else job.run(server)) == FINE
    assert job.collect() == {"a.csv": b"only once"}
    assert files(job.data) == {}


def test_a_file_that_the_server_deletes_as_it_is_opened_is_delivered(job_for):
    job = job_for("sftp>folder")
    content = bytes(range(256)) * 1000
    job.send("a.csv", content)
    port = job.job["source"]["sftp"]["port"] = free_port()
    program = [installed("listener/bin/python"), Path(__file__).with_name("read_once_server.py")]
    keys = [job.exchange / "host", job.exchange / "the app/keys/ssh.pub"]
    with subprocess.Popen([*program, job.exchange / "server", str(port), *keys]) as server:
        try:
            wait_for(lambda: server.poll() is not None or is_listening(port))
            assert job.run() == FINE
        finally:
            server.terminate()

    assert (job.collect(), files(job.source)) == ({"a.csv": content}, {})


@pytest.mark.parametrize("route", FILE_ROUTES)
def test_a_file_that_grows_during_the_upload_is_published_only_when_whole(job_for, route):
    job = job_for(route)
    with (job.source / "a.csv").open("wb", buffering=0) as sender:
        sender.write(b"half")
        outcome = job.run(at("after upload", lambda: sender.write(b" and the rest")))

    assert files(job.destination) == {}
    assert outcome.status == 1
    assert "still being written" in outcome.errors
    assert job.run() == FINE
    assert files(job.destination) == {"a.csv": b"half and the rest"}


@pytest.mark.parametrize(
    ("route", "moment"),
    [("folder>sftp", "before rename"), ("sftp>folder", "before rename"), ("folder>bucket", "before upload")],
)
def test_a_name_that_appears_at_the_destination_during_the_transfer_is_not_overwritten(job_for, route, moment):
    job = job_for(route)
    job.send("a.csv", b"ours")

    outcome = job.run(at(moment, lambda: (job.destination / "a.csv").write_bytes(b"hers")))

    assert files(job.destination) == {"a.csv": b"hers"}
    assert outcome.status == 1
    assert "already exists" in outcome.errors
    job.collect()
    assert job.run() == FINE
    assert files(job.destination) == {"a.csv": b"ours"}


def test_files_of_one_name_arrive_in_the_order_that_they_were_sent(job_for):
    job = job_for("folder>folder")
    (job.destination / "a.csv").write_bytes(b"monday")
    job.send("a.csv", b"tuesday")
    assert job.run().status == 1
    job.send("a.csv", b"wednesday")
    received, calls = [], iter(range(100))

    # Monday's file goes just after Tuesday's has found it in the way.
    job.run(lambda _: next(calls) == 6 and received.extend(job.collect().values()))
    for _ in range(2):
        job.run()
        received.extend(job.collect().values())

    assert received == [b"monday", b"tuesday", b"wednesday"]


@pytest.mark.parametrize("route", FILE_ROUTES)
def test_a_file_that_is_collected_before_rclone_has_checked_its_rename_is_delivered_once(job_for, route):
    job = job_for(route)
    job.send("a.csv", b"a")
    received = []

    def receiver():
        received.append(job.collect())
        return FAIL

    outcomes = [job.run(at("after rename", receiver)) for _ in range(2)]

    assert received == [{"a.csv": b"a"}]
    assert outcomes == [FINE, FINE]


@pytest.mark.parametrize("route", FILE_ROUTES)
@pytest.mark.parametrize("verdict", [signal.SIGKILL, None], ids=["killed", "running"])
@pytest.mark.parametrize("theirs", [{}, {"a.csv": b"hers"}], ids=["nothing", "same size"])
def test_a_hidden_upload_that_was_cleared_away_is_not_taken_for_a_delivery(job_for, route, verdict, theirs):
    job = job_for(route)
    job.send("a.csv", b"ours")

    def clear_away():
        next(job.destination.iterdir()).unlink()
        for name, content in theirs.items():
            (job.destination / name).write_bytes(content)
        return verdict

    assert job.run(at("before rename", clear_away), keep_days=0).status != 0
    outcome = job.run(keep_days=0)

    assert (job.at_source(), files(job.destination), outcome.status) == ([b"ours"], theirs, 1)
    assert "'a.csv': a run stopped just as it delivered" in outcome.errors
    job.collect()
    next(job.source.iterdir()).rename(job.source / "a.csv")
    assert (job.run(), job.collect()) == (FINE, {"a.csv": b"ours"})


def test_a_killed_runs_delivery_to_a_folder_is_known_by_its_content(job_for):
    job = job_for("folder>folder")
    job.send("a.csv", b"a")
    job.run(at("after rename", lambda: signal.SIGKILL))

    assert job.run(keep_days=0) == FINE
    assert (job.at_source(), files(job.destination)) == ([], {"a.csv": b"a"})


@pytest.mark.parametrize("name", ["caf\udce9.csv", "a\u201bb.csv"], ids=["Latin-1", "rclone's escape"])
def test_a_name_that_rclone_cannot_spell_is_given_as_the_cause(job_for, name):
    job = job_for("folder>folder")
    job.send(name, b"a")
    job.send("z.csv", b"z")

    outcome = job.run()

    assert (outcome.status, job.collect(), files(job.source)[name]) == (1, {"z.csv": b"z"}, b"a")
    assert "Rename the file" in outcome.errors
    assert "right to rename" not in outcome.errors


def test_a_link_that_matches_is_reported_and_not_followed(job_for):
    job = job_for("folder>folder")
    for name in ("a.csv", "unmatched"):
        (job.source / name).symlink_to(job.exchange / "the app/keys/ssh")

    outcome = job.run()

    assert outcome == Outcome(1, "job: 'a.csv': it is a link or a special file, and only plain files are moved.\n")
    assert files(job.destination) == {}


@pytest.mark.parametrize("route", FILE_ROUTES)
def test_a_missing_source_folder_is_named_once_and_holds_up_no_other(job_for, route):
    job = job_for(route)
    job.job["patterns"].insert(0, {"src_dir": "gone", "dest_dir": "out", "regex": ".*"})
    job.send("a.csv", b"a")

    outcome = job.run()

    assert (outcome.status, job.collect()) == (1, {"a.csv": b"a"})
    assert outcome.errors.count("gone': it could not be listed") == 1


@pytest.mark.parametrize("route", ALL_ROUTES)
def test_a_file_that_cannot_be_deleted_at_the_source_is_delivered_once(job_for, route):
    job = job_for(route)
    job.send("a.csv", b"a")
    assert job.run(at("before delete", lambda: FAIL), keep_days=0).status == 1
    assert job.collect() == {"a.csv": b"a"}

    assert job.run(keep_days=0) == FINE

    assert (files(job.source), files(job.destination)) == ({}, {})


def test_an_object_whose_claim_copied_it_but_could_not_delete_it_is_delivered_once(job_for):
    job = job_for("bucket>folder")
    job.send("a.csv", b"a")
    job.buckets.denied.add("DELETE")
    for _ in range(2):
        assert "could not be claimed" in job.run().errors
    assert (job.at_source(), files(job.destination)) == ([b"a", b"a"], {})
    job.buckets.denied.clear()

    assert job.run() == FINE
    assert job.collect() == {"a.csv": b"a"}
    assert job.run() == FINE
    assert (job.at_source(), files(job.destination)) == ([b"a"], {})


def test_a_bucket_gets_only_the_final_name_and_need_not_allow_deletes(job_for):
    job = job_for("folder>bucket")
    job.send("a.csv", b"a")
    job.buckets.denied.add("DELETE")

    assert job.run() == FINE

    assert job.buckets.created == ["shared/daily/out/a.csv"]


@pytest.mark.parametrize("collected", [False, True])
def test_an_upload_to_a_bucket_whose_reply_was_lost_is_repeated_only_with_a_report(job_for, collected):
    job = job_for("folder>bucket")
    job.send("a.csv", b"a")
    assert job.run(at("after upload", lambda: FAIL)).status == 1
    if collected:
        job.collect()

    outcome = job.run()

    assert len(job.buckets.created) == 1 + collected
    assert ("may get it twice" in outcome.errors, outcome.status) == (collected, int(collected))


def test_a_delivered_file_is_kept_for_its_days_and_then_purged(job_for):
    job = job_for("folder>folder")
    name = "é" * 125 + ".csv"
    job.send(name, b"a")
    assert job.run() == FINE
    assert job.collect() == {name: b"a"}

    assert job.run(keep_days=1) == FINE
    assert job.at_source() == [b"a"]
    assert job.run(keep_days=1e-9) == FINE
    assert files(job.data) == {}


def test_a_claimed_file_is_reported_when_the_host_has_lost_its_records(job_for):
    job = job_for("sftp>folder")
    job.send("a.csv", b"a")
    job.run(at("after claim", lambda: signal.SIGKILL))
    shutil.rmtree(job.data / ".state")

    outcome = job.run(keep_days=0)

    assert outcome.status == 1
    assert "a.csv.held': this host has no record of it" in outcome.errors
    assert job.at_source() == [b"a"]


def test_a_held_file_that_a_person_deletes_is_never_sent_and_its_download_is_kept(job_for):
    job = job_for("sftp>folder", decrypt_with="keys/missing.asc")
    job.send("a.csv", sent := job.exchange.encrypted(b"pay 100"))
    assert job.run().status == 1
    next(job.source.iterdir()).unlink()
    job.job |= DECRYPTING

    assert "A copy stays" in job.run().errors
    assert (job.run(), job.collect(), list(files(job.data).values())) == (FINE, {}, [sent])


def test_a_file_that_the_server_deleted_is_delivered_once_the_key_is_right(job_for):
    job = job_for("sftp>folder", decrypt_with="keys/missing.asc")
    job.send("a.csv", job.exchange.encrypted(b"pay 100"))
    assert job.run(at("after download", lambda: next(job.source.iterdir()).unlink())).status == 1
    job.job |= DECRYPTING

    assert (job.run(), job.collect()) == (FINE, {"a.csv": b"pay 100"})


def test_deleting_a_held_file_that_no_pattern_matches_ends_the_failures(job_for):
    job = job_for("folder>folder", encrypt_with="keys/missing.asc")
    job.send("a.csv", b"a")
    job.run()
    job.job["patterns"][0]["regex"] = "other"
    assert "no pattern matches" in job.run().errors
    next(job.source.iterdir()).unlink()

    assert "was removed" in job.run().errors
    assert job.run() == FINE


def test_a_held_file_follows_a_corrected_job(job_for):
    job = job_for("folder>folder", encrypt_with="keys/missing.asc")
    job.send("a.csv", b"a")
    assert job.run().status == 1
    del job.job["encrypt_with"]

    assert job.run() == FINE
    assert files(job.destination) == {"a.csv": b"a"}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
def test_no_plaintext_or_key_outlives_a_stopped_run(job_for, stop):
    job = job_for("sftp>folder", **DECRYPTING)
    job.send("a.csv", job.exchange.encrypted(SECRET))
    seen = []

    job.run(at("after decrypt", lambda: seen.extend(job.leaks()) or stop))
    if stop == signal.SIGKILL:
        job.run(lambda _: FAIL)  # Even a run that can reach nothing.

    assert {Path(name).suffix for name in seen} == {"", ".key"}
    assert job.leaks() == []


def test_gpgs_agent_ends_with_the_run(job_for):
    job = job_for("sftp>folder", **DECRYPTING)
    job.send("a.csv", job.exchange.encrypted(SECRET))
    ours = []

    def find_agent():
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                started_by_the_job = f"TMPDIR={job.tmp}".encode() in (process / "environ").read_bytes()
                if started_by_the_job and (process / "comm").read_text() == "gpg-agent\n":
                    ours.append(process)

    assert job.run(at("after decrypt", find_agent)) == FINE

    assert ours
    wait_for(lambda: not any((process / "exe").exists() for process in ours))


@pytest.mark.parametrize("packing", ["--store", "--sign"])
def test_a_decrypting_pull_refuses_a_file_that_was_never_encrypted_and_takes_its_replacement(job_for, packing):
    job = job_for("sftp>folder", **DECRYPTING)
    packed = job.exchange.gpg("them", packing, stdin=b"a")
    job.send("a.csv.pgp", packed)

    outcome = job.run()

    assert (files(job.destination), job.at_source()) == ({}, [packed])
    assert outcome.status == 1
    assert "'a.csv.pgp': it is not encrypted" in outcome.errors
    job.send("a.csv.pgp", job.exchange.encrypted(b"b"))
    job.run()
    assert files(job.destination) == {"a.csv": b"b"}


@pytest.fixture(scope="module")
def expired_key(running_places):
    exchange, _ = running_places
    (exchange / "past").mkdir(mode=0o700)
    exchange.gpg("past", "--faked-system-time=20200101T000000", "--quick-gen-key", "old", "future-default", "-", "1d")
    return exchange.gpg("past", "--armor", "--export")


def test_a_push_encrypts_to_every_current_key_in_the_file(job_for, expired_key):
    job = job_for("folder>folder", encrypt_with="keys/rotation.asc")
    current = b"".join((job.exchange / f"{party}.asc").read_bytes() for party in ("us", "them"))
    (job.exchange / "the app/keys/rotation.asc").write_bytes(current + expired_key)
    job.send("a.csv", b"a")

    assert job.run() == FINE

    sent = job.collect()["a.csv.pgp"]
    assert [job.exchange.gpg(party, "--decrypt", stdin=sent) for party in ("us", "them")] == [b"a", b"a"]


def test_a_push_whose_only_key_has_expired_says_so(job_for, expired_key):
    job = job_for("folder>folder", encrypt_with="keys/expired.asc")
    (job.exchange / "the app/keys/expired.asc").write_bytes(expired_key)
    job.send("a.csv", b"a")

    outcome = job.run()

    assert (outcome.status, files(job.destination), job.at_source()) == (1, {}, [b"a"])
    assert "expired.asc has no key that can encrypt today" in outcome.errors
