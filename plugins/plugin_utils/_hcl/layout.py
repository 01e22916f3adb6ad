"""Settles what brackets, line ends and keywords mean, which in HCL depends on where they stand.

python-hcl2's grammar is too strict about them in some places and too lax in others. So a line end that means nothing is
dropped here, a keyword is told apart from a name, and each object or block body becomes one token that holds its items.
"""

from dataclasses import dataclass, field

from .errors import HclError, Problem, mistake, quote, refusal
from .limits import MAX_DEPTH, TOO_DEEP
from .scanner import Token

_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_OPERAND_ENDS = frozenset({"name", "number", "string", "heredoc", "object", "body", ")", "]", "}", ".*", "[*]", "..."})
_LEFTOVER = 'this "..." is left over. Remove it, or write the part that it stands for.'


@dataclass
class _Frame:
    kind: str  # "body", "object", "for" or "group"
    opening: Token | None = None
    start: int = 0  # where its current item starts among the settled tokens
    items: list[list[Token]] = field(default_factory=list)
    in_value: bool = False


class Layout:
    def __init__(self, problems: list[Problem], *, is_file: bool) -> None:
        self._problems = problems
        self._frames = [_Frame("body" if is_file else "group")]
        self._settled: list[Token] = []
        self._pairs: list[tuple[Token, Token]] = []

    def settle(self, tokens: list[Token]) -> list[Token]:
        """A file gives a single "body"."""
        for token in tokens:
            if token.kind in _CLOSERS:
                self._open(token)
            elif token.kind in ("}", "]", ")", "end"):
                self._close(token)
            elif token.kind == "newline":
                self._end_line(token)
            elif token.kind == "name":
                self._name(token)
            else:
                self._other(token)
        return self._settled

    def _previous(self, back: int = 1) -> str:
        return self._settled[-back].kind if len(self._settled) >= back else "newline"

    def _open(self, token: Token) -> None:
        frame = self._frames[-1]
        kind = "object" if token.kind == "{" else "group"
        if kind == "object" and not frame.in_value:
            if frame.kind == "body":
                kind = "body"
            elif frame.kind == "object" and self._previous() in ("name", "string"):
                key = self._settled[-1].span
                message = f'inside an object, a key needs "=". Write "{key.text} = {{".'
                self._problems.append(Problem(key, message))
                self._other(Token("=", token.span))
        self._settled.append(token)
        self._frames.append(_Frame(kind, token, len(self._settled)))
        if len(self._frames) > MAX_DEPTH:
            raise refusal(TOO_DEEP, token.span)

    def _close(self, token: Token) -> None:
        frame = self._frames[-1]
        opening = frame.opening
        if token.kind != (_CLOSERS[opening.kind] if opening else "end"):
            raise self._unbalanced(opening, token)
        if opening:
            self._pairs.append((opening, token))
        if frame.kind in ("body", "object"):
            self._end_item(token)
            span = self._settled.pop().span.to(token.span) if opening else token.span
            token = Token(frame.kind, span, items=tuple(frame.items))
        self._frames.pop()
        self._settled.append(token)

    def _end_line(self, token: Token) -> None:
        frame = self._frames[-1]
        if frame.kind == "body" or (frame.kind == "object" and len(self._settled) > frame.start):
            self._end_item(token)

    def _end_item(self, token: Token) -> None:
        frame = self._frames[-1]
        frame.items.append([*self._settled[frame.start :], Token("end", token.span)])
        del self._settled[frame.start :]
        frame.in_value = False

    def _name(self, token: Token) -> None:
        frame, word = self._frames[-1], token.span.text
        if word == "for" and self._previous() in ("[", "{") and frame.kind != "body" and not frame.items:
            frame.kind = "for"
            token = Token(word, token.span)
        elif word in ("in", "if") and frame.kind == "for" and self._previous() in _OPERAND_ENDS:
            token = Token(word, token.span)
        self._settled.append(token)

    def _other(self, token: Token) -> None:
        frame = self._frames[-1]
        if token.kind == "...":
            in_call = frame.opening is not None and frame.opening.kind == "("
            if self._previous() not in _OPERAND_ENDS or not (in_call or frame.kind == "for"):
                self._problems.append(Problem(token.span, _LEFTOVER))
                if self._previous() in ("=", ":"):
                    self._settled.append(Token("name", token.span))
                return
        if token.kind in ("!", "-") and self._previous() in ("!", "-") and self._previous(2) not in _OPERAND_ENDS:
            # The grammar takes one prefix operator, so a run of them travels as one token.
            self._settled[-1] = Token("!", self._settled[-1].span.to(token.span))
            return
        if token.kind == "," and frame.kind == "object":
            self._end_item(token)
            return
        frame.in_value |= token.kind in ("=", ":")
        self._settled.append(token)

    def _unbalanced(self, opening: Token | None, found: Token) -> HclError:
        if opening is None:
            return mistake(
                f"this {quote(found.kind)} closes nothing. Remove it, or add what it should close.", found.span
            )
        # A missing closer makes later ones pair up wrongly. The first pair whose indents disagree shows where it was.
        for opener, closer in self._pairs:
            if opener.span.start > opening.span.start and closer.span.column - 1 == _indent(closer) < _indent(opener):
                opening = opener
                break
        else:
            if found.kind != "end":
                message = f'this "{opening.kind}" is never closed: line {found.span.line} has "{found.kind}" instead.'
                return mistake(f'{message} Add the missing "{_CLOSERS[opening.kind]}".', opening.span)
        return mistake(
            f'this "{opening.kind}" is never closed. Add the missing "{_CLOSERS[opening.kind]}".', opening.span
        )


def _indent(token: Token) -> int:
    span = token.span
    line_start = span.start - span.column + 1
    before = span.source.text[line_start : min(span.start, line_start + 200)]
    return len(before) - len(before.lstrip())


def unexpected(tokens: list[Token], index: int) -> HclError:
    """Says in plain words why the grammar stopped at a token."""
    token, previous = tokens[index], tokens[max(index - 1, 0)]
    text = token.span.text
    after_operand = index > 0 and previous.kind in _OPERAND_ENDS
    if text == "\n" or token.kind == "end":
        if after_operand:
            message = 'something is missing here. An attribute is written "name = value".'
        else:
            message = f"a value must follow {quote(previous.span.text)}. To go on in the next line, use parentheses."
    elif index == 0 or previous.span.text == "\n":
        message = f"a line cannot start with {quote(text)}. To continue the line above, put both in parentheses."
    elif token.kind == "...":
        message = _LEFTOVER
    elif after_operand and token.kind in ("name", "number", "string", "heredoc", "object", "{"):
        message = "a comma or an operator is missing before this."
    elif token.kind == ":" and after_operand:
        message = '":" does not belong here. An attribute is written "name = value".'
    elif token.kind == "=" and after_operand:
        message = '"=" does not belong here. Compare with "==", and put each attribute on its own line.'
    elif after_operand:
        message = f"{quote(text)} is not expected here. Remove it, or finish the expression before it."
    else:
        message = f"a value is missing before {quote(text)}."
    return mistake(message, token.span)
