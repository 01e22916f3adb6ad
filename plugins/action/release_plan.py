from ..module_utils._module import Json
from ..plugin_utils._release.action import ReleaseAction
from ..plugin_utils._release.planning import PLANNERS, Observed
from ..plugin_utils._release.release import Release


class ActionModule(ReleaseAction):
    def decide(self, arguments: Json, task_vars: Json) -> Json:
        observed = Observed(
            Release.of(arguments["release"]),
            arguments["service"],
            arguments["fleets"],
            arguments.get("preview", {}),
            arguments.get("failed_plan", {}),
            arguments.get("reached"),
        )
        plan = PLANNERS[arguments["action"]](observed)
        diff, warnings = plan.pop("diff", []), plan.pop("warnings", [])
        if not arguments.get("quiet"):
            self.show(plan["lines"])
            for warning in warnings:
                self._display.warning(warning)
        if refusal := plan.pop("refusal", None):
            return {"failed": True, "msg": refusal, "plan": plan}
        # In check mode nothing else runs, so this task stands for the changes.
        previewing = bool(self._task.check_mode and plan["has_work"])
        proceed = plan["has_work"] and not previewing and arguments["action"] != "plan"
        return {"changed": previewing, "proceed": proceed, "plan": plan, **({"diff": diff} if previewing else {})}
