"""Judges validations, preconditions and postconditions."""

from collections.abc import Iterator
from typing import NamedTuple

from .._hcl.errors import HclError, Problem, mistake
from .._hcl.evaluate import Evaluator, Scope
from .._hcl.nodes import Expression
from .._hcl.types import BOOL, STRING
from .._hcl.values import Value, describe, identity


class Rule(NamedTuple):
    condition: Expression
    error_message: Expression
    for_each: Expression | None
    at: Expression | None


class Judge:
    def __init__(self, evaluator: Evaluator, problems: list[Problem]) -> None:
        self._evaluator = evaluator
        self._messages = Evaluator(evaluator.budget, redact=True)
        self._problems = problems
        # Errors in the schema's own expressions. Bad data causes most, so they are shown only if nothing else is wrong.
        self.faults: list[Problem] = []
        self._valid: set[tuple[int, object]] = set()

    def validate(self, rules: tuple[Rule, ...], scope: Scope, subject: Value) -> None:
        """Most values are a type's defaults, again and again, so one that has passed is not judged twice."""
        case, found = (id(rules), identity(subject)), len(self._problems) + len(self.faults)
        if case not in self._valid:
            for rule in rules:
                self.judge(rule, {**scope, "self": subject}, subject)
        if not subject.broken and found == len(self._problems) + len(self.faults):
            self._valid.add(case)

    def judge(self, rule: Rule, scope: Scope, subject: Value) -> None:
        try:
            for inner, element in self._cases(rule, scope, subject):
                self._judge_one(rule, inner, element, subject)
        except HclError as error:
            self._fault(error, subject)

    def _cases(self, rule: Rule, scope: Scope, subject: Value) -> Iterator[tuple[Scope, Value]]:
        if rule.for_each is None:
            yield scope, subject
            return
        collection = self._evaluator.evaluate(rule.for_each, scope)
        if collection.is_null:
            return
        if not collection.is_collection:
            raise mistake(f"for_each needs a list, set or map, but this is {describe(collection)}.", rule.for_each.span)
        for key, element in collection.entries():
            yield {**scope, "each": {"key": key, "value": element}}, element

    def _judge_one(self, rule: Rule, scope: Scope, element: Value, subject: Value) -> None:
        # Only what a schema has accepted has a path, so a value that the schema computed points at the subject.
        place = element if element.path else subject
        try:
            if self._evaluator.typed(rule.condition, scope, BOOL).data:
                return
            if rule.at and (chosen := self._evaluator.evaluate(rule.at, scope)).path:
                place = chosen
            message = self._messages.typed(rule.error_message, scope, STRING)
        except HclError as error:
            self._fault(error, place)
            return
        hidden = (
            f"this breaks the rule at {rule.condition.span}, "
            "whose message would show a value from context or a sensitive one."
        )
        self._problems.append(Problem(place.origin, hidden if message.secret else message.data.strip(), place.path))

    def _fault(self, error: HclError, place: Value) -> None:
        for problem in error.problems:
            message = f"the rule at {problem.span} cannot judge this: {problem.message}"
            self.faults.append(Problem(place.origin, message, place.path, problem.misspelt))
