#!/usr/bin/env python3
"""Runs one job from the jobs.json beside this file.

Every file is handed over in the same four steps:

    claim    Rename it to a hidden name at the source. Whatever the sender puts under the old name is a new file.
    deliver  Upload it under a hidden name, and rename that only if the source is unchanged and the name is free.
    keep     Leave the claimed file at the source for some days. If it changes, the sender had not finished.
    purge    Delete it.

A record on this host is written before each step that others can see, so the next run can finish a killed run's work.
"""

from __future__ import annotations

import argparse
import fcntl
import hashlib
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple, TypedDict

HOME = Path(__file__).resolve().parent
PGP_SUFFIX = re.compile(r"\.(pgp|gpg|asc)\Z", re.IGNORECASE)
RCLONE_NOT_FOUND, RCLONE_SKIPPED = 3, 9
# How rclone says that a rename did not happen, as opposed to failing when it looks at the result.
RCLONE_NOT_RENAMED = re.compile(r"directory move|directory not found|Source doesn't exist|Rename failed|: rename ")
MISSPELT = re.compile("[\ufffd\u201b]")  # What rclone lists in place of a byte that is not UTF-8, and its escape.
DAY = 24 * 60 * 60


# What jobs.json holds. The role's argument_specs.yml describes each key.


class Server(TypedDict, total=False):
    hostname: str
    port: int | None
    user: str
    key_file: str
    host_keys: list[str]
    concurrent_reads: bool | None


class Side(TypedDict, total=False):
    sftp: Server | None
    bucket: dict[str, str] | None


class Job(TypedDict, total=False):
    name: str
    source: Side | None
    destination: Side | None
    patterns: list[dict[str, str]]
    decrypt_with: str | None
    encrypt_with: str | None


class Config(TypedDict, total=False):
    jobs: list[Job]
    data_dir: str
    settle_seconds: float
    keep_days: float


class JobError(Exception):
    pass


class NeedsPersonError(JobError):
    """Waiting will not help this file, so a newer one of the same name may pass it."""


def run(
    *command: str | Path, env: Mapping[str, str] | None = None, allowed: Iterable[int] = ()
) -> subprocess.CompletedProcess[str]:
    # Children inherit the job's lock, so a transfer that outlives a killed run still keeps the next run out.
    done = subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace",
        close_fds=False,
    )  # fmt: skip
    if done.returncode not in (0, *allowed):
        raise JobError(f"{command[0]} failed: {done.stderr.strip()}")
    return done


# Places, through rclone.


class Version(NamedTuple):
    size: int
    stamp: str  # The MD5 of an object in a bucket, and otherwise the time of the last write.


