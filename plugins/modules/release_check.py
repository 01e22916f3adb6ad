#!/usr/bin/python
# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: release_check
short_description: Watch a release's checks for a bake time
version_added: 1.0.0
author: The slipway.rollout contributors (@slipway)
description:
  - Samples every check at each interval. The task fails as soon as a check is over one of its limits, or its canary is
    worse than its baseline.
  - A sample has C(passed), C(failed), is C(inconclusive) (no data, NaN, or a partial or stale answer), or is an
    C(error) (the source gave no result). An HTTP target that answers wrongly, or not at all, has failed.
  - A check passes only if its last sample passed, so sampling goes on past the bake time until that is settled. It
    also goes on while an undecided comparison's last sample is over the tolerance.
extends_documentation_fragment: [slipway.rollout.aws, slipway.rollout.gcp, slipway.rollout.waiting]
notes:
  - Keep keys in variables, as Ansible quotes the playbook's own lines around a task that fails.
  - Only a C(cloud_monitoring) check, and one that looks at O(cloud_run), need Google's libraries and credentials.
    O(timeout), O(api_endpoint) and O(service_usage_endpoint) have no effect, as a check has a C(timeout) of its own.
attributes:
  check_mode:
    description: Takes one sample and returns it. It neither waits nor fails on a verdict, as nothing was released.
    support: partial
    details: The verdict is that of one sample. A command is not run, and is inconclusive.
