"""From a playbook's variables to a checked Release, with no call to a cloud."""

import math
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from itertools import dropwhile
from pathlib import Path
from typing import Any

import yaml
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._asg.connection import AWS_OPTIONS, Accounts
from ...module_utils._asg.preferences import parse_preferences
from ...module_utils._asg.tags import parse_tags
from ...module_utils._checks.definitions import parse_checks
from ...module_utils._durations import seconds
from ...module_utils._endpoints.spec import Spec, service_name_of
from ...module_utils._errors import RolloutError
from ...module_utils._module import Json
from .._manifest.load import ManifestError, load_manifest
from .release import Release, Stage, digest

_OUR_PLAYBOOKS = Path(__file__).resolve().parents[3] / "playbooks"
_FORWARD = ("validate", "plan", "release")


def load_release(inputs: Json, folders: list[Path]) -> tuple[Release, Json]:
    """The release and, apart from it, its checks. A survey gives every answer as text, and "" for none."""
    given = {name: value for name, value in inputs.items() if value not in (None, "")}
    _refuse_mixed_intent(given)
    if "manifest" not in given:
        raise RolloutError("Set release_manifest to the path of a release's HCL or YAML file.")
    path = find_file(given["manifest"], folders, "release_manifest")
    try:
        manifest = load_manifest(path, schema="release", context={"var": _variables(given.get("vars", {}))})
    except ManifestError as error:
        raise RolloutError(str(error)) from None
    if manifest["checks"] and given["action"] in _FORWARD:
        parse_checks(manifest["checks"], Accounts(dict.fromkeys(AWS_OPTIONS)))
    stages = [
        Stage(
            **{key: stage[key] for key in Stage.__annotations__}
            | {"timeout": math.ceil(seconds(stage["timeout"], "timeout"))}
        )
        for stage in manifest["procedure"]
    ]
    release = Release(
        path=str(path),
        checksum=digest(manifest | {"checks": _without_headers(manifest["checks"])}),
        service=manifest["service"] and _service(manifest["service"], path.parent, given["action"]),
        fleets=[_fleet(name, fleet) for name, fleet in manifest["fleets"].items()],
        stages=stages,
        approve=_approvals(given.get("approve", []), [stage.name for stage in stages]),
        allow_breaking=_flag(given, "allow_breaking"),
        # In a workflow, a second plan inherits the checksum of the first.
        expect_plan=_text(given, "expect_plan") if given["action"] == "release" else None,
        rollback_to=_text(given, "rollback_to"),
        unfinished_only=_flag(given, "rollback_unfinished_only"),
        confirm_teardown=_text(given, "confirm_teardown"),
        hooks={
            event: str(find_file(file, folders, f"release_hook_{event}"))
            for event, file in given.get("hooks", {}).items()
            if file
        },
    )
    return release, manifest["checks"]


def doubts(release: Release, checks: Json) -> Iterator[str]:
    """What is valid but may not do what its author hopes."""
    staged = {check for stage in release.stages for check in stage.checks}
    yield from (f'The check "{name}" is in no stage, so it never runs.' for name in checks if name not in staged)
    exposed = list(dropwhile(lambda stage: not (stage.fleets or stage.traffic), release.stages))
    if staged and not any(stage.checks for stage in exposed):
        yield "Every check runs before a fleet or traffic gets the release, so none measures it. Set a stage's traffic."
    for stage in release.stages:
        if stage.checks and stage.fleets and not any(release.fleet(name)["refresh"] for name in stage.fleets):
            yield f'Stage "{stage.name}" replaces no instance, so its checks measure the old ones.'


def find_file(name: str, folders: list[Path], variable: str) -> Path:
    # Our own playbooks/release.yml must never be taken for a user's release.yml.
    places = dict.fromkeys((folder / Path(name.strip()).expanduser()).resolve() for folder in folders)
    found = [path for path in places if path.is_file() and path.parent != _OUR_PLAYBOOKS]
    if len(found) > 1:
        raise RolloutError(f'{variable} "{name}" could be {" or ".join(map(str, found))}. Give an absolute path.')
    if not found:
        tried = " and ".join(str(path) for path in places if _OUR_PLAYBOOKS not in path.parents) or name
        raise RolloutError(f'{variable} "{name}" is not a file. Looked for {tried}.')
    return found[0]


def _refuse_mixed_intent(given: Json) -> None:
    action = given["action"]
    # An extra variable outranks the playbook's own, and must not turn a plan into a release.
    if (playbook := given.get("playbook", action)) != action:
        raise RolloutError(f"This is the {playbook} playbook, but release_action is {action}. Unset that variable.")
    if action in ("plan", "release") and _text(given, "rollback_to"):
        raise RolloutError(
            "release_rollback_to is set, but this is no rollback. Unset it, or run the rollback playbook."
        )


def _service(service: Json, folder: Path, action: str) -> Json:
    specs, name = [str(folder / spec) for spec in service["specs"]], service["name"]
    # A broken spec must not stand in the way of a rollback.
    if action == "validate" or name is None:
        name = service_name_of(Spec.from_params({"config_files": specs}), name)
    return service | {"name": name, "specs": specs, "timeout": math.ceil(seconds(service["timeout"], "timeout"))}


def _fleet(name: str, fleet: Json) -> Json:
    try:
        parse_tags(fleet["tags"])
        parse_preferences(fleet["preferences"])
    except RolloutError as error:
        raise RolloutError(f'Fleet "{name}": {error}') from error
    preferences = {key: value for key, value in fleet["preferences"].items() if value is not None}
    return {key: value for key, value in fleet.items() if value is not None} | {
        "name": name,
        "preferences": preferences,
    }


def _variables(given: Any) -> Mapping[str, Any]:
    try:
        # As text, so that a version such as 1.10 survives.
        variables = yaml.load(given, Loader=yaml.BaseLoader) if isinstance(given, str) else given
    except yaml.YAMLError:
        variables = None
    if not isinstance(variables, Mapping):
        raise RolloutError("release_vars must be a dict, or a dict written as YAML or JSON text.")
    return variables


def _approvals(given: Any, stages: list[str]) -> list[str]:
    items = given if isinstance(given, list) else [given]
    names = [name.strip() for item in items for name in str(item).replace("\n", ",").split(",") if name.strip()]
    for name in names:
        if name not in stages:
            advice = "".join(f' Did you mean "{near}"?' for near in get_close_matches(name, stages, 1))
            raise RolloutError(f'release_approve: no stage is named "{name}".{advice or f" The stages: {stages}."}')
    return names


def _flag(given: Json, name: str) -> bool:
    try:
        return bool(boolean(given.get(name, False)))
    except TypeError:
        raise RolloutError(f"release_{name} must be true or false, not {given[name]!r}.") from None


def _text(given: Json, name: str) -> str | None:
    return str(given.get(name, "")).strip() or None


def _without_headers(value: Any) -> Any:
    """A key may be rotated between a plan and its release, and must not be guessable from the checksum."""
    if not isinstance(value, dict):
        return value
    return {key: _without_headers(item) for key, item in value.items() if key != "headers"}
