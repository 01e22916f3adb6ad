"""A place among tokens, and the words for a token that does not belong there."""

from collections.abc import Iterable

from .errors import HclError, Problem, Span, mistake, quote
from .scanner import Token

ATOMS = ("name", "number", "string", "heredoc")
OPERAND_ENDS = (*ATOMS, "{", "(", "[", ".*", "[*]", "...")  # an opening bracket stands for its whole pair
LEFTOVER = 'this "..." is left over. Remove it, or write the part that it stands for.'


class Tokens:
    """The tokens of a file, or of one pair of brackets. The last is the end or the closer."""

    def __init__(
        self, before: Token, tokens: Iterable[Token], problems: list[Problem], *, keep_lines: bool = False
    ) -> None:
        self._rest = (token for token in tokens if keep_lines or token.kind != "newline")
        self._problems = problems
        self.previous = before
        self.next = next(self._rest)

    def take(self) -> Token:
        self.previous, self.next = self.next, next(self._rest, self.next)
        return self.previous

    def take_atom(self) -> Token:
        if self.next.kind not in ATOMS:
            raise self.unexpected()
        return self.take()

    def skip(self, kind: str) -> bool:
        """Takes the next token if it is this symbol or keyword."""
        found = self.next.span.text == kind if kind in ("for", "in", "if") else self.next.kind == kind
        if found:
            self.next = self.next._replace(kind=kind)
            self.take()
        return found

    def expect(self, kind: str) -> None:
        if not self.skip(kind):
            raise self.unexpected()

    def since(self, first: Token) -> Span:
        last = self.previous.inside[-1] if self.previous.inside else self.previous
        return Span(first.span.source, first.span.start, last.span.end)

    def unexpected(self) -> HclError:
        kind, text = self.next.kind, quote(self.next.span.text)
        after_operand = self.previous.kind in OPERAND_ENDS
        if kind in ("newline", "end") and after_operand:
            message = 'something is missing here. An attribute is written "name = value".'
        elif kind in ("newline", "end"):
            message = (
                f"a value must follow {quote(self.previous.span.text)}. To go on in the next line, use parentheses."
            )
        elif self.previous.kind == "newline":
            message = f"a line cannot start with {text}. To continue the line above, put both in parentheses."
        elif kind == "...":
            message = LEFTOVER
        elif not after_operand:
            message = f"a value is missing before {text}."
        elif kind in (*ATOMS, "{"):
            message = "a comma or an operator is missing before this."
        elif kind == ":":
            message = '":" does not belong here. An attribute is written "name = value".'
        elif kind == "=":
            message = '"=" does not belong here. Compare with "==", and put each attribute on its own line.'
        else:
            message = f"{text} is not expected here. Remove it, or finish the expression before it."
        return mistake(message, self.next.span)
