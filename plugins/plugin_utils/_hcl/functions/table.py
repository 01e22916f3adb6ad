"""Every function that an expression can call. `try` and `can` are in the evaluator, as they see errors."""

from functools import cache
from importlib import import_module

from ..errors import HclError, Problem, quote, refusal
from ..nodes import Name
from .signature import Function

# The modules beside this one that have a FUNCTIONS table, most used first. Each is imported only when a search gets
# to it, because Ansible compiles a plugin's code anew in every task.
_GROUPS = "collections strings patterns arithmetic sets encoding formatting network dates yaml_codec"

# Terraform has these, so try() must not quietly fall back to its next argument.
_LEFT_OUT = {
    "a manifest cannot read files or the environment": (
        "abspath file filebase64 filebase64sha256 filebase64sha512 fileexists filemd5 fileset filesha1 filesha256 "
        "filesha512 pathexpand templatefile"
    ),
    "a manifest gives the same value on every run": "bcrypt plantimestamp timestamp uuid",
    "manifests do not support it": (
        "base64gunzip base64gzip ephemeralasnull issensitive nonsensitive rsadecrypt sensitive templatestring"
    ),
}


@cache
def _group(name: str) -> dict[str, Function]:
    return dict(import_module(f".{name}", __package__).FUNCTIONS)


def function_names() -> list[str]:
    return [name for group in _GROUPS.split() for name in _group(group)]


def find_function(name: Name) -> Function:
    for group in map(_group, _GROUPS.split()):
        if name.name in group:
            return group[name.name]
    if name.name in ("try", "can"):
        raise refusal(f'{name.name}() does not take "...". Write out its arguments.', name.span)
    for reason, names in _LEFT_OUT.items():
        if name.name in names.split():
            raise refusal(f"{name.name}() is not available: {reason}. Pass the value in as context.", name.span)
    message = f"no function is named {name.span.shown(quote(name.name))}."
    raise HclError(Problem(name.span, message, misspelt=(name.name, [*function_names(), "try", "can"])))
