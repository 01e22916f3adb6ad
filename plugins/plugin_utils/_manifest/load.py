"""Loads a manifest, with or without a schema."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._hcl.errors import HclError, Problem, mistake
from .._hcl.limits import TOO_DEEP, Budget, ExhaustedError
from .._hcl.values import Value, to_python
from .files import display_name, read_manifest, read_source
from .outside import from_python
from .report import ManifestError, report

__all__ = ["BUILT_IN_SCHEMAS", "NO_RESULT", "ManifestError", "load_manifest"]

BUILT_IN_SCHEMAS = {"release": Path(__file__).parent / "schemas" / "release.hcl"}
NO_RESULT = object()


def load_manifest(
    path: Path,
    *,
    schema: Path | str | None = None,
    context: Mapping[str, object] | None = None,
    result: object = NO_RESULT,
) -> dict[str, Any]:
    """The manifest as plain Python values. Raises ManifestError with every mistake that was found."""
    problems: list[Problem] = []
    try:
        values = _load(Path(path), schema, context or {}, result, problems)
    except HclError as error:
        problems += error.problems
    except ExhaustedError as error:
        problems.append(Problem(error.span, f"this takes too much work: the limit is {error}. Make the loops smaller."))
    except RecursionError:
        problems.append(Problem(None, TOO_DEEP))  # deep expressions, types and values, each within its own limit
    if problems:
        raise report(problems, display_name(Path(path)))
    return {name: to_python(value) for name, value in values.items()}


def _load(
    path: Path, schema: Path | str | None, context: Mapping[str, object], result: object, problems: list[Problem]
) -> dict[str, Value]:
    if "local" in context:
        raise mistake('context cannot have the key "local", which is the name of the file\'s own locals.')
    names = {str(name): _outside(f"context.{name}", data, secret=True) for name, data in context.items()}
    budget = Budget()
    if schema is None:
        if result is not NO_RESULT:
            raise mistake("result is judged by a schema's postconditions, but no schema is given.")
        return dict(read_manifest(path, names, budget, problems).data)

    # Imported here so that plain YAML and JSON never pay for python-hcl2.
    from .apply import apply_schema
    from .schema import read_schema

    schema_path = BUILT_IN_SCHEMAS.get(schema, Path(schema)) if isinstance(schema, str) else schema
    language = read_schema(read_source(schema_path), budget)
    judged = None if result is NO_RESULT else _outside("result", result, secret=False)
    return apply_schema(language, read_manifest(path, names, budget, problems), judged, budget, problems)


def _outside(path: str, data: object, *, secret: bool) -> Value:
    try:
        return from_python(data, secret=secret)
    except HclError as error:
        raise HclError(*(problem._replace(path=path) for problem in error.problems)) from None
