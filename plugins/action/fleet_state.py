from ..plugin_utils._waiting import WaitingAction


class ActionModule(WaitingAction):
    pass
