"""Parses HCL by recursive descent, and its operators by precedence."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial

from . import nodes, numbers
from .brackets import nest
from .errors import HclError, Problem, Source, Span, mistake, quote, refusal
from .limits import MAX_DEPTH, MAX_TEMPLATE_TOKENS, TOO_DEEP
from .nodes import Expression
from .scanner import Scanner, Token
from .templates import build_template
from .tokens import Tokens
from .types import NUMBER
from .values import KEYWORDS, Value, stand_in, string

_Entry = tuple[Expression, Expression]

_LOOSEST_FIRST = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%"))
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LOOSEST_FIRST) for symbol in symbols}
_LINE_ENDS = ("newline", "end")
_ENTRY_ENDS = ("newline", ",", "}")


def parse(source: Source, problems: list[Problem]) -> nodes.Body:
    """Slips that leave the file's structure plain go to `problems`, so that checking can go on. Others are raised."""
    tokens = nest(Scanner(source, problems).tokens(), problems)
    return _Parser(Token("newline", Span(source, 0, 0)), tokens, problems, keep_lines=True).body()


def parse_template(source: Source, problems: list[Problem]) -> Expression:
    template = Scanner(source, problems, MAX_TEMPLATE_TOKENS).template()
    return build_template(template, partial(_inserted, problems), 0)


def _inserted(problems: list[Problem], inside: Sequence[Token], depth: int) -> Expression:
    """The inside of ${ }, or the expression of a directive."""
    return _Parser(Token("start", inside[0].span), nest(inside, problems), problems).up_to("end", depth)


