"""Durations as people write them: 90, "30s", "1h30m"."""

import re
from typing import Any

from ._errors import RolloutError

_NUMBER = r"\d+(?:\.\d+)?"
_PART = re.compile(rf"({_NUMBER})\s*(ms|s|m|h)\s*")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def seconds(duration: Any, option: str) -> float:
    text = str(duration).strip()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not text or _PART.sub("", text):
        raise RolloutError(f'{option}: "{text}" is not a duration. Write one such as "30s", "10m" or "1h30m".')
    return sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text))
