# Copyright: the slipway.rollout contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from textwrap import indent

_PREFERENCES = r"""
preferences:
  description:
    - How instances are replaced. What is left out has AWS's default, or the group's maintenance policy.
    - With neither percentage, a group of one launches its next instance before it terminates the last.
  type: dict
  suboptions:
    min_healthy_percentage:
      description: The share of the group that stays in service. 100 launches before it terminates.
      type: int
    max_healthy_percentage:
      description: How far the group may grow meanwhile, from 100 to 200. It needs C(min_healthy_percentage).
      type: int
    instance_warmup:
      description: Seconds until a new instance counts as ready.
      type: int
    checkpoint_percentages:
      description: Where to pause. They rise, and the last is 100.
      type: list
      elements: int
    checkpoint_delay:
      description: Seconds to pause at each of C(checkpoint_percentages).
      type: int
    bake_time:
      description: Seconds that AWS waits before it calls the refresh successful.
      type: int
    skip_matching:
      description: Whether to keep instances that have the right template. On by default, and off when only tags differ.
      type: bool
    auto_rollback:
      description:
        - Whether AWS goes back to the group's numbered template version on failure.
        - AWS does not restore tags, so this is off, with a warning, when instances differ in a tag.
      type: bool
    alarms:
      description: CloudWatch alarms that fail the refresh. It starts only once each is C(OK).
      type: list
      elements: str
    scale_in_protected_instances:
      description: What to do with protected instances.
      type: str
      choices: [Refresh, Ignore, Wait]
    standby_instances:
      description: What to do with instances on standby.
      type: str
      choices: [Terminate, Ignore, Wait]
"""

_STATE = r"""
config_id:
  description: The config ID to stamp. By default the stamp is left alone.
  type: str
records:
  description:
    - Unpropagated tags to write before anything else, by group name. A release keeps its way back in them.
    - Each has C(write), whose null values remove a tag, and C(expect). The task fails, with nothing written,
      if a tag in C(expect) has neither that value nor the one to be written.
    - An expected value may be a list, of which any passes. Null means that the tag is absent.
    - C(expect_if_present) is like C(expect), except that an absent tag passes.
    - C(write_if_room) is like C(write), except that a tag is left out if the group has no room for it. The tag
      C(slipway:by) is removed when another needs its room.
    - C(template) is the ID of the launch template that the group must still have, or the end of that ID.
  type: dict
unstamp:
  description: Whether to remove the stamp, and replace the instances that have one. It undoes a first canary.
  type: bool
  default: false
  version_added: 1.1.0
confirm:
  description:
    - Whether only to make sure that the fleet is at its goal, and then write its C(records).
    - If any such fleet is not, the task fails with nothing written.
  type: bool
  default: false
  version_added: 1.1.0
follow:
  description:
    - With C(confirm) and C(launch_template_version), an alias to save on the group just before its C(records), if
      the alias then means that number. Otherwise the group keeps the number.
    - A group that is on the alias already is at its goal while the alias means the number.
  type: str
  choices: [$Latest, $Default]
  version_added: 2.0.0
needs_an_instance:
  description: With C(confirm), whether the task fails if the fleets that set this have no instance between them.
  type: bool
  default: false
  version_added: 1.1.0
percent:
  description:
    - The share of each group's instances to bring to the config ID and template version, from 1 to 100, rounded up.
    - Below 100 it needs C(rest).
  type: int
  version_added: 1.1.0
rest:
  description: With C(percent), what the other instances run, and what the group launches when it scales out.
  type: dict
  version_added: 1.1.0
  suboptions:
    config_id:
      description: Their config ID. Leave it out if they have no stamp.
      type: str
    launch_template_version:
      description: The number of their template version. It is needed if the fleet has one.
      type: int
failed:
  description:
    - With C(supersede), what the release that has failed brought. Only instances with a part of it may leave at once,
      beyond C(min_healthy_percentage). By default all outdated ones may.
  type: dict
  version_added: 2.0.0
  suboptions:
    config_id:
      description: Its config ID.
      type: str
    launch_template_version:
      description: The number of its template version.
      type: int
"""

