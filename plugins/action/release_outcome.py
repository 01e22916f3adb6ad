from ansible.plugins.action import ActionBase

from ..module_utils._module import Json


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        artifacts, ok = self._task.args["artifacts"], self._task.args["ok"]
        message = "\n".join(f"  {line}" for line in artifacts["release_message"].splitlines())
        self._display.display(message, color=None if ok else "red")
        # Ansible prints a failed task's message twice, and once as JSON, so the reason is not repeated in it.
        brief = (
            f"The run ended {artifacts['release_status']}. The reason is above, and in release_result.release_message."
        )
        return {"changed": False} if ok else {"changed": False, "failed": True, "msg": brief}
