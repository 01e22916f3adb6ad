# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# It ends among the options of a fleet, so that more can follow.
_FLEETS = r"""
notes:
  - It is private to the C(slipway.rollout.release) role. Its options and returns may change in any release.
options:
  run_endpoint:
    description: Cloud Run's base URL, without C(v2). Read from E(CLOUDSDK_API_ENDPOINT_OVERRIDES_RUN) if unset.
    type: str
  service_name:
    description: The Endpoints service whose configs the proxies serve.
    type: str
  fleets:
    description: The Cloud Run services, which must exist.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: The fleet's name.
        type: str
        required: true
      project:
        description: The services' project. By default O(project).
        type: str
      region:
        description: The services' region.
        type: str
        required: true
      services:
        description: The services' names.
        type: list
        elements: str
        required: true
      container:
        description: The name of the container to release. By default the one that takes the requests.
        type: str
      proxy:
        description:
          - How the container gets its config. V(pin) is in its environment, and V(baked) is in its image.
          - With V(none) it has no config. The default is V(pin) with O(service_name), and otherwise V(none).
        type: str
        choices: [pin, baked, none]
      image:
        description:
          - The container's image.
          - For a read it may hold C($(config_id)), which tells the config of a baked image that is not on record.
        type: str
"""
_GOALS = r"""
      config_id:
        description: The config to serve. It is ignored with O(fleets[].proxy=none).
        type: str
      unstamp:
        description: Whether the goal is a config that is managed or cannot be told. Only a rollback can reach that.
        type: bool
        default: false
      percent:
        description: The goal's share of the requests. With 0 it has only its tag's URL.
        type: int
        default: 100
      rest:
        description: Below 100 percent, what serves the other requests, and what the template is set back to.
        type: dict
        suboptions: &version
          config_id:
            description: Its config. Leave it out if that is managed or cannot be told.
            type: str
          image:
            description: Its image.
            type: str
      found:
        description: What the caller saw serving, if that is to give way to the rest. Any other version is a conflict.
        type: dict
        suboptions: *version
      refresh:
        description: Whether requests move. If not, only the template is set.
        type: bool
        default: true
      records:
        description:
          - By service, the dicts C(expect), C(write) and C(write_if_room), and the list C(remove).
          - Their keys are C(slipway:release), C(slipway:previous) and C(slipway:by). To remove all three also removes
            C(slipway-revisions), once no release is unfinished.
        type: dict
      confirm:
        description: Whether only to make sure that the fleet is at its goal, and then write its records.
        type: bool
        default: false
      follow:
        description:
          - Whether the release ends here. Its tag is removed.
          - Unless it was a rollback, the traffic follows the latest revision again if it did before.
        type: bool
        default: false
"""


class ModuleDocFragment:
    DOCUMENTATION = _FLEETS
    GOALS = _FLEETS + _GOALS
