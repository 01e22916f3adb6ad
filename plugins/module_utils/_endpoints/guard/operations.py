"""Compares the OpenAPI operations that serve the same URLs before and after."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase

from ..spec import Spec
from .constraints import Flow
from .contracts import Content, Operation, Parameter, is_text, operations_at
from .nodes import CannotCompareError, Node, openapi_documents
from .report import Report, listed
from .routing import RouteTable
from .schemas import Place, SchemaWalk


def compare_operations(old_spec: Spec, new_spec: Spec, report: Report) -> None:
    walk = SchemaWalk(report)
    sides = [openapi_documents(spec.files) for spec in (old_spec, new_spec)]
    old, new = (_read(documents, "paths", report) for documents in sides)
    old_hooks, new_hooks = (_read(documents, "webhooks", report) for documents in sides)
    old_routes, new_routes = (RouteTable(each.route for each in side.values()) for side in (old, new))
    pairs = [
        (operation, new[route.pattern])
        for operation in old.values()
        if (route := new_routes.successor(operation.route, old_routes))
    ]
    for name, hook in old_hooks.items():
        if name in new_hooks:
            # The API sends a webhook's request, and tools differ on whose promise it is. So both sides are held to it.
            pairs.append((hook, new_hooks[name]))
            with _or_unchecked(name, report):
                _Comparison(hook, new_hooks[name], walk, report).as_webhook()
        else:
            report.add_break("webhook_removed", name, f"The {name} is removed.", where=hook.node.where, identity=name)
    for before, after in pairs:
        comparison = _Comparison(before, after, walk, report)
        for compare in (comparison.parameters, comparison.body, comparison.responses, comparison.remarks):
            with _or_unchecked(f"A part of {after.route}", report):
                compare()
    walk.run()


def _read(documents: list[Node], section: str, report: Report) -> dict[str, Operation]:
    operations: dict[str, Operation] = {}
    for document in documents:
        for entry in document[section].entries().values():
            with _or_unchecked(entry.key, report):
                operations |= {each.route.pattern: each for each in operations_at(entry, document, section)}
    return operations


@contextmanager
def _or_unchecked(subject: str, report: Report) -> Iterator[None]:
    try:
        yield
    except CannotCompareError as error:
        report.add_unchecked(f"{subject} was not compared: {error}.")


class _Comparison:
    def __init__(self, old: Operation, new: Operation, walk: SchemaWalk, report: Report) -> None:
        self._old = old
        self._new = new
        self._walk = walk
        self._report = report

    def parameters(self) -> None:
        before, after = self._old.parameters(), self._new.parameters()
        for key, new in after.items():
            old = before.get(key)
            if new.is_required and not (old and old.is_required) and not key.startswith("path "):
                self._break("request_narrowed", new.label, "is now required", new.node, key)
            if old:
                self._parameter(old, new, key, is_request=True)
        for key, old in before.items():
            if key not in after:
                self._mention(f"{old.label} is no longer read")

    def body(self) -> None:
        old, new, part = self._old.body(), self._new.body(), "the request body"
        if new and new.is_required and not (old and old.is_required):
            self._break("request_narrowed", part, "is now required", new.node)
        if old and not new:
            self._break("request_narrowed", part, "is removed", self._new.node)
        if old and new:
            self._content(part, old.content, new.content, new.node, is_request=True)

    def responses(self) -> None:
        before, after = self._old.responses(), self._new.responses()
        for status, old in before.items():
            part = f"the response {status}"
            if not (successors := _same_statuses(status, before, after)):
                if status.startswith("2"):
                    self._break("response_widened", part, "is removed", self._new.node)
                else:
                    self._mention(f"{part} is removed")
            for new in map(after.__getitem__, successors):
                self._content(part, old.content, new.content, new.node, is_request=False)
                self._headers(status, old.headers, new.headers, new.node)
        for status in after:
            if status.startswith("2") and status not in before:
                self._mention(f"the response {status} is new")

    def remarks(self) -> None:
        if (before := self._old.scopes()) != (after := self._new.scopes()):
            self._mention(f"the scopes go from {listed(before) or 'none'} to {listed(after) or 'none'}")
        if self._walk.differs(self._old.node["callbacks"], self._new.node["callbacks"]):
            self._mention("the callbacks change, which the guard cannot judge")

    def as_webhook(self) -> None:
        if (old := self._old.body()) and (new := self._new.body()):
            self._content("the body that is sent", old.content, new.content, new.node, is_request=False)

    def _headers(self, status: str, before: dict[str, Parameter], after: dict[str, Parameter], node: Node) -> None:
        for name, old in before.items():
            new, key = after.get(name), f"{status} {name}"
            if old.is_required and not (new and new.is_required):
                self._break("response_widened", old.label, "is no longer always there", node, key)
            elif not new:
                self._mention(f"{old.label} was optional and is removed")
            if new:
                self._parameter(old, new, key, is_request=False)

    def _parameter(self, old: Parameter, new: Parameter, key: str, *, is_request: bool) -> None:
        if not old.is_written_like(new):
            change = f"changes its style from {old.style} to {new.style}"
            self._break(_kind(is_request), new.label, change, new.node, key)
        if old.node.get("allowEmptyValue") is True and new.node.get("allowEmptyValue") is not True:
            self._break(_kind(is_request), new.label, "may no longer be empty", new.node, key)
        place = Place(str(self._new.route), new.label, new.node)
        self._walk.add(old.schema, new.schema, Flow(is_request, new.is_text), place)

    def _content(self, part: str, old: Content, new: Content, node: Node, *, is_request: bool) -> None:
        for media_type, schema in old.items():
            successors = _same_media_types(media_type, new, is_request=is_request)
            if not successors:
                self._break(_kind(is_request), part, f"can no longer be {media_type}", node)
            for successor in successors:
                place = Place(str(self._new.route), part, node)
                self._walk.add(schema, new[successor], Flow(is_request, is_text(media_type)), place)

    def _break(self, kind: str, part: str, change: str, node: Node, key: str = "") -> None:
        route = self._new.route
        identity = f"{self._old.route.pattern} {key or part} {change}"
        self._report.add_break(kind, str(route), f"{route}: {part} {change}.", where=node.where, identity=identity)

    def _mention(self, change: str) -> None:
        self._report.add_change(f"~ {self._new.route}: {change}")


def _kind(is_request: bool) -> str:
    return "request_narrowed" if is_request else "response_widened"


def _same_statuses(status: str, before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    """2XX stands for each 2xx status that is not listed."""
    if status in after or f"{status[:1]}XX" in after:
        return [status if status in after else f"{status[:1]}XX"]
    return [each for each in after if status == f"{each[:1]}XX" and each not in before]


def _same_media_types(media_type: str, content: Content, *, is_request: bool) -> list[str]:
    plain = media_type.partition(";")[0]
    family = plain.partition("/")[0]
    if covering := [each for each in (media_type, plain, f"{family}/*", "*/*") if each in content]:
        return covering[:1]
    # A response that was promised as image/* may well be narrowed to image/png.
    narrower = (each for each in content if fnmatchcase(each.partition(";")[0], media_type))
    return [] if is_request else list(narrower)
