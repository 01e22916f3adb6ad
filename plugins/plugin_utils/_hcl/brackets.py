"""Pairs up brackets before parsing, so that a mistake inside a pair cannot hide what follows it."""

from collections.abc import Iterable

from .errors import HclError, Problem, mistake, quote, refusal
from .limits import MAX_DEPTH, TOO_DEEP
from .scanner import Token
from .tokens import LEFTOVER, OPERAND_ENDS

_CLOSERS = {"{": "}", "[": "]", "(": ")"}


def nest(tokens: Iterable[Token], problems: list[Problem]) -> list[Token]:
    """Moves what follows each opening bracket, up to and with its closer, into that bracket's token."""
    levels: list[list[Token]] = [[]]
    openings: list[Token] = []
    pairs: list[tuple[Token, Token]] = []
    for token in tokens:
        opening = openings[-1] if openings else None
        if token.kind == "..." and _is_left_over(opening, levels[-1]):
            problems.append(Problem(token.span, LEFTOVER))
        elif token.kind in _CLOSERS:
            openings.append(token)
            levels.append([])
            if len(levels) > MAX_DEPTH:
                raise refusal(TOO_DEEP, token.span)
        elif opening and token.kind == _CLOSERS[opening.kind]:
            pairs.append((openings.pop(), token))
            inside = (*levels.pop(), token)
            levels[-1].append(opening._replace(inside=inside))
        elif token.kind in _CLOSERS.values() or (opening and token.kind == "end"):
            raise _unbalanced(opening, token, pairs)
        else:
            levels[-1].append(token)
    return levels[0]


def _is_left_over(opening: Token | None, before: list[Token]) -> bool:
    """Whether a "..." can be dropped. In a call or a loop it has a meaning, and after "=" the parser reports it."""
    written = (token for token in before if token.kind != "newline")
    if opening and (opening.kind == "(" or next(written, opening).span.text == "for"):
        return not before or before[-1].kind not in (*OPERAND_ENDS, "newline")
    return not before or before[-1].kind not in ("=", ":")


def _unbalanced(opening: Token | None, found: Token, pairs: list[tuple[Token, Token]]) -> HclError:
    if opening is None:
        return mistake(f"this {quote(found.kind)} closes nothing. Remove it, or add what it should close.", found.span)
    instead = "" if found.kind == "end" else f': line {found.span.line} has "{found.kind}" instead'
    # A missing closer makes later ones pair up wrongly. The first pair whose indents disagree shows where it was.
    for opener, closer in pairs:
        if opener.span.start > opening.span.start and closer.span.column - 1 == _indent(closer) < _indent(opener):
            opening, instead = opener, ""
            break
    message = f'this "{opening.kind}" is never closed{instead}. Add the missing "{_CLOSERS[opening.kind]}".'
    return mistake(message, opening.span)


def _indent(token: Token) -> int:
    span = token.span
    line_start = span.start - span.column + 1
    before = span.source.text[line_start : min(span.start, line_start + 200)]
    return len(before) - len(before.lstrip())
