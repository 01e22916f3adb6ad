import json
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.slipway.rollout.plugins.plugin_utils._manifest.load import ManifestError, load_manifest

HERE = Path(__file__).parent
SAME = {
    "hcl": 'locals { n = 2 }\nname = "Zoë" # who\nsizes = [local.n, 0.5]\nkey = <<-EOT\n\ta\n\t  b\n\tEOT\non = true',
    "yml": "name: Zoë # who\nsizes: [2, 0.5]\nkey: |\n  a\n    b\non: true",
    "json": '{\n\t"name": "Zoë",\n\t"sizes": [2.0, 5e-1],\n\t"key": "a\\n  b\\n",\n\t"on": true\n}',
}
SAVED = {
    "clean": lambda text: (text + "\n").encode(),
    "no last line end": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "decomposed accents": lambda text: text.replace("ë", "e\u0308").encode(),
}


@pytest.mark.parametrize("form", SAME)
@pytest.mark.parametrize("way", SAVED)
def test_every_form_gives_the_same_value_however_it_was_saved(load, form, way):
    value = load(SAVED[way](SAME[form]), form)
    assert repr(value) == repr({"key": "a\n  b\n", "name": "Zoë", "on": True, "sizes": [2, 0.5]})


def test_a_realistic_file_gives_terraforms_value(load):
    text = (HERE / "partners.hcl").read_text() + "config = local.config\ngcs_triggered = local.gcs_triggered\n"
    expected = json.loads((HERE / "partners.expected.json").read_text())
    assert load(text) == {name: expected[name] for name in ("config", "gcs_triggered")}


def test_a_set_comes_out_as_a_sorted_list(load):
    assert load("a = toset([10, 9, 10])", "tfvars") == {"a": [9, 10]}


@pytest.mark.parametrize("form", ["hcl", "yaml"])
def test_a_file_of_comments_is_empty(load, form):
    assert load("# nothing yet", form) == {}


def test_yaml_keys_and_ambiguous_scalars_keep_their_text(load):
    text = "no: 0755\n1.10: 22:22\n~: 2026-03-02\ncommit: 1234e567\nflag: yes\nhex: 0x1F\nvalue: !unsafe 1\n"
    assert load(text, "yml") == {
        "no": "0755",
        "1.10": "22:22",
        "~": "2026-03-02",
        "commit": "1234e567",
        "flag": True,
        "hex": 31,
        "value": "1",
    }


def test_yaml_merge_keys_yield_to_own_keys_and_to_earlier_merges(load):
    value = load("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}", "yml")
    assert value["c"] == {"x": 3, "y": 1, "z": 2}


@pytest.mark.parametrize(
    ("form", "text", "error"),
    [
        ("yml", "é😀: 1\nb: 2\nb: 3", 'm.yml:3:1: "b" is already set on line 2. Remove one of the two.'),
        ("json", '{"b": 1,\n "b": 2}', 'm.json:2:2: "b" is already set on line 1. Remove one of the two.'),
        ("hcl", "b = 1\nb = 2", 'm.hcl:2:1: "b" is already set on line 1. Remove one of the two.'),
        ("yml", "a:\n\tb: 1", "m.yml:2:1: this is not valid YAML: indent with spaces, not tabs."),
        ("yml", 'a: "x\nb: 1', "m.yml:1:4: this is not valid YAML: this quote mark is never closed."),
        ("yml", "a: [1\nb: 2", "m.yml:1:4: this is not valid YAML: this bracket is never closed"),
        ("yml", "a: b: c", "m.yml:1:5: this is not valid YAML: check the indentation, and put quotes"),
        ("yml", r'a: "\.csv"', "m.yml:1:5: this is not valid YAML: this is not an escape."),
        ("yml", "a: \x00", "m.yml:1:4: YAML does not allow the character U+0000."),
        ("yml", "a: {{ b }}", 'm.yml:1:5: a key must be text. If this is a value that starts with "{{"'),
        ("yml", "a: &base 1\nb: *bsae", 'm.yml:2:4: no anchor named "bsae" is complete above this line. Did you mean'),
        ("yml", "a: &a [*a]", 'm.yml:1:8: no anchor named "a" is complete above this line.'),
        ("yml", "a: !!python/name:os.getcwd", "m.yml:1:4: a manifest cannot use this tag."),
        ("yml", "a: !vault x", "m.yml:1:4: a manifest cannot hold a vaulted value."),
        ("yml", "a: 1\n---\nb: 2", "m.yml:3:1: a second document starts here."),
        ("yml", "- 1", 'm.yml:1:1: a manifest is a mapping of "name: value" pairs, but this is a list.'),
        ("json", '{"a": 1\n "b": 2}', "m.json:2:2: this is not valid JSON: expecting ',' delimiter."),
        ("json", '{"a": NaN}', "m.json:1:7: JSON has no NaN."),
        ("hcl", "a = 1".encode("utf-16"), "m.hcl: the file is not UTF-8 text. Save it as UTF-8."),
        ("toml", "a = 1", "m.toml: a manifest's name must end in .hcl, .tfvars, .yml, .yaml or .json."),
    ],
)
def test_a_file_that_cannot_be_read_says_where_and_why(errors, form, text, error):
    (line,) = errors(text, form)
    assert line.startswith(error)


@pytest.mark.parametrize(
    ("form", "text", "place", "name"),
    [
        ("hcl", "a = 1\nb =\u00a02", "2:4", "NO-BREAK SPACE"),
        ("hcl", "a = 1\n\ufeffb = 2", "2:1", "ZERO WIDTH NO-BREAK SPACE"),
        ("hcl", "a = <<EOT\u200b\nx\nEOT", "1:10", "ZERO WIDTH SPACE"),
        ("yml", "a:\u00a01\nb: 2", "1:3", "NO-BREAK SPACE"),
        ("yml", "a: 1\nb:\u202f2\nc: 3", "2:3", "NARROW NO-BREAK SPACE"),
        ("yml", "a:\u00a01", "1:3", "NO-BREAK SPACE"),
        ("json", '{\n"a":\u00a01}', "2:5", "NO-BREAK SPACE"),
    ],
)
def test_an_invisible_character_behind_a_syntax_error_is_named_once_at_its_place(errors, form, text, place, name):
    (line,) = [line for line in errors(text, form) if "invisible" in line]
    assert line.startswith(f"m.{form}:{place}: ")
    assert name in line


def test_an_invisible_character_in_a_key_is_spelt_out(errors):
    assert errors("a:\n\u00a0\u00a0name: 1", "yml", schema='variable "a" {}') == [
        r'm.yml:2:1: unknown key "\u00a0\u00a0name". The keys here are a.'
    ]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ManifestError, match=r"gone\.hcl: cannot read the file: No such file"):
        load_manifest(tmp_path / "gone.hcl")


def test_yaml_without_a_schema_does_not_import_the_hcl_parser(tmp_path):
    (tmp_path / "m.yml").write_text("a: 1")
    script = f"import sys, {load_manifest.__module__} as m; "
    script += "print(m.load_manifest('m.yml'), '_hcl.parser' in str(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "{'a': 1} False\n"
