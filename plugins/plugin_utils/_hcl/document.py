"""Evaluates a file's attributes and locals, and goes on past mistakes so that all are reported at once."""

from collections.abc import Iterable, Mapping

from . import nodes
from .errors import HclError, Problem, quote
from .evaluate import Evaluator, Scope
from .limits import ExhaustedError
from .references import check_references, order_locals
from .types import NUMBER, STRING
from .values import Value, object_of, path_to, stamp, stand_in, string, tuple_of


def evaluate_document(
    body: nodes.Body,
    context: Mapping[str, Value],
    evaluator: Evaluator,
    problems: list[Problem],
    failures: list[Problem],
) -> list[tuple[Value, Value]]:
    """The top-level attributes, with a stand-in for each part that is wrong.

    Mistakes in the file's structure go to `problems`, and those in its expressions to `failures`.
    """
    attributes, local_attributes, unreadable = _sort_out(body, problems)
    declared = by_name(local_attributes, problems)
    names = {**dict.fromkeys(context), "local": declared}
    scope = with_locals(order_locals(declared, names, failures), context, evaluator, failures)
    entries = [(string(name.name, name.span), stand_in(name.span)) for name in unreadable]
    for name, attribute in by_name(attributes, problems).items():
        check_references(attribute.value, names, failures)
        entries.append(
            (string(name, attribute.name.span), evaluate_all(attribute.value, scope, name, evaluator, failures))
        )
    return entries


def _sort_out(
    body: nodes.Body, problems: list[Problem]
) -> tuple[list[nodes.Attribute], list[nodes.Attribute], list[nodes.Name]]:
    attributes, local_attributes, unreadable = [], [], []
    for attribute in body.attributes:
        if attribute.name.name != "locals":
            attributes.append(attribute)
            continue
        problems.append(Problem(attribute.name.span, 'locals is a block and takes no "=". Write "locals {".'))
        for key, value in attribute.value.entries if isinstance(attribute.value, nodes.ObjectOf) else ():
            local_attributes.append(nodes.Attribute(nodes.Name(key.span, key.span.text), value))
    for block in body.blocks:
        if block.kind.name == "locals":
            local_attributes += locals_of(block, problems)
        else:
            problems.append(_not_a_block(block))
            unreadable.append(block.kind)
    return attributes, local_attributes, unreadable


def locals_of(block: nodes.Block, problems: list[Problem]) -> tuple[nodes.Attribute, ...]:
    if block.labels:
        problems.append(Problem(block.labels[0].span, 'locals takes no label. Write "locals {".'))
    problems += map(_not_a_block, block.body.blocks)
    return block.body.attributes


def _not_a_block(block: nodes.Block) -> Problem:
    name = block.kind.name
    mend = "locals {" if name == "local" else f"{name} = {{" + "".join(f" {label.name} = {{" for label in block.labels)
    return Problem(block.kind.span, f'{quote(name)} is not a block. Write "{mend}".')


def by_name(attributes: Iterable[nodes.Attribute], problems: list[Problem]) -> dict[str, nodes.Attribute]:
    found: dict[str, nodes.Attribute] = {}
    for attribute in attributes:
        first = found.setdefault(attribute.name.name, attribute)
        if first is not attribute:
            message = f"{quote(first.name.name)} is already set on line {first.name.span.line}. Remove one of the two."
            problems.append(Problem(attribute.name.span, message))
    return found


def with_locals(
    ordered: Iterable[nodes.Attribute], outer: Scope, evaluator: Evaluator, problems: list[Problem]
) -> Scope:
    values: dict[str, Value] = {}
    scope = {**outer, "local": values}
    for name, expression in ordered:
        values[name.name] = evaluate_all(expression, scope, f"local.{name.name}", evaluator, problems)
    return scope


def evaluate_all(
    node: nodes.Expression, scope: Scope, path: str, evaluator: Evaluator, problems: list[Problem]
) -> Value:
    """Evaluates as much of a list or object as can be, with a stand-in for each part that fails."""
    try:
        if isinstance(node, nodes.TupleOf):
            value = tuple_of(
                evaluate_all(element, scope, path_to(path, Value(NUMBER, index)), evaluator, problems)
                for index, element in enumerate(node.elements)
            )
        elif isinstance(node, nodes.ObjectOf):
            keyed = ((evaluator.typed(key, scope, STRING), element) for key, element in node.entries)
            value = object_of(
                (key, evaluate_all(element, scope, path_to(path, key), evaluator, problems)) for key, element in keyed
            )
        else:
            value = evaluator.evaluate(node, scope)
            evaluator.budget.spend(value.size)  # it is kept, so this bounds memory
    except HclError as error:
        causes = error.at(node.span).within(path)
        problems += causes
        return stand_in(node.span, causes)
    except ExhaustedError as error:
        error.span = error.span or node.span
        raise
    return stamp(value, node.span, secret=False)
