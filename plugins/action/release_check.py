import json

from ..module_utils._module import Json
from ..plugin_utils._waiting import WaitingAction


class ActionModule(WaitingAction):
    def module_arguments(self) -> Json:
        arguments = super().module_arguments()
        # As one text, only the whole is a secret. Ansible would mask each value of a dict wherever it appears.
        if isinstance(arguments.get("checks"), dict):
            arguments["checks"] = json.dumps(arguments["checks"], default=str)
        return arguments
