"""Functions that take regular expressions."""

import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import quote, refusal
from ..limits import MAX_PATTERN_SECONDS, check_size
from ..types import STRING, Type, object_type
from ..values import Value, list_of, null, object_of, string, tuple_of
from .re2 import compile_pattern
from .signature import Function, text


@contextmanager
def _time_limit() -> Iterator[None]:
    """Python's matcher backtracks, unlike RE2, and only a signal can stop it. Ansible's own timeouts use SIGALRM."""

    def stop(*_: object) -> None:
        raise refusal(f"this pattern needs more than {MAX_PATTERN_SECONDS} second. Avoid nested repeats, as in (a+)+.")

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_PATTERN_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def _matches(pattern: re.Pattern[str], words: str) -> Iterator[re.Match[str]]:
    """As Go finds them: an empty match right after another match does not count."""
    position, previous_end = 0, -1
    while position <= len(words) and (match := pattern.search(words, position)):
        if match.end() > previous_end:
            yield match
        previous_end = match.end()
        position = previous_end + (not match[0])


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


@_time_limit()
def _regex(source: str, words: str) -> Value:
    pattern = compile_pattern(source)
    _result_type(pattern)
    match = pattern.search(words)
    if not match:
        raise ValueError(f"{quote(source)} matches no part of {quote(words)}. To test for a match, wrap it in can().")
    return _captures(match)


@_time_limit()
def _regexall(source: str, words: str) -> Value:
    pattern = compile_pattern(source)
    return list_of(_result_type(pattern), map(_captures, _matches(pattern, words)))


def _replace(words: str, search: str, replacement: str) -> str:
    if len(search) > 1 and search.startswith("/") and search.endswith("/"):
        return _replace_pattern(words, search[1:-1], replacement)
    check_size(characters=words.count(search) * len(replacement))
    return words.replace(search, replacement)


@_time_limit()
def _replace_pattern(words: str, source: str, replacement: str) -> str:
    # Text and references take turns: "a$1" gives ["a", "$1", ""].
    template = re.split(r"(\$\$|\$\w+|\$\{\w+\})", replacement)
    pieces, position, length = [], 0, 0
    for match in _matches(compile_pattern(source), words):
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
    "regex": Function(_regex, text, text),
    "regexall": Function(_regexall, text, text),
    "replace": Function(_replace, text, text, text),
}
