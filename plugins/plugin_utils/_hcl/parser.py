"""Parses HCL by recursive descent, and its operators by precedence."""

import unicodedata
from collections.abc import Iterator

from . import nodes, numbers
from .brackets import nest
from .errors import HclError, Problem, Source, Span, mistake, quote, refusal
from .limits import MAX_DEPTH, MAX_TEMPLATE_TOKENS, TOO_DEEP
from .nodes import Expression
from .scanner import Scanner, Token
from .templates import build_template
from .tokens import Tokens
from .types import ANY, BOOL, NUMBER
from .values import Value, stand_in, string

_Entry = tuple[Expression, Expression]

_LOOSEST_FIRST = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%"))
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LOOSEST_FIRST) for symbol in symbols}
_KEYWORDS = {"true": (BOOL, True), "false": (BOOL, False), "null": (ANY, None)}
_LINE_ENDS = ("newline", "end")
_ENTRY_ENDS = ("newline", ",", "}")


def parse(source: Source, problems: list[Problem]) -> nodes.Body:
    """Slips that leave the file's structure plain go to `problems`, so that checking can go on. Others are raised."""
    tokens = nest(Scanner(source, problems).tokens(), problems)
    return _Parser(problems).body(Span(source, 0, 0), tokens)


def parse_template(source: Source, problems: list[Problem]) -> Expression:
    return build_template(Scanner(source, problems, MAX_TEMPLATE_TOKENS).template(), _Parser(problems).inserted, 0)


