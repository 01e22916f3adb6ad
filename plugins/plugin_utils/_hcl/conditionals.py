"""`a ? b : c`, whose result has the type that both branches can share."""

from typing import TYPE_CHECKING

from . import nodes, operators
from .convert import convert, convertible
from .errors import HclError, mistake
from .nodes import Expression
from .types import ANY, BOOL, STRING, Type, object_type, unify
from .values import Value

if TYPE_CHECKING:
    from .evaluate import Evaluator, Scope


def evaluate_conditional(evaluator: "Evaluator", node: nodes.Conditional, scope: "Scope") -> Value:
    condition = evaluator.typed(node.condition, scope, BOOL).data
    taken, other = (node.if_true, node.if_false) if condition else (node.if_false, node.if_true)
    value = evaluator.evaluate(taken, scope)
    other_type = _type_of(evaluator, other, scope)
    if value.broken or other_type in (ANY, value.type):
        return value
    evaluator.budget.spend(value.size)
    common = other_type if value.type == ANY else unify([value.type, other_type])
    if common is None or not (convertible(value.type, common) and convertible(other_type, common)):
        nouns = [value.type.noun, other_type.noun][:: 1 if condition else -1]
        found = "their elements differ" if nouns[0] == nouns[1] else f"they are {nouns[0]} and {nouns[1]}"
        raise mistake(f"both results of a condition must have the same type, but {found}.")
    return convert(value, common)


def _type_of(evaluator: "Evaluator", node: Expression, scope: "Scope") -> Type:
    """The type of a branch that is not taken. Its mistakes do not count, but its form can still tell its type."""
    if isinstance(node, nodes.TupleOf):
        return Type("tuple", tuple(_type_of(evaluator, element, scope) for element in node.elements))
    if isinstance(node, nodes.Template):
        return STRING
    try:
        if isinstance(node, nodes.ObjectOf):
            return object_type(
                {evaluator.typed(k, scope, STRING).data: _type_of(evaluator, v, scope) for k, v in node.entries}
            )
        value = evaluator.evaluate(node, scope)
    except HclError:
        return _type_despite_mistake(evaluator, node, scope)
    return ANY if value.broken else value.type


def _type_despite_mistake(evaluator: "Evaluator", node: Expression, scope: "Scope") -> Type:
    if isinstance(node, nodes.Operations):
        return operators.result_type(node.rest[-1][0])
    if not isinstance(node, nodes.Conditional):
        return ANY
    # A chain of conditions is not evaluated again at each link, which would take exponential time.
    types = [
        (_type_despite_mistake if isinstance(branch, nodes.Conditional) else _type_of)(evaluator, branch, scope)
        for branch in (node.if_true, node.if_false)
    ]
    return ANY if ANY in types else unify(types) or ANY
