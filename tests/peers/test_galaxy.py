"""The ecosystem's own checks of the collection, as far as they work offline."""

import json
import os
import shutil
import sysconfig

import pytest
import yaml

from tests.distribution import AWX_EXAMPLE, build_tarball, copy_of_checkout, install, output_of
from tests.playbook import BIN, ROOT

TOOLS = ROOT / ".cache/peers/galaxy/bin"
# These download their requirements from outside the package index. test_plugin_docs.py calls validate-modules.
ONLINE_SANITY_TESTS = [
    "ansible-doc",
    "changelog",
    "import",
    "pep8",
    "pylint",
    "runtime-metadata",
    "validate-modules",
    "yamllint",
]


@pytest.fixture
def tool(tmp_path):
    """Runs a publishing tool. As on Galaxy, its venv has neither the collection nor the SDKs."""
    assert TOOLS.is_dir(), "Run `make test-peers`, which installs the publishing tools."

    def run(name, *arguments, cwd=tmp_path, **variables):
        path = os.pathsep.join([str(TOOLS), os.environ["PATH"]])
        return output_of(TOOLS / name, *arguments, cwd=cwd, PATH=path, ANSIBLE_HOME=tmp_path / "home", **variables)

    return run


@pytest.fixture
def collection(tmp_path):
    return copy_of_checkout(tmp_path / "ansible_collections/slipway/rollout")


def test_antsibull_docs_finds_no_fault(tool, collection):
    checks = ["--plugin-docs", "--validate-collection-refs=self", "--skip-rstcheck"]
    assert tool("antsibull-docs", "lint-collection-docs", *checks, collection) == ""


def test_galaxy_imports_the_tarball(tool, tmp_path):
    log = tool("python", "-m", "galaxy_importer.main", build_tarball(tmp_path))
    assert [line for line in log.splitlines() if line.startswith(("WARNING", "ERROR"))] == []
    contents = json.loads((tmp_path / "importer_result.json").read_text())["contents"]
    imported = {(item["content_type"], item["name"]) for item in contents}
    assert imported >= {("role", "release"), ("module", "endpoints_service"), ("lookup", "manifest")}


def test_the_offline_sanity_tests_pass(collection, tmp_path):
    skipped = [f"--skip-test={name}" for name in ONLINE_SANITY_TESTS]
    python = f"--python={sysconfig.get_python_version()}"
    log = output_of(BIN / "ansible-test", "sanity", "--local", python, *skipped, cwd=collection, HOME=tmp_path)
    assert 'Running sanity test "compile"' in log


def test_the_changelog_is_valid_and_up_to_date(tool, collection, tmp_path):
    version = yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]
    assert version in yaml.safe_load((ROOT / "changelogs/changelog.yaml").read_text())["releases"]
    tool("antsibull-changelog", "lint-changelog-yaml", "--strict", "changelogs/changelog.yaml", cwd=collection)
    (collection / "CHANGELOG.md").unlink()
    tool("antsibull-changelog", "generate", cwd=collection)
    assert (collection / "CHANGELOG.md").read_text() == (ROOT / "CHANGELOG.md").read_text()


def test_ansible_builder_accepts_the_definition_and_finds_the_libraries(tool, tmp_path):
    example = shutil.copytree(AWX_EXAMPLE, tmp_path / "example")
    tool("ansible-builder", "create", cwd=example)
    assert "ansible-galaxy collection install" in next(example.glob("context/*file")).read_text()

    found = yaml.safe_load(tool("ansible-builder", "introspect", install(tmp_path / "site", build_tarball(tmp_path))))
    libraries = [line.partition("#")[0].strip() for line in found["python"]]
    needed = (ROOT / "requirements.txt").read_text().splitlines()
    assert libraries == [line for line in needed if not line.startswith("PyYAML")]  # ansible-core brings that one.


def test_the_awx_collection_has_every_option_that_the_example_uses(tool):
    (play,) = yaml.safe_load((AWX_EXAMPLE / "configure.yml").read_text())
    used = {key: arguments for task in play["tasks"] for key, arguments in task.items() if key.startswith("awx.awx.")}
    docs = json.loads(tool("ansible-doc", "--json", *used, ANSIBLE_COLLECTIONS_PATH=ROOT / ".cache/peers/ansible"))
    assert len(used) == len(play["tasks"])
    for module, arguments in used.items():
        assert arguments.keys() <= docs[module]["doc"]["options"].keys(), module
