"""How a run ended: for the person who reads it, and for the next job of a workflow."""

import re
from dataclasses import dataclass

from ...module_utils._module import Json
from ...module_utils._words import listing

_DECIDE = "Nothing was rolled back. Run the release again to go on, or slipway.rollout.rollback to undo it."


@dataclass(frozen=True)
class Ending:
    status: str
    message: str
    ok: bool = True


@dataclass(frozen=True)
class Run:
    action: str
    check_mode: bool
    release: Json
    plan: Json
    stage: str | None
    verdicts: Json  # By stage, then by check.
    failure: Json
    rollback: Json  # The latest rollback plan: after a failed rollback, what is left.
    rollback_failure: Json

    def ending(self) -> Ending:
        if self.failure:
            return self._failed()
        if self.action == "validate":
            return Ending("valid", f"{self.release['path']} is valid.")
        if self.action == "status":
            if unfinished := self.plan["unfinished"]:
                return Ending("unfinished", f"Unfinished: {listing(unfinished)}. Run release or rollback.")
            return Ending("settled", "Nothing is unfinished.")
        if self.action == "rollback":
            return self._rolled_back(reason="")
        if not self.plan["has_work"]:
            return Ending("unchanged", "Nothing to change.")
        if self.action == "plan" or self.check_mode:
            checksum = f" The plan's checksum is {self.plan['checksum']}." if "checksum" in self.plan else ""
            return Ending("planned", f"Nothing was written.{checksum}")
        if self.action == "teardown":
            return Ending("torn_down", "Torn down.")
        return (
            self._gated()
            if self.plan["gate"]
            else Ending("released", f"Released {self.plan['config_id'] or 'the fleets'}.")
        )

    def artifacts(self) -> Json:
        ending, plan = self.ending(), self.plan or self.rollback
        artifacts = {
            "release_status": ending.status,
            "release_message": ending.message,
            "release_config_id": plan.get("config_id") or "",
            "release_previous_config_id": plan.get("previous_config_id") or "",
            "release_stage": (ending.status == "awaiting_approval" and plan["gate"]) or self.stage or "",
            "release_verdicts": self._verdicts(),
            "release_report": self._markdown(ending),
        }
        if ending.ok and "checksum" in plan:
            artifacts["release_plan_checksum"] = plan["checksum"]
            if self.action == "plan":  # Under this name, AWX hands it to the workflow's next jobs with no mapping.
                artifacts["release_expect_plan"] = plan["checksum"]
        return artifacts

    def _gated(self) -> Ending:
        gate = self.plan["gate"]
        approvals = ",".join(dict.fromkeys([*self.release["approve"], gate]))
        variables = f"release_approve={approvals} release_expect_plan={self.plan['checksum']}"
        how = f"To go on, run the release again with {variables}"
        if gate in self.release["approve"]:
            why = f'Someone else changed what is serving since this release began, so "{gate}" needs a new approval.'
            return Ending("stopped", f"{why} The stages before it passed again. {how}", ok=False)
        return Ending("awaiting_approval", f'Stage "{gate}" needs approval. {how}')

    def _failed(self) -> Ending:
        reason = str(self.failure.get("msg") or "A task failed.").strip()
        if self.rollback or self.rollback_failure:
            return self._rolled_back(reason)
        if self.stage is None and self.failure.get("cause") != "conflict":
            return Ending("failed", reason, ok=False)
        return Ending("stopped", f"{reason} {_DECIDE}", ok=False)

    def _rolled_back(self, reason: str) -> Ending:
        plan, steps = self.rollback, "; ".join(self.rollback.get("steps", ()))
        if self.rollback_failure:
            cause = self.rollback_failure.get("msg", "a task failed.")
            if self.rollback_failure.get("cause") == "conflict":
                return Ending("stopped", f"{reason} The rollback stopped: {cause}".strip(), ok=False)
            target = self.action == "rollback" and self.release["rollback_to"]
            again = f" with release_rollback_to={target}" if target else ""
            how = f"Mend the cause, then run slipway.rollout.rollback{again}."
            left = f" Still to roll back: {steps}." if steps else ""
            return Ending("rollback_failed", f"{reason} The rollback failed: {cause}{left} {how}".strip(), False)
        done = f"{'Would roll' if self.check_mode else 'Rolled'} back {steps}." if steps else ""
        stranded = (
            plan["stranded"]
            and f"This is a first release, so there is nothing to go back to for {listing(plan['stranded'])}."
        )
        message = " ".join(filter(None, [reason, done, stranded, plan["note"]]))
        if stranded:
            return Ending("stopped", f"{message} Release a mended version, or tear it down.", ok=False)
        if reason:
            return Ending("rolled_back", message if steps else f"{message} There was nothing to roll back.", ok=False)
        return Ending("unchanged" if not steps else "planned" if self.check_mode else "rolled_back", message)

    def _checks(self) -> dict[str, Json]:
        failed = {self.stage: self.failure["checks"]} if self.stage and "checks" in self.failure else {}
        return {stage: checks for stage, checks in (self.verdicts | failed).items() if checks}

    def _verdicts(self) -> Json:
        return {
            stage: {name: {key: check[key] for key in ("verdict", "message")} for name, check in checks.items()}
            for stage, checks in self._checks().items()
        }

    def _markdown(self, ending: Ending) -> str:
        checks = [
            f"{stage}: {check['message']}" for stage, checks in self._checks().items() for check in checks.values()
        ]
        sections = {"Plan": self.plan.get("lines"), "Checks": checks, "Rollback": self.rollback.get("lines")}
        parts = [f"## {self.action.capitalize()}: {ending.status.replace('_', ' ')}", _fenced([ending.message])]
        for title, lines in sections.items():
            parts += [f"### {'State' if self.action == 'status' else title}", _fenced(lines)] if lines else []
        return "\n\n".join(parts) + "\n"


def _fenced(lines: list[str]) -> str:
    """Users' text stays text: no run of backticks in it can close the fence."""
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
