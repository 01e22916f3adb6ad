"""Patterns need google-re2, but a release does not."""

import random
import re
import sys

import pytest

from ansible_collections.slipway.rollout.plugins.plugin_utils._manifest.load import (
    BUILT_IN_SCHEMAS,
    ManifestError,
    load_manifest,
)


def test_patterns_are_re2s_and_never_backtrack(load):
    text = rf'a = [can(regex("^(a+)+$", "{"a" * 60}b")), regexall("\\p{{Greek}}+", "a λμ b")]'
    assert load(text) == {"a": [False, ["λμ"]]}


def test_a_bad_pattern_is_explained_and_prints_nothing(errors, capfd):
    (line,) = errors('a = regex("a(?=b)", "ab")')
    assert "is not a valid pattern: RE2 has no lookahead" in line
    assert capfd.readouterr().err == ""


def test_without_re2_only_a_users_pattern_fails_and_says_what_to_install(load, errors, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "re2", None)
    assert load('a = replace("a-b", "-", "_")') == {"a": "a_b"}
    (line,) = errors('a = can(regex("a", "a"))')
    assert line.startswith("m.hcl:1:9: a: regex(): patterns need the library google-re2. Install it: ")

    release = tmp_path / "release.hcl"
    release.write_text('service = { specs = ["a.yaml"], timeout = "1h 5m" }')
    assert load_manifest(release, schema="release")["service"]["timeout"] == "1h 5m"
    release.write_text('service = { specs = ["a.yaml"], timeout = "soon" }')
    with pytest.raises(ManifestError, match='"soon" is not a duration'):
        load_manifest(release, schema="release")


def test_our_schemas_patterns_mean_the_same_without_re2(tmp_path, monkeypatch):
    ours = BUILT_IN_SCHEMAS["release"].parent
    schemas = "".join(path.read_text() for path in ours.glob("*.hcl"))
    patterns = re.findall(r'regex\(("(?:[^"\\]|\\.)*")', schemas)
    pieces = ["1", "0", ".5", "s", "ms", " ", "\n", ",", "\u0663", "\u00a0", "https://", "ami-", "a", "/"]
    rng = random.Random(0)
    context = {"texts": ["".join(rng.choices(pieces, k=rng.randint(0, 3))) for _ in range(500)]}
    calls = ", ".join(f"[for text in var.texts : can(regex({pattern}, text))]" for pattern in patterns)
    (schema := tmp_path / "s.hcl").write_text(f'variable "texts" {{}}\noutput "a" {{ value = [{calls}] }}')
    (manifest := tmp_path / "m.hcl").write_text("texts = texts")

    by_re2 = load_manifest(manifest, schema=schema, context=context)["a"]
    monkeypatch.setattr(f"{load_manifest.__module__}._OUR_SCHEMAS", tmp_path)
    monkeypatch.setitem(sys.modules, "re2", None)
    assert load_manifest(manifest, schema=schema, context=context)["a"] == by_re2
    assert {found for each in by_re2 for found in each} == {True, False}