_QUESTIONS = r"""
image_id:
  description:
    - The AMI to run, in the fleet's region.
    - It goes on a copy of C(launch_template_version), or without that, of the version that each group launches.
  type: str
  version_added: 1.1.0
image_sources:
  description:
    - By group name, the number of the template version to copy for C(image_id), whatever else says.
    - A version that has the image itself, and not through a parameter, is used as it is.
  type: dict
  version_added: 2.0.0
timeout:
  description: Seconds that replacing the instances may take. Waits are held against it.
  type: int
  version_added: 1.1.0
percent:
  description: The smallest share of each group that is to be replaced, as not every group can keep to a share.
  type: int
  version_added: 1.1.0
"""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  access_key:
    description: The access key ID. Read from E(AWS_ACCESS_KEY_ID) or E(AWS_ACCESS_KEY) if unset.
    type: str
    aliases: [aws_access_key_id, aws_access_key]
  secret_key:
    description: The secret access key. Read from E(AWS_SECRET_ACCESS_KEY) or E(AWS_SECRET_KEY) if unset.
    type: str
    aliases: [aws_secret_access_key, aws_secret_key]
  session_token:
    description: The token of temporary keys. Read from E(AWS_SESSION_TOKEN) if unset.
    type: str
    aliases: [aws_session_token]
  profile:
    description:
      - A named profile, in place of keys. Read from E(AWS_PROFILE) or E(AWS_DEFAULT_PROFILE) if unset.
      - A profile or keys on the task win over those in the environment.
    type: str
    aliases: [aws_profile]
  region:
    description: The region. Read from E(AWS_REGION), E(AWS_DEFAULT_REGION) or the profile if unset.
    type: str
    aliases: [aws_region]
  role_arn:
    description: A role to assume with these credentials.
    type: str
  endpoint_url:
    description: Another URL for AWS's APIs. Read from E(AWS_URL) or E(AWS_ENDPOINT_URL) if unset.
    type: str
    aliases: [aws_endpoint_url]
  validate_certs:
    description: Whether to verify AWS's TLS certificates.
    type: bool
    default: true
  aws_ca_bundle:
    description: The CA bundle to verify them with. Read from E(AWS_CA_BUNDLE) if unset.
    type: path
  aws_config:
    description: Arguments for botocore's C(Config). Its C(retries) is ignored, as the module does its own.
    type: dict
  debug_botocore_endpoint_logs:
    description:
      - Whether to return C(resource_actions), the IAM actions that the task used.
      - Read from E(ANSIBLE_DEBUG_BOTOCORE_LOGS) if unset.
    type: bool
    default: false
requirements:
  - boto3 >= 1.45
"""

    TARGET = r"""
options:
  names:
    description: The groups' names. Give this or O(selector).
    type: list
    elements: str
    aliases: [name]
  selector:
    description: Tags that a group must all have. It may not be empty.
    type: dict
"""

    PREFERENCES = "options:" + indent(_PREFERENCES, "  ")

    FLEETS = r"""
options:
  fleets:
    description: The fleets. No group may be in two.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: The fleet's name, for messages.
        type: str
        required: true
      groups:
        description: The groups' names. Give this or O(fleets[].selector).
        type: list
        elements: str
      selector:
        description: Tags that a group must all have.
        type: dict
      region:
        description: The fleet's region, in place of O(region).
        type: str
      profile:
        description: The fleet's profile, in place of the task's credentials.
        type: str
      role_arn:
        description: A role to assume for this fleet.
        type: str
      tag_key:
        description: The key of the propagated tag that holds the config ID.
        type: str
        default: endpoints-service-config-id
      tags:
        description: Descriptive tags. A change to them replaces no instance.
        type: dict
      launch_template_version:
        description: The number of the launch template version to run. By default the version is left alone.
        type: int
      refresh:
        description: Whether outdated instances are replaced.
        type: bool
        default: true
""" + indent(_PREFERENCES, "      ")

    # Ansible does not merge suboptions, so a module cannot add its own to a fragment's.
    FLEET_STATES = FLEETS + indent(_STATE, "      ")
    FLEET_QUESTIONS = FLEETS + indent(_QUESTIONS, "      ")
