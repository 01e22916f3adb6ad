"""The collection as others get it: as a tarball, as a clone, or as a project's dependency."""

import os
import shutil
import subprocess

import yaml

from tests.playbook import BIN, ROOT

AWX_EXAMPLE = ROOT / "examples" / "awx"


def output_of(*command, cwd=None, **variables):
    """What the command printed. It must succeed."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_checkout(folder):
    """What a clone would hold if everything were committed."""
    for name in output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if name and os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    return folder


def build_tarball(folder):
    """Built from the checkout itself, with its venv and caches in place."""
    output_of(BIN / "ansible-galaxy", "collection", "build", ROOT, "--output-path", folder, ANSIBLE_HOME=folder)
    (tarball,) = folder.glob("*.tar.gz")
    return tarball


def install(folder, *source, programs=BIN):
    output_of(
        *(programs / "ansible-galaxy", "collection", "install", "--collections-path", folder, *source),
        ANSIBLE_HOME=folder,
        ANSIBLE_COLLECTIONS_PATH=folder,
        ANSIBLE_COLLECTIONS_SCAN_SYS_PATH="false",
    )
    return folder


def requirements_for_a_local_clone(folder):
    """The AWX example's collections/requirements.yml, with a git+file:// URL."""
    clone = copy_of_checkout(folder / "clone")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=Snapshot"]):
        output_of(*git, *arguments, cwd=clone, GIT_CONFIG_GLOBAL=os.devnull)
    requirements = yaml.safe_load((AWX_EXAMPLE / "collections" / "requirements.yml").read_text())
    requirements["collections"][0]["name"] = f"git+{clone.as_uri()}"
    path = folder / "requirements.yml"
    path.write_text(yaml.safe_dump(requirements))
    return path
