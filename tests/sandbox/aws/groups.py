"""moto's group, changed to launch cheap instances that remember what they were launched from."""

import copy

from moto.autoscaling import models
from moto.autoscaling.exceptions import ValidationError
from moto.core.exceptions import ServiceException

from .ec2 import launch_instance

# Settings that moto drops on create or ignores on update.
PLAIN_SETTINGS = (
    "CapacityRebalance",
    "DefaultCooldown",
    "DefaultInstanceWarmup",
    "InstanceMaintenancePolicy",
    "MaxInstanceLifetime",
    "PlacementGroup",
    "TerminationPolicies",
)


def template_of(configuration):
    """The launch template specification in a group's or a refresh's configuration, if it has one."""
    if policy := configuration.get("MixedInstancesPolicy"):
        return policy["LaunchTemplate"]["LaunchTemplateSpecification"]
    return configuration.get("LaunchTemplate")


class Member(models.InstanceState):
    launch_template = None  # moto would derive this from the group, whatever the instance was launched from

    def describe(self):
        return {
            "InstanceId": self.instance_id,
            "InstanceType": self.instance_type,
            "AvailabilityZone": self.availability_zone,
            "LifecycleState": self.lifecycle_state,
            "HealthStatus": self.health_status,
            "LaunchTemplate": self.launch_template,
            "LaunchConfigurationName": None if self.launch_template else self.launch_configuration_name,
            "ProtectedFromScaleIn": self.protected_from_scale_in,
        }


class Group(models.FakeAutoScalingGroup):
    launch_configuration_name = None

    def __init__(self, **arguments):
        self.refreshes = []  # newest first
        self.settings = {"DefaultCooldown": 300, "TerminationPolicies": ["Default"]}
        super().__init__(**arguments)

    @property
    def configuration(self):
        """What is saved on the group, in the shape of a refresh's DesiredConfiguration."""
        if self.mixed_instances_policy:
            return {"MixedInstancesPolicy": self.mixed_instances_policy}
        return {"LaunchTemplate": self.launch_template} if self.ec2_launch_template else {}

    @property
    def active_refresh(self):
        return next((refresh for refresh in self.refreshes[:1] if refresh.active), None)

    def save_configuration(self, configuration):
        configuration = copy.deepcopy(configuration)
        version = self.template_version(configuration)
        template_of(configuration).pop("LaunchTemplateName", None)
        template_of(configuration)["LaunchTemplateId"] = version.template.id
        self.mixed_instances_policy = configuration.get("MixedInstancesPolicy")
        self.launch_config = self.launch_configuration_name = None
        self._set_launch_configuration(None, configuration.get("LaunchTemplate"), self.mixed_instances_policy)

    def save_settings(self, params):
        self.settings = self.settings | {name: params[name] for name in PLAIN_SETTINGS if params.get(name) is not None}

    def template_version(self, configuration):
        specification = template_of(configuration)
        if specification is None:
            return None
        try:
            if template_id := specification.get("LaunchTemplateId"):
                template = self.ec2_backend.get_launch_template(template_id)
            else:
                template = self.ec2_backend.get_launch_template_by_name(specification.get("LaunchTemplateName"))
            return template.get_version(specification.get("Version") or "$Default")
        except ServiceException as error:
            raise ValidationError(f"You must use a valid fully-formed launch template. {error.message}") from None

    def launch_plan(self, configuration):
        """The template, as an instance reports it, and the instance types that the configuration allows."""
        version = self.template_version(configuration)
        if version is None:
            return None, [self.launch_config.instance_type]
        overrides = configuration.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}).get("Overrides", [])
        template = {
            "LaunchTemplateId": version.template.id,
            "LaunchTemplateName": version.template.name,
            "Version": str(version.number),
        }
        return template, [each["InstanceType"] for each in overrides if "InstanceType" in each] or [
            version.instance_type
        ]

    def matches(self, member, configuration):
        template, instance_types = self.launch_plan(configuration)
        return member.launch_template == template and member.instance_type in instance_types

    def replace_autoscaling_group_instances(self, count_needed, propagated_tags):
        """moto's name for launching."""
        configuration = self.active_refresh.target if self.active_refresh else self.configuration
        template, instance_types = self.launch_plan(configuration)
        version = self.template_version(configuration)
        tags = {**(version.instance_tags if version else {}), **propagated_tags, models.ASG_NAME_TAG: self.name}
        if template:
            tags["aws:ec2launchtemplate:id"] = template["LaunchTemplateId"]
            tags["aws:ec2launchtemplate:version"] = template["Version"]
        for _ in range(count_needed):
            zone = self.availability_zones[len(self.instance_states) % len(self.availability_zones)]
            image_id = (version or self.launch_config).image_id
            instance = launch_instance(self.ec2_backend, image_id, instance_types[0], zone, tags)
            member = Member(
                instance, protected_from_scale_in=self.new_instances_protected_from_scale_in, autoscaling_group=self
            )
            member.launch_template = template
            self.instance_states.append(member)

    def replace(self, member):
        self.instance_states.remove(member)
        member.instance.terminate()
        if member.lifecycle_state != "Standby":
            self.replace_autoscaling_group_instances(1, self.get_propagated_tags())

    def describe(self, *, include_instances=True):
        return {
            "AutoScalingGroupName": self.name,
            "AutoScalingGroupARN": self.arn,
            "LaunchConfigurationName": self.launch_configuration_name,
            **self.configuration,
            "MinSize": self.min_size,
            "MaxSize": self.max_size,
            "DesiredCapacity": self.desired_capacity,
            "AvailabilityZones": self.availability_zones,
            "LoadBalancerNames": self.load_balancer_names,
            "TargetGroupARNs": self.target_group_arns,
            "HealthCheckType": self.health_check_type,
            "HealthCheckGracePeriod": self.health_check_grace_period,
            "Instances": [member.describe() for member in self.instance_states] if include_instances else None,
            "CreatedTime": self.created_time,
            "SuspendedProcesses": self.suspended_processes,
            "VPCZoneIdentifier": self.vpc_zone_identifier or "",
            "EnabledMetrics": self.enabled_metrics,
            "Tags": sorted(self.tags, key=lambda tag: tag["Key"]),
            "NewInstancesProtectedFromScaleIn": self.new_instances_protected_from_scale_in,
            "ServiceLinkedRoleARN": self.service_linked_role_arn,
            **self.settings,
        }

    def snapshot(self):
        """The group's attributes, safe from later changes."""
        attributes = {
            name: copy.copy(value) if isinstance(value, list) else value for name, value in vars(self).items()
        }
        return attributes | {"refreshes": [copy.copy(refresh) for refresh in self.refreshes]}


