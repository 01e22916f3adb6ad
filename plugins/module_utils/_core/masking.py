"""Takes secrets out of what is shown."""

import json
import re
import threading
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

Value = TypeVar("Value")

MASK = "***"
_LOCK = threading.Lock()
_SHORTEST_INSIDE_A_WORD = 4
_SHORTEST_PIECE = 8  # A shorter one would turn up in other texts.


class Mask:
    """Call it on a text, or on data that holds texts, for a copy that may be shown. Never act on that copy."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: set[str] = set()
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        with _LOCK:  # Checks add theirs from threads, while others read.
            self._spellings = self._spellings.union(*map(spellings, secrets))

    def __call__(self, value: Value) -> Value:
        return cast(Value, self._masked(value)) if self._spellings else value

    def _masked(self, value: Any) -> Any:
        if isinstance(value, str) and not isinstance(value, Enum):
            return self._text(value)
        if isinstance(value, dict):
            return {key: self._masked(item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(self._masked, value))
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{one.name: self._masked(getattr(value, one.name)) for one in fields(value)})
        return value

    def _text(self, text: str) -> str:
        # Few texts hold a secret, and a key of thousands of characters is slow to compile.
        found = sorted((one for one in self._spellings if one in text), key=len, reverse=True)
        return re.sub("|".join(map(_pattern, found)), MASK, text) if found else text


def spellings(secret: str) -> set[str]:
    """As it is, line by line, in a URL, in JSON, in Base64 and in pieces."""
    encoded = secret.encode(errors="replace")
    forms = (secret, *secret.splitlines(), quote(encoded), quote(encoded, safe=""), quote_plus(encoded))
    in_json = (json.dumps(secret, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False))
    pieces = (piece for piece in _pieces(secret, encoded) if len(piece) >= _SHORTEST_PIECE)
    stripped = {form.strip() for form in (*forms, *in_json, b64encode(encoded).decode(), *pieces)}
    # A line such as the brace that opens a key file gives nothing away.
    return {form for form in stripped if len(form) >= _SHORTEST_INSIDE_A_WORD or any(map(str.isalnum, form))}


def _pieces(secret: str, encoded: bytes) -> Iterator[str]:
    yield from secret.split(",")  # As a list of audiences is read.
    yield from re.findall(r"\A[!&*](\S+)", secret)  # Unquoted, YAML takes that for a name, which errors quote.
    # Inside a longer text, as in "user:secret", its Base64 depends on where it begins, and both ends on its neighbours.
    for before, mixed in ((0, 0), (1, 2), (2, 3)):
        yield b64encode(bytes(before) + encoded).decode()[mixed : (before + len(encoded)) * 4 // 3]


def _pattern(secret: str) -> str:
    # A value such as "1" must not blot out a part of every number.
    return re.escape(secret) if len(secret) >= _SHORTEST_INSIDE_A_WORD else rf"(?<!\w){re.escape(secret)}(?!\w)"
