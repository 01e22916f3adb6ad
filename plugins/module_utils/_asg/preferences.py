"""An instance refresh's preferences, in Ansible's spelling and in AWS's."""

from ansible.module_utils.common.dict_transformations import snake_dict_to_camel_dict

from .._errors import RolloutError
from .._module import Json

PREFERENCES_OPTION = {
    "type": "dict",
    "options": {
        "min_healthy_percentage": {"type": "int"},
        "max_healthy_percentage": {"type": "int"},
        "instance_warmup": {"type": "int"},
        "checkpoint_percentages": {"type": "list", "elements": "int"},
        "checkpoint_delay": {"type": "int"},
        "bake_time": {"type": "int"},
        "skip_matching": {"type": "bool"},
        "auto_rollback": {"type": "bool"},
        "alarms": {"type": "list", "elements": "str"},
        "scale_in_protected_instances": {"type": "str", "choices": ["Refresh", "Ignore", "Wait"]},
        "standby_instances": {"type": "str", "choices": ["Terminate", "Ignore", "Wait"]},
    },
}


def parse_preferences(given: Json | None) -> Json:
    chosen = {key: value for key, value in (given or {}).items() if value not in (None, [])}
    for key, low, high in (("min_healthy_percentage", 0, 100), ("max_healthy_percentage", 100, 200)):
        if not low <= chosen.get(key, low) <= high:
            raise RolloutError(f"preferences: {key} must be from {low} to {high}, not {chosen[key]}.")
    if chosen.get("max_healthy_percentage", 0) - chosen.get("min_healthy_percentage", 100) > 100:
        raise RolloutError("preferences: the two healthy percentages may be at most 100 apart.")
    checkpoints = chosen.get("checkpoint_percentages", [100])
    if checkpoints != sorted(set(checkpoints)) or checkpoints[-1] != 100:
        raise RolloutError("preferences: checkpoint_percentages must rise and end at 100, or old instances are left.")
    if "alarms" in chosen:
        chosen["alarm_specification"] = {"alarms": chosen.pop("alarms")}
    return dict(snake_dict_to_camel_dict(chosen, capitalize_first=True))
