"""Writes task results as JSON lines beside the ordinary output, for tests.playbook to read."""

import json
import os
from pathlib import Path

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record"
    CALLBACK_NEEDS_ENABLED = False

    def _write(self, event):
        with Path(os.environ["PLAYBOOK_RECORD"]).open("a") as record:
            print(json.dumps(event, default=str), file=record)

    def _write_result(self, outcome, failed):
        warnings = [warning.event.msg for warning in outcome.warnings]
        self._write({"task": outcome.task.name, "result": {**outcome.result, "failed": failed, "warnings": warnings}})

    def v2_runner_on_ok(self, result):
        self._write_result(result, failed=False)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._write_result(result, failed=True)

    def v2_playbook_on_stats(self, stats):
        self._write({"stats": stats.custom.get("_run", {})})
