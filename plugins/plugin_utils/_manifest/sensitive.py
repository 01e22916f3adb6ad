"""Marks the values of sensitive variables as secret, so that no error shows them or what is made from them."""

from collections.abc import Collection

from .._hcl import nodes
from .._hcl.errors import Span
from .._hcl.values import Value


def conceal(value: Value) -> None:
    value.secret = True
    for part in (*value.elements, *(value.keys or {}).values()):
        conceal(part)


def conceal_literals(body: nodes.Body, names: Collection[str]) -> None:
    """Evaluation can fail too, so this comes before it: for the named attributes, and the locals that they use."""
    unseen_locals = {each.name.name: each.value for block in body.blocks for each in block.body.attributes}
    pending: list[object] = [each.value for each in body.attributes if each.name.name in (*names, "locals")]
    while pending:
        match node := pending.pop():
            case nodes.Literal():
                conceal(node.value)
            case nodes.Traversal(start=nodes.Name(name="local"), steps=[first, *rest]):
                pending += (unseen_locals.pop(nodes.static_key(first) or "", None), *rest)
            case Span() | nodes.Step(form=".name"):
                pass
            case tuple():
                pending += node  # every other node is a named tuple of its parts
