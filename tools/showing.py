"""Runs one of the collection's playbooks for a person to watch."""

import subprocess

from tests.playbook import BIN

# Only what changed or failed, and what the plugins print.
_QUIET = {
    "ANSIBLE_CALLBACK_RESULT_FORMAT": "yaml",
    "ANSIBLE_DISPLAY_OK_HOSTS": "false",
    "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false",
    "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
    "ANSIBLE_LOCALHOST_WARNING": "false",
    "PYTHONWARNINGS": "ignore:DSA is deprecated",  # ansible-core 2.19 imports it from cryptography.
}


def show(sandbox, folder, playbook, *arguments):
    """Prints the output without the tasks that only include others, and returns the exit status."""
    with subprocess.Popen(
        [BIN / "ansible-playbook", f"slipway.rollout.{playbook}", *arguments],
        cwd=folder,
        env={**sandbox.env, **_QUIET, "ANSIBLE_HOME": f"{folder}/.ansible"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        header = ""
        for line in process.stdout:
            if line.startswith("TASK ["):
                header = f"\n{line}"
            elif line.startswith("included: "):
                header = ""
            elif line.strip():
                print("\n" * line.startswith("PLAY") + header + line, end="", flush=True)
                header = ""
    return process.returncode
