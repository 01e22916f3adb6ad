"""The manifest lookup, in one real playbook run."""

import textwrap

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.playbook import run_playbook

SECRET = "correct-horse"
FILES = {
    "password": "vault-password",
    "files/site.hcl": """
        name   = "${var.env}-${bucket.outgoing["a"].name}"
        login  = strrev(var.login) # Reversed, as ansible-core 2.22 masks a vaulted value in results.
        ports  = [for port in var.ports : port + 1]
        braces = ["{{ 6 * 7 }}", var.braces]
    """,
    "files/site.yml": "name: no\nbraces: '{{ 6 * 7 }}'",
    "files/leaky.hcl": "name = var.login\nsize = tonumber(upper(var.login))\nsise = 1",
    "schemas/site.hcl": """
        variable "name" {
          type = string
          validation {
            condition     = length(self) < 10
            error_message = "${self} is too long."
          }
        }
        variable "braces" { default = null }
        variable "size" { default = 1 }
        postcondition {
          condition     = result == var.size
          error_message = "got ${result}, not ${var.size}."
        }
    """,
    "variables.tf": 'variable "name" { default = "x" }',
    "null.tfvars": "name = null",
    "roles/reader/files/own.json": '{"found": "in the role"}',
    "roles/reader/tasks/main.yml": """
        - name: role
          set_fact: {value: "{{ lookup('slipway.rollout.manifest', 'own.json') }}"}
    """,
}
LOOKUPS = {
    "leaky": "'leaky.hcl', schema='schemas/site.hcl', context=outside",
    "not a dictionary": "'site.hcl', context=login",
    "missing": "'gone.hcl'",
    "misspelt option": "'site.yml', shema='release'",
    "postcondition": "'site.yml', schema='schemas/site.hcl', result=2",
    "misspelt dialect": "'null.tfvars', schema='variables.tf', dialect='tf'",
    "terraform": "'null.tfvars', schema='variables.tf', dialect='terraform'",
    "yaml": "'site.yml', schema='schemas/site.hcl', result=1",
    "hcl": "'site.hcl', context=outside",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lookup")
    vaulted = VaultLib().encrypt(SECRET, VaultSecret(FILES["password"].encode())).decode()
    variables = f"login: !vault |\n{textwrap.indent(vaulted, '  ')}\nbraces: !unsafe '{{{{ 1 + 1 }}}}'\n"
    outside = {
        "var": {"env": "{{ 'PROD' | lower }}", "login": "{{ login }}", "ports": [79], "braces": "{{ braces }}"},
        "bucket": {"outgoing": {"a": {"name": "out"}}},
    }
    tasks = [
        {"name": name, "set_fact": {"value": f"{{{{ lookup('slipway.rollout.manifest', {arguments}) }}}}"}}
        for name, arguments in LOOKUPS.items()
    ]
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "ignore_errors": True,
        "vars_files": ["vars.yml"],
        "vars": {"outside": outside},
        "roles": ["reader"],
        "tasks": [*tasks, {"name": "used again", "set_fact": {"value": "{{ value.braces }}"}}],
    }
    for name, text in {**FILES, "vars.yml": variables, "play.yml": yaml.safe_dump([play])}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip())
    return run_playbook(folder / "play.yml", "--vault-password-file", folder / "password").succeeded()


def value(run, name):
    return run[name]["ansible_facts"]["value"]


def test_context_may_hold_templates_and_vaulted_strings(run):
    assert [value(run, "hcl")[key] for key in ("name", "login", "ports")] == ["prod-out", SECRET[::-1], [80]]


def test_jinja_in_a_manifest_or_its_context_stays_text(run):
    assert value(run, "used again") == ["{{ 6 * 7 }}", "{{ 1 + 1 }}"]


def test_a_schema_beside_the_playbook_normalises_yaml(run):
    assert value(run, "yaml") == {"name": "no", "braces": "{{ 6 * 7 }}", "size": 1}


def test_terraforms_dialect_keeps_a_null(run):
    assert value(run, "terraform") == {"name": None}


def test_a_relative_path_is_found_in_the_role(run):
    assert value(run, "role") == {"found": "in the role"}


def test_all_mistakes_reach_the_user_without_the_secret_or_a_traceback(run):
    message = run["leaky"]["msg"]
    assert "leaky.hcl:1:8: name: (hidden) is too long." in message
    assert "leaky.hcl:2:8: size: tonumber(): expected a number, but this is a string from context." in message
    assert 'leaky.hcl:3:1: unknown key "sise". Did you mean "size"?' in message
    assert SECRET not in run.output.lower()
    assert "Traceback" not in run.output


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("not a dictionary", "context must be a dictionary"),
        ("missing", "Cannot find 'gone.hcl'"),
        ("misspelt option", "Unknown option 'shema'"),
        ("misspelt dialect", "dialect must be 'terraform'"),
        ("postcondition", "site.yml: got 2, not 1."),
    ],
)
def test_a_call_that_cannot_succeed_says_why(run, name, message):
    assert message in run[name]["msg"]
