#!/usr/bin/python
# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: release_check
short_description: Watch HTTP, Prometheus and CloudWatch checks for a bake time
version_added: 1.0.0
author: The slipway.rollout contributors (@slipway)
description:
  - Samples every check at each interval. The task fails as soon as a check is over one of its limits.
  - A sample has C(passed), C(failed), is C(inconclusive) (no data, or NaN), or is an C(error) (the metrics source gave
    no result). An HTTP target that answers wrongly, or not at all, has failed.
  - A check passes only if its last sample passed, so sampling goes on past the bake time until that is settled.
extends_documentation_fragment: [slipway.rollout.aws, slipway.rollout.waiting]
notes:
  - Keep keys in variables, as Ansible quotes the playbook's own lines around a task that fails.
attributes:
  check_mode:
    description: Takes one sample and returns it. It neither waits nor fails on a verdict, as nothing was released.
    support: partial
    details: The verdict is that of one sample.
options:
  checks:
    description:
      - The checks by name. Each has one of C(http), C(prometheus) and C(cloudwatch). None of it is logged.
      - C(http) takes C(url), C(status) (a list, by default 200), C(body) (text that the first 4 MiB must hold) and
        C(max_latency). Redirects are not followed.
      - C(prometheus) takes the server's C(url), a C(query), and C(min) or C(max), which every series must meet.
      - Both take C(headers), C(timeout) (10 s), C(validate_certs) and C(ca_path).
      - C(cloudwatch) takes C(alarms), and optionally its own C(region), C(profile) and C(role_arn).
      - Beside these, C(failure_limit) (1), C(inconclusive_limit) (3) and C(error_limit) (3) say how many such samples
        a check may have in all.
    type: json
    required: true
  bake:
    description: How long to watch, in seconds or as a duration such as V(10m).
    type: str
    default: 0s
  interval:
    description: The time between samples.
    type: str
    default: 10s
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
"""

RETURN = r"""
verdict:
  description: The worst verdict, of C(failed), C(error), C(inconclusive) and C(passed).
  returned: success, and when a check does not pass
  type: str
checks:
  description:
    - For each check by name, its C(verdict), a C(message), the number of C(samples) of each kind, and its last 20
      C(measurements) (C(verdict), C(detail), C(value), C(seconds)).
  returned: success, and when a check does not pass
  type: dict
cause:
  description: C(failure) for a failed check, C(error) or C(inconclusive) for those verdicts, or C(input).
  returned: failure
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._asg.connection import AWS_OPTIONS, Accounts
from ..module_utils._checks.bake import sample_round
from ..module_utils._checks.definitions import decode_checks, parse_checks
from ..module_utils._durations import positive_seconds, seconds
from ..module_utils._module import Json, finish
from ..module_utils._polling import Wait

OPTIONS = {
    **AWS_OPTIONS,
    "checks": {"type": "json", "required": True, "no_log": True},
    "bake": {"type": "str", "default": "0s"},
    "interval": {"type": "str", "default": "10s"},
    "resume": {"type": "dict"},
}


def run(params: Json, *, check_mode: bool) -> Json:
    accounts = Accounts(params)
    checks = parse_checks(decode_checks(params["checks"]), accounts)
    bake, interval = seconds(params["bake"], "bake"), positive_seconds(params["interval"], "interval")
    wait = Wait.of(params["resume"])
    return sample_round(checks, wait, bake=bake, interval=interval, only_once=check_mode) | accounts.debug_result()


def main() -> None:
    module = AnsibleModule(OPTIONS, supports_check_mode=True)
    finish(module, lambda: run(module.params, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
