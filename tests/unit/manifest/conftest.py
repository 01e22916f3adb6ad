from pathlib import Path
from textwrap import dedent

import pytest

from ansible_collections.slipway.rollout.plugins.plugin_utils._manifest.load import ManifestError, load_manifest


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads text as the manifest m.hcl or m.<form>, with text as its schema s.hcl."""
    monkeypatch.chdir(tmp_path)

    def load(text, form="hcl", *, schema=None, **options):
        Path(f"m.{form}").write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        if schema is not None:
            Path("s.hcl").write_text(dedent(schema).lstrip("\n"), encoding="utf-8")
        return load_manifest(Path(f"m.{form}"), schema=schema and Path("s.hcl"), **options)

    return load


@pytest.fixture
def report(load):
    def report(*arguments, **options):
        with pytest.raises(ManifestError) as caught:
            load(*arguments, **options)
        return str(caught.value)

    return report


@pytest.fixture
def errors(report):
    """The report's lines, without the excerpts."""
    return lambda *arguments, **options: [
        line for line in report(*arguments, **options).splitlines() if not line.startswith(" ")
    ]
