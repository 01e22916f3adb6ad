"""Service Management's calls for one service, with paging, retries and operations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from .._core.errors import RolloutError
from .._core.module import Json
from .._core.retries import reread, retry
from .._gcp.connection import ApiError, Connection
from .._gcp.credentials import TokenUnavailableError

# Called before each attempt at a write, and raises to stop it.
Precondition = Callable[[], object] | None
Outcome = TypeVar("Outcome")

_LOOKS = 3
_MOST_FAILED_OPERATIONS = 5
_CANCELLED = 1
# gRPC's UNKNOWN, DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED, INTERNAL and UNAVAILABLE.
_PASSING_CODES = {2, 4, 8, 13, 14}
# Google does not say with which status it answers for an ID that it does not know.
_UNKNOWN_ID = (400, 403, 404)


class OperationError(RolloutError):
    def __init__(self, error: Json, doing: str) -> None:
        self._code = error.get("code")
        self.reason = error.get("message", "")
        self.cancelled = self._code == _CANCELLED
        super().__init__(f"Could not {doing}: {self.reason} (code {self._code})")

    def is_worth_repeating(self, retries: int) -> bool:
        return self._code in _PASSING_CODES and retries + 1 < _MOST_FAILED_OPERATIONS


class ServiceClient:
    """Reads are retried here. A write whose outcome is unknown raises, so that its caller can look before repeating."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.name = name
        self.deadline = connection.deadline
        self._has_written = False
        self._connection = connection
        self._api = connection.api("servicemanagement")
        self._services = self._api.services()
        self._configs: dict[str, Json] = {}

    @contextmanager
    def reporting_writes(self) -> Iterator[None]:
        """Makes a failure say whether something may have changed before it."""
        try:
            yield
        except RolloutError as error:
            error.details["changed"] = self._has_written
            raise

    def retrying(
        self, write: Callable[[], Outcome], look: Callable[[RolloutError], Outcome | None] = lambda error: None
    ) -> Outcome:
        """Repeats a write that got no answer, or whose operation failed in a way that may pass."""

        def may_pass(error: RolloutError, retries: int) -> bool:
            if isinstance(error, OperationError):
                return error.is_worth_repeating(retries)
            return isinstance(error, ApiError) and error.outcome_unknown

        return retry(write, may_pass, deadline=self.deadline, waiting_for="Google", look=look)

    def look_for(self, read: Callable[[], Outcome | None]) -> Outcome | None:
        """A read may lag behind a write, so absence is believed only after a few looks."""
        return reread(read, looks=_LOOKS)

    def rollouts(self) -> Iterator[Json]:
        return self._list(self._services.rollouts().list, "rollouts", serviceName=self.name, pageSize=100)

    def rollout(self, rollout_id: str) -> Json | None:
        request = self._services.rollouts().get(serviceName=self.name, rolloutId=rollout_id)
        return self._find(request, f"read rollout {rollout_id} of {self.name}", _UNKNOWN_ID)

    def recent_configs(self, most: int) -> list[Json]:
        configs = self._list(self._services.configs().list, "serviceConfigs", serviceName=self.name, pageSize=most)
        return list(islice(configs, most))

    def find_config(self, config_id: str, absent: tuple[int, ...] = _UNKNOWN_ID) -> Json | None:
        if config_id not in self._configs:
            request = self._services.configs().get(serviceName=self.name, configId=config_id, view="FULL")
            if (config := self._find(request, f"read config {config_id} of {self.name}", absent)) is None:
                return None
            self._configs[config_id] = config
        return self._configs[config_id]

    def config(self, config_id: str) -> Json:
        if config := self.look_for(lambda: self.find_config(config_id, absent=(400, 404))):
            return config
        recent = ", ".join(config["id"] for config in self.recent_configs(5)) or "none"
        raise RolloutError(f'{self.name} has no config "{config_id}". Its newest configs: {recent}.', missing=True)

    def is_listed_in(self, project: str) -> bool:
        services = self._list(self._services.list, "services", producerProjectId=project, pageSize=500)
        return any(service["serviceName"] == self.name for service in services)

    def wait_for_running_operations(self) -> None:
        only_running = f"serviceName={self.name} AND status=in_progress"
        try:
            running = list(self._list(self._api.operations().list, "operations", filter=only_running))
        except ApiError:
            return  # Listing operations is a permission of its own, and only sharpens the caller's look.
        for operation in running:
            self._ended(operation, "finish an earlier request")

    def create(self, project: str) -> None:
        body = {"serviceName": self.name, "producerProjectId": project}
        self._operate(self._services.create(body=body), f"create {self.name} in project {project}")

    def delete(self) -> None:
        self._operate(self._services.delete(serviceName=self.name), f"delete {self.name}")

    def undelete(self) -> None:
        self._operate(self._services.undelete(serviceName=self.name), f"undelete {self.name}")

    def submit(self, files: list[Json], *, validate_only: bool) -> Json:
        body = {"configSource": {"files": files}, "validateOnly": validate_only}
        request = self._services.configs().submit(serviceName=self.name, body=body)
        if validate_only:
            doing = f"validate the spec of {self.name}"
            return self._response(self._read(request, doing), doing)
        return self._operate(request, f"submit the spec of {self.name}")

    def store_compiled(self, config: Json) -> Json:
        request = self._services.configs().create(serviceName=self.name, body=config)
        return self._write(request, f"store the config of {self.name}")

    def create_rollout(self, rollout_id: str, traffic: dict[str, float], precondition: Precondition) -> None:
        body = {"serviceName": self.name, "rolloutId": rollout_id, "trafficPercentStrategy": {"percentages": traffic}}
        request, doing = self._services.rollouts().create(serviceName=self.name, body=body), f"roll out {self.name}"
        self._response(self._write(request, doing, precondition=precondition), doing)

    def is_enabled(self, project: str) -> bool:
        request = self._usage.services().get(name=f"projects/{project}/services/{self.name}")
        # A service with no config yet is unknown here. If the refusal is real, enabling reports it.
        state = self._find(request, f"see whether {self.name} is enabled", _UNKNOWN_ID) or {}
        return state.get("state") == "ENABLED"

    def enable(self, project: str) -> None:
        doing = f"enable {self.name} in project {project}"
        request = self._usage.services().enable(name=f"projects/{project}/services/{self.name}", body={})
        self.retrying(lambda: self._response(self._write(request, doing), doing, self._usage))

    def iam_policy(self, consumer: str | None) -> Json:
        owner, resource = self._policy_owner(consumer)
        # With a lower version, Google leaves the conditions out.
        request = owner.getIamPolicy(resource=resource, body={"options": {"requestedPolicyVersion": 3}})
        return self._read(request, f"read the IAM policy of {resource}")

    def set_iam_policy(self, consumer: str | None, policy: Json) -> Json:
        owner, resource = self._policy_owner(consumer)
        request = owner.setIamPolicy(resource=resource, body={"policy": policy})
        return self._write(request, f"set the IAM policy of {resource}")

    def _policy_owner(self, consumer: str | None) -> tuple[Any, str]:
        if consumer is None:
            return self._services, f"services/{self.name}"
        return self._services.consumers(), f"services/{self.name}/consumers/{consumer}"

    @cached_property
    def _usage(self) -> Any:
        return self._connection.api("serviceusage")

    def _operate(self, request: Any, doing: str) -> Json:
        return self._response(self._write(request, doing), doing)

    def _response(self, operation: Json, doing: str, api: Any = None) -> Json:
        operation = self._ended(operation, doing, api)
        if "error" in operation:
            raise OperationError(operation["error"], doing)
        return dict(operation.get("response", {}))

    def _ended(self, operation: Json, doing: str, api: Any = None) -> Json:
        polls = self.deadline.polls(f"Google to {doing}. {operation.get('name')} may still finish")
        next(polls)
        while not operation.get("done"):  # A response can be filled in long before the operation ends.
            next(polls)
            operation = self._read((api or self._api).operations().get(name=operation["name"]), doing)
        return operation

    def _list(self, method: Callable[..., Any], field: str, **arguments: Any) -> Iterator[Json]:
        doing = f"list the {field} of {arguments.get('producerProjectId', self.name)}"
        while True:
            page = self._read(method(**arguments), doing)
            yield from page.get(field, ())
            if not page.get("nextPageToken"):
                return
            arguments["pageToken"] = page["nextPageToken"]

    def _find(self, request: Any, doing: str, absent: tuple[int, ...]) -> Json | None:
        try:
            return self._read(request, doing)
        except ApiError as error:
            if error.may_mean_absent(absent):
                return None
            raise

    def _read(self, request: Any, doing: str) -> Json:
        return self._send(request, doing, repeatable=True)

    def _write(self, request: Any, doing: str, *, precondition: Precondition = None) -> Json:
        try:
            answer = self._send(request, doing, repeatable=False, precondition=precondition)
        except ApiError as error:
            self._has_written |= error.outcome_unknown
            raise
        self._has_written = True
        return answer

    def _send(self, request: Any, doing: str, *, repeatable: bool, precondition: Precondition = None) -> Json:
        def send() -> Json:
            if precondition:
                precondition()
            return dict(request.execute())

        def may_pass(error: RolloutError, retries: int) -> bool:
            if isinstance(error, ApiError):
                return error.status == 429 or (repeatable and error.outcome_unknown)
            return isinstance(error, TokenUnavailableError)  # Nothing was sent, so a write may be repeated too.

        try:
            return retry(send, may_pass, deadline=self.deadline, waiting_for=f"Google to {doing}")
        except ApiError as error:
            raise ApiError(error.status, error.reason, doing, error.code) from error
