"""Builds the syntax of a string or heredoc from its pieces: strip markers, indentation and directives."""

from collections.abc import Callable, Iterator

from .errors import Span, mistake, refusal
from .limits import MAX_DEPTH, TOO_DEEP
from .nodes import Conditional, Expression, Literal, Loop, Template, TemplateFor
from .scanner import Insert, Text, Token
from .types import STRING
from .values import Value, string

ParseExpression = Callable[[list[Token], int], Expression]


def build_template(token: Token, parse: ParseExpression, depth: int) -> Expression:
    pieces = _stripped(list(token.pieces))
    if token.kind == "heredoc" and token.span.source.text.startswith("<<-", token.span.start):
        pieces = _dedented(pieces)
    texts = [piece.text for piece in pieces if isinstance(piece, Text)]
    if len(texts) == len(pieces) and token.kind != "template":
        return Literal(token.span, string("".join(texts), token.span))
    template, _ = _Builder(iter(pieces), parse).until((), token.span, depth)
    # "${x}" alone is x itself, whatever its type.
    return template.parts[0] if len(pieces) == 1 else template


def _stripped(pieces: list[Text | Insert]) -> list[Text | Insert]:
    for index, piece in enumerate(pieces):
        if isinstance(piece, Insert):
            text = piece.span.text
            if text[2] == "~" and index > 0 and isinstance(before := pieces[index - 1], Text):
                pieces[index - 1] = before._replace(text=before.text.rstrip())
            if text[-2] == "~" and index + 1 < len(pieces) and isinstance(after := pieces[index + 1], Text):
                pieces[index + 1] = after._replace(text=after.text.lstrip())
    return pieces


def _dedented(pieces: list[Text | Insert]) -> list[Text | Insert]:
    indents: dict[int, int] = {}
    starts_line = True
    for index, piece in enumerate(pieces):
        text = piece.text if isinstance(piece, Text) else "$"
        is_blank_line = text.isspace() and text.endswith("\n")
        if starts_line and not is_blank_line:
            indents[index] = len(text) - len(text.lstrip())
        starts_line = text.endswith("\n")
    margin = min(indents.values(), default=0)
    return [
        piece._replace(text=piece.text[margin:]) if index in indents and isinstance(piece, Text) else piece
        for index, piece in enumerate(pieces)
    ]


class _Builder:
    def __init__(self, pieces: Iterator[Text | Insert], parse: ParseExpression) -> None:
        self._pieces = pieces
        self._parse = parse

    def until(self, closers: tuple[str, ...], span: Span, depth: int) -> tuple[Template, str]:
        """The parts up to one of the closing directives, and which of them it was."""
        if depth > MAX_DEPTH:
            raise refusal(TOO_DEEP, span)
        parts: list[Expression] = []
        for piece in self._pieces:
            if isinstance(piece, Text):
                parts.append(Literal(piece.span, Value(STRING, piece.text, piece.span)))
                continue
            tokens = [token for token in piece.tokens if token.kind != "newline"]
            if len(tokens) == 1:
                opening = piece.span.text[:2]
                raise mistake(f'this is empty. Fill it, or write "{opening[0]}{opening}" for plain text.', piece.span)
            word = tokens[0].span.text
            if piece.span.text.startswith("$"):
                parts.append(self._parse(piece.tokens, depth + 1))
            elif word in closers and len(tokens) == 2:
                return Template(span, tuple(parts)), word
            else:
                parts.append(self._directive(word, piece, tokens, depth + 1))
        if closers:
            raise mistake(f'this directive is never closed. Add "%{{ {closers[-1]} }}".', span)
        return Template(span, tuple(parts)), ""

    def _directive(self, word: str, insert: Insert, tokens: list[Token], depth: int) -> Expression:
        span = insert.span
        if word == "if":
            condition = self._parse(_after(insert, tokens[0]), depth)
            if_true, closer = self.until(("else", "endif"), span, depth)
            if_false = self.until(("endif",), span, depth)[0] if closer == "else" else Template(span, ())
            return Conditional(span, condition, if_true, if_false)
        if word == "for":
            count = 3 if len(tokens) > 2 and tokens[2].kind == "," else 1
            names, keyword = tokens[1 : count + 1 : 2], tokens[min(count + 1, len(tokens) - 1)]
            if keyword.span.text != "in" or any(name.kind != "name" for name in names):
                raise mistake('write this as "%{ for item in items }" or "%{ for key, item in items }".', span)
            collection = self._parse(_after(insert, keyword), depth)
            loop = Loop(names[0].span.text if count == 3 else None, names[-1].span.text, collection)
            return TemplateFor(span, loop, self.until(("endfor",), span, depth)[0])
        if word in ("else", "endif", "endfor"):
            raise mistake(f'this "{word}" must stand alone and match an open "if" or "for". Check their order.', span)
        raise mistake('a directive is if, else, endif, for or endfor. For plain text, write "%%{".', span)


def _after(insert: Insert, keyword: Token) -> list[Token]:
    return insert.tokens[insert.tokens.index(keyword) + 1 :]
