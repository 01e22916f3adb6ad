"""Reads a manifest of any form into one value."""

from collections.abc import Mapping
from pathlib import Path

from .._hcl.errors import Problem, Source, Span, listing, mistake
from .._hcl.limits import MAX_FILE_BYTES, Budget
from .._hcl.values import Value, describe, object_of
from .report import ManifestError
from .selection import Paths, mistakes_in, select

_SUFFIXES = (".hcl", ".tfvars", ".yml", ".yaml", ".json")


def read_source(path: Path, most_bytes: int = MAX_FILE_BYTES) -> Source:
    try:
        with path.open(encoding="utf-8-sig") as file:
            if path.stat().st_size > most_bytes:
                raise ManifestError(f"{path}: the file is larger than the limit of {most_bytes:,} bytes. Split it.")
            text = file.read(most_bytes)
    except OSError as error:
        raise ManifestError(f"{path}: cannot read the file: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ManifestError(f"{path}: the file is not UTF-8 text. Save it as UTF-8.") from None
    return Source(display_name(path), text)


def display_name(path: Path) -> str:
    """The path as short as it can be while an editor can still open it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def read_manifest(
    path: Path, context: Mapping[str, Value], only: Paths | None, budget: Budget, problems: list[Problem]
) -> Value:
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise ManifestError(f"{path}: a manifest's name must end in {listing(_SUFFIXES, 'or')}.")
    source = read_source(path)
    failures: list[Problem] = []
    # Each reader is imported when it is needed: python-hcl2 alone takes longer to import than YAML takes to read.
    if suffix == ".json":
        from .._hcl.json_reader import read_json

        value = read_json(source, problems)
    elif suffix in (".yml", ".yaml"):
        from .yaml_dialect import read_yaml

        value = read_yaml(source, problems)
    else:
        from .._hcl.document import evaluate_document
        from .._hcl.evaluate import Evaluator
        from .._hcl.parser import parse

        evaluator = Evaluator(budget, lenient=only is not None)
        body = parse(source, problems)
        value = object_of(evaluate_document(body, context, evaluator, problems, problems if only is None else failures))
    if not (value.is_mapping or value.is_null):
        raise mistake(f'a manifest is a mapping of "name: value" pairs, but this is {describe(value)}.', value.origin)
    value = (value if value.is_mapping else object_of(())).copy(Span(source, 0, 0))
    if only is not None:
        value = select(value, only)
        problems += mistakes_in(value, failures)
    return value
