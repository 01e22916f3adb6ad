"""Functions that take regular expressions, which are RE2's as in Terraform."""

import re
import sys
from collections.abc import Iterator
from typing import cast

from ..convert import require
from ..errors import quote, refusal
from ..limits import MAX_PATTERN_CHARACTERS, MAX_PATTERN_WORK, check_size
from ..types import STRING, Type, object_type
from ..values import Value, list_of, null, object_of, string, tuple_of
from .signature import Function, text

_SHORT_TEXT = 10_000
_PLAIN_REASONS = {
    "invalid perl operator": "RE2 has no lookahead, lookbehind or other (? form but flags and names",
    "invalid repetition size": "a count may be at most 1000, and a range must rise",
    "missing ]": 'a "[" is never closed',
}


def _compile(source: str, words: str) -> re.Pattern[str]:
    if len(source) > MAX_PATTERN_CHARACTERS:
        raise refusal(f"a pattern may have at most {MAX_PATTERN_CHARACTERS:,} characters.")
    try:
        import re2
    except ImportError:
        message = f"patterns need the library google-re2. Install it: {sys.executable} -m pip install google-re2"
        raise refusal(message) from None
    options = re2.Options()
    options.log_errors = False
    try:
        pattern = re2.compile(source, options)  # type: ignore[no-untyped-call]
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise ValueError(
            f"{quote(source)} is not a valid pattern: {_PLAIN_REASONS.get(reason.partition(':')[0], reason)}."
        ) from None
    if pattern.programsize * len(words) > MAX_PATTERN_WORK:
        raise refusal("this pattern is too large for so long a text. Shorten one of them.")
    return cast("re.Pattern[str]", pattern)  # It has the same methods.


def _matches(pattern: re.Pattern[str], words: str) -> Iterator[re.Match[str]]:
    """As Go finds them: an empty match right after another match does not count."""
    previous_end = -1
    for match in pattern.finditer(words):
        if match.end() > previous_end:
            yield match
        previous_end = match.end()


def _result_type(pattern: re.Pattern[str]) -> Type:
    if not pattern.groupindex:
        return Type("tuple", (STRING,) * pattern.groups) if pattern.groups else STRING
    if len(pattern.groupindex) < pattern.groups:
        raise ValueError("name either all groups or none. Write (?:...) for a group that captures nothing.")
    return object_type(dict.fromkeys(pattern.groupindex, STRING))


def _captures(match: re.Match[str]) -> Value:
    groups = [null(STRING) if group is None else string(group) for group in match.groups()]
    if match.re.groupindex:
        return object_of((string(name), groups[position - 1]) for name, position in match.re.groupindex.items())
    return tuple_of(groups) if groups else string(match[0])


def _regex(written: Value, words: str) -> Value:
    source = written.data
    # So that a release needs no RE2, our own schemas keep to patterns that mean the same to Python's matcher.
    # That one backtracks, so it gets no long text, and its "$" would allow a last line end.
    if written.origin and written.origin.source.is_built_in and len(words) <= _SHORT_TEXT:
        pattern = re.compile(re.sub(r"\$$", r"\\Z", source), re.ASCII)
    else:
        pattern = _compile(source, words)
    _result_type(pattern)
    match = pattern.search(words)
    if not match:
        raise ValueError(f"{quote(source)} matches no part of {quote(words)}. To test for a match, wrap it in can().")
    return _captures(match)


def _regexall(source: str, words: str) -> Value:
    pattern = _compile(source, words)
    return list_of(_result_type(pattern), map(_captures, _matches(pattern, words)))


def _replace(words: str, search: str, replacement: str) -> str:
    if not (len(search) > 1 and search.startswith("/") and search.endswith("/")):
        check_size(characters=words.count(search) * len(replacement))
        return words.replace(search, replacement)
    # Text and references take turns: "a$1" gives ["a", "$1", ""].
    template = re.split(r"(\$\$|\$\w+|\$\{\w+\})", replacement)
    pieces, position, length = [], 0, 0
    for match in _matches(_compile(search[1:-1], words), words):
        pieces.append(words[position : match.start()])
        position = match.end()
        for index, part in enumerate(template):
            pieces.append(_referenced(match, part) if index % 2 else part)
            length += len(pieces[-1])
            check_size(characters=length)
    return "".join(pieces) + words[position:]


def _referenced(match: re.Match[str], reference: str) -> str:
    if reference == "$$":
        return "$"
    name = reference.strip("${}")
    try:
        return match[int(name) if re.fullmatch("0|[1-9][0-9]{0,8}", name) else name] or ""
    except IndexError:
        return ""


FUNCTIONS = {
    "regex": Function(_regex, lambda source: require(source, STRING), text),
    "regexall": Function(_regexall, text, text),
    "replace": Function(_replace, text, text, text),
}
