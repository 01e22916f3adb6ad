#!/usr/bin/env python3
"""Runs one job from the jobs.json beside this file. A source file is deleted only after it has been delivered."""

import argparse
import fcntl
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

HOME = Path(__file__).resolve().parent
PGP_SUFFIX = re.compile(r"\.(pgp|gpg|asc)\Z", re.IGNORECASE)


class JobError(Exception):
    pass


def run(*command, env=None, allowed=(0,)):
    # Children inherit the job's lock, so a transfer that outlives a killed run still keeps the next run out.
    done = subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace",
        close_fds=False,
    )  # fmt: skip
    if done.returncode not in allowed:
        raise JobError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


@dataclass(frozen=True)
class Place:
    """An SFTP server, a bucket or the job's own folder. Settings go to rclone as variables, which need no quoting."""

    name: str
    settings: dict
    root: str = ""

    @classmethod
    def of(cls, name, place, folder, scratch):
        if bucket := place.get("bucket"):
            settings = {"type": "gcs", "env_auth": "true", "bucket_policy_only": "true", "no_check_bucket": "true"}
            return cls(name, settings, f"{bucket['name']}/{bucket.get('prefix') or ''}")
        if server := place.get("sftp"):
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
            }
            return cls(name, settings)
        return cls(name, {"type": "local"}, str(folder))

    def path(self, directory, file_name=""):
        path = PurePosixPath(self.root, directory.lstrip("/") if self.root else directory, file_name)
        return f"{self.name}:{path if path.parts else ''}"

    def rclone(self, *arguments, allowed=(0,)):
        remote = {f"RCLONE_CONFIG_{self.name}_{key}".upper(): str(value) for key, value in self.settings.items()}
        options = ("--config", os.devnull, "--quiet", "--retries", "1")
        return run("rclone", *options, *arguments, env={**os.environ, **remote}, allowed=allowed)

    def versions(self, path, *, missing_ok=False):
        """The size and time of each file in a directory, or of one file, by name."""
        not_found = 3
        listing = self.rclone("lsjson", "--files-only", path, allowed=(0, not_found) if missing_ok else (0,))
        entries = json.loads(listing) if listing.rstrip().endswith("]") else []
        return {entry["Name"]: (entry["Size"], entry["ModTime"]) for entry in entries}


@dataclass(frozen=True)
class Move:
    src_dir: str
    name: str
    version: tuple
    dest_dir: str
    new_name: str


def plan(job, listings):
    """Which files go where, given each source directory's listing. The first pattern that matches a file wins."""
    moves = {}
    for pattern in job["patterns"]:
        regex = re.compile(pattern["regex"])
        src_dir, dest_dir = pattern.get("src_dir") or "", pattern.get("dest_dir") or ""
        for name, version in sorted(listings[src_dir].items()):
            plain_name = PGP_SUFFIX.sub("", name) if job.get("decrypt_with") else name
            if not name.startswith(".") and (regex.fullmatch(name) or regex.fullmatch(plain_name)):
                new_name = f"{plain_name}.pgp" if job.get("encrypt_with") else plain_name
                moves.setdefault((src_dir, name), Move(src_dir, name, version, dest_dir, new_name))
    return list(moves.values())


class Transfer:
    def __init__(self, job, folder, scratch):
        self.job = job
        self.scratch = scratch
        self.source = Place.of("source", job.get("source") or {}, folder, scratch)
        self.destination = Place.of("destination", job.get("destination") or {}, folder, scratch)

    def find(self):
        directories = {pattern.get("src_dir") or "" for pattern in self.job["patterns"]}
        return plan(self.job, {name: self.source.versions(self.source.path(name)) for name in directories})

    def convert(self, file):
        # The keyring and its agent end with the scratch folder.
        gpg = ("gpg", "--homedir", self.scratch, "--batch", "--yes", "--quiet", "--pinentry-mode", "error")
        if key := self.job.get("decrypt_with"):
            run(*gpg, "--import", HOME / key)
            # gpg would fail on a signed file, because it has no key of the signer's.
            run(*gpg, "--skip-verify", "--output", self.scratch / "decrypted", "--decrypt", file)
            file = self.scratch / "decrypted"
        if key := self.job.get("encrypt_with"):
            run(*gpg, "--recipient-file", HOME / key, "--output", self.scratch / "encrypted", "--encrypt", file)
            file = self.scratch / "encrypted"
        return file

    def move(self, move):
        origin = self.source.path(move.src_dir, move.name)
        target = self.destination.path(move.dest_dir, move.new_name)
        if self.destination.versions(target, missing_ok=True):
            raise JobError(f"{target!r} already exists, and is never overwritten")
        # gpg writes nothing for some input, and must not leave the previous file's output to be sent in its place.
        for leftover in ("fetched", "decrypted", "encrypted"):
            (self.scratch / leftover).unlink(missing_ok=True)
        self.source.rclone("copyto", origin, self.scratch / "fetched")
        file = self.convert(self.scratch / "fetched")
        self.require_unchanged(origin, move)
        if self.destination.settings["type"] == "gcs":  # An object appears whole or not at all.
            self.destination.rclone("copyto", "--ignore-times", file, target)
        else:
            partial = self.destination.path(move.dest_dir, f".{self.job['name']}.part")
            self.destination.rclone("copyto", "--ignore-times", file, partial)
            self.destination.rclone("moveto", partial, target)
        self.require_unchanged(origin, move)
        self.source.rclone("deletefile", origin)
        print(f"{self.job['name']}: moved {origin!r} to {target!r}", flush=True)

    def require_unchanged(self, origin, move):
        if self.source.versions(origin) != {move.name: move.version}:
            raise JobError("it is still being written")


def run_job(job, folder, settle_seconds):
    lock = os.open(folder, os.O_RDONLY)
    os.set_inheritable(lock, True)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"{job['name']}: another run is in progress", file=sys.stderr)
        return os.EX_TEMPFAIL
    status = 0
    with tempfile.TemporaryDirectory(prefix="partner-sync-") as scratch:
        transfer = Transfer(job, folder, Path(scratch))
        moves = transfer.find()
        if moves:
            time.sleep(settle_seconds)
        for move in moves:
            try:
                transfer.move(move)
            except JobError as error:
                print(f"{job['name']}: left {move.name!r} at the source: {error}", file=sys.stderr)
                status = 1
    return status


def main():
    config = json.loads((HOME / "jobs.json").read_bytes())
    jobs = {job["name"]: job for job in config["jobs"]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    name = parser.parse_args().job
    try:
        return run_job(jobs[name], Path(config["data_dir"], name), config["settle_seconds"])
    except re.error as error:
        return f"{name}: {error.pattern!r} is not a regular expression: {error}"
    except (JobError, OSError) as error:
        return f"{name}: {error}"


if __name__ == "__main__":
    sys.exit(main())
