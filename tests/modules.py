"""Runs a module in this process: the same code and SDK calls as in a playbook, without Ansible's second a task."""

import importlib
import inspect
import json
import time

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ansible_collections.slipway.rollout.plugins.module_utils._errors import RolloutError


def call_once(module_name, check_mode=False, **arguments):
    """One run of the module, which may end with `resume`."""
    module = importlib.import_module(f"ansible_collections.slipway.rollout.plugins.modules.{module_name}")
    validated = ArgumentSpecValidator(module.OPTIONS).validate(_as_sent(arguments))
    if validated.error_messages:
        raise RolloutError(validated.errors.msg)
    mode = {"check_mode": check_mode} if "check_mode" in inspect.signature(module.run).parameters else {}
    return _as_sent(module.run(validated.validated_parameters, **mode))


def call(module_name, check_mode=False, **arguments):
    """The task's result, with `diff` and `warnings` left in. A failure raises RolloutError."""
    changed, diffs = False, []
    while True:
        result = call_once(module_name, check_mode, **arguments)
        changed |= result["changed"]
        diffs += [diff for diff in result.get("diff", ()) if diff not in diffs]
        if "resume" not in result:
            return {**result, "changed": changed, **({"diff": diffs} if diffs else {})}
        time.sleep(result["pause"])
        arguments["resume"] = result["resume"]


def _as_sent(value):
    return json.loads(json.dumps(value, allow_nan=False))