class _Parser:
    def __init__(self, problems: list[Problem]) -> None:
        self._problems = problems

    def body(self, opening: Span, inside: list[Token]) -> nodes.Body:
        tokens = Tokens(Token("newline", opening), inside, keep_lines=True)
        statements = []
        while tokens.next.kind != "end":
            if not tokens.skip("newline"):
                statements.append(self._statement(tokens))
        return nodes.Body(
            tuple(each for each in statements if isinstance(each, nodes.Attribute)),
            tuple(each for each in statements if isinstance(each, nodes.Block)),
        )

    def _statement(self, tokens: Tokens) -> nodes.Attribute | nodes.Block:
        first = tokens.take_atom()
        if not tokens.skip("="):
            block = self._block(first, tokens)
            self._end_line(tokens)
            return block
        name = _as_name(first)
        try:
            value = self._expression(tokens, 0)
            self._end_line(tokens)
        except HclError as error:
            value = self._give_up(error, name.span, tokens, _LINE_ENDS)
        return nodes.Attribute(name, value)

    def _end_line(self, tokens: Tokens) -> None:
        if tokens.next.kind not in _LINE_ENDS:
            second = tokens.next
            self._statement(tokens)  # if it is none, that is the mistake to report
            raise mistake("start a new line here, or put an operator before this.", second.span)

    def _give_up(self, error: HclError, name: Span, tokens: Tokens, ends: tuple[str, ...]) -> Expression:
        """Reports a mistake in the value of `name = ...`, and goes on after it."""
        self._problems += error.problems
        while tokens.next.kind not in ends:
            tokens.take()
        return nodes.Literal(name, stand_in(name))

    def _block(self, kind: Token, tokens: Tokens) -> nodes.Block:
        labels = []
        while tokens.next.kind != "{":
            labels.append(tokens.take_atom())
        opening = tokens.take()
        *inside, closer = opening.inside
        if line_ends := [index for index, token in enumerate(inside) if token.kind == "newline"]:
            message = "in a block of several lines, the braces share a line with no attribute. Add a line break."
            for line in filter(None, (inside[: line_ends[0]], inside[line_ends[-1] + 1 :])):
                self._problems.append(Problem(line[0].span, message))
        body = self.body(opening.span, [*inside, closer._replace(kind="end")])
        return nodes.Block(_as_name(kind), tuple(map(self._label, labels)), body)

    def _label(self, token: Token) -> nodes.Name:
        label = _as_text(token) if token.kind == "name" else self._atom(token, 0)
        if not isinstance(label, nodes.Literal) or not isinstance(label.value.data, str):
            raise mistake('a label is plain text. For an attribute, put "=" after its name.', label.span)
        return nodes.Name(label.span, label.value.data)

    def inserted(self, inside: list[Token], depth: int) -> Expression:
        """The inside of ${ }, or the expression of a directive."""
        return self._whole(Tokens(Token("start", inside[0].span), nest(inside, self._problems)), "end", depth)

    def _whole(self, tokens: Tokens, closer: str, depth: int) -> Expression:
        expression = self._expression(tokens, depth)
        tokens.expect(closer)
        return expression

    def _expression(self, tokens: Tokens, depth: int) -> Expression:
        first = tokens.next
        if depth > MAX_DEPTH:
            raise refusal(TOO_DEEP, first.span)
        condition = self._operations(tokens, 0, depth)
        if not tokens.skip("?"):
            return condition
        if_true = self._whole(tokens, ":", depth + 1)
        if_false = self._expression(tokens, depth + 1)
        return nodes.Conditional(tokens.since(first), condition, if_true, if_false)

    def _operations(self, tokens: Tokens, loosest: int, depth: int) -> Expression:
        first, left, rest = tokens.next, self._unary(tokens, depth), []
        while (level := _PRECEDENCE.get(tokens.next.kind, -1)) >= loosest:
            rest.append((tokens.take().kind, self._operations(tokens, level + 1, depth)))
        return nodes.Operations(tokens.since(first), left, tuple(rest)) if rest else left

    def _unary(self, tokens: Tokens, depth: int) -> Expression:
        first, operators = tokens.next, ""
        while tokens.next.kind in ("!", "-"):
            operators += tokens.take().kind
        operand = self._traversal(tokens, depth)
        return nodes.Unary(tokens.since(first), operators, operand) if operators else operand

    def _traversal(self, tokens: Tokens, depth: int) -> Expression:
        first, start, steps = tokens.next, self._term(tokens, depth), []
        while tokens.next.kind in (".", "[", ".*", "[*]"):
            steps.append(self._step(tokens, depth))
        if sum(step.key is None for step in steps) > MAX_DEPTH:
            raise refusal(TOO_DEEP, tokens.since(first))
        return nodes.Traversal(tokens.since(first), start, tuple(steps)) if steps else start

    def _step(self, tokens: Tokens, depth: int) -> nodes.Step:
        token = tokens.take()
        if token.kind == "[":
            return nodes.Step(tokens.since(token), "[key]", self._whole(_inside(token), "]", depth + 1))
        if token.kind != ".":
            return nodes.Step(token.span, token.kind, None)
        key = tokens.take_atom()
        if key.kind != "number":
            return nodes.Step(_as_name(key).span, ".name", _as_text(key))
        if "." in key.span.text:
            raise mistake("write these two indexes in brackets, as in [0][1].", key.span)
        return nodes.Step(key.span, ".0", self._atom(key, depth))

    def _term(self, tokens: Tokens, depth: int) -> Expression:
        if tokens.next.inside:
            opening = tokens.take()
            return self._bracketed(opening, tokens.since(opening), depth + 1)
        token = tokens.take_atom()
        if tokens.next.kind != "(":
            return self._atom(token, depth)
        inside = _inside(tokens.take())
        arguments = tuple(self._listed(inside, (")", "..."), depth + 1))
        expands_last = inside.skip("...")
        inside.expect(")")
        return nodes.Call(tokens.since(token), _as_name(token), arguments, expands_last)

    def _bracketed(self, opening: Token, span: Span, depth: int) -> Expression:
        inside = _inside(opening)
        if opening.kind == "(":
            return self._whole(inside, ")", depth)
        if inside.skip("for"):
            return self._for(inside, span, depth)
        if opening.kind == "[":
            return nodes.TupleOf(span, tuple(self._listed(inside, ("]",), depth)))
        return nodes.ObjectOf(span, tuple(self._entries(_inside(opening, keep_lines=True), depth)))

    def _atom(self, token: Token, depth: int) -> Expression:
        span = token.span
        if token.kind == "name":
            keyword = _KEYWORDS.get(span.text)
            return nodes.Literal(span, Value(*keyword, span)) if keyword else _as_name(token)
        if token.kind != "number":
            return build_template(token, self.inserted, depth)
        try:
            return nodes.Literal(span, Value(NUMBER, numbers.parse(span.text), span))
        except HclError as error:
            raise error.at(span) from None

    def _listed(self, tokens: Tokens, ends: tuple[str, ...], depth: int) -> Iterator[Expression]:
        while tokens.next.kind not in ends:
            yield self._expression(tokens, depth)
            if tokens.next.kind not in ends:
                tokens.expect(",")

    def _entries(self, tokens: Tokens, depth: int) -> Iterator[_Entry]:
        while tokens.next.kind != "}":
            if tokens.next.kind not in _ENTRY_ENDS:
                yield from self._line_of_entries(tokens, depth)
                tokens.skip(",")
            elif tokens.take().kind == ",":
                self._problems.append(
                    Problem(tokens.previous.span, "this comma follows no entry on its line. Remove it.")
                )

    def _line_of_entries(self, tokens: Tokens, depth: int) -> list[_Entry]:
        """One entry, or several where the commas between them are missing."""
        first = tokens.next
        key = self._expression(tokens, depth)
        is_bare = first.kind == "name" and tokens.previous is first
        if is_bare:
            key = _as_text(first)
        if tokens.next.kind == "{" and tokens.previous.kind in ("name", "string"):
            self._problems.append(
                Problem(key.span, f'inside an object, a key needs "=". Write "{key.span.text} = {{".')
            )
        elif not tokens.skip(":"):
            tokens.expect("=")
        try:
            entries = [(key, self._expression(tokens, depth))]
            if tokens.next.kind not in _ENTRY_ENDS:
                second = tokens.next.span
                entries += self._line_of_entries(tokens, depth)
                self._problems.append(Problem(second, f"put a comma or a new line before {quote(second.text)}."))
        except HclError as error:
            if not is_bare:
                raise
            return [(key, self._give_up(error, key.span, tokens, _ENTRY_ENDS))]
        return entries

    def _for(self, tokens: Tokens, span: Span, depth: int) -> Expression:
        closer = span.text[-1]
        if closer == "}" and tokens.next.kind in ("=", ":"):
            raise mistake('"for" starts a loop here. As a key, put it in quotes.', tokens.previous.span)
        first = _as_name(tokens.take_atom()).name
        key_name, value_name = (first, _as_name(tokens.take_atom()).name) if tokens.skip(",") else (None, first)
        tokens.expect("in")
        loop = nodes.Loop(key_name, value_name, self._whole(tokens, ":", depth))
        key = self._whole(tokens, "=>", depth) if closer == "}" else None
        value = self._expression(tokens, depth)
        grouped = key is not None and tokens.skip("...")
        condition = self._expression(tokens, depth) if tokens.skip("if") else None
        tokens.expect(closer)
        return nodes.For(span, loop, key, value, condition, grouped)


def _inside(opening: Token, *, keep_lines: bool = False) -> Tokens:
    return Tokens(Token("start", opening.span), opening.inside, keep_lines=keep_lines)


def _as_name(token: Token) -> nodes.Name:
    if token.kind != "name":
        raise mistake("a name belongs here: it starts with a letter and has no quote marks.", token.span)
    return nodes.Name(token.span, unicodedata.normalize("NFC", token.span.text))


def _as_text(token: Token) -> nodes.Literal:
    """A bare name is its own text as a key or a label."""
    return nodes.Literal(token.span, string(token.span.text, token.span))
