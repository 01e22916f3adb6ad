from dataclasses import asdict
from pathlib import Path

from ansible import context

from ..module_utils._module import Json
from ..plugin_utils._release.action import ReleaseAction
from ..plugin_utils._release.loading import doubts, load_release


class ActionModule(ReleaseAction):
    def decide(self, arguments: Json, task_vars: Json) -> Json:
        # playbook_dir is ours when a user's playbook imports one of ours, so theirs comes from the command line.
        playbooks = [Path(name).parent for name in context.CLIARGS.get("args", ()) if Path(name).is_file()]
        folders = [Path.cwd(), *playbooks, Path(task_vars["playbook_dir"])]
        release, checks = load_release(arguments["inputs"], folders)
        if arguments.get("secrets"):
            return {"checks": checks}
        for doubt in doubts(release, checks):
            self._display.warning(doubt)
        return {"release": asdict(release)}
