"""Finding, creating and deleting a managed service."""

import re
from collections.abc import Callable
from itertools import count

from .._errors import RolloutError
from .client import OperationError, ServiceClient
from .connection import ApiError
from .history import History

_PROJECT_IN_NAME = re.compile(r"(?:\.endpoints\.([^.]+)\.cloud\.goog|([^.]+)(?:\.[a-z]+\.r)?\.appspot\.com)$")
_CREATION_SECONDS = 180


def project_in(service_name: str) -> str | None:
    match = _PROJECT_IN_NAME.search(service_name)
    return (match[1] or match[2].rpartition("-dot-")[2]) if match else None


def observe(client: ServiceClient, project: str | None, *, wait: bool = True) -> History | None:
    """The service's history, or None if there is evidence that it does not exist."""
    history = _readable_history(client)
    if history is None:
        # Google answers 403 for a missing service and for a forbidden one alike.
        owner = project_in(client.name) or project
        if owner is None:
            raise RolloutError(
                f"{client.name} does not exist, or these credentials may not read it. "
                "Set project, so that its list of services can tell which."
            )
        if not client.is_listed_in(owner):  # Listing needs a permission on the project, and raises without it.
            return None
        client.wait_for_running_operations()
        history = _readable_history(client)
    if history is None:
        raise RolloutError(
            f"{client.name} exists in project {owner}, but permission to read it is denied (HTTP 403). "
            "Grant roles/servicemanagement.configEditor on it, or wait a minute if it has just been created."
        )
    return settled(client, history) if wait else history


def settled(client: ServiceClient, history: History) -> History:
    """Lets a running rollout end, for at most half of the time left: a stuck one must not block a rollback."""
    patience = client.deadline.remaining / 2
    polls = client.deadline.polls(f"a running rollout of {client.name}")
    next(polls)
    while history.running and next(polls) < patience:
        history = History.of(client.rollouts())
    return history


def create(client: ServiceClient, project: str, *, undelete: bool) -> History:
    try:
        _write(client, lambda: client.create(project), exists_after=True)
    except (ApiError, OperationError) as error:
        if "has been deleted" in error.reason:
            if not undelete:
                raise RolloutError(
                    f"{client.name} was deleted in the last 30 days, so its name is taken. Set undelete to restore it."
                ) from error
            _write(client, client.undelete, exists_after=True)
        elif "already exists" not in error.reason.lower():  # An earlier run's creation may still be going on.
            raise
    polls = client.deadline.polls(f"{client.name} to become readable")
    while next(polls) < _CREATION_SECONDS:
        if (history := _readable_history(client)) is not None:
            return settled(client, history)
    raise RolloutError(f"{client.name} exists, but permission to read it is denied. It may belong to another project.")


def delete(client: ServiceClient) -> None:
    _write(client, client.delete, exists_after=False)


def _write(client: ServiceClient, write: Callable[[], None], *, exists_after: bool) -> None:
    for retry in count():
        try:
            write()
            return
        except (ApiError, OperationError) as error:
            client.pause_or_raise(error, retry)
        client.wait_for_running_operations()
        if (_readable_history(client) is not None) == exists_after:
            return


def _readable_history(client: ServiceClient) -> History | None:
    try:
        return History.of(client.rollouts())
    except ApiError as error:
        if error.status in (403, 404):
            return None
        raise
