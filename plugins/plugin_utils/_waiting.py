"""The action plugin of every module that waits for long."""

import multiprocessing
import os
import time
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

_REPEAT_PROGRESS_SECONDS = 60


class WaitingAction(ActionBase):
    """Runs the module again for as long as it returns `resume`. A module cannot print, and outlives a cancelled job."""

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments, diffs, changed = dict(self._task.args), [], False
        shown, shown_at = "", 0.0
        while True:
            result: dict[str, Any] = self._execute_module(module_args=dict(arguments), task_vars=task_vars)
            changed |= bool(result.get("changed"))
            diffs += [diff for diff in result.get("diff", ()) if diff not in diffs]
            if "resume" not in result:
                return {**result, "changed": changed, **({"diff": diffs} if diffs else {})}
            if not self._task.no_log and (
                result["progress"] != shown or time.monotonic() > shown_at + _REPEAT_PROGRESS_SECONDS
            ):
                shown, shown_at = result["progress"], time.monotonic()
                Display().display(f"  {shown}")
            if not _sleep_while_playbook_lives(result["pause"]):
                return {"failed": True, "changed": changed, "msg": "ansible-playbook is gone, so the wait has ended."}
            arguments["resume"] = result["resume"]


def _sleep_while_playbook_lives(seconds: float) -> bool:
    playbook = multiprocessing.parent_process()
    end = time.monotonic() + seconds
    while playbook is None or os.getppid() == playbook.pid:
        if (remaining := end - time.monotonic()) <= 0:
            return True
        time.sleep(min(remaining, 0.25))
    return False