@dataclass(frozen=True)
class Place:
    """An SFTP server, a bucket or the job's own folder. Settings go to rclone as variables, which need no quoting."""

    name: str
    settings: Mapping[str, object]
    root: str = ""

    @classmethod
    def of(cls, name: str, side: Side, folder: Path, scratch: Path) -> Place:
        settings: dict[str, object]
        if bucket := side.get("bucket"):
            settings = {"type": "gcs", "env_auth": "true", "bucket_policy_only": "true", "no_check_bucket": "true"}
            return cls(name, settings, f"{bucket['name']}/{bucket.get('prefix') or ''}")
        if server := side.get("sftp"):
            port = server.get("port") or 22
            known_hosts = scratch / f"{name}.known_hosts"
            known_hosts.write_text("".join(f"[{server['hostname']}]:{port} {key}\n" for key in server["host_keys"]))
            settings = {
                "type": "sftp",
                "host": server["hostname"],
                "port": port,
                "user": server["user"],
                "key_file": HOME / server["key_file"],
                "known_hosts_file": known_hosts,
                # Otherwise rclone tries shell commands on the partner's server.
                "shell_type": "none",
                "disable_hashcheck": "true",
                "set_modtime": "false",
                # Concurrent reads lose the file on a server that deletes it as soon as it is opened.
                "disable_concurrent_reads": "false" if server.get("concurrent_reads") else "true",
            }
            return cls(name, settings)
        return cls(name, {"type": "local"}, str(folder))

    @property
    def is_bucket(self) -> bool:
        return self.settings["type"] == "gcs"

    def path(self, directory: str, file_name: str = "") -> str:
        path = PurePosixPath(self.root, directory.lstrip("/") if self.root else directory, file_name)
        return f"{self.name}:{path if path.parts else ''}"

    def rclone(self, *arguments: str | Path, allowed: Iterable[int] = ()) -> subprocess.CompletedProcess[str]:
        remote = {f"RCLONE_CONFIG_{self.name}_{key}".upper(): str(value) for key, value in self.settings.items()}
        # Times must read the same in every run. A copy is written from start to end, under the name that we give it.
        fixed = {"TZ": "UTC", "RCLONE_MULTI_THREAD_STREAMS": "0", "RCLONE_INPLACE": "true"}
        options = ("--config", os.devnull, "--quiet", "--retries", "1")
        return run("rclone", *options, *arguments, env={**os.environ, **remote, **fixed}, allowed=allowed)

    def files(self, directory: str) -> dict[str, Version]:
        return self._versions(self.path(directory))

    def special_files(self, directory: str) -> list[str]:
        """What rclone leaves out of a folder's listing. A link is not followed, as it could lead to our keys."""
        entries = Path(self.root, directory.lstrip("/")).iterdir() if self.settings["type"] == "local" else ()
        return [entry.name for entry in entries if entry.is_symlink() or entry.is_fifo()]

    def look(self, path: str, *, md5: bool = False) -> Version | None:
        return next(iter(self._versions("--stat", path, md5=md5, allowed=[RCLONE_NOT_FOUND]).values()), None)

    def _versions(self, *arguments: str, md5: bool = False, allowed: Iterable[int] = ()) -> dict[str, Version]:
        hashes = ["--hash-type", "md5"] if md5 or self.is_bucket else []
        done = self.rclone("lsjson", *hashes, *arguments, allowed=allowed)
        found = [] if done.returncode else json.loads(done.stdout)
        return {
            entry["Name"]: Version(entry["Size"], entry.get("Hashes", {}).get("md5") or entry["ModTime"])
            for entry in (found if isinstance(found, list) else [found])
            if not entry["IsDir"]
        }


# Which files go where.


class Move(NamedTuple):
    src_dir: str
    name: str
    dest_dir: str
    new_name: str


def source_directory(pattern: Mapping[str, str]) -> str:
    """One spelling for "in", "in/" and "./in"."""
    path = PurePosixPath(pattern.get("src_dir") or "")
    return str(path) if path.parts else ""


def plan(job: Job, listings: Mapping[str, Iterable[str]]) -> list[Move]:
    """Given the names in each source directory. The first pattern that matches a file wins."""
    moves: dict[tuple[str, str], Move] = {}
    for pattern in job["patterns"]:
        regex = re.compile(pattern["regex"])
        src_dir, dest_dir = source_directory(pattern), pattern.get("dest_dir") or ""
        for name in sorted(listings.get(src_dir, ())):
            plain_name = PGP_SUFFIX.sub("", name) if job.get("decrypt_with") else name
            if not name.startswith(".") and (regex.fullmatch(name) or regex.fullmatch(plain_name)):
                new_name = f"{plain_name}.pgp" if job.get("encrypt_with") else plain_name
                moves.setdefault((src_dir, name), Move(src_dir, name, dest_dir, new_name))
    return list(moves.values())


# Decrypting and encrypting, in a private folder.


@contextmanager
def scratch_folder(path: Path) -> Iterator[Path]:
    """Holds plaintext and gpg's copy of the keys. Its place is fixed, so that the next run wipes a killed run's."""
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(mode=0o700)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)  # gpg's agent notices, and ends.