options:
  checks:
    description:
      - The checks by name. None of it is logged. The collection's C(docs/checks.md) describes every option.
      - Each has one of C(http), C(prometheus), C(cloudwatch), C(cloud_monitoring), C(target_health) and C(command).
      - Beside it, C(failure_limit) (1), C(inconclusive_limit) (3) and C(error_limit) (3) say how many such samples
        a check may have in all, or with C(in_a_row), between two good ones. C(delay) puts off its first sample, and
        with C(report_only) it decides nothing.
    type: json
    required: true
  bake:
    description:
      - How long to watch, in seconds or as a duration such as V(10m). V(0s) is one sample. Time for which the task
        stood still does not count.
      - If it is unset, a bake is ten intervals after the longest C(delay).
    type: str
  mode:
    description: What the checks are asked for.
    type: str
    default: bake
    choices:
      bake: To prove a new release.
      recheck:
        - To look again at one that has served for a while, for O(bake) and for at least as many samples as could fail
          each check. There is no C(delay), and a comparison passes unless it finds the canary worse.
      background:
        - To watch beside other work. Only more than C(failure_limit) failures in a row fail the task, and instances
          within their grace period are not judged. With no O(bake), nothing else ends it.
    version_added: 2.0.0
  serving_after:
    description:
      - How long after the start of a bake the release begins to serve. A check's own C(delay) may be shorter.
      - With it, a good sample counts only once all of its data is from after that, and the bake lasts as long as that
        takes. Without it, the task keeps to O(bake).
    type: str
    version_added: 2.0.0
  without_alarms:
    description: Names of alarms that the checks leave out. A check with none left has the verdict C(skipped).
    type: list
    elements: str
    version_added: 2.0.0
  without_delay:
    description: Names of checks whose C(delay) is over, as they have had a bake before.
    type: list
    elements: str
    version_added: 2.0.0
  interval:
    description: The time between samples.
    type: str
    default: 10s
  facts:
    description: Values for the placeholders of the same names. A sample that needs a missing one is inconclusive.
    type: dict
    version_added: 1.1.0
    suboptions:
      stage: {description: The stage's name., type: str}
      config_id: {description: The config that is being released., type: str}
      previous_config_id: {description: The config that it replaces., type: str}
  fleets:
    description:
      - The fleets under test, which give C($(groups)), C($(new_instances)), C($(old_instances)), C($(address)) and the
        target groups of C(target_health). They are read at each sample, and only if a check needs them.
      - An instance is new if it has both the C(config_id) and the C(launch_template_version), of those that are given.
    type: list
    elements: dict
    version_added: 1.1.0
    suboptions: &fleet
      name: {description: The fleet's name., type: str}
      groups: {description: The names of its Auto Scaling groups., type: list, elements: str, required: true}
      region: {description: "Its region, if not the task's.", type: str}
      profile: {description: "A named profile, in place of the task's credentials.", type: str}
      role_arn: {description: A role to assume., type: str}
      tag_key: {description: "The tag that holds the config ID, if not C(endpoints-service-config-id).", type: str}
      config_id: {description: The config ID of a new instance., type: str}
      launch_template_version: {description: The version number of a new instance., type: str}
  baseline_fleets:
    description: Other fleets, whose instances count among C($(old_instances)) unless they are new.
    type: list
    elements: dict
    version_added: 1.1.0
    suboptions: *fleet
  cloud_run:
    description: The Cloud Run services under test, which give C($(url)), C($(new_revisions)) and C($(old_revisions)).
    type: dict
    version_added: 2.0.0
    suboptions:
      service_name: {description: The Endpoints service whose configs the proxies serve., type: str}
      fleets:
        description: A revision is new if it has both the C(config_id) and the C(image), of those that are given.
        type: list
        elements: dict
        suboptions:
          name: {description: The fleet's name., type: str, required: true}
          project: {description: "Its project, if not the task's.", type: str}
          region: {description: Its region., type: str, required: true}
          services: {description: The names of its services., type: list, elements: str, required: true}
          container: {description: "The container to look at, if not the one that takes the requests.", type: str}
          proxy: {description: How the container gets its config., type: str, choices: [pin, baked, none]}
          config_id: {description: The config ID of a new revision., type: str}
          image: {description: The image of a new revision., type: str}
  run_endpoint:
    description: Cloud Run's base URL, without C(v2). Read from E(CLOUDSDK_API_ENDPOINT_OVERRIDES_RUN) if unset.
    type: str
    version_added: 2.0.0
  allow_commands:
    description: Without this, a C(command) check is refused.
    type: bool
    default: false
    version_added: 1.1.0
  folder:
    description: The working directory of commands, and where a relative C(ca_path) starts.
    type: path
    version_added: 1.1.0
  redact:
    description: A list of texts to blot out of what a server or a program says. None of it is logged.
    type: json
    version_added: 1.1.0
  probe:
    description:
      - In place of a bake, try each check once, except C(http) and C(command), and return RV(doubts),
        RV(failing) and RV(bakes).
      - What a source answers never fails the task.
    type: bool
    default: false
    version_added: 1.1.0
  probe_service:
    description: With O(probe), also call each C(http) check that is in the C(background) and needs nothing new.
    type: bool
    default: false
    version_added: 2.0.0
  stages:
    description: With O(probe), the stages whose bakes to work out.
    type: list
    elements: dict
    version_added: 1.1.0
    suboptions:
      name: {description: The stage's name., type: str, required: true}
      checks: {description: The names of its checks., type: list, elements: str, required: true}
      bake: {description: Its O(bake)., type: str}
      interval: {description: Its O(interval)., type: str, default: 10s}
      serving_after: {description: Its O(serving_after)., type: str}
  monitoring_endpoint:
    description:
      - Cloud Monitoring's base URL, without C(v1). Read from E(CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING) if unset.
    type: str
    version_added: 1.1.0
"""

EXAMPLES = r"""
- name: Watch the canary for ten minutes
  slipway.rollout.release_check:
    bake: 10m
    interval: 30s
    checks:
      up:
        http:
          url: https://canary.orders.example/healthz
          headers:
            x-api-key: "{{ orders_api_key }}"
          max_latency: 500ms
      errors:
        prometheus: {url: "https://metrics.example", query: "orders:error_ratio", max: 0.01}
      alarms:
        cloudwatch: {alarms: [orders-5xx]}
        failure_limit: 0

- name: Compare the new instances of a group with its old ones
  slipway.rollout.release_check:
    bake: 15m
    interval: 1m
    fleets:
      - {groups: [orders], launch_template_version: "8"}
    checks:
      latency:
        prometheus:
          url: https://metrics.example
          query: avg(orders:latency:p90{instance_id=~"$(new_instances)"})
          baseline:
            query: avg(orders:latency:p90{instance_id=~"$(old_instances)"})
          max: 2
"""

RETURN = r"""
verdict:
  description: The worst verdict of the checks that decide, of C(failed), C(error), C(inconclusive) and C(passed).
  returned: success, and when a check does not pass, but not from a probe
  type: str
checks:
  description:
    - For each check by name, its C(verdict), a C(message), the number of C(samples) of each kind, and its last 20
      C(measurements) (C(verdict), C(detail), C(value), C(seconds)).
    - For a chart, also C(report_only), C(min), C(max), C(unit), and a C(series) of up to 240 points over the whole bake
      (C(seconds), C(verdict), C(value), C(baseline)), from which good points are dropped first.
  returned: success, and when a check does not pass, but not from a probe
  type: dict
doubts:
  description: What may keep the checks from judging the release.
  returned: from a probe
  type: list
  elements: str
  version_added: 1.1.0
failing:
  description:
    - The C(background) checks that fail already, each with C(check), C(alarm) and C(detail). An alarm check has an
      entry for each alarm that fires, and any other has a null C(alarm).
  returned: from a probe
  type: list
  elements: dict
  version_added: 2.0.0
bakes:
  description: For each stage that will bake for longer than it asks, by name, the C(seconds) and C(why).
  returned: from a probe
  type: dict
  version_added: 2.0.0
cause:
  description: C(failure) for a failed check, C(error) or C(inconclusive) for those verdicts, or C(input).
  returned: failure
  type: str
"""

import json
from contextlib import suppress
from dataclasses import replace

from ..module_utils._aws.connection import AWS_OPTIONS, Accounts
from ..module_utils._checks.bake import sample_once, sample_round
from ..module_utils._checks.context import new_context
from ..module_utils._checks.definitions import decode_checks, parse_checks, runs_a_command
from ..module_utils._checks.facts import CLOUD_RUN_OPTION, FACTS_OPTION, FLEETS_OPTION
from ..module_utils._checks.probe import STAGES_OPTION, probe
from ..module_utils._checks.schedule import Mode, Schedule
from ..module_utils._cloud_run.client import RUN_OPTIONS
from ..module_utils._core.errors import RolloutError
from ..module_utils._core.module import Frame, Json, from_environment
from ..module_utils._core.polling import Wait
from ..module_utils._gcp.connection import GCP_OPTIONS

OPTIONS = {
    **AWS_OPTIONS,
    **GCP_OPTIONS,
    "checks": {"type": "json", "required": True, "no_log": True},
    "bake": {"type": "str"},
    "mode": {"type": "str", "default": "bake", "choices": [mode.value for mode in Mode]},
    "serving_after": {"type": "str"},
    "without_alarms": {"type": "list", "elements": "str"},
    "without_delay": {"type": "list", "elements": "str"},
    "interval": {"type": "str", "default": "10s"},
    "facts": FACTS_OPTION,
    "fleets": FLEETS_OPTION,
    "baseline_fleets": FLEETS_OPTION,
    "cloud_run": CLOUD_RUN_OPTION,
    "run_endpoint": RUN_OPTIONS["run_endpoint"],
    "allow_commands": {"type": "bool", "default": False},
    "folder": {"type": "path"},
    "redact": {"type": "json", "no_log": True},
    "probe": {"type": "bool", "default": False},
    "probe_service": {"type": "bool", "default": False},
    "stages": STAGES_OPTION,
    "monitoring_endpoint": {
        "type": "str",
        "fallback": (from_environment, ["CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING"]),
    },
    "resume": {"type": "dict"},
}


def run(params: Json, *, check_mode: bool) -> Json:
    definitions = decode_checks(params["checks"])
    checks, accounts = parse_checks(definitions, params["folder"]), Accounts(params)
    checks |= {
        name: replace(one, delay=None) for name, one in checks.items() if name in (params["without_delay"] or ())
    }
    secrets = [secret for check in checks.values() for secret in check.source.secrets]
    schedule = Schedule.of(Mode(params["mode"]), params)
    context = new_context(params, accounts, [*secrets, *_texts_to_redact(params["redact"])], schedule.mode)
    if params["probe"]:
        found = probe(checks, context, params["stages"] or [], call_service=params["probe_service"])
        return {"changed": False} | found | accounts.debug_result()
    _refuse_unusable(definitions, allow_commands=params["allow_commands"])
    if check_mode:
        return sample_once(checks, context, schedule) | accounts.debug_result()
    return sample_round(checks, context, Wait.of(params["resume"]), schedule) | accounts.debug_result()


def _texts_to_redact(given: str | None) -> list[str]:
    with suppress(ValueError):
        if isinstance(texts := json.loads(given or "[]"), list):
            return [str(text) for text in texts if text is not None]
    raise RolloutError("redact must be a list of texts.", cause="input")


def _refuse_unusable(definitions: Json, *, allow_commands: bool) -> None:
    if not definitions:
        raise RolloutError("checks is empty. Give at least one.", cause="input")
    for name, definition in definitions.items():
        if runs_a_command(definition) and not allow_commands:
            raise RolloutError(f'Check "{name}" runs a command. Set allow_commands to allow that.', cause="input")


FRAME = Frame(OPTIONS, run)


def main() -> None:
    FRAME.main()


if __name__ == "__main__":
    main()
