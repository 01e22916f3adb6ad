"""Bringing a service in line with a spec."""

from dataclasses import asdict, dataclass, replace

from .._errors import RolloutError
from .._module import Json, diff
from . import lifecycle
from .changes import api_changes, breaking_changes, refusal
from .client import ServiceClient
from .configs import REUSABLE_CONFIGS, Compiled, Compiler, essence, predict_id
from .documents import outline
from .history import History, describe_traffic, main_config
from .spec import Spec
from .surface import describe_config
from .traffic import Shift, apply_shift


@dataclass(frozen=True)
class Wanted:
    spec: Spec
    project: str | None
    rollout: bool
    undelete: bool
    enable: bool
    allow_breaking: bool


@dataclass(frozen=True)
class DeployPlan:
    history: History
    config_id: str
    compiled: Compiled  # Empty until Google has compiled the spec.
    replaced: Json  # The config that serves the traffic which ours does not have.
    recent_ids: list[str]
    create: bool = False
    submit: bool = False
    roll_out: bool = False
    enable: bool = False

    @property
    def changed(self) -> bool:
        return self.create or self.submit or self.roll_out or self.enable


class Deployment:
    def __init__(self, client: ServiceClient, wanted: Wanted) -> None:
        self._client = client
        self._wanted = wanted
        self._compiler = Compiler(client, wanted.spec)

    def run(self, *, check_mode: bool) -> Json:
        plan = self._plan(lifecycle.observe(self._client, self._wanted.project), validate=check_mode)
        if check_mode:
            return {**self._result(plan, plan.history), "config_id_predicted": plan.submit}
        return {**self._result(*self._apply(plan)), "config_id_predicted": False}

    def _plan(self, history: History | None, *, validate: bool) -> DeployPlan:
        client, wanted = self._client, self._wanted
        own_id = (wanted.spec.compiled or {}).get("id")
        if history is None:
            self._project()
            empty = DeployPlan(History(), own_id or predict_id([]), Compiled(wanted.spec.compiled or {}), {}, [])
            return replace(empty, create=True, submit=True, roll_out=wanted.rollout, enable=wanted.enable)

        recent_ids: list[str] = []
        stored = self._compiler.find(sorted(history.traffic, key=history.traffic.__getitem__, reverse=True))
        if stored is None:
            recent_ids = [config["id"] for config in client.recent_configs(REUSABLE_CONFIGS)]
            idle = (config_id for config_id in recent_ids if config_id not in history.traffic)
            stored = self._compiler.find_by_own_id() or self._compiler.find(idle)
        config_id = stored["id"] if stored else own_id or predict_id(recent_ids)
        replaced_id = main_config(history.traffic, other_than=config_id if stored else None)
        replaced = client.config(replaced_id) if replaced_id else {}
        guarded = bool(replaced) and not wanted.allow_breaking
        compiled = self._compiler.validate() if not stored and (validate or guarded) else Compiled(stored or {})
        if guarded and (breaks := breaking_changes(replaced, compiled.config)):
            message = refusal([found.message for found in breaks], "allow_breaking")
            raise RolloutError(message, breaking_changes=list(map(asdict, breaks)))
        return DeployPlan(
            history,
            config_id,
            compiled,
            replaced,
            recent_ids,
            submit=stored is None,
            roll_out=wanted.rollout and not (stored and history.serves({config_id: 100})),
            enable=wanted.enable and not client.is_enabled(self._project()),
        )

    def _apply(self, plan: DeployPlan) -> tuple[DeployPlan, History]:
        if plan.create:
            # An undeleted service comes back with its configs, so the rest is planned again.
            restored = lifecycle.create(self._client, self._project(), undelete=self._wanted.undelete)
            plan = replace(self._plan(restored, validate=False), create=True)
        if plan.submit:
            compiled = self._compiler.submit(known=plan.recent_ids)
            plan = replace(plan, compiled=compiled, config_id=compiled.config["id"])
        history = apply_shift(self._client, Shift({plan.config_id: 100})) if plan.roll_out else plan.history
        if plan.enable:
            self._client.enable(self._project())
        return plan, history

    def _project(self) -> str:
        if project := self._wanted.project or lifecycle.project_in(self._client.name):
            return project
        raise RolloutError(f"Set project: it is needed to create or enable {self._client.name}.")

    def _result(self, plan: DeployPlan, history: History) -> Json:
        config = plan.compiled.config
        differs = bool(config) and plan.history.traffic.keys() != {plan.config_id}
        return {
            "changed": plan.changed,
            "config_id": plan.config_id,
            "previous_config_id": plan.history.config_before(plan.config_id),
            "newly_enabled": plan.enable,
            "spec_checksum": self._wanted.spec.checksum,
            **describe_config(self._client.name, config),
            **history.as_result(),
            "api_changes": api_changes(plan.replaced, config) if differs else [],
            "breaking_changes": list(map(asdict, breaking_changes(plan.replaced, config))) if differs else [],
            "diagnostics": list(map(asdict, plan.compiled.diagnostics)),
            "warnings": list(map(str, plan.compiled.diagnostics)),
            "diff": self._diff(plan),
        }

    def _diff(self, plan: DeployPlan) -> list[Json]:
        name, diffs = self._client.name, []
        if plan.create:
            diffs.append(diff(name, "absent\n", "present\n"))
        if plan.submit or (plan.roll_out and plan.replaced):
            diffs.append(self._spec_diff(plan))
        if plan.roll_out:
            diffs.append(
                diff(f"traffic of {name}", f"{describe_traffic(plan.history.traffic)}\n", f"{plan.config_id} 100%\n")
            )
        if plan.enable:
            diffs.append(diff(f"{name} in {self._project()}", "disabled\n", "enabled\n"))
        return diffs

    def _spec_diff(self, plan: DeployPlan) -> Json:
        spec, stored = self._wanted.spec, Spec.stored_in(plan.replaced)
        if plan.replaced and (spec.compiled or not stored):
            sides = ("\n".join(outline(essence(side))) + "\n" for side in (plan.replaced, plan.compiled.config))
            return diff(f"compiled config of {self._client.name}", *sides)
        return diff(f"spec of {self._client.name}", stored.meaning if stored else "", spec.meaning)
