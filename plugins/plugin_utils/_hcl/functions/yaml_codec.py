"""YAML as Terraform's yamldecode and yamlencode read and write it."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime

import yaml

from .. import numbers
from ..convert import require
from ..errors import Source, mistake, refusal
from ..types import BOOL, NUMBER, STRING
from ..values import Value, boolean, null, number, object_of, string, to_text
from ..yaml_reader import YamlReader
from .signature import mapping

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_BOOLS = {
    spelling: meaning
    for meaning, words in ((True, ("y", "yes", "on", "true")), (False, ("n", "no", "off", "false")))
    for word in words
    for spelling in (word, word.title(), word.upper())
}


def decode(source: Source) -> Value:
    documents = _Reader(source).documents()
    if len(documents) != 1:
        raise mistake(f"there must be one YAML document, but there are {len(documents)}.")
    return documents[0]


class _Reader(YamlReader):
    def bare_scalar(self, text: str) -> Value:
        return _bare_scalar(text)

    def mapping(self, pairs: Iterable[tuple[Value, Value]]) -> Value:
        entries: dict[str, tuple[Value, Value]] = {}
        for key, element in pairs:
            for name, member in (
                mapping(element).entries() if key.spelling == "<<" else [(require(key, STRING), element)]
            ):
                entries[name.data] = name, member
        return object_of(entries.values())


def _bare_scalar(text: str) -> Value:
    if text in ("", "~", "null", "Null", "NULL"):
        return null()
    if text in _BOOLS:
        return boolean(_BOOLS[text])
    if re.fullmatch(r"[+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", text):
        raise refusal("a manifest has no infinity or NaN.")
    if re.fullmatch(r"0x[0-9a-fA-F]{1,16}|0o[0-7]{1,22}", text):
        return number(int(text, 0))
    if (amount := numbers.parse(text)) is not None:
        return number(amount)
    if re.match(r"\d{4}-\d\d?-\d\d?(?:$|[Tt ]\d)", text):
        return string(_timestamp(text))
    return string(text)


def _timestamp(text: str) -> str:
    try:
        moment = yaml.safe_load(re.sub(r"-(\d)(?=-|$)", r"-0\1", text))
    except (ValueError, yaml.YAMLError):
        return text
    if not isinstance(moment, date):
        return text
    exact = moment if isinstance(moment, datetime) else datetime(moment.year, moment.month, moment.day, tzinfo=UTC)
    return exact.replace(tzinfo=exact.tzinfo or UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def encode(value: Value) -> str:
    start, end = (yaml.StreamStartEvent(), yaml.DocumentStartEvent()), (yaml.DocumentEndEvent(), yaml.StreamEndEvent())
    text = str(yaml.emit([*start, *_events(value), *end], Dumper=_DUMPER, allow_unicode=True))
    # Versions of libyaml differ on when to end with "...". Terraform does so after a lone number, bool or null.
    is_bare = value.is_null or value.type in (NUMBER, BOOL)
    return re.sub(r"(?<=\n)\.\.\.\n\Z", "", text) + "...\n" * is_bare


def _events(value: Value) -> Iterator[yaml.Event]:
    if value.is_mapping:
        yield yaml.MappingStartEvent(None, None, True)
        for key, element in value.entries():
            yield from _events(key)
            yield from _events(element)
        yield yaml.MappingEndEvent()
    elif value.is_sequence:
        yield yaml.SequenceStartEvent(None, None, True)
        for element in value.data:
            yield from _events(element)
        yield yaml.SequenceEndEvent()
    elif value.type == STRING and not value.is_null:
        yield yaml.ScalarEvent(None, None, (True, True), value.data, style="|" if "\n" in value.data else '"')
    else:
        yield yaml.ScalarEvent(None, None, (True, True), "null" if value.is_null else to_text(value))
