"""YAML as Terraform's yamldecode and yamlencode read and write it."""

import re
from datetime import UTC, date, datetime
from functools import partial

import yaml

from .. import numbers
from ..convert import require
from ..errors import Source, mistake, refusal
from ..types import BOOL, NUMBER, STRING
from ..values import Value, boolean, number, string, to_text
from ..yaml_reader import STANDARD_TAG, Pairs, YamlReader
from .encoding import decoded
from .signature import Function, mapping, nullable, text

_DUMPER = getattr(yaml, "CBaseDumper", yaml.BaseDumper)
_BOOLS = {
    spelling: meaning
    for meaning, words in ((True, ("y", "yes", "on", "true")), (False, ("n", "no", "off", "false")))
    for word in words
    for spelling in (word, word.title(), word.upper())
}


def _decode(source: Source) -> Value:
    documents = YamlReader(source, _bare_scalar, _merged).documents()
    if len(documents) != 1:
        raise mistake(f"there must be one YAML document, but there are {len(documents)}.")
    return documents[0]


def _merged(pairs: Pairs) -> Pairs:
    for key, element in pairs:
        yield from mapping(element).entries() if key.spelling == "<<" else [(require(key, STRING), element)]


def _bare_scalar(written: str) -> Value:
    if written in _BOOLS:
        return boolean(_BOOLS[written])
    if re.fullmatch(r"[+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", written):
        raise refusal("a manifest has no infinity or NaN.")
    if (amount := numbers.parse(written)) is not None:
        return number(amount)
    if re.match(r"\d{4}-\d\d?-\d\d?(?:$|[Tt ]\d)", written):
        return string(_timestamp(written))
    return string(written)


def _timestamp(written: str) -> str:
    try:
        moment = yaml.safe_load(re.sub(r"-(\d)(?=-|$)", r"-0\1", written))
    except (ValueError, yaml.YAMLError):
        return written
    if not isinstance(moment, date):
        return written
    exact = moment if isinstance(moment, datetime) else datetime(moment.year, moment.month, moment.day, tzinfo=UTC)
    return exact.replace(tzinfo=exact.tzinfo or UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _encode(value: Value) -> str:
    written = str(yaml.serialize(_node(value), Dumper=_DUMPER, allow_unicode=True))
    # Versions of libyaml differ on when to end with "...". Terraform does so after a lone number, bool or null.
    is_bare = value.is_null or value.type in (NUMBER, BOOL)
    return re.sub(r"(?<=\n)\.\.\.\n\Z", "", written) + "...\n" * is_bare


def _node(value: Value) -> yaml.Node:
    """Each has its kind's default tag, so that no tag is written."""
    if value.is_mapping:
        return yaml.MappingNode(f"{STANDARD_TAG}map", [(_node(key), _node(each)) for key, each in value.entries()])
    if value.is_sequence:
        return yaml.SequenceNode(f"{STANDARD_TAG}seq", list(map(_node, value.data)))
    tag = f"{STANDARD_TAG}str"
    if value.is_null:
        return yaml.ScalarNode(tag, "null")
    if value.type != STRING:
        return yaml.ScalarNode(tag, to_text(value))
    return yaml.ScalarNode(tag, value.data, style="|" if "\n" in value.data else '"')


FUNCTIONS = {"yamldecode": Function(partial(decoded, _decode), text), "yamlencode": Function(_encode, nullable)}
