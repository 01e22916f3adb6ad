from ..module_utils._module import Json
from ..plugin_utils._release.action import ReleaseAction
from ..plugin_utils._release.outcome import Run


class ActionModule(ReleaseAction):
    def decide(self, arguments: Json, task_vars: Json) -> Json:
        run = Run(check_mode=bool(self._task.check_mode), **arguments["run"])
        ending = run.ending()
        if ending.ok and not arguments.get("quiet"):
            self.show([ending.message])
        return {"ok": ending.ok, "artifacts": run.artifacts()}