class Pgp:
    def __init__(self, job: Job, scratch: Path) -> None:
        self.job = job
        self.scratch = scratch
        # The agent's socket is in this folder, and the real path may be too long for a socket.
        self.home = f"/proc/{os.getpid()}/fd/{os.open(scratch, os.O_RDONLY)}"

    def gpg(self, *arguments: str | Path) -> list[str]:
        options = ("--homedir", self.home, "--batch", "--yes", "--quiet", "--pinentry-mode", "error")
        try:
            return run("gpg", *options, *arguments).stdout.split("\n")
        except JobError as error:
            raise NeedsPersonError(error) from None

    def convert(self, file: Path) -> Path:
        if key := self.job.get("decrypt_with"):
            file = self.decrypt(file, HOME / key, self.scratch / "decrypted")
        if key := self.job.get("encrypt_with"):
            file = self.encrypt(file, HOME / key, self.scratch / "encrypted")
        return file

    def decrypt(self, file: Path, key: Path, output: Path) -> Path:
        output.unlink(missing_ok=True)  # gpg writes nothing for some input, which must not send the previous file.
        self.gpg("--import", key)
        # gpg would fail on a signed file, because it has no key of the signer's.
        status = self.gpg("--status-fd", "1", "--skip-verify", "--output", output, "--decrypt", file)
        if "[GNUPG:] DECRYPTION_OKAY" not in status:  # gpg also unpacks what was only stored or signed.
            raise NeedsPersonError("it is not encrypted. Ask the sender to encrypt it")
        return output

    def encrypt(self, file: Path, keys: Path, output: Path) -> Path:
        rows = [line.split(":") for line in self.gpg("--with-colons", "--show-keys", keys)]
        # Field 5 is a key's ID. Field 12 has an E unless it has expired, is revoked or cannot encrypt.
        recipients = [f"--recipient={row[4]}" for row in rows if row[0] in ("pub", "sec") and "E" in row[11]]
        if not recipients:
            raise JobError(f"{keys} has no key that can encrypt today. Ask the partner for a current one")
        self.gpg("--import", keys)
        self.gpg("--trust-model", "always", *recipients, "--output", output, "--encrypt", file)
        return output


def as_uploaded(file: Path) -> Version:
    """Its size and MD5, by which it is known at the destination."""
    digest = hashlib.md5()
    with file.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return Version(file.stat().st_size, digest.hexdigest())


# The records.

State = Literal["claiming", "claimed", "publishing", "unsure", "delivered"]


@dataclass
class Record:
    """One file, from its claim to its purge."""

    id: str
    move: Move
    version: Version  # At the source.
    sent: Version = Version(0, "")  # noqa: RUF009
    state: State = "claiming"
    since: float = 0
    awaits_person: bool = False  # A person was asked to deal with the held file.


@dataclass(frozen=True)
class Records:
    folder: Path

    def load(self) -> list[Record]:
        """The oldest first."""
        records = []
        for path in sorted(self.folder.glob("*.json")):
            saved = json.loads(path.read_bytes())
            saved.update(move=Move(*saved["move"]), version=Version(*saved["version"]), sent=Version(*saved["sent"]))
            records.append(Record(**saved))
        return records

    def save(self, record: Record, state: State) -> None:
        record.state, record.since = state, time.time()
        draft = self.folder / "draft"
        with draft.open("w") as stream:
            json.dump(asdict(record), stream)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(self.folder / f"{record.id}.json")
        folder = os.open(self.folder, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)

    def download(self, record: Record) -> Path:
        return self.folder / f"{record.id}.download"

    def forget(self, record: Record) -> None:
        self.download(record).unlink(missing_ok=True)
        (self.folder / f"{record.id}.json").unlink()


# The hand-over.