def create_group(backend, params):
    """CreateAutoScalingGroup, with no checks on the tags."""
    name = params["AutoScalingGroupName"]
    if name in backend.autoscaling_groups:
        raise ServiceException("AlreadyExists", f"AutoScalingGroup by this name already exists - {name}")
    group = backend.create_auto_scaling_group(
        name=name,
        availability_zones=params.get("AvailabilityZones", []),
        desired_capacity=params.get("DesiredCapacity"),
        max_size=params["MaxSize"],
        min_size=params["MinSize"],
        instance_id=params.get("InstanceId"),
        launch_config_name=params.get("LaunchConfigurationName"),
        launch_template=params.get("LaunchTemplate", {}),
        mixed_instances_policy=params.get("MixedInstancesPolicy"),
        vpc_zone_identifier=params.get("VPCZoneIdentifier"),
        default_cooldown=None,
        health_check_period=params.get("HealthCheckGracePeriod"),
        health_check_type=params.get("HealthCheckType"),
        load_balancers=params.get("LoadBalancerNames", []),
        target_group_arns=params.get("TargetGroupARNs", []),
        placement_group=None,
        termination_policies=[],
        tags=[{"Value": "", "PropagateAtLaunch": True, **tag} for tag in params.get("Tags", [])],
        new_instances_protected_from_scale_in=params.get("NewInstancesProtectedFromScaleIn", False),
    )
    group.save_settings(params)


# moto's backend looks these classes up in its own module.
models.FakeAutoScalingGroup = Group
models.InstanceState = Member
