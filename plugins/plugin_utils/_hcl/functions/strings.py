"""Functions on strings."""

import posixpath
import re
import unicodedata
from collections.abc import Callable, Sequence

from ..errors import did_you_mean
from ..limits import check_size
from ..types import STRING
from ..values import Value, string, strings
from .signature import Function, nullable, string_list, text, texts, whole

_JOINER = "\u200d"
_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def characters(words: str) -> Sequence[str]:
    """What a reader sees as characters: an accent, skin tone, joined emoji or flag counts with its base."""
    if words.isascii() and "\r\n" not in words:
        return words
    starts = [0] * bool(words)
    for index in range(1, len(words)):
        before, current = words[index - 1], words[index]
        category = unicodedata.category(current)
        is_mark = category.startswith("M") or "\U000e0020" <= current <= "\U000e007f"
        extends = is_mark or current in "\u200c\u200d" or "\U0001f3fb" <= current <= "\U0001f3ff"
        is_joined = before == _JOINER and unicodedata.category(words[starts[-1]]) == category == "So"
        is_flag = index - starts[-1] == 1 and all("\U0001f1e6" <= half <= "\U0001f1ff" for half in (before, current))
        if not ((extends and before >= " ") or is_joined or is_flag or before + current == "\r\n"):
            starts.append(index)
    return [words[start:end] for start, end in zip(starts, [*starts[1:], len(words)], strict=False)]


def _each_letter(change: Callable[[str], str], words: str) -> str:
    """Go changes case one letter at a time, so "ß" stays as it is."""
    if words.isascii():
        return change(words)
    return "".join(new if len(new := change(letter)) == 1 else letter for letter in words)


def _title(words: str) -> str:
    # Outside ASCII, only a space ends a word.
    return re.sub(
        r"(?:^|(?<=\s)|(?<=[\x00-/:-@\[-^`{-\x7f]))\w", lambda first: _each_letter(str.title, first[0]), words
    )


def _substr(words: str, offset: int, length: int) -> str:
    letters = characters(words)
    start = max(0, offset + len(letters)) if offset < 0 else offset
    to_the_end = length < 0 or (length == 0 and offset < 0)  # the second is a quirk of Terraform's
    return "".join(letters[start:] if to_the_end else letters[start : start + length])


def _indent(spaces: int, words: str) -> str:
    if spaces < 0:
        raise ValueError("the number of spaces must not be negative.")
    check_size(characters=spaces * max(1, words.count("\n")))
    return words.replace("\n", "\n" + " " * spaces)


def _join(separator: str, *lists: list[str]) -> str:
    parts = [part for each in lists for part in each]
    check_size(characters=len(separator) * len(parts))
    return separator.join(parts)


def _basename(path: str) -> str:
    return posixpath.basename(path.rstrip("/")) or ("/" if path else ".")


def _dirname(path: str) -> str:
    return posixpath.normpath(re.sub("^/+", "/", posixpath.dirname(path)))


def _did_you_mean(name: Value, candidates: Value) -> Value:
    known = [each.data for each in candidates.data if not (each.secret or each.is_null)]
    can_suggest = name.type == STRING and not (name.secret or name.is_null)
    # With an origin of its own, the hint is not marked as secret when only some candidate is.
    return string(did_you_mean(name.data, known) if can_suggest else "", name.origin)


FUNCTIONS = {
    "basename": Function(_basename, text),
    "chomp": Function(lambda words: words.rstrip("\r\n"), text),
    "did_you_mean": Function(_did_you_mean, nullable, string_list),
    "dirname": Function(_dirname, text),
    "endswith": Function(str.endswith, text, text),
    "indent": Function(_indent, whole, text),
    "join": Function(_join, text, texts, rest=texts),
    "lower": Function(lambda words: _each_letter(str.lower, words.replace("\u0130", "i")), text),
    "split": Function(lambda separator, words: strings(words.split(separator) if separator else words), text, text),
    "startswith": Function(str.startswith, text, text),
    "strcontains": Function(str.__contains__, text, text),
    "strrev": Function(lambda words: "".join(reversed(characters(words))), text),
    "substr": Function(_substr, text, whole, whole),
    "title": Function(_title, text),
    "trim": Function(str.strip, text, text),
    "trimprefix": Function(str.removeprefix, text, text),
    "trimspace": Function(lambda words: words.strip(_SPACES), text),
    "trimsuffix": Function(str.removesuffix, text, text),
    "upper": Function(lambda words: _each_letter(str.upper, words), text),
}