class HandOver:
    def __init__(self, job: Job, config: Config, folder: Path, records: Records, scratch: Path) -> None:
        self.job = job
        self.settle_seconds = config["settle_seconds"]
        self.keep_seconds = config.get("keep_days", 7) * DAY
        self.records = records
        self.scratch = scratch
        self.pgp = Pgp(job, scratch)
        self.source = Place.of("source", job.get("source") or {}, folder, scratch)
        self.destination = Place.of("destination", job.get("destination") or {}, folder, scratch)
        self.stuck: set[str] = set()  # Names at the destination that an undelivered file is waiting for.
        self.unlisted: set[str] = set()  # Source directories that this run has given up on.
        self.failed = False

    def run(self) -> None:
        for record in self.records.load():
            if record.state != "delivered":
                with self.attempt(record):
                    self.resume(record)
        listings = self.list_source()
        for move in plan(self.job, {directory: self.source.special_files(directory) for directory in listings}):
            self.report(move.name, "it is a link or a special file, and only plain files are moved")
        if moves := plan(self.job, listings):
            time.sleep(self.settle_seconds)
            later = self.list_source()
            for move in (move for move in moves if move.src_dir in later):
                version = later[move.src_dir].get(move.name)
                if version != listings[move.src_dir][move.name]:
                    self.report(move.name, "it is still being written, and waits for the next run")
                elif self.target(move) in self.stuck:
                    self.report(move.name, "it waits behind an older file of this name")
                elif MISSPELT.search(move.name) and not self.source.look(self.origin(move)):
                    self.report(move.name, "its name is not UTF-8, or has a sign that rclone reserves. Rename the file")
                else:
                    self.claim(move, listings[move.src_dir][move.name])
            listings = self.list_source()
        self.review(listings)

    def claim(self, move: Move, version: Version) -> None:
        record = Record(f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(3)}", move, version)
        self.records.save(record, "claiming")
        with self.attempt(record):
            self.source.rclone("moveto", self.origin(move), self.held(record))
            self.records.save(record, "claimed")
            self.deliver(record, self.source.look(self.held(record)))

    def resume(self, record: Record) -> None:
        """Finds out how far an earlier run got with a file, and goes on from there."""
        if record.state == "publishing":
            self.find_outcome(record)
        if record.state == "delivered":
            return
        self.unstage(record)
        held = self.source.look(self.held(record))
        # A bucket renames by copying and then deleting, so a claim that was cut short can leave both names.
        half_claimed = record.state == "claiming" and self.source.is_bucket
        if (half_claimed or not held) and self.source.look(self.origin(record.move)) == record.version:
            if held:
                self.source.rclone("deletefile", self.held(record))
            self.records.forget(record)  # It has its own name, and will be claimed anew.
        elif not held and (record.awaits_person or not self.records.download(record).exists()):
            self.give_up(record)  # It was never claimed, or a person has dealt with it.
        elif record.state == "unsure":
            raise NeedsPersonError(
                f"a run stopped just as it delivered {self.target(record.move)!r}, and nothing proves that it arrived. "
                "If the receiver has it, delete the held file. If not, give that its name back"
            )
        elif moves := plan(self.job, {record.move.src_dir: [record.move.name]}):
            record.move = moves[0]  # The job may have been corrected since.
            self.records.save(record, "claimed")
            self.deliver(record, held)
        else:
            raise NeedsPersonError("no pattern matches it any more. Give the held file its name back, or delete it")

    def find_outcome(self, record: Record) -> None:
        """An earlier run began to publish the file, and did not learn whether that worked."""
        bucket = self.destination.is_bucket
        if not bucket and self.destination.look(self.staged(record)):
            self.records.save(record, "claimed")
            return
        # An SFTP server gives no MD5, and may delete a file that we read back, so nothing there is proof.
        if self.destination.look(self.target(record.move), md5=True) == record.sent:
            self.delivered(record)
        elif bucket:  # An upload that failed looks just like one that was collected.
            self.report(record.move.name, "its last upload has no known outcome, so the receiver may get it twice")
            self.records.save(record, "claimed")
        else:  # It was renamed and collected, unless someone cleared away our hidden file.
            self.records.save(record, "unsure")

    def deliver(self, record: Record, held: Version | None) -> None:
        # Some SFTP servers delete what has been read, so a download from one is kept until it is delivered.
        download = self.records.download(record)
        if held and held != record.version:
            download.unlink(missing_ok=True)
            if held.size != record.version.size:  # Some servers give a file a new time when they rename it.
                time.sleep(self.settle_seconds)
            record.version = held
            self.require_unchanged(record)
            self.records.save(record, "claimed")
        downloaded = download.exists() and download.stat().st_size >= record.version.size
        if not held and not downloaded:
            self.give_up(record)
            return
        if self.target(record.move) in self.stuck:
            raise JobError("it waits behind an older file of this name")
        if self.destination.look(self.target(record.move)):
            raise self.name_taken(record)
        if not downloaded:
            download = download if self.source.settings["type"] == "sftp" else self.scratch / "download"
            download.unlink(missing_ok=True)
            self.source.rclone("copyto", self.held(record), download)
        file = self.pgp.convert(download)
        if self.destination.is_bucket:
            self.publish_object(record, file)
        else:
            self.publish_file(record, file)
        self.delivered(record)

    def publish_file(self, record: Record, file: Path) -> None:
        try:
            self.destination.rclone("copyto", "--ignore-times", file, self.staged(record))
            record.sent = as_uploaded(file)
            self.require_unchanged(record)
            self.records.save(record, "publishing")
            # rclone succeeds when it skips the rename, and fails when the receiver collects the file before it has
            # looked again. So only the hidden file tells what happened.
            failure = None
            try:
                self.destination.rclone("moveto", "--ignore-existing", self.staged(record), self.target(record.move))
            except JobError as error:
                failure = error
            if self.destination.look(self.staged(record)):
                self.records.save(record, "claimed")
                raise failure or self.name_taken(record)
            if failure and RCLONE_NOT_RENAMED.search(str(failure)):  # Someone cleared our hidden file away.
                raise failure
            if failure:
                print(f"{self.job['name']}: {record.move.name!r} seems to have been collected at once: {failure}")
        except JobError:
            with suppress(JobError):  # The next run tries again.
                self.unstage(record)
            raise

    def publish_object(self, record: Record, file: Path) -> None:
        """An object appears whole or not at all, and a hidden one would set off the receiver's notifications."""
        record.sent = as_uploaded(file)
        self.require_unchanged(record)
        self.records.save(record, "publishing")
        # If rclone tried again by itself, it could repeat an upload without telling us.
        once = ("--ignore-existing", "--error-on-no-transfer", "--low-level-retries", "1")
        if self.destination.rclone(
            "copyto", *once, file, self.target(record.move), allowed=[RCLONE_SKIPPED]
        ).returncode:
            self.records.save(record, "claimed")
            raise self.name_taken(record)

    def delivered(self, record: Record) -> None:
        self.records.save(record, "delivered")
        self.records.download(record).unlink(missing_ok=True)
        print(f"{self.job['name']}: moved {self.origin(record.move)!r} to {self.target(record.move)!r}", flush=True)

    def give_up(self, record: Record) -> None:
        """The held file is gone. The server may have removed it, and not a person, so a download is set aside."""
        download, problem = self.records.download(record), f"{self.held(record)!r} was removed"
        if download.exists() and record.awaits_person:
            aside = download.rename(download.with_suffix(".removed"))
            self.report(record.move.name, f"{problem}, so no run will send it. A copy stays as {aside}")
        elif record.state == "claimed":
            self.report(record.move.name, f"{problem} before it could be delivered")
        self.records.forget(record)

    def review(self, listings: Mapping[str, Mapping[str, Version]]) -> None:
        """Purges the delivered files that have been kept long enough, and reports those that changed."""
        records = self.records.load()
        for record in (record for record in records if record.state == "delivered"):
            if record.move.src_dir in self.unlisted:
                continue
            with self.attempt(record):
                listed = listings.get(record.move.src_dir, {}).get(self.held_name(record))
                held = listed or self.source.look(self.held(record))  # Some servers list no hidden files.
                if not held:
                    self.records.forget(record)
                elif held != record.version:
                    raise JobError(
                        f"it changed after {record.version.size} bytes were delivered, and now has {held.size}. "
                        "Tell the receiver. Then give the held file its name back to send it again, or delete it"
                    )
                elif time.time() - record.since >= self.keep_seconds:
                    self.source.rclone("deletefile", self.held(record))
                    self.records.forget(record)
        ours = re.compile(rf"\.{re.escape(self.job['name'])}\.\d{{8}}T.*\.held", re.DOTALL)
        known = {self.held_name(record) for record in records}
        for directory, names in listings.items():
            for name in filter(ours.fullmatch, sorted(names.keys() - known)):
                advice = "If the receiver has it, delete it. If not, give it its name back"
                self.report(self.source.path(directory, name), f"this host has no record of it. {advice}")

    @contextmanager
    def attempt(self, record: Record) -> Iterator[None]:
        """One file's failure is reported, and holds up only newer files of its name."""
        try:
            yield
        except (JobError, OSError) as error:
            if not isinstance(error, NeedsPersonError):
                self.stuck.add(self.target(record.move))
            elif not record.awaits_person:
                with suppress(JobError, OSError):  # If the server has removed it, the download stands in for it.
                    record.awaits_person = bool(self.source.look(self.held(record)))
                    self.records.save(record, record.state)
            where = f"It is held as {self.held(record)!r}"
            if record.state == "claiming":
                where = "It could not be claimed, which needs the right to rename files at the source"
            elif self.records.download(record).exists():
                where += f", if the server still has it, and as {self.records.download(record)}"
            self.report(record.move.name, f"{error}. {where}")

    def report(self, name: str, problem: str) -> None:
        print(f"{self.job['name']}: {name!r}: {problem}.", file=sys.stderr, flush=True)
        self.failed = True

    def require_unchanged(self, record: Record) -> None:
        if self.source.look(self.held(record)) not in (record.version, None):
            self.records.download(record).unlink(missing_ok=True)
            raise JobError("it is still being written")

    def unstage(self, record: Record) -> None:
        # While it is "publishing", the hidden file is the proof that it was not delivered.
        if record.state == "claimed" and not self.destination.is_bucket and self.destination.look(self.staged(record)):
            self.destination.rclone("deletefile", self.staged(record))

    def name_taken(self, record: Record) -> JobError:
        return JobError(f"{self.target(record.move)!r} already exists, so this file waits until that is collected")

    def list_source(self) -> dict[str, dict[str, Version]]:
        listings = {}
        for directory in sorted(set(map(source_directory, self.job["patterns"])) - self.unlisted):
            try:
                listings[directory] = self.source.files(directory)
            except JobError as error:
                self.unlisted.add(directory)
                self.report(self.source.path(directory), f"it could not be listed: {error}")
        return listings

    def origin(self, move: Move) -> str:
        return self.source.path(move.src_dir, move.name)

    def target(self, move: Move) -> str:
        return self.destination.path(move.dest_dir, move.new_name)

    def held_name(self, record: Record) -> str:
        short_name = record.move.name.encode()[:120].decode(errors="ignore")  # A whole name has at most 255 bytes.
        return f".{self.job['name']}.{record.id}.{short_name}.held"

    def held(self, record: Record) -> str:
        return self.source.path(record.move.src_dir, self.held_name(record))

    def staged(self, record: Record) -> str:
        return self.destination.path(record.move.dest_dir, f".{self.job['name']}.{record.id}.part")


