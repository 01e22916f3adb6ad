"""The release role's steps, taken in this process with the same planner and modules.

A release takes a second here and twenty through Ansible, which is what makes hundreds of cases affordable.
test_release_playbooks.py holds the two to the same requests and the same outcome.
"""

import json
import time
from dataclasses import asdict

from ansible_collections.slipway.rollout.plugins.module_utils._errors import RolloutError
from ansible_collections.slipway.rollout.plugins.plugin_utils._release.loading import load_release
from ansible_collections.slipway.rollout.plugins.plugin_utils._release.outcome import Run
from ansible_collections.slipway.rollout.plugins.plugin_utils._release.planning import PLANNERS, Observed
from tests.modules import call


def as_failure(error):
    return {"failed": True, "msg": str(error), "cause": error.cause, **error.details}


class Procedure:
    def __init__(self, action, inputs):
        self.action, self.inputs = action, inputs
        self.release = self.stage = None
        self.plan, self.preview, self.verdicts = {}, {}, {}
        self.failure, self.rollback, self.rollback_failure = {}, {}, {}

    def run(self):
        """Whether it succeeded, and its artifacts."""
        try:
            self.release, self.checks = load_release({**self.inputs, "action": self.action}, [self.inputs["folder"]])
            steps = {"plan": self._release, "release": self._release, "rollback": self._rollback}
            steps.get(self.action, self._survey)()
        except RolloutError as error:
            self.failure = self.failure or as_failure(error)
        run = Run(
            self.action,
            False,
            asdict(self.release) if self.release else {},
            self.plan,
            self.stage,
            self.verdicts,
            self.failure,
            self.rollback,
            self.rollback_failure,
        )
        return run.ending().ok, run.artifacts()

    def _google(self, module, **arguments):
        if not (service := self.release.service):
            return {}
        common = {"service_name": service["name"], "project": service["project"], "timeout": service["timeout"]}
        return call(module, **common, **arguments)

    def _deploy(self, **arguments):
        specs = self.release.service and self.release.service["specs"]
        return self._google("endpoints_service", config_files=specs, **arguments)

    def _groups(self, **overrides):
        fleets = [fleet | overrides for fleet in self.release.fleets]
        return call("fleet_info", fleets=fleets) if fleets else {}

    def _observe(self):
        wanted = self.release.rollback_to if self.action == "rollback" else None
        service = self._google("endpoints_service_info", config_id=wanted, wait=self.action != "status")
        try:
            return service, self._groups(launch_template_version=None)
        except RolloutError as error:
            if self.action not in ("release", "rollback"):
                raise
            return service, as_failure(error)

    def _decide(self, action, service, groups):
        failed_plan = self.plan if action == "rollback" else {}
        plan = PLANNERS[action](Observed(self.release, service, groups, self.preview, failed_plan, self.stage))
        return json.loads(json.dumps(plan))

    def _plan(self, service, groups):
        self.plan = self._decide(self.action, service, groups)
        if self.plan.get("refusal"):
            raise RolloutError(self.plan["refusal"])

    def _fleets(self, fleets, **arguments):
        return call("fleet_state", fleets=fleets, **arguments) if fleets else {}

    def _traffic(self, shift):
        if shift:
            arguments = {"traffic": shift["traffic"], "expected_traffic": shift["expected"], "label": shift["label"]}
            self._google("endpoints_rollout", **arguments)

    def _survey(self):
        self._plan(*self._observe())
        if self.action == "teardown" and self.plan["has_work"]:
            self._fleets(self.plan["untag"])
            self._google("endpoints_service", state="absent")

    def _release(self):
        self.preview = self._deploy(check_mode=True, enable=(self.release.service or {}).get("enable"))
        groups = self._groups()
        self._plan(self.preview, groups)
        if self.action == "plan" or not self.plan["has_work"]:
            return
        if self.preview.get("config_id_predicted"):
            self._plan(self._deploy(rollout=False), groups)
        self._fleets(self.plan["tidy"])
        try:
            for stage in self.plan["stages"]:
                self._run_stage(stage)
            if not self.plan["gate"]:
                self._promote()
        except RolloutError as error:
            self.failure = as_failure(error)
            if self.failure["cause"] == "failure":
                self._undo()
        if not self.plan["gate"] and not self.failure:
            self._fleets(self.plan["finish"])
            if self.plan["enable"]:
                self._deploy(rollout=False, enable=True)

    def _run_stage(self, stage):
        self.stage = stage["name"]
        self._fleets(stage["update"], timeout=stage["timeout"])
        self._traffic(stage["shift"])
        if checks := {name: self.checks[name] for name in stage["checks"]}:
            checked = call("release_check", checks=checks, bake=stage["bake"], interval=stage["interval"])
            self.verdicts[self.stage] = checked["checks"]
        time.sleep(stage["idle"])
        self._fleets(stage["record"])
        self._traffic(stage["mark"])

    def _promote(self):
        if self._fleets(self.plan["confirm"], check_mode=True).get("changed"):
            raise RolloutError("Instances that are not of this release have joined a fleet.", cause=None)
        self._traffic(self.plan["promote"])

    def _rollback(self):
        if not self.release.rollback_to:
            try:
                self.preview = self._deploy(check_mode=True)
            except RolloutError as error:
                self.preview = as_failure(error)
        self._undo()

    def _undo(self):
        try:
            self.rollback = self._decide("rollback", *self._observe())
            self._traffic(self.rollback["shift"])
            if "unread" in self.rollback:
                raise RolloutError(self.rollback["unread"])
            self._fleets(self.rollback["update"], timeout=self.rollback["timeout"], supersede=True)
            self._fleets(self.rollback["record"])
        except RolloutError as error:
            self.rollback_failure = as_failure(error)
            try:
                self.rollback = self.rollback and self._decide("rollback", *self._observe())
            except RolloutError:
                return
