"""The syntax tree."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from .errors import Span
from .values import Value


class Literal(NamedTuple):
    span: Span
    value: Value


class Name(NamedTuple):
    span: Span
    name: str


class Template(NamedTuple):
    span: Span
    parts: "tuple[Expression, ...]"


class TemplateFor(NamedTuple):
    span: Span
    loop: "Loop"
    body: Template


class TupleOf(NamedTuple):
    span: Span
    elements: "tuple[Expression, ...]"


class ObjectOf(NamedTuple):
    span: Span
    entries: "tuple[tuple[Expression, Expression], ...]"


class Call(NamedTuple):
    span: Span
    function: Name
    arguments: "tuple[Expression, ...]"
    expands_last: bool


class Operations(NamedTuple):
    """Operators, applied in turn to `first`. A unary one has no other operand. Tighter ones are nested."""

    span: Span
    first: "Expression"
    rest: "tuple[tuple[str, Expression | None], ...]"


class Conditional(NamedTuple):
    span: Span
    condition: "Expression"
    if_true: "Expression"
    if_false: "Expression"


class Step(NamedTuple):
    span: Span
    form: str  # ".name", ".0", "[key]", ".*" or "[*]"
    key: "Expression | None"


class Traversal(NamedTuple):
    span: Span
    start: "Expression"
    steps: tuple[Step, ...]


class Loop(NamedTuple):
    key_name: str | None
    value_name: str
    collection: "Expression"


class For(NamedTuple):
    span: Span
    loop: Loop
    key: "Expression | None"
    value: "Expression"
    condition: "Expression | None"
    grouped: bool


Expression: TypeAlias = (
    Literal | Name | Template | TemplateFor | TupleOf | ObjectOf | Call | Operations | Conditional | Traversal | For
)
Evaluate: TypeAlias = Callable[[Expression], Value]


class Attribute(NamedTuple):
    name: Name
    value: Expression


class Block(NamedTuple):
    kind: Name
    labels: tuple[Name, ...]
    body: "Body"


class Body(NamedTuple):
    attributes: tuple[Attribute, ...]
    blocks: tuple[Block, ...]


def static_key(step: Step) -> str | None:
    """The key of `.name` or `["name"]`."""
    return step.key.value.data if isinstance(step.key, Literal) and isinstance(step.key.value.data, str) else None
