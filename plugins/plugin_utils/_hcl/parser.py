"""Parses HCL with python-hcl2. No other file knows its tree.

The library sees an outline of one attribute, block header or object entry at a time. In it, every token takes the same
width, and every name, number, string and object is the name `x`. So a position in its tree is an index into our tokens,
a mistake in one item does not hide those in the next, and the many items with the same outline are parsed only once.
"""

import gc
import math
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TypeAlias

import hcl2
from lark import Token as Leaf
from lark import Tree, UnexpectedInput

from . import nodes, numbers
from .errors import HclError, Problem, Source, Span, mistake, quote, refusal
from .layout import Layout, unexpected
from .limits import MAX_DEPTH, MAX_TEMPLATE_TOKENS, TOO_DEEP
from .nodes import Expression
from .scanner import Scanner, Token
from .templates import build_template
from .types import ANY, BOOL, NUMBER
from .values import Value, stand_in, string

Branch: TypeAlias = Tree[Leaf]

_WIDTH = 4
_OUTLINES = {**dict.fromkeys(("name", "number", "string", "heredoc", "object"), "x"), "body": "{}", "end": "\n"}
_KEYWORDS = {"true": (BOOL, True), "false": (BOOL, False), "null": (ANY, None)}
_TRAVERSALS = ("get_attr_expr_term", "index_expr_term", "attr_splat_expr_term", "full_splat_expr_term")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsing makes many objects and little garbage. Sweeping Ansible's heap meanwhile would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def parse(source: Source, problems: list[Problem]) -> nodes.Body:
    """Slips whose meaning is plain go to `problems`, so that checking can go on. Other mistakes raise HclError."""
    (file,) = Layout(problems, is_file=True).settle(Scanner(source, problems).tokens())
    return _body(file, problems)


@_collector_paused()
def parse_template(source: Source, problems: list[Problem]) -> Expression:
    return build_template(Scanner(source, problems, MAX_TEMPLATE_TOKENS).template(), _Reader([], problems)._inserted, 0)


def _body(token: Token, problems: list[Problem]) -> nodes.Body:
    attributes, blocks = [], []
    for item in token.items:
        try:
            statement = _Reader(item, problems).statement() if len(item) > 1 else None
        except HclError as error:
            statement = nodes.Attribute(nodes.Name(item[0].span, item[0].span.text), _stand_in(item, error, problems))
        if isinstance(statement, nodes.Attribute):
            attributes.append(statement)
        elif statement:
            blocks.append(statement)
    return nodes.Body(tuple(attributes), tuple(blocks))


def _object(token: Token, depth: int, problems: list[Problem]) -> nodes.ObjectOf:
    if depth > MAX_DEPTH:
        raise refusal(TOO_DEEP, token.span)
    entries = []
    before = token.span._replace(end=token.span.start + 1)
    for item in token.items:
        *inside, end = item
        if not inside and end.span.text == ",":
            problems.append(Problem(end.span, "this comma follows no entry on its line. Remove it."))
        elif inside:
            # Parsed as the file `x = { ... }`.
            wrapped = [*(Token(kind, before) for kind in ("name", "=", "{")), *inside, end._replace(kind="}"), end]
            try:
                entries += _Reader(wrapped, problems).entries(depth + 1)
            except HclError as error:
                key = item[0].span
                entries.append((nodes.Literal(key, string(key.text, key)), _stand_in(item, error, problems)))
        before = end.span
    return nodes.ObjectOf(token.span, tuple(entries))


def _stand_in(item: list[Token], error: HclError, problems: list[Problem]) -> Expression:
    """Reports a mistake in the value of `name = ...`, and lets checking go on. Other mistakes end it."""
    if (item[0].kind, item[1].kind) != ("name", "="):
        raise error
    problems += error.problems
    return nodes.Literal(item[0].span, stand_in(item[0].span))


@lru_cache(maxsize=1024)
def _parse_outline(outline: str) -> list[Branch]:
    return _branches(_branches(hcl2.parses_to_tree(outline))[0])


def _branches(tree: Branch) -> list[Branch]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data != "new_line_or_comment"]


def _has(tree: Branch, terminal: str) -> bool:
    return any(isinstance(child, Leaf) and child.type == terminal for child in tree.children)


