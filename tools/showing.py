"""Runs one of the collection's playbooks for a person to watch, with Ansible's own output."""

import subprocess

from tests.playbook import BIN


def show(sandbox, folder, playbook, *arguments):
    """Returns the exit status."""
    return subprocess.run(
        [BIN / "ansible-playbook", f"slipway.rollout.{playbook}", *arguments],
        cwd=folder,
        env={**sandbox.env, "ANSIBLE_HOME": f"{folder}/.ansible"},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        check=False,
    ).returncode