def run_job(job: Job, config: Config) -> int:
    folder = Path(config["data_dir"], job["name"])
    lock = os.open(folder, os.O_RDONLY)
    os.set_inheritable(lock, True)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"{job['name']}: another run is in progress", file=sys.stderr)
        return os.EX_TEMPFAIL
    records = Records(Path(config["data_dir"], ".state", job["name"]))
    records.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with scratch_folder(records.folder / "scratch") as scratch:
        hand_over = HandOver(job, config, folder, records, scratch)
        hand_over.run()
    return int(hand_over.failed)


def main() -> int | str:
    config: Config = json.loads((HOME / "jobs.json").read_bytes())
    jobs = {job["name"]: job for job in config["jobs"]}
    parser = argparse.ArgumentParser(description="Runs one job from the jobs.json beside this file.")
    parser.add_argument("job", choices=jobs)
    name = parser.parse_args().job
    for stop in (signal.SIGTERM, signal.SIGHUP):  # Exiting, unlike being killed, wipes the scratch folder.
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        return run_job(jobs[name], config)
    except re.error as error:
        return f"{name}: {error.pattern!r} is not a regular expression: {error}"
    except (JobError, OSError) as error:
        return f"{name}: {error}"


if __name__ == "__main__":
    sys.exit(main())
