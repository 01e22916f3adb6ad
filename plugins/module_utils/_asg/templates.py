"""Launch template versions."""

import re
from copy import deepcopy
from typing import cast

from .._errors import RolloutError
from .._module import Json
from .connection import Aws, AwsError
from .groups import Group, Template


class Versions:
    """Turns $Latest and $Default into numbers, and checks that a number exists, once for each template."""

    def __init__(self, aws: Aws) -> None:
        self._aws = aws
        self._numbers: dict[tuple[str, str], str] = {}

    def number(self, group: Group, version: str) -> str:
        if not re.fullmatch(r"[1-9][0-9]*|\$Latest|\$Default", version):
            raise RolloutError(
                f'launch_template_version must be a number from 1, $Latest or $Default, not "{version}".'
            )
        if group.template is None:
            raise RolloutError(f"{group.name} has no launch template, so it cannot be given version {version}.")
        if version == group.template.version and version.isdigit():
            return version
        key = (group.template.template_id, version)
        if key not in self._numbers:
            try:
                found = self._aws.call(
                    "ec2", "DescribeLaunchTemplateVersions", LaunchTemplateId=key[0], Versions=[version]
                )
            except AwsError as error:
                if not error.code.startswith("InvalidLaunchTemplate"):
                    raise
                found = {}
            if not found.get("LaunchTemplateVersions"):
                raise RolloutError(f"The launch template {key[0]} of {group.name} has no version {version}.")
            self._numbers[key] = str(found["LaunchTemplateVersions"][0]["VersionNumber"])
        return self._numbers[key]


def launch_settings(group: Group, version: str) -> Json:
    """The group's launch template or mixed instances policy, with only the version changed."""
    template = cast("Template", group.template)  # Versions.number has refused a group with none.
    specification = {"LaunchTemplateId": template.template_id, "Version": version}
    if group.mixed_policy is None:
        return {"LaunchTemplate": specification}
    policy = deepcopy(group.mixed_policy)
    policy["LaunchTemplate"]["LaunchTemplateSpecification"] = specification
    for override in policy["LaunchTemplate"].get("Overrides", ()):
        # AWS describes a template by both ID and name, but accepts only one.
        override.get("LaunchTemplateSpecification", {}).pop("LaunchTemplateName", None)
    return {"MixedInstancesPolicy": policy}


def versions_running(group: Group) -> dict[str, str | None]:
    """Each instance's version of the group's template. Instances of an override's own template are left out."""
    overrides = (group.mixed_policy or {}).get("LaunchTemplate", {}).get("Overrides", ())
    main = group.template.template_id if group.template else None
    others = {override.get("LaunchTemplateSpecification", {}).get("LaunchTemplateId") for override in overrides}
    others.discard(main)
    return {
        instance.instance_id: template.version if template and template.template_id == main else None
        for instance in group.instances
        for template in [instance.template]
        if not (template and template.template_id in others)
    }
