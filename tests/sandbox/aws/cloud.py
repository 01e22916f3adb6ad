"""The AWS side of the sandbox: its settings, set-up helpers, and the way into moto."""

import contextlib
import copy
import functools
import os
import re
from dataclasses import dataclass

import botocore.session
from botocore.config import Config
from moto.autoscaling.models import autoscaling_backends
from moto.cloudwatch.responses import CloudWatchResponse
from moto.core import DEFAULT_ACCOUNT_ID, errors
from moto.core.base_backend import BackendDict
from moto.core.exceptions import ServiceException
from moto.core.model_instances import reset_model_data
from moto.core.request import Request
from moto.core.responses import ActionResult, BaseResponse
from moto.ec2.models import ec2_backends
from moto.ec2.models.amis import Ami
from moto.sts.responses import TokenResponse

from ..environment import AWS_ACCESS_KEY, AWS_SECRET_KEY, REGION, SET_UP_HEADER
from ..faults import Record
from ..server import Reply
from .autoscaling import StrictAutoScaling
from .balancers import StrictBalancers
from .ec2 import StrictEc2
from .groups import Group, create_group, find_member

# By the name that a request is signed for.
SERVICES = {
    "autoscaling": StrictAutoScaling,
    "ec2": StrictEc2,
    "elasticloadbalancing": StrictBalancers,
    "monitoring": CloudWatchResponse,
    "sts": TokenResponse,
}
READS = ("Describe", "Get", "List", "AssumeRole")
DENIED = "User: arn:aws:iam::{account}:user/sandbox is not authorized to perform: {service}:{action}"
REFUSALS = {
    "throttle": (400, "Throttling", "Rate exceeded"),
    "rate_exceeded": (400, "RateExceeded", "Rate exceeded"),
    "server_error": (500, "InternalFailure", "The request processing has failed because of an unknown error."),
    "denied": (403, "AccessDenied", DENIED),
}
EC2_REFUSALS = REFUSALS | {
    "throttle": (503, "RequestLimitExceeded", "Request limit exceeded."),
    "denied": (403, "UnauthorizedOperation", DENIED),
}
# moto warns of any code that is in neither this list nor the service's model.
errors.COMMON_ERROR_CODES = {*errors.COMMON_ERROR_CODES, "InvalidAction", *(code for _, code, _ in REFUSALS.values())}


@dataclass(frozen=True)
class Call:
    record: Record
    handler: BaseResponse | None


@functools.cache
def session():
    # Blind to the user's profiles, whether or not the sandbox's environment is in force.
    blind = {"profile": (None, None, None, None), "config_file": (None, None, os.devnull, None)}
    return botocore.session.Session(blind | {"credentials_file": (None, None, os.devnull, None)})


def reply_from(status, headers, body):
    kept = {name: value for name, value in headers.items() if name.lower() not in ("status", "server", "date")}
    return Reply(int(status), body.encode() if isinstance(body, str) else body or b"", kept)


