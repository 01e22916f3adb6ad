"""Reads YAML into values that know their position. It works from PyYAML's events, so no tag ever builds an object."""

from collections.abc import Callable, Iterator
from typing import Any

import yaml

from .errors import HclError, Problem, Source, Span, mistake, quote, refusal
from .json_reader import repeated_keys
from .limits import MAX_DEPTH, TOO_DEEP
from .types import STRING
from .values import Value, null, object_of, string, tuple_of

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", "!unsafe", f"{_STANDARD}str")
_KNOWN_TAGS = (None, *_TEXT_TAGS, *(_STANDARD + name for name in ("int", "float", "bool", "null", "seq", "map")))


def read_yaml(source: Source, resolve: Callable[[str], Value], duplicates: list[Problem]) -> Value:
    """`resolve` says what a scalar without quotes means."""
    try:
        return _Reader(source, resolve, duplicates).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(source, error) from None
    except yaml.reader.ReaderError as error:
        position = max(source.text.find(chr(error.character)), 0)
        message = f"YAML does not allow the character U+{error.character:04X}. Remove it."
        raise mistake(message, Span(source, position, position + 1)) from None


def _syntax_error(source: Source, error: yaml.MarkedYAMLError) -> HclError:
    problem = error.problem or ""
    unclosed = "end of stream" in problem or "expected ','" in problem or "expected ':'" in problem
    mark = error.context_mark if unclosed and error.context_mark else error.problem_mark
    span = Span(source, mark.index, mark.index + 1) if mark else Span(source, 0, 0)
    if span.text == "\t" or "tab character" in problem:
        advice = "indent with spaces, not tabs"
    elif "end of stream" in problem:
        advice = "this quote mark is never closed"
    elif "expected ','" in problem:
        advice = "this bracket is never closed, or a comma is missing inside it"
    elif "expected ':'" in problem:
        advice = 'a key needs ": " after it'
    elif "mapping values" in problem:
        advice = 'check the indentation, and put quotes around text that holds ": "'
    elif "escape" in problem or "hex" in problem:
        advice = "this is not an escape. Double the backslash, or use single quotes"
    else:
        advice = "check the indentation, and put quotes around text that starts with a symbol"
    return mistake(f"this is not valid YAML: {advice}.", span)


class _Reader:
    def __init__(self, source: Source, resolve: Callable[[str], Value], duplicates: list[Problem]) -> None:
        self._source = source
        self._resolve = resolve
        self._duplicates = duplicates
        self._events: Iterator[Any] = yaml.parse(source.text, Loader=_LOADER)
        self._anchors: dict[str, Value] = {}

    def document(self) -> Value:
        documents = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), 1)
                if value.spelling != "":
                    documents.append(value)
                if len(documents) > 1:
                    raise mistake(
                        'a second document starts here. Remove the "---", or split the file.', self._span(event)
                    )
        return documents[0] if documents else null()

    def _span(self, event: Any) -> Span:
        return Span(self._source, event.start_mark.index, event.end_mark.index)

    def _value(self, event: Any, depth: int) -> Value:
        span = self._span(event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                message = f"no anchor named {quote(event.anchor or '')} is complete above this line."
                raise HclError(Problem(span, message, misspelt=(event.anchor or "", self._anchors)))
            return self._anchors[event.anchor]
        if event.tag not in _KNOWN_TAGS:
            advice = "Remove it, and pass secrets in as context." if event.tag == "!vault" else "Remove it."
            raise mistake(f"a manifest cannot use the tag {quote(event.tag.replace(_STANDARD, '!!'))}. {advice}", span)
        try:
            value = self._scalar(event) if isinstance(event, yaml.ScalarEvent) else self._container(event, depth)
        except HclError as error:
            raise error.at(span) from None
        value.origin = span
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: Any) -> Value:
        if event.tag in _TEXT_TAGS or (event.style and not event.tag):
            return string(event.value)
        value = self._resolve(event.value)
        value.spelling = event.value
        return value

    def _container(self, opening: Any, depth: int) -> Value:
        if depth > MAX_DEPTH:
            raise refusal(TOO_DEEP)
        parts = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            parts.append(self._value(event, depth + 1))
        if isinstance(opening, yaml.SequenceStartEvent):
            return tuple_of(parts)
        own = []
        merged: dict[str, tuple[Value, Value]] = {}
        for key, element in zip(parts[::2], parts[1::2], strict=True):
            if key.spelling != "<<":
                own.append((_key(key), element))
                continue
            for other in element.data if element.is_sequence else [element]:
                if not other.is_mapping:
                    raise mistake('"<<" merges a mapping or a list of mappings, as in "<<: *defaults".', key.origin)
                for entry in other.entries():
                    merged.setdefault(entry[0].data, entry)
        self._duplicates += repeated_keys([key for key, _ in own])
        return object_of([*merged.values(), *own])


def _key(key: Value) -> Value:
    if key.spelling is None and key.type != STRING:
        raise mistake('a key must be text. If this is a value that starts with "{{", put it in quotes.', key.origin)
    return string(key.data if key.spelling is None else key.spelling, key.origin)
