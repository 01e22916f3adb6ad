"""The base of the release role's own action plugins, which think and print but reach no cloud."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._errors import RolloutError
from ...module_utils._module import Json


class ReleaseAction(ActionBase):
    _requires_connection = False

    @abstractmethod
    def decide(self, arguments: Json, task_vars: Json) -> Json: ...

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        try:
            return {"changed": False, **self.decide(_plain(self._task.args), task_vars or {})}
        except RolloutError as error:
            return {"failed": True, "changed": False, "msg": str(error), "cause": error.cause}

    def show(self, lines: Iterable[str]) -> None:
        if text := "\n".join(f"  {line}" for line in lines):
            Display().display(text)


def _plain(value: Any) -> Any:
    """Ansible's lazy containers are slow to read again and again."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value