def plain(value):
    """A copy without the unset fields, as a client would see it."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if item is not None}
    return [plain(item) for item in value] if isinstance(value, list) else value


class Aws:
    """Settings, which reset() restores:

    seconds_per_instance  how long a refresh takes to start, and to replace each instance
    seconds_per_hour      how long AWS's waits take: checkpoints, bake time, protected and standby instances
    largest_page          cuts every page short, as AWS may
    seconds_to_launch     how long a new instance is Pending
    seconds_to_healthy    how long it is then `initial` in its target groups
    seconds_of_tag_lag    how long DescribeTags leaves out a new instance's tags
    unhealthy             instance IDs, image IDs and tag values; an instance with any fails its target groups' checks
    addresses             private addresses by instance ID, in place of 127.0.0.1

    Where AWS's behaviour is not documented, a switch gives the other reading:

    aws_tags_lag_too            whether the `aws:` tags lag with the others
    client_tokens_last          whether EC2 still knows a client token when it comes again
    refresh_takes_oldest_first  or the newest
    ssm_images_limit_refreshes  whether a `resolve:ssm:` image bars a desired configuration and skip matching
    """

    account = DEFAULT_ACCOUNT_ID

    def __init__(self, lock, url):
        self._lock = lock
        self._url = url
        self._clients = {}
        Group.cloud = self
        self.reset()

    def reset(self):
        self.seconds_per_instance = 0.02
        self.seconds_per_hour = 0.5
        self.largest_page = 1000
        self.seconds_to_launch = self.seconds_to_healthy = self.seconds_of_tag_lag = 0
        self.unhealthy = set()
        self.addresses = {}
        self.aws_tags_lag_too = self.client_tokens_last = self.refresh_takes_oldest_first = True
        self.ssm_images_limit_refreshes = False
        self.tags_appear = {}
        self.client_tokens = {}
        self.running_refreshes = []
        self.planned_refresh_failures = {}
        self._before_last_write = {}
        # Dropping the backends is quicker than moto's reset, which builds each of them anew first.
        for backends in BackendDict._instances:
            backends.clear()
        reset_model_data()

    # For tests. None of these leaves a record in the request log, or meets a fault.

    def client(self, service, region=REGION, account=None):
        def mark(request, **_):
            request.headers[SET_UP_HEADER] = "true"
            request.headers["x-moto-account-id"] = account or self.account

        with self._lock:
            if (service, region, account) not in self._clients:
                client = self._clients[service, region, account] = session().create_client(
                    service,
                    region,
                    endpoint_url=self._url,
                    aws_access_key_id=AWS_ACCESS_KEY,
                    aws_secret_access_key=AWS_SECRET_KEY,
                    config=Config(proxies={}, retries={"total_max_attempts": 1}),
                )
                client.meta.events.register("before-sign", mark)
            return self._clients[service, region, account]

    def create_group(
        self,
        name,
        *,
        region=REGION,
        account=None,
        size=2,
        tags=None,
        template_versions=1,
        template_version="1",
        mixed=False,
        overrides=None,
        target_group=False,
        **arguments,
    ):
        """A group with a launch template of the same name. `tags` propagate; `Tags` adds others, unchecked.

        Version N of the template has the image `create_image(N)`. `overrides` are those of a mixed instances policy.
        """
        if target_group:
            arguments["TargetGroupARNs"] = [self.create_target_group(name, region, account)]
        with self._now():
            backend = autoscaling_backends[account or self.account][region]
            versions = [
                {"ImageId": self.create_image(n, region, account), "InstanceType": "t3.micro"}
                for n in range(1, template_versions + 1)
            ]
            template = backend.ec2_backend.create_launch_template(name, "", versions[0], {})
            for data in versions[1:]:
                template.create_version(data, "")
            specification = {"LaunchTemplateId": template.id, "Version": str(template_version)}
            mixed = mixed or bool(overrides)
            overrides = copy.deepcopy(overrides) or [{"InstanceType": "t3.micro"}, {"InstanceType": "t3a.micro"}]
            policy = {"LaunchTemplate": {"LaunchTemplateSpecification": specification, "Overrides": overrides}}
            params = {
                "AutoScalingGroupName": name,
                "AvailabilityZones": [f"{region}a"],
                "MinSize": 0,
                "MaxSize": max(2 * size, 1),
                "DesiredCapacity": size,
                **({"MixedInstancesPolicy": policy} if mixed else {"LaunchTemplate": specification}),
                **copy.deepcopy(arguments),
            }
            params["Tags"] = [{"Key": key, "Value": value} for key, value in (tags or {}).items()] + params.get(
                "Tags", []
            )
            create_group(backend, params)

    def create_image(self, number, region=REGION, account=None, **attributes):
        """The ID of the AMI with this number, which then exists in the region."""
        image_id = f"ami-{number:017x}"
        with self._lock:
            backend = ec2_backends[account or self.account][region]
            if image_id not in backend.amis:
                attributes = {"architecture": "x86_64", "owner_id": backend.account_id} | attributes
                backend.amis[image_id] = Ami(backend, image_id, name=f"image-{number}", **attributes)
        return image_id

    def create_target_group(self, name, region=REGION, account=None):
        """Its ARN. Its targets are the instances of the groups that name it."""
        with self._lock:
            vpc = ec2_backends[account or self.account][region].default_vpc.id
        client = self.client("elbv2", region, account)
        created = client.create_target_group(Name=name, Protocol="HTTP", Port=80, VpcId=vpc)
        return created["TargetGroups"][0]["TargetGroupArn"]

    def scale(self, name, capacity, region=REGION, account=None):
        """As the group's own scaling policy would."""
        self.client("autoscaling", region, account).set_desired_capacity(
            AutoScalingGroupName=name, DesiredCapacity=capacity
        )

    def suspend(self, name, *processes, region=REGION, account=None):
        self.client("autoscaling", region, account).suspend_processes(
            AutoScalingGroupName=name, ScalingProcesses=processes
        )

    def protect(self, name, *instance_ids, region=REGION, account=None):
        self.client("autoscaling", region, account).set_instance_protection(
            AutoScalingGroupName=name, InstanceIds=instance_ids, ProtectedFromScaleIn=True
        )

    def add_warm_pool(self, name, size, region=REGION, account=None):
        self.client("autoscaling", region, account).put_warm_pool(
            AutoScalingGroupName=name, MinSize=size, MaxGroupPreparedCapacity=0
        )

    def warm_instances(self, name, region=REGION, account=None):
        with self._now():
            group = self._group(name, region, account)
            return [self._summary(group, member) for member in group.warm_members]

    def images(self, name, region=REGION, account=None):
        """Each instance's image, by its ID."""
        with self._now():
            members = self._group(name, region, account).instance_states
            return {member.instance_id: member.instance.image_id for member in members}

    def healthy(self, name, region=REGION, account=None):
        """The IDs of the instances that a load balancer would send requests to."""
        with self._now():
            members = self._group(name, region, account).instance_states
            return [member.instance_id for member in members if member.target_state == "healthy"]

    def group(self, name, region=REGION, account=None):
        with self._now():
            return plain(self._group(name, region, account).describe())

    def tags(self, name, region=REGION, account=None):
        return {tag["Key"]: tag["Value"] for tag in self.group(name, region, account)["Tags"]}

    def instances(self, name, region=REGION, account=None):
        with self._now():
            group = self._group(name, region, account)
            return [self._summary(group, member) for member in group.instance_states]

    def refreshes(self, name, region=REGION, account=None):
        """Newest first."""
        with self._now():
            return [plain(refresh.describe()) for refresh in self._group(name, region, account).refreshes]

    def fail_refresh(self, group, reason, times=1):
        """The group's next refreshes fail once they have replaced one instance."""
        self.planned_refresh_failures.setdefault(group, []).extend([reason] * times)

    def serving(self, name):
        """The instances in service of the groups with this name, in any account and region."""
        with self._now():
            return [self._summary(group, member) for group in self._named(name) for member in group.active_instances()]

    # For the sandbox's core, which holds the lock.

    def parse(self, request):
        region, service = re.search(r"/([^/]*)/([^/]*)/aws4_request", request.headers["Authorization"]).groups()
        if service not in SERVICES:
            return Call(Record("aws", service, "Unknown", {}, write=True, region=region), None)
        handler = SERVICES[service]()
        handler.cloud = self
        handler.setup_class(
            Request.from_primitives(request.method, self._url + request.target, request.headers, request.body)
        )
        action = handler._get_action()
        params = copy.deepcopy(dict(getattr(handler, "params", {})))
        write = not action.startswith(READS)
        return Call(
            Record("aws", handler.service_name, action, params, write, region, handler.current_account), handler
        )

    def answer(self, call, *, stale):
        record = call.record
        if call.handler is None:
            return Reply(400, f"The sandbox has no {record.service} service.".encode())
        with self._now(), self._past(record) if stale else contextlib.nullcontext():
            before = self._snapshot(record) if record.write else None
            try:
                reply = reply_from(*call.handler.call_action())
            except NotImplementedError as error:
                return self._error(call, 400, "InvalidAction", str(error))
            if record.write and reply.status == 200:
                self._before_last_write[record.account, record.region, record.service] = before
            return reply

    def refuse(self, call, fault):
        status, code, message = (EC2_REFUSALS if call.record.service == "ec2" else REFUSALS)[fault]
        return self._error(call, status, code, message.format(**vars(call.record)))

    def _error(self, call, status, code, message):
        _, headers, body = call.handler.serialized(ActionResult(ServiceException(code, message)))
        return reply_from(status, headers, body)

    def _snapshot(self, record):
        """Each dict that the write can change, with a copy. Copying the whole region would be slow."""
        if record.service not in ("autoscaling", "ec2"):
            return []
        backend = autoscaling_backends[record.account][record.region]
        names = {record.params.get("AutoScalingGroupName")} | {
            tag.get("ResourceId") for tag in record.params.get("Tags", [])
        }
        groups = [backend.autoscaling_groups[name] for name in names if name in backend.autoscaling_groups]
        if "InstanceId" in record.params:
            groups += filter(None, find_member(backend, record.params["InstanceId"])[:1])
        tags = [backend.ec2_backend.tags[resource] for resource in record.params.get("Resources", [])]
        return [(vars(group), group.snapshot()) for group in groups] + [(each, dict(each)) for each in tags]

    @contextlib.contextmanager
    def _past(self, record):
        def restore(snapshots):
            for live, contents in snapshots:
                live.clear()
                live.update(contents)

        past = self._before_last_write.get((record.account, record.region, record.service), [])
        present = [(live, dict(live)) for live, _ in past]
        restore(past)
        try:
            yield
        finally:
            restore(present)

    @contextlib.contextmanager
    def _now(self):
        """Holds the lock, with every refresh brought up to the present."""
        with self._lock:
            for refresh in self.running_refreshes:
                refresh.advance()
            self.running_refreshes = [refresh for refresh in self.running_refreshes if refresh.active]
            yield

    def _named(self, name):
        backends = [backend for _, _, backend in autoscaling_backends.iter_backends()]
        return [backend.autoscaling_groups[name] for backend in backends if name in backend.autoscaling_groups]

    def _group(self, name, region, account):
        return autoscaling_backends[account or self.account][region].autoscaling_groups[name]

    def _summary(self, group, member):
        return {
            "id": member.instance_id,
            "tags": dict(group.ec2_backend.tags[member.instance_id]),
            "template_version": (member.launch_template or {}).get("Version"),
        }
