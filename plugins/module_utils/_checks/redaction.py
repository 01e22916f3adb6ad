"""Makes a server's or a program's text fit for a message."""

import json
import re
from urllib.parse import quote, quote_plus

_MOST_CHARACTERS = 400
_ESCAPES = re.compile(r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
_SHORTEST_INSIDE_A_WORD = 4


class Redactor:
    def __init__(self) -> None:
        self._secrets: set[str] = set()

    def hide(self, *secrets: str | None) -> None:
        for secret in filter(None, secrets):
            spellings = (*secret.splitlines(), quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1])
            self._secrets.update(filter(None, map(_plain, spellings)))

    def clean(self, text: str, *, keep_end: bool = False) -> str:
        """Cuts last, as half a secret would not be found."""
        text = _plain(text)
        if secrets := sorted(self._secrets, key=len, reverse=True):
            text = re.sub("|".join(map(_pattern, secrets)), "***", text)
        if len(text) <= _MOST_CHARACTERS:
            return text
        return f"...{text[-_MOST_CHARACTERS:]}" if keep_end else f"{text[:_MOST_CHARACTERS]}..."


def _plain(text: str) -> str:
    """One line, with nothing that a terminal would obey."""
    return "".join(filter(str.isprintable, " ".join(_ESCAPES.sub("", text).split())))


def _pattern(secret: str) -> str:
    # A value such as "1" must not blot out a part of every number.
    return re.escape(secret) if len(secret) >= _SHORTEST_INSIDE_A_WORD else rf"(?<!\w){re.escape(secret)}(?!\w)"
