"""The collection, installed away from the checkout and its development libraries."""

import json
import subprocess
import sys
import tarfile
from pathlib import PurePath

import pytest

from tests.distribution import AWX_EXAMPLE, build_tarball, install, output_of, requirements_for_a_local_clone
from tests.playbook import BIN, ROOT
from tests.releasing.project import SERVICE

MOST_BYTES = 400_000


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    return build_tarball(tmp_path_factory.mktemp("build"))


@pytest.fixture(scope="module")
def users_programs(tmp_path_factory):
    """A venv with ansible-core and requirements.txt alone, at the versions that are in uv's cache."""
    venv = tmp_path_factory.mktemp("venv")
    output_of(sys.executable, "-m", "venv", "--without-pip", venv)
    output_of(
        *(BIN / "uv", "pip", "install", "--python", venv / "bin" / "python", "ansible-core"),
        *("--requirement", ROOT / "requirements.txt", "--constraint", ROOT / "requirements-dev.txt"),
    )
    return venv / "bin"


def release(project, programs, collections, playbook, manifest):
    settings = {
        "ANSIBLE_COLLECTIONS_PATH": str(collections),
        "ANSIBLE_HOME": str(collections),
        "ANSIBLE_REMOTE_TMP": str(collections / "tmp"),
        "PYTHONDONTWRITEBYTECODE": "",  # Or each task would compile the new venv's SDKs again.
    }
    done = subprocess.run(
        [programs / "ansible-playbook", playbook, "-e", f"release_manifest={manifest}"],
        env=project.sandbox.env | settings,
        cwd=project.folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_tarball_is_small_and_has_no_tests_caches_or_links(tarball):
    with tarfile.open(tarball) as archive:
        members = archive.getmembers()
    paths = [PurePath(member.name) for member in members]
    assert {path.parts[0] for path in paths} == {
        *("CHANGELOG.md", "FILES.json", "LICENSE", "MANIFEST.json", "README.md", "requirements.txt"),
        *("changelogs", "docs", "examples", "meta", "playbooks", "plugins", "roles"),
    }
    assert [path for path in paths if path.name.startswith(".") or path.name == "__pycache__"] == []
    assert [member.name for member in members if not (member.isfile() or member.isdir())] == []
    assert tarball.stat().st_size < MOST_BYTES


def test_installed_from_the_tarball_it_releases_to_both_clouds(project, tarball, users_programs, tmp_path):
    collections = install(tmp_path / "collections", tarball, programs=users_programs)
    del project.manifest["fleets"]["main"]
    project.set_stages(project.stage("canary", fleets=["canary"]))
    (project.folder / "release.json").write_text(json.dumps(project.manifest))

    release(project, users_programs, collections, "slipway.rollout.release", "release.json")

    assert project.traffic() == {"v2": 100}
    assert project.checked == [("canary", {"v2"})]


def test_installed_from_git_it_releases_through_a_consumers_playbook(project, users_programs, tmp_path):
    requirements = requirements_for_a_local_clone(tmp_path)
    collections = install(tmp_path / "collections", "-r", requirements, programs=users_programs)
    (project.folder / "release.hcl").write_text(f'service = {{ name = "{SERVICE}", specs = ["openapi.json"] }}\n')

    release(project, users_programs, collections, AWX_EXAMPLE / "playbooks" / "release.yml", "release.hcl")

    assert project.traffic() == {"v2": 100}
