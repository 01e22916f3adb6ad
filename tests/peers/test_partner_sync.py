"""Jobs that the partner_sync example installed, run with the real rclone and gpg against a loopback SFTP server."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.playbook import ROOT, run_playbook

EXAMPLE = ROOT / "examples" / "partner_sync"
ODD_NAMES = ["-n $(touch x); 'a' \"b\" *.csv", "relevé: 100% [1] {2}.csv", "two\nlines.csv"]
MANIFEST = """
locals {
  server = { hostname = "127.0.0.1", port = port, user = "exchange", host_keys = [host] }
  pull = {
    schedule = { cron = "*/15 0-23/2 1,31 12 7" }
    patterns = [{ src_dir = "incoming", regex = "(?s).*[.]csv" }]
  }
}
partners = {
  acme = {
    sftp-server = local.server
    pull-config = merge(local.pull, { encryption = { pgp-private-key = "keys/private.asc" } })
    push-config = {
      patterns   = [{ dest_dir = "outgoing", regex = ".*[.]csv" }]
      encryption = { pgp-public-key = "keys/public.asc" }
    }
  }
  plain     = { sftp-server = local.server, pull-config = local.pull }
  wrong-key = { sftp-server = merge(local.server, { host_keys = [other_host] }), pull-config = local.pull }
}
"""


def call(*command, stdin=b""):
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@dataclass(frozen=True)
class Exchange:
    root: Path
    port: int

    def __truediv__(self, path):
        return self.root / path

    def gpg(self, party, *arguments, stdin=b""):
        return call("gpg", "--homedir", self / party, "--batch", "--passphrase", "", *arguments, stdin=stdin)

    def encrypted(self, content, *options):
        return self.gpg("them", *options, "--recipient-file", self / "us.asc", "--encrypt", stdin=content)

    def start(self, job, **env):
        command = [self / "the app/partner-sync", job]
        return subprocess.Popen(command, env=os.environ | env, stderr=subprocess.PIPE, text=True)

    def run(self, job, **env):
        process = self.start(job, **env)
        _, errors = process.communicate(timeout=120)
        return process.returncode, errors

    def before_rclone(self, word, script):
        """A PATH on which the script runs just before each rclone command that has this word in it."""
        wrapper = self / "bin/rclone"
        real = shutil.which("rclone")
        wrapper.write_text(f'#!/bin/sh\ncase "$*" in *{word}*) {script};; esac\nexec {real} "$@"\n')
        wrapper.chmod(0o755)
        return f"{wrapper.parent}:{os.environ['PATH']}"


def make_keys(exchange):
    keys = exchange / "the app/keys"
    keys.mkdir(parents=True)
    for path in (keys / "ssh", exchange / "host", exchange / "other_host"):
        call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path)
    for party in ("us", "them"):
        (exchange / party).mkdir(mode=0o700)
        exchange.gpg(party, "--quick-generate-key", f"{party}@example.com", "future-default")
        (exchange / f"{party}.asc").write_bytes(exchange.gpg(party, "--armor", "--export"))
    (keys / "private.asc").write_bytes(exchange.gpg("us", "--armor", "--export-secret-keys"))
    shutil.copy(exchange / "them.asc", keys / "public.asc")


def install(exchange):
    (exchange / "partners.hcl").write_text(MANIFEST)
    host_keys = {name: (exchange / f"{name}.pub").read_text().strip() for name in ("host", "other_host")}
    variables = {
        "manifest": str(exchange / "partners.hcl"),
        "cloud_resources": {"port": exchange.port, **host_keys},
        "trial_dir": str(exchange.root),
        "partner_sync_install_dir": str(exchange / "the app"),
        "partner_sync_settle_seconds": 0,
    }
    return run_playbook(EXAMPLE / "playbook.yml", "-i", EXAMPLE / "inventory.yml", variables=variables).succeeded()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def installed():
    # pytest's own folders are too long a path for gpg-agent's socket.
    with tempfile.TemporaryDirectory(prefix="exchange-") as root:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        exchange = Exchange(Path(root), port)
        for folder in ("server/incoming", "bin"):
            (exchange / folder).mkdir(parents=True)
        make_keys(exchange)
        assert install(exchange).changed
        options = {
            "--addr": f"127.0.0.1:{port}",
            "--key": exchange / "host",
            "--authorized-keys": exchange / "the app/keys/ssh.pub",
            "--config": os.devnull,
            "--cache-dir": exchange / "cache",
            "--dir-cache-time": "0s",
        }
        command = ["rclone", "serve", "sftp", exchange / "server", *(f"{k}={v}" for k, v in options.items())]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                wait_for(lambda: is_listening(port))
                yield exchange
            finally:
                server.terminate()


@pytest.fixture
def exchange(installed):
    for folder in (installed / "server", installed / "data"):
        for name in files(folder):
            (folder / name).unlink()
    return installed


def test_the_cron_entry_pulls_and_decrypts_matching_files_and_only_those(exchange):
    untouched = {"incoming/notes.txt.pgp": exchange.encrypted(b"no"), "incoming/a.csv.bak": b"no", "b.csv": b"no"}
    matching = {
        "incoming/a.csv.pgp": exchange.encrypted(b"a,1\r\n"),
        "incoming/empty.csv": exchange.encrypted(b""),
        "incoming/signed.csv.asc": exchange.encrypted(b"signed", "--sign", "--armor"),
    }
    for name, content in (untouched | matching).items():
        (exchange / "server" / name).write_bytes(content)
    entry = next(line for line in (exchange / "partner_sync").read_text().splitlines() if line.endswith("acme-pull"))

    call("env", "-i", "PATH=/usr/local/bin:/usr/bin:/bin", "sh", "-c", entry.split(" ", 6)[6])

    assert files(exchange / "data/acme-pull") == {"a.csv": b"a,1\r\n", "empty.csv": b"", "signed.csv": b"signed"}
    assert files(exchange / "server") == untouched


def test_a_second_install_changes_nothing(exchange):
    assert not install(exchange).changed


def test_cron_accepts_the_schedules(exchange):
    # -n only checks the syntax.
    checked = subprocess.run(["crontab", "-n", exchange / "partner_sync"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr


def test_a_push_encrypts_matching_files_and_only_those_for_the_partner(exchange):
    content = bytes(range(256)) * 4096
    (exchange / "data/acme-push/report.csv").write_bytes(content)
    (exchange / "data/acme-push/draft.txt").write_bytes(b"no")

    assert exchange.run("acme-push") == (0, "")

    sent = files(exchange / "server")
    assert list(sent) == ["outgoing/report.csv.pgp"]
    assert exchange.gpg("them", "--decrypt", stdin=sent["outgoing/report.csv.pgp"]) == content
    with pytest.raises(subprocess.CalledProcessError):
        exchange.gpg("us", "--decrypt", stdin=sent["outgoing/report.csv.pgp"])
    assert files(exchange / "data/acme-push") == {"draft.txt": b"no"}


def test_file_names_stay_text(exchange):
    for name in ODD_NAMES:
        (exchange / "server/incoming" / name).write_text(name)

    assert exchange.run("plain-pull") == (0, "")

    assert files(exchange / "data/plain-pull") == {name: name.encode() for name in ODD_NAMES}
    assert files(exchange / "server") == {}


def test_files_that_do_not_decrypt_stay_on_the_server_and_hold_up_no_other(exchange):
    broken = {
        "incoming/cut.csv": exchange.encrypted(bytes(range(256)) * 400, "--compress-level", "0")[:-30],
        "incoming/empty.csv": b"",
        "incoming/plain.csv": b"a,1\n",
        "incoming/key.csv": exchange.gpg("them", "--export"),
    }
    for name, content in (broken | {"incoming/good.csv": exchange.encrypted(b"good")}).items():
        (exchange / "server" / name).write_bytes(content)

    status, errors = exchange.run("acme-pull")

    assert status == 1
    assert "left 'cut.csv' at the source: gpg failed" in errors
    assert files(exchange / "server") == broken
    assert files(exchange / "data/acme-pull") == {"good.csv": b"good"}


def test_a_server_with_another_host_key_is_refused(exchange):
    (exchange / "server/incoming/a.csv").write_bytes(b"a")

    status, errors = exchange.run("wrong-key-pull")

    assert status == 1
    assert "key mismatch" in errors
    assert files(exchange / "server") == {"incoming/a.csv": b"a"}
    assert files(exchange / "data") == {}


@pytest.mark.parametrize("step", ["copyto*destination:", "moveto"])
def test_a_failed_upload_keeps_the_file_and_the_next_run_sends_it(exchange, step):
    (exchange / "data/acme-push/a.csv").write_bytes(b"a")

    assert exchange.run("acme-push", PATH=exchange.before_rclone(step, "exit 1"))[0] == 1
    assert files(exchange / "data/acme-push") == {"a.csv": b"a"}
    assert "outgoing/a.csv.pgp" not in files(exchange / "server")

    assert exchange.run("acme-push") == (0, "")
    assert list(files(exchange / "server")) == ["outgoing/a.csv.pgp"]


def test_a_file_that_nobody_has_collected_is_not_overwritten(exchange):
    (exchange / "data/plain-pull/daily.csv").write_bytes(b"monday")
    (exchange / "server/incoming/daily.csv").write_bytes(b"tuesday")

    status, errors = exchange.run("plain-pull")

    assert status == 1
    assert "already exists" in errors
    assert files(exchange / "data/plain-pull") == {"daily.csv": b"monday"}
    assert files(exchange / "server") == {"incoming/daily.csv": b"tuesday"}


@pytest.mark.parametrize(("step", "delivered"), [("copyto*source:", {}), ("moveto", {"a.csv": b"start"})])
def test_a_file_that_grows_during_the_run_stays_at_the_source(exchange, step, delivered):
    growing = exchange / "server/incoming/a.csv"
    growing.write_bytes(b"start")

    status, errors = exchange.run("plain-pull", PATH=exchange.before_rclone(step, f"printf ' end' >> {growing}"))

    assert status == 1
    assert "still being written" in errors
    assert growing.read_bytes() == b"start end"
    assert files(exchange / "data/plain-pull") == delivered


def test_a_transfer_that_outlives_its_killed_run_keeps_the_next_run_out(exchange):
    (exchange / "server/incoming/a.csv").write_bytes(b"a")
    gate = exchange / "gate"
    path = exchange.before_rclone("moveto", f"touch {gate}; while [ -e {gate} ]; do sleep 0.1; done; exit 1")
    with exchange.start("plain-pull", PATH=path, TMPDIR=str(exchange.root)) as first:
        wait_for(gate.exists)
        first.kill()
    try:
        assert exchange.run("plain-pull") == (os.EX_TEMPFAIL, "plain-pull: another run is in progress\n")
    finally:
        gate.unlink()

    wait_for(lambda: exchange.run("plain-pull")[0] != os.EX_TEMPFAIL)
    assert files(exchange / "data/plain-pull") == {"a.csv": b"a"}
    assert files(exchange / "server") == {}
