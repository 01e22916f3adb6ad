"""Builds the syntax of a string or heredoc from its pieces: strip markers, indentation and directives."""

from collections.abc import Callable, Iterator, Sequence

from .errors import Span, mistake, refusal
from .limits import MAX_DEPTH, TOO_DEEP
from .nodes import Conditional, Expression, Literal, Loop, Template, TemplateFor
from .scanner import Token
from .types import STRING
from .values import Value, string

ParseExpression = Callable[[Sequence[Token], int], Expression]


def build_template(token: Token, parse: ParseExpression, depth: int) -> Expression:
    pieces = list(token.pieces)
    for index, piece in enumerate(pieces):
        if piece.kind == "text":
            continue
        written = piece.span.text
        if written[2] == "~" and index > 0:
            before = pieces[index - 1]
            pieces[index - 1] = before._replace(text=before.text.rstrip())
        if written[-2] == "~" and index + 1 < len(pieces):
            after = pieces[index + 1]
            pieces[index + 1] = after._replace(text=after.text.lstrip())
    if token.kind == "heredoc" and token.span.source.text.startswith("<<-", token.span.start):
        _dedent(pieces)
    if token.kind != "template" and all(piece.kind == "text" for piece in pieces):
        return Literal(token.span, string("".join(piece.text for piece in pieces), token.span))
    template, _ = _Builder(iter(pieces), parse).until((), token.span, depth)
    # "${x}" alone is x itself, whatever its type.
    return template.parts[0] if len(pieces) == 1 else template


def _dedent(pieces: list[Token]) -> None:
    indents: dict[int, int] = {}
    starts_line = True
    for index, piece in enumerate(pieces):
        text = piece.text if piece.kind == "text" else "$"
        is_blank_line = text.isspace() and text.endswith("\n")
        if starts_line and not is_blank_line:
            indents[index] = len(text) - len(text.lstrip())
        starts_line = text.endswith("\n")
    margin = min(indents.values(), default=0)
    for index in indents:
        pieces[index] = pieces[index]._replace(text=pieces[index].text[margin:])


class _Builder:
    def __init__(self, pieces: Iterator[Token], parse: ParseExpression) -> None:
        self._pieces = pieces
        self._parse = parse

    def until(self, closers: tuple[str, ...], span: Span, depth: int) -> tuple[Template, str]:
        """The parts up to one of the closing directives, and which of them it was."""
        if depth > MAX_DEPTH:
            raise refusal(TOO_DEEP, span)
        parts: list[Expression] = []
        for piece in self._pieces:
            if piece.kind == "text":
                parts.append(Literal(piece.span, Value(STRING, piece.text, piece.span)))
                continue
            tokens = [token for token in piece.pieces if token.kind != "newline"]
            if len(tokens) == 1:
                escaped = piece.kind[0] + piece.kind
                raise mistake(f'this is empty. Fill it, or write "{escaped}" for plain text.', piece.span)
            word = tokens[0].span.text
            if piece.kind == "${":
                parts.append(self._parse(piece.pieces, depth + 1))
            elif word in closers and len(tokens) == 2:
                return Template(span, tuple(parts)), word
            else:
                parts.append(self._directive(word, piece, tokens, depth + 1))
        if closers:
            raise mistake(f'this directive is never closed. Add "%{{ {closers[-1]} }}".', span)
        return Template(span, tuple(parts)), ""

    def _directive(self, word: str, insert: Token, tokens: list[Token], depth: int) -> Expression:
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


def _after(insert: Token, keyword: Token) -> Sequence[Token]:
    return insert.pieces[insert.pieces.index(keyword) + 1 :]
