"""Translates a regular expression from Go's RE2 syntax, which Terraform uses, to Python's."""

import functools
import itertools
import re
import sys
import unicodedata
from collections.abc import Iterable

from ..errors import quote, refusal
from ..limits import MAX_PATTERN_CHARACTERS

_ESCAPE = r"\\(?:[pP]\{[^}]*\}|[pP].|x\{[0-9a-fA-F]{1,6}\}|x[0-9a-fA-F]{2}|0[0-7]{0,2}|[1-3][0-7]{1,2}|.|\Z)"
_CLASS_ITEM = re.compile(rf"\[:\^?[a-z]+:\]|{_ESCAPE}|.", re.DOTALL)
_TOKEN = re.compile(
    rf"""(?P<quoted>\\Q.*?(?:\\E|\Z))
    | (?P<escape>{_ESCAPE})
    | (?P<set>\[\^?+\]?+(?:\[:\^?[a-z]+:\]|\\.|[^\]])*+\])
    | (?P<flags>\(\?[imsU]*(?:-[imsU]+)?[:)])
    | (?P<group>\((?:\?P?<\w+>|\?)?)
    | (?P<repeat>(?:[*+?]|\{{[0-9]+(?:,[0-9]*)?\}})\??\+?)
    | (?P<other>.)""",
    re.DOTALL | re.VERBOSE,
)
# Each pair of characters is a range.
_NAMED = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\x00\x7f",
    "blank": "\t\t  ",
    "cntrl": "\x00\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
}
_SHORTHANDS = {"d": _NAMED["digit"], "w": _NAMED["word"], "s": "\t\n\f\r  "}
_ANCHORS = {r"\A": r"\A", r"\z": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)"}
_MOST_REPEATS = 1000


@functools.lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> re.Pattern[str]:
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise refusal(f"a pattern may have at most {MAX_PATTERN_CHARACTERS:,} characters.")
    try:
        return re.compile(_translate(pattern))
    except re.error as error:
        raise ValueError(f"{quote(pattern)} is not a valid pattern: {error.msg}.") from None


def _translate(pattern: str) -> str:
    # RE2 may switch flags anywhere, so they are tracked for each open group and applied to each atom.
    groups = [frozenset[str]()]
    parts = []
    for token in _TOKEN.finditer(pattern):
        kind, text = token.lastgroup, token[0]
        if kind == "flags":
            added, _, removed = text[2:-1].partition("-")
            flags = (groups.pop() if text.endswith(")") else groups[-1]).union(added).difference(removed)
            groups.append(flags)
            parts.append("(?:" if text.endswith(":") else "")
        elif kind == "group":
            if text == "(?":
                raise re.error("RE2 has no lookahead, lookbehind or other (? form but flags and names")
            groups.append(groups[-1])
            parts.append(text.replace("(?<", "(?P<"))
        elif text in (")", "|"):
            del groups[max(1, len(groups) - (text == ")")) :]
            parts.append(text)
        elif kind == "repeat":
            parts.append(_repeat(text, is_swapped="U" in groups[-1]))
        else:
            atoms = map(re.escape, text[2:].removesuffix(r"\E")) if kind == "quoted" else [_atom(text, groups[-1])]
            # Unicode folding would let \W match "k", by way of the Kelvin sign.
            folding = "ai" if text.isascii() and not re.search(r"\\[pPx]", text) else "i"
            parts += (f"(?{folding}:{atom})" if "i" in groups[-1] else atom for atom in atoms)
    return "".join(parts)


def _repeat(text: str, *, is_swapped: bool) -> str:
    if len(text) > 1 and text.endswith("+"):
        raise re.error("multiple repeat")
    if any(len(count) > 4 or int(count) > _MOST_REPEATS for count in re.findall("[0-9]+", text)):
        raise re.error(f"a count may be at most {_MOST_REPEATS}")
    if not is_swapped:
        return text
    return text[:-1] if len(text) > 1 and text.endswith("?") else text + "?"


def _atom(text: str, flags: frozenset[str]) -> str:
    if text in ("^", "$"):
        return f"(?m:{text})" if "m" in flags else r"(?:\A)" if text == "^" else r"(?:\Z)"
    if text == ".":
        return "(?s:.)" if "s" in flags else "."
    if text == "[":
        raise re.error('a "[" is never closed')
    if text.startswith("["):
        opening = "[^" if text.startswith("[^") else "["
        return opening + _class_body(_CLASS_ITEM.findall(text[len(opening) : -1])) + "]"
    return _ANCHORS.get(text) or (f"[{_class_item(text)}]" if text.startswith("\\") else re.escape(text))


def _class_body(items: list[str]) -> str:
    parts, position = [], 0
    while position < len(items):
        is_range = items[position + 1 : position + 2] == ["-"] and position + 2 < len(items)
        if is_range and not re.fullmatch(r"\[:.*|\\[dDsSwWpP].*", items[position]):
            parts.append(f"{_class_item(items[position])}-{_class_item(items[position + 2])}")
            position += 3
        else:
            parts.append(_class_item(items[position]))
            position += 1
    return "".join(parts)


def _class_item(item: str) -> str:
    if item.startswith("[:"):
        if (name := item.strip("[:^]")) not in _NAMED:
            raise re.error(f"no character class is named {name}")
        return _ranges(_NAMED[name], negated="^" in item)
    if not item.startswith("\\"):
        return re.escape(item)
    letter, rest = item[1:2], item[2:].strip("{}")
    if letter.lower() in _SHORTHANDS:
        return _ranges(_SHORTHANDS[letter.lower()], negated=letter.isupper())
    if letter in ("p", "P"):
        return _ranges(_category(rest.lstrip("^")), negated=letter.isupper() != rest.startswith("^"))
    if letter == "0" or (rest and letter in "x123"):
        return f"\\U{int(rest, 16) if letter == 'x' else int(item[1:], 8):08x}"
    if not letter or not letter.isascii() or (letter.isalnum() and letter not in "afnrtv"):
        raise re.error(f"RE2 has no escape {item}")
    return item


def _ranges(bounds: str, *, negated: bool) -> str:
    codes = list(map(ord, bounds))
    if negated:
        codes = [0, *(code + (1 if index % 2 else -1) for index, code in enumerate(codes)), sys.maxunicode]
    pairs: Iterable[tuple[int, int]] = zip(codes[::2], codes[1::2], strict=True)
    return "".join(f"\\U{low:08x}-\\U{high:08x}" for low, high in pairs if low <= high)


def _category(name: str) -> str:
    if not re.fullmatch("[CLMNPSZ][a-z]?", name):
        raise refusal(r"\p works with general categories, such as \p{Lu}, but not with scripts.")
    runs = itertools.pairwise([*_category_starts(), (sys.maxunicode + 1, "")])
    return "".join(chr(start) + chr(end - 1) for (start, category), (end, _) in runs if category.startswith(name))


@functools.cache
def _category_starts() -> list[tuple[int, str]]:
    starts, code = [], 0
    for category, run in itertools.groupby(map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))):
        starts.append((code, category))
        code += len(list(run))
    return starts