class _Reader:
    def __init__(self, tokens: list[Token], problems: list[Problem]) -> None:
        self._tokens = tokens
        self._problems = problems

    def _only_statement(self) -> Branch:
        text = "".join(_OUTLINES.get(token.kind, token.kind).ljust(_WIDTH) for token in self._tokens)
        try:
            statement, *others = _parse_outline(text)
        except UnexpectedInput as error:
            at_end = getattr(getattr(error, "token", None), "type", "") == "$END"
            # Rounded up, as the library counts the spaces before "=" and ":" as part of them.
            index = len(self._tokens) if at_end else math.ceil((error.pos_in_stream or 0) / _WIDTH)
            raise unexpected(self._tokens, min(index, len(self._tokens) - 1)) from None
        if others:
            raise mistake("start a new line here, or put an operator before this.", self._token(others[0]).span)
        return statement

    def statement(self) -> nodes.Attribute | nodes.Block:
        tree = self._only_statement()
        name, *labels, last = _branches(tree)
        if tree.data == "attribute":
            return nodes.Attribute(self._name(name), self.expression(last, 0))
        body = self._tokens[-2]
        for edge in (body.items[0], body.items[-1]):
            if len(edge) > 1 and len(body.items) > 1:
                message = "in a block of several lines, the braces share a line with no attribute. Add a line break."
                self._problems.append(Problem(edge[0].span, message))
        return nodes.Block(self._name(name), tuple(map(self._label, labels)), _body(body, self._problems))

    def entries(self, depth: int) -> list[tuple[Expression, Expression]]:
        term = _branches(self._only_statement())[1]
        entries = _branches(_branches(term)[0])
        for entry in entries[1:]:
            span = self._token(entry).span
            self._problems.append(Problem(span, f"put a comma or a new line before {quote(span.text)}."))
        return [(self._key(key, depth), self.expression(value, depth)) for key, value in map(_branches, entries)]

    def expression(self, tree: Branch, depth: int) -> Expression:
        while tree.data == "expr_term" and len(tree.children) == 1:
            tree = _branches(tree)[0]
        if tree.data == "identifier":
            return self._atom(self._token(tree), depth)
        if depth > MAX_DEPTH:
            raise refusal(TOO_DEEP, self._span(tree))
        build = self._traversal if tree.data in _TRAVERSALS else getattr(self, f"_{tree.data}")
        return build(tree, depth + 1)

    def _extent(self, tree: Branch) -> tuple[int, int]:
        last = (tree.meta.end_pos - 1) // _WIDTH
        while self._tokens[min(last, len(self._tokens) - 1)].kind == "end":
            last -= 1  # the grammar counts the line end after `a + b` as part of it
        return tree.meta.start_pos // _WIDTH, last

    def _span(self, tree: Branch) -> Span:
        first, last = self._extent(tree)
        return self._tokens[first].span.to(self._tokens[last].span)

    def _token(self, tree: Branch) -> Token:
        return self._tokens[tree.meta.start_pos // _WIDTH]

    def _name(self, tree: Branch) -> nodes.Name:
        token = self._token(tree)
        if token.kind != "name":
            raise mistake("a name belongs here: it starts with a letter and has no quote marks.", token.span)
        return nodes.Name(token.span, unicodedata.normalize("NFC", token.span.text))

    def _label(self, tree: Branch) -> nodes.Name:
        label = self._key(tree, 0)
        if not isinstance(label, nodes.Literal) or not isinstance(label.value.data, str):
            raise mistake('a label is plain text. For an attribute, put "=" after its name.', label.span)
        return nodes.Name(label.span, label.value.data)

    def _atom(self, token: Token, depth: int) -> Expression:
        span = token.span
        if token.kind in ("string", "heredoc"):
            return build_template(token, self._inserted, depth)
        if token.kind == "object":
            return _object(token, depth, self._problems)
        if token.kind == "number":
            try:
                return nodes.Literal(span, Value(NUMBER, numbers.parse(span.text), span))
            except HclError as error:
                raise error.at(span) from None
        if span.text in _KEYWORDS:
            return nodes.Literal(span, Value(*_KEYWORDS[span.text], span))
        return nodes.Name(span, unicodedata.normalize("NFC", span.text))

    def _inserted(self, tokens: list[Token], depth: int) -> Expression:
        """Parses the inside of ${ } as the file `x = ...`."""
        settled = Layout(self._problems, is_file=False).settle(tokens)
        start = settled[0].span
        reader = _Reader([Token("name", start), Token("=", start), *settled], self._problems)
        return reader.expression(_branches(reader._only_statement())[1], depth)

    def _expr_term(self, tree: Branch, depth: int) -> Expression:
        return self.expression(_branches(tree)[0], depth)

    def _conditional(self, tree: Branch, depth: int) -> Expression:
        return nodes.Conditional(self._span(tree), *(self.expression(part, depth) for part in _branches(tree)))

    def _unary_op(self, tree: Branch, depth: int) -> Expression:
        operators = "".join(token.span.text for token in Scanner(Source("", self._token(tree).span.text), []).tokens())
        return nodes.Unary(self._span(tree), "".join(operators.split()), self.expression(_branches(tree)[0], depth))

    def _binary_op(self, tree: Branch, depth: int) -> Expression:
        span, rest = self._span(tree), []
        while tree.data == "binary_op":
            tree, term = _branches(tree)
            operator, operand = _branches(term)
            rest.append((self._token(operator).kind, self.expression(operand, depth)))
        return nodes.Operations(span, self.expression(tree, depth), tuple(reversed(rest)))

    def _tuple(self, tree: Branch, depth: int) -> Expression:
        return nodes.TupleOf(self._span(tree), tuple(self.expression(element, depth) for element in _branches(tree)))

    def _object(self, tree: Branch, depth: int) -> Expression:
        """Other objects arrive as one token, so this one starts with `for`."""
        raise mistake('"for" starts a loop here. As a key, put it in quotes.', self._token(_branches(tree)[0]).span)

    def _key(self, tree: Branch, depth: int) -> Expression:
        """A bare name is its own text here."""
        first, last = self._extent(tree)
        token = self._tokens[first]
        if first < last:
            return self.expression(_branches(tree)[0], depth)
        if token.kind == "name":
            return nodes.Literal(token.span, string(token.span.text, token.span))
        return self._atom(token, depth)

    def _function_call(self, tree: Branch, depth: int) -> Expression:
        name, *rest = _branches(tree)
        arguments = tuple(self.expression(argument, depth) for each in rest for argument in _branches(each))
        return nodes.Call(self._span(tree), self._name(name), arguments, any(_has(each, "ELLIPSIS") for each in rest))

    def _traversal(self, tree: Branch, depth: int) -> Expression:
        # The grammar nests splats wrongly, so the steps are laid out flat and grouped when they are evaluated.
        span, suffixes = self._span(tree), []
        while tree.data in _TRAVERSALS:
            tree, suffix = _branches(tree)
            suffixes.append(suffix)
            if len(tree.children) == 1:
                tree = _branches(tree)[0]
        steps = [step for suffix in reversed(suffixes) for step in self._steps(suffix, depth)]
        if sum(step.key is None for step in steps) > MAX_DEPTH:
            raise refusal(TOO_DEEP, span)
        return nodes.Traversal(span, self.expression(tree, depth), tuple(steps))

    def _steps(self, tree: Branch, depth: int) -> list[nodes.Step]:
        parts = _branches(tree)
        if tree.data in ("attr_splat", "full_splat"):
            token = self._token(tree)
            return [nodes.Step(token.span, token.kind, None), *(s for part in parts for s in self._steps(part, depth))]
        if tree.data == "braces_index":
            return [nodes.Step(self._span(tree), "[key]", self.expression(parts[0], depth))]
        token = self._token(parts[0])
        if token.kind == "number":
            if "." in token.span.text:
                raise mistake("write these two indexes in brackets, as in [0][1].", token.span)
            return [nodes.Step(token.span, ".0", self._atom(token, depth))]
        return [
            nodes.Step(token.span, ".name", nodes.Literal(token.span, string(self._name(parts[0]).name, token.span)))
        ]

    def _for_tuple_expr(self, tree: Branch, depth: int) -> Expression:
        intro, *parts = _branches(tree)
        *names, collection = _branches(intro)
        key_name = self._name(names[0]).name if len(names) == 2 else None
        loop = nodes.Loop(key_name, self._name(names[-1]).name, self.expression(collection, depth))
        condition = self.expression(_branches(parts.pop())[0], depth) if parts[-1].data == "for_cond" else None
        key = self.expression(parts[0], depth) if len(parts) == 2 else None
        return nodes.For(
            self._span(tree), loop, key, self.expression(parts[-1], depth), condition, _has(tree, "ELLIPSIS")
        )

    _for_object_expr = _for_tuple_expr
