"""YAML as manifests use it: keys are text, a duplicate key is a mistake, and a scalar remembers its spelling."""

import re
from functools import partial

from .._hcl import numbers
from .._hcl.errors import Problem, Source, mistake
from .._hcl.json_reader import repeated_keys
from .._hcl.types import STRING
from .._hcl.values import Value, boolean, null, number, string
from .._hcl.yaml_reader import Pairs, YamlReader

_BOOLS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# Leaves out 0755, which may be octal, and a commit ID such as 1234e567.
_DECIMAL = re.compile(r"(?![+-]?0[0-9]+$)[-+.0-9]{1,200}(?:[eE][-+]?[0-9]{1,2})?")


def read_yaml(source: Source, problems: list[Problem]) -> Value:
    reader = YamlReader(source, _bare_scalar, partial(_entries, problems=problems))
    documents = [each for each in reader.documents() if each.spelling != ""]
    if len(documents) > 1:
        raise mistake('a second document starts here. Remove the "---" above, or split the file.', documents[1].origin)
    return documents[0] if documents else null()


def _bare_scalar(text: str) -> Value:
    if text.lower() in _BOOLS and text in (text.lower(), text.upper(), text.title()):
        return boolean(_BOOLS[text.lower()])
    amount = numbers.parse(text) if _DECIMAL.fullmatch(text) else None
    return string(text) if amount is None else number(amount)


def _entries(pairs: Pairs, problems: list[Problem]) -> Pairs:
    own = []
    merged: dict[str, tuple[Value, Value]] = {}
    for key, element in pairs:
        if key.spelling != "<<":
            own.append((_key(key), element))
            continue
        for other in element.data if element.is_sequence else [element]:
            if not other.is_mapping:
                raise mistake('"<<" merges a mapping or a list of mappings, as in "<<: *defaults".', key.origin)
            for entry in other.entries():
                merged.setdefault(entry[0].data, entry)
    problems += repeated_keys([key for key, _ in own])
    return [*merged.values(), *own]


def _key(key: Value) -> Value:
    if key.spelling is None and key.type != STRING:
        raise mistake('a key must be text. If this is a value that starts with "{{", put it in quotes.', key.origin)
    return string(key.data if key.spelling is None else key.spelling, key.origin)
