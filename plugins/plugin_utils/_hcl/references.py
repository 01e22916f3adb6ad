"""Checks the names that expressions use, before any is evaluated, and orders locals by what they need."""

from collections.abc import Collection, Iterator, Mapping

from . import nodes
from .errors import Problem, Span, nearest, quote
from .nodes import Expression

# For each name in scope: the members of a namespace such as `local`, or None for a plain value.
Names = Mapping[str, Collection[str] | None]

_LEAVES = (nodes.Literal, Span)
_MOST_PROBLEMS = 100  # past this, naming every cycle of a tangle would only take time


def check_references(expression: Expression, names: Names, problems: list[Problem]) -> list[str]:
    """Reports undeclared names, even in a branch that is never taken. Returns the locals that are used."""
    used = []
    for root, step in _references(expression, frozenset()):
        members = names.get(root.name)
        member = nodes.static_key(step) if step else None
        if root.name not in names:
            problems.append(_undeclared(root, names, is_bare=step is None))
        elif members is None:
            continue
        elif step is None or member is None:
            problems.append(Problem(root.span, f'"{root.name}" is not a value. Write {root.name}.NAME.'))
        elif member not in members:
            message = f"no {'variable' if root.name == 'var' else root.name} is named {quote(member)}."
            problems.append(Problem(step.span, message, misspelt=(member, members)))
        elif root.name == "local":
            used.append(member)
    return used


def free_names(expression: Expression) -> Iterator[nodes.Name]:
    return (root for root, _ in _references(expression, frozenset()))


def _undeclared(root: nodes.Name, names: Names, *, is_bare: bool) -> Problem:
    message = f"nothing is named {root.span.shown(quote(root.name))}."
    for namespace, members in names.items():
        if members and root.name in members:
            return Problem(root.span, f'{message} Did you mean "{namespace}.{root.name}"?')
    if keyword_or_name := nearest(root.name, [*names, "true", "false", "null"]):
        return Problem(root.span, f"{message} Did you mean {quote(keyword_or_name)}?")
    advice = "Put text in double quotes." if is_bare else "Outside values must be passed in as context."
    return Problem(root.span, f"{message} {advice}")


def _references(node: object, bound: frozenset[str]) -> Iterator[tuple[nodes.Name, nodes.Step | None]]:
    if not isinstance(node, tuple) or isinstance(node, _LEAVES):
        return
    if isinstance(node, nodes.Name):
        if node.name not in bound:
            yield node, None
    elif isinstance(node, nodes.Traversal) and isinstance(node.start, nodes.Name):
        if node.start.name not in bound:
            yield node.start, node.steps[0]
        yield from _references(node.steps, bound)
    elif isinstance(node, nodes.For | nodes.TemplateFor):
        yield from _references(node.loop.collection, bound)
        inside = (node.key, node.value, node.condition) if isinstance(node, nodes.For) else node.body
        yield from _references(inside, bound | {node.loop.key_name or "", node.loop.value_name})
    elif isinstance(node, nodes.Call):
        yield from _references(node.arguments, bound)
    else:
        for child in node:  # every other node is a named tuple of its parts
            yield from _references(child, bound)


def order_locals(
    declared: Mapping[str, nodes.Attribute], names: Names, problems: list[Problem]
) -> list[nodes.Attribute]:
    """Each local after those that it uses. A cycle is reported by name."""
    needs = {name: dict.fromkeys(check_references(local.value, names, problems)) for name, local in declared.items()}
    done: dict[str, nodes.Attribute] = {}
    for first in declared:
        # A stack, because a chain of locals may be longer than Python lets a function recurse.
        visiting = {} if first in done else {first: iter(needs[first])}
        while visiting:
            current = next(reversed(visiting))
            needed = next(visiting[current], None)
            if needed is None:
                visiting.popitem()
                done[current] = declared[current]
            elif needed in visiting:
                if len(problems) < _MOST_PROBLEMS:
                    problems.append(_cycle(list(visiting), declared[needed].name))
            elif needed not in done:
                visiting[needed] = iter(needs[needed])
    return list(done.values())


def _cycle(stack: list[str], start: nodes.Name) -> Problem:
    members = [f"local.{name}" for name in stack[stack.index(start.name) :]]
    chain = " -> ".join([*(members if len(members) <= 12 else [*members[:10], "..."]), members[0]])
    return Problem(start.span, f"these locals form a cycle: {chain}. Remove one of the references.")
