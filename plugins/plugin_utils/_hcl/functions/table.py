"""Every function that an expression can call. `try` and `can` are in the evaluator, as they see errors."""

from ..errors import HclError, Problem, quote, refusal
from ..nodes import Name
from . import arithmetic, collections, conversion, dates, encoding, formatting, network, patterns, sets, strings
from .signature import Function

FUNCTIONS = {
    **arithmetic.FUNCTIONS,
    **collections.FUNCTIONS,
    **conversion.FUNCTIONS,
    **dates.FUNCTIONS,
    **encoding.FUNCTIONS,
    **formatting.FUNCTIONS,
    **network.FUNCTIONS,
    **patterns.FUNCTIONS,
    **sets.FUNCTIONS,
    **strings.FUNCTIONS,
}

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


def find_function(name: Name) -> Function:
    if name.name in FUNCTIONS:
        return FUNCTIONS[name.name]
    if name.name in ("try", "can"):
        raise refusal(f'{name.name}() does not take "...". Write out its arguments.', name.span)
    for reason, names in _LEFT_OUT.items():
        if name.name in names.split():
            raise refusal(f"{name.name}() is not available: {reason}. Pass the value in as context.", name.span)
    message = f"no function is named {quote(name.name)}."
    raise HclError(Problem(name.span, message, misspelt=(name.name, [*FUNCTIONS, "try", "can"])))
