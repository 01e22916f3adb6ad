"""Runs one command against an empty sandbox and exits with its status."""

import argparse
import signal
import subprocess
import sys

from . import Sandbox


def run(command, env):
    """The command's exit status, as a shell would report it."""
    try:
        process = subprocess.Popen(command, env=env)
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    # The sandbox must outlive the command. A terminal sends Ctrl-C to both, so only SIGTERM is passed on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    status = process.wait()
    return status if status >= 0 else 128 - status


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.sandbox", description=__doc__)
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="the command and its arguments, after --")
    command = parser.parse_args().command
    with Sandbox() as sandbox:
        return run(command, sandbox.env)


if __name__ == "__main__":
    sys.exit(main())
