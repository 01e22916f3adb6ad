"""Runs one of the collection's playbooks for a person to watch, with Ansible's own output."""

import subprocess

from tests.playbook import BIN


def heading(text):
    print(f"\n{'=' * 100}\n{text}\n{'=' * 100}", flush=True)


def show(sandbox, folder, playbook, *arguments):
    """Returns the exit status."""
    # The playbooks need no inventory, and Ansible would warn twice in each run that there is none.
    no_inventory = {"ANSIBLE_INVENTORY_UNPARSED_WARNING": "false", "ANSIBLE_LOCALHOST_WARNING": "false"}
    return subprocess.run(
        [BIN / "ansible-playbook", f"slipway.rollout.{playbook}", *arguments],
        cwd=folder,
        env={**sandbox.env, **no_inventory, "ANSIBLE_HOME": f"{folder}/.ansible"},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        check=False,
    ).returncode
