#!/usr/bin/python
# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: cloud_run_state
short_description: Give a config or an image a share of the requests of Cloud Run services
version_added: 2.0.0
author: The slipway.rollout contributors (@slipway)
description:
  - Makes a revision with the traffic pinned, and once it is ready gives it its share and the tag C(slipway).
  - Every write is conditional on the service's etag, and has the records with it.
  - The annotation C(slipway-revisions) remembers which revisions served before each of the last ten releases.
  - Settings that someone deploys in mid-release are kept. If they deploy another config or image, that is a conflict.
extends_documentation_fragment: [slipway.rollout.gcp, slipway.rollout.cloud_run.goals, slipway.rollout.waiting]
attributes:
  check_mode:
    description: Returns the changes, and neither writes nor waits.
    support: full
  diff_mode:
    description: Shows the shares, the template's version and the records.
    support: full
options:
  supersede:
    description:
      - Whether this is a rollback. Its first write sends the traffic to the revisions that last served the goal, and
        removes the tag. The next sets the template. If those revisions are gone, it makes one.
      - The module's first run returns as soon as the first writes have arrived, and asks to be resumed.
    type: bool
    default: false
  keep_going:
    description: Whether a service that cannot be read or changed stops no other. The task then fails at the end.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Give a config a tenth of the requests
  slipway.rollout.__private.cloud_run_state:
    service_name: orders.endpoints.acme.cloud.goog
    fleets:
      - name: gateway
        project: acme
        region: europe-west1
        services: [orders-gateway]
        config_id: 2026-03-02r4
        percent: 10
        rest: {config_id: 2026-03-02r3}
"""

RETURN = r"""
cause:
  description:
    - C(conflict) if someone else changed the records or deployed another version.
    - C(unconfirmed) if a fleet with O(fleets[].confirm) is not at its goal. Otherwise C(failure).
  returned: failure
  type: str
setbacks:
  description: The C(fleet), C(message), C(cause), C(missing) and C(group), which is the service, of each failure.
  returned: failure
  type: list
  elements: dict
"""

from ...module_utils._cloud_run.client import FLEET_OPTIONS, RUN_OPTIONS
from ...module_utils._cloud_run.converge import Task
from ...module_utils._core.module import Frame, Json

VERSION = {"type": "dict", "options": {"config_id": {"type": "str"}, "image": {"type": "str"}}}
STATE_OPTIONS = {
    **FLEET_OPTIONS,
    "config_id": {"type": "str"},
    "unstamp": {"type": "bool", "default": False},
    "percent": {"type": "int", "default": 100},
    "rest": VERSION,
    "found": VERSION,
    "refresh": {"type": "bool", "default": True},
    "records": {"type": "dict"},
    "confirm": {"type": "bool", "default": False},
    "follow": {"type": "bool", "default": False},
}
OPTIONS = {
    **RUN_OPTIONS,
    "fleets": {"type": "list", "elements": "dict", "required": True, "options": STATE_OPTIONS},
    "supersede": {"type": "bool", "default": False},
    "keep_going": {"type": "bool", "default": False},
    "resume": {"type": "dict"},
}


def run(params: Json, *, check_mode: bool) -> Json:
    return Task(params, check_mode=check_mode).run()


FRAME = Frame(OPTIONS, run)


def main() -> None:
    FRAME.main()


if __name__ == "__main__":
    main()
