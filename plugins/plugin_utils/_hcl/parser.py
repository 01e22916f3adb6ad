"""Parses HCL with python-hcl2. No other file knows its tree.

The library sees an outline of the file, in which every token takes the same width and every name, number and string is
the name `x`. A position in its tree is thus an index into our tokens, which hold the text and the true position.
"""

import gc
import math
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import hcl2
from lark import Token as Leaf
from lark import Tree, UnexpectedInput

from . import nodes, numbers
from .errors import HclError, Problem, Source, Span, mistake, quote, refusal
from .layout import Layout, unexpected
from .limits import MAX_DEPTH, TOO_DEEP
from .nodes import Expression
from .scanner import Scanner, Token
from .templates import build_template
from .types import ANY, BOOL, NUMBER
from .values import Value, string

Branch: TypeAlias = Tree[Leaf]

_WIDTH = 4
_OUTLINES = {"name": "x", "number": "x", "string": "x", "heredoc": "x", "newline": "\n", "end": "\n"}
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
    tokens = Layout(problems, is_file=True).settle(Scanner(source, problems).tokens())
    reader = _Reader(tokens, problems)
    return reader.body(reader.outline())


def _branches(tree: Branch) -> list[Branch]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data != "new_line_or_comment"]


def _has(tree: Branch, terminal: str) -> bool:
    return any(isinstance(child, Leaf) and child.type == terminal for child in tree.children)


class _Reader:
    def __init__(self, tokens: list[Token], problems: list[Problem]) -> None:
        self._tokens = tokens
        self._problems = problems

    def outline(self) -> Branch:
        text = "".join(_OUTLINES.get(token.kind, token.kind).ljust(_WIDTH) for token in self._tokens)
        try:
            return _branches(hcl2.parses_to_tree(text))[0]
        except UnexpectedInput as error:
            at_end = getattr(getattr(error, "token", None), "type", "") == "$END"
            # Rounded up, as the library counts the spaces before "=" and ":" as part of them.
            index = len(self._tokens) if at_end else math.ceil((error.pos_in_stream or 0) / _WIDTH)
            raise unexpected(self._tokens, min(index, len(self._tokens) - 1)) from None

    def body(self, tree: Branch, *, one_line: bool = False) -> nodes.Body:
        attributes, blocks = [], []
        for item in _branches(tree):
            first, last = self._extent(item)
            if not one_line and self._tokens[last + 1].kind not in ("newline", "end"):
                raise mistake(
                    "start a new line here: each attribute or block has its own.", self._tokens[last + 1].span
                )
            name, *rest = _branches(item)
            header_end = last if item.data == "attribute" else self._extent([name, *rest][-2])[1] + 1
            for token in self._tokens[first : header_end + 1]:
                if token.kind == "newline":
                    raise mistake("the line ends too early. To go on in the next line, use parentheses.", token.span)
            if item.data == "attribute":
                attributes.append(nodes.Attribute(self._name(name), self.expression(rest[0], 0)))
            else:
                is_short = self._tokens[header_end + 1].kind != "newline" and len(_branches(rest[-1])) == 1
                labels = tuple(map(self._label, rest[:-1]))
                blocks.append(nodes.Block(self._name(name), labels, self.body(rest[-1], one_line=is_short)))
        return nodes.Body(tuple(attributes), tuple(blocks))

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
        while self._tokens[min(last, len(self._tokens) - 1)].kind in ("newline", "end"):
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
        attribute, *others = _branches(reader.outline())
        if others:
            raise unexpected(reader._tokens, reader._extent(others[0])[0])
        return reader.expression(_branches(attribute)[1], depth)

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
        entries = []
        for entry in _branches(tree):
            following = self._tokens[self._extent(entry)[1] + 1]
            if following.kind not in (",", "}"):
                message = f"put a comma or a new line before {quote(following.span.text)}."
                self._problems.append(Problem(following.span, message))
            key, value = _branches(entry)
            entries.append((self._key(key, depth), self.expression(value, depth)))
        return nodes.ObjectOf(self._span(tree), tuple(entries))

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