class _Parser(Tokens):
    """Parses a file, a block or one pair of brackets. Each pair inside gets a parser of its own."""

    def body(self) -> nodes.Body:
        statements = []
        while self.next.kind != "end":
            if not self.skip("newline"):
                statements.append(self._statement())
        return nodes.Body(
            tuple(each for each in statements if isinstance(each, nodes.Attribute)),
            tuple(each for each in statements if isinstance(each, nodes.Block)),
        )

    def _statement(self) -> nodes.Attribute | nodes.Block:
        first = self.take_atom()
        if not self.skip("="):
            block = self._block(first)
            self._end_line()
            return block
        name = _as_name(first)
        try:
            value = self._expression(0)
            self._end_line()
        except HclError as error:
            value = self._give_up(error, name.span, _LINE_ENDS)
        return nodes.Attribute(name, value)

    def _end_line(self) -> None:
        if self.next.kind not in _LINE_ENDS:
            second = self.next
            self._statement()  # if it is none, that is the mistake to report
            raise mistake("start a new line here, or put an operator before this.", second.span)

    def _give_up(self, error: HclError, name: Span, ends: tuple[str, ...]) -> Expression:
        """Reports a mistake in the value of `name = ...`, and goes on after it."""
        self._problems += error.problems
        while self.next.kind not in ends:
            self.take()
        return nodes.Literal(name, stand_in(name))

    def _block(self, kind: Token) -> nodes.Block:
        labels = []
        while self.next.kind != "{":
            labels.append(self.take_atom())
        opening = self.take()
        *inside, closer = opening.inside
        if line_ends := [index for index, token in enumerate(inside) if token.kind == "newline"]:
            message = "in a block of several lines, the braces share a line with no attribute. Add a line break."
            for line in filter(None, (inside[: line_ends[0]], inside[line_ends[-1] + 1 :])):
                self._problems.append(Problem(line[0].span, message))
        lines = [*inside, closer._replace(kind="end")]
        body = _Parser(Token("newline", opening.span), lines, self._problems, keep_lines=True).body()
        return nodes.Block(_as_name(kind), tuple(map(self._label, labels)), body)

    def _label(self, token: Token) -> nodes.Name:
        label = _as_text(token) if token.kind == "name" else self._atom(token, 0)
        if not isinstance(label, nodes.Literal) or not isinstance(label.value.data, str):
            raise mistake('a label is plain text. For an attribute, put "=" after its name.', label.span)
        return nodes.Name(label.span, label.value.data)

    def up_to(self, closer: str, depth: int) -> Expression:
        expression = self._expression(depth)
        self.expect(closer)
        return expression

    def _expression(self, depth: int) -> Expression:
        first = self.next
        if depth > MAX_DEPTH:
            raise refusal(TOO_DEEP, first.span)
        condition = self._operations(0, depth)
        if not self.skip("?"):
            return condition
        if_true = self.up_to(":", depth + 1)
        if_false = self._expression(depth + 1)
        return nodes.Conditional(self.since(first), condition, if_true, if_false)

    def _operations(self, loosest: int, depth: int) -> Expression:
        first, left, rest = self.next, self._unary(depth), []
        while (level := _PRECEDENCE.get(self.next.kind, -1)) >= loosest:
            rest.append((self.take().kind, self._operations(level + 1, depth)))
        return nodes.Operations(self.since(first), left, tuple(rest)) if rest else left

    def _unary(self, depth: int) -> Expression:
        first = self.next
        operators = []
        while self.next.kind in ("!", "-"):
            operators.append((self.take().kind, None))
        operand = self._traversal(depth)
        if not operators:
            return operand
        return nodes.Operations(self.since(first), operand, tuple(reversed(operators)))

    def _traversal(self, depth: int) -> Expression:
        first, start, steps = self.next, self._term(depth), []
        while self.next.kind in (".", "[", ".*", "[*]"):
            steps.append(self._step(depth))
        if sum(step.key is None for step in steps) > MAX_DEPTH:
            raise refusal(TOO_DEEP, self.since(first))
        return nodes.Traversal(self.since(first), start, tuple(steps)) if steps else start

    def _step(self, depth: int) -> nodes.Step:
        token = self.take()
        if token.kind == "[":
            return nodes.Step(self.since(token), "[key]", self._inside(token).up_to("]", depth + 1))
        if token.kind != ".":
            return nodes.Step(token.span, token.kind, None)
        key = self.take_atom()
        if key.kind != "number":
            return nodes.Step(_as_name(key).span, ".name", _as_text(key))
        if "." in key.span.text:
            raise mistake("write these two indexes in brackets, as in [0][1].", key.span)
        return nodes.Step(key.span, ".0", self._atom(key, depth))

    def _term(self, depth: int) -> Expression:
        if self.next.inside:
            return self._bracketed(depth + 1)
        token = self.take_atom()
        if self.next.kind != "(":
            return self._atom(token, depth)
        inside = self._inside(self.take())
        arguments = tuple(inside._listed((")", "..."), depth + 1))
        expands_last = inside.skip("...")
        inside.expect(")")
        return nodes.Call(self.since(token), _as_name(token), arguments, expands_last)

    def _bracketed(self, depth: int) -> Expression:
        opening = self.take()
        span, inside = self.since(opening), self._inside(opening)
        if opening.kind == "(":
            return inside.up_to(")", depth)
        if inside.skip("for"):
            return inside._for(span, depth)
        if opening.kind == "[":
            return nodes.TupleOf(span, tuple(inside._listed(("]",), depth)))
        return nodes.ObjectOf(span, tuple(self._inside(opening, keep_lines=True)._entries(depth)))

    def _inside(self, opening: Token, *, keep_lines: bool = False) -> "_Parser":
        return _Parser(Token("start", opening.span), opening.inside, self._problems, keep_lines=keep_lines)

    def _atom(self, token: Token, depth: int) -> Expression:
        span = token.span
        if token.kind == "name":
            keyword = KEYWORDS.get(span.text)
            return nodes.Literal(span, Value(*keyword, span)) if keyword else _as_name(token)
        if token.kind != "number":
            return build_template(token, partial(_inserted, self._problems), depth)
        try:
            return nodes.Literal(span, Value(NUMBER, numbers.parse(span.text), span))
        except HclError as error:
            raise error.at(span) from None

    def _listed(self, ends: tuple[str, ...], depth: int) -> Iterator[Expression]:
        while self.next.kind not in ends:
            yield self._expression(depth)
            if self.next.kind not in ends:
                self.expect(",")

    def _entries(self, depth: int) -> Iterator[_Entry]:
        while self.next.kind != "}":
            if self.next.kind not in _ENTRY_ENDS:
                yield from self._line_of_entries(depth)
                self.skip(",")
            elif self.take().kind == ",":
                self._problems.append(
                    Problem(self.previous.span, "this comma follows no entry on its line. Remove it.")
                )

    def _line_of_entries(self, depth: int) -> list[_Entry]:
        """One entry, or several where the commas between them are missing."""
        first = self.next
        key = self._expression(depth)
        is_bare = first.kind == "name" and self.previous is first
        if is_bare:
            key = _as_text(first)
        if self.next.kind == "{" and self.previous.kind in ("name", "string"):
            self._problems.append(
                Problem(key.span, f'inside an object, a key needs "=". Write "{key.span.text} = {{".')
            )
        elif not self.skip(":"):
            self.expect("=")
        try:
            entries = [(key, self._expression(depth))]
            if self.next.kind not in _ENTRY_ENDS:
                second = self.next.span
                entries += self._line_of_entries(depth)
                self._problems.append(Problem(second, f"put a comma or a new line before {quote(second.text)}."))
        except HclError as error:
            if not is_bare:
                raise
            return [(key, self._give_up(error, key.span, _ENTRY_ENDS))]
        return entries

    def _for(self, span: Span, depth: int) -> Expression:
        closer = span.text[-1]
        if closer == "}" and self.next.kind in ("=", ":"):
            raise mistake('"for" starts a loop here. As a key, put it in quotes.', self.previous.span)
        first = _as_name(self.take_atom()).name
        key_name, value_name = (first, _as_name(self.take_atom()).name) if self.skip(",") else (None, first)
        self.expect("in")
        loop = nodes.Loop(key_name, value_name, self.up_to(":", depth))
        key = self.up_to("=>", depth) if closer == "}" else None
        value = self._expression(depth)
        grouped = key is not None and self.skip("...")
        condition = self._expression(depth) if self.skip("if") else None
        self.expect(closer)
        return nodes.For(span, loop, key, value, condition, grouped)


def _as_name(token: Token) -> nodes.Name:
    if token.kind != "name":
        raise mistake("a name belongs here: it starts with a letter and has no quote marks.", token.span)
    return nodes.Name(token.span, unicodedata.normalize("NFC", token.span.text))


def _as_text(token: Token) -> nodes.Literal:
    """A bare name is its own text as a key or a label."""
    return nodes.Literal(token.span, string(token.span.text, token.span))
