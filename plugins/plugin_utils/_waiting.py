"""The action plugin of every module that waits for long."""

import multiprocessing
import os
import time

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._module import Json

_REPEAT_PROGRESS_SECONDS = 60


class WaitingAction(ActionBase):
    """Runs the module again for as long as it returns `resume`. A module cannot print, and outlives a cancelled job."""

    def module_arguments(self) -> Json:
        return dict(self._task.args)

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        arguments = self.module_arguments()
        result: Json = {}
        shown, shown_at = "", 0.0
        while True:
            result = carried_on(result, self._execute_module(module_args=dict(arguments), task_vars=task_vars))
            if "resume" not in result:
                return result
            if not self._task.no_log and (
                result["progress"] != shown or time.monotonic() > shown_at + _REPEAT_PROGRESS_SECONDS
            ):
                shown, shown_at = result["progress"], time.monotonic()
                Display().display(f"  {shown}")
            if not _sleep_while_playbook_lives(result["pause"]):
                return {"failed": True, "changed": result["changed"], "msg": "ansible-playbook is gone."}
            arguments["resume"] = result["resume"]


def carried_on(earlier: Json, latest: Json) -> Json:
    """The latest result of a module, with what its earlier runs in this task did."""
    result = {**latest, "changed": bool(earlier.get("changed") or latest.get("changed"))}
    for key in ("diff", "resource_actions"):
        if known := earlier.get(key):
            result[key] = [*known, *(item for item in latest.get(key, ()) if item not in known)]
    return result


def _sleep_while_playbook_lives(seconds: float) -> bool:
    playbook = multiprocessing.parent_process()
    end = time.monotonic() + seconds
    while playbook is None or os.getppid() == playbook.pid:
        if (remaining := end - time.monotonic()) <= 0:
            return True
        time.sleep(min(remaining, 0.25))
    return False
