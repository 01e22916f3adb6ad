"""Target health, which moto would call good for any instance that runs."""

from moto.autoscaling.models import autoscaling_backends
from moto.core.responses import ActionResult
from moto.elbv2.exceptions import TargetGroupNotFoundError
from moto.elbv2.responses import ELBV2Response

REASONS = {"initial": "Elb.InitialHealthChecking", "unhealthy": "Target.Timeout", "unused": "Target.NotRegistered"}


class StrictBalancers(ELBV2Response):
    def describe_target_health(self):
        arn = self._get_param("TargetGroupArn")
        if arn not in self.elbv2_backend.target_groups:
            raise TargetGroupNotFoundError
        groups = autoscaling_backends[self.current_account][self.region].autoscaling_groups.values()
        members = [member for group in groups if arn in group.target_group_arns for member in group.instance_states]
        states = {member.instance_id: member.target_state for member in members if member.target_state != "unused"}
        asked = [target["Id"] for target in self._get_param("Targets", [])] or states
        port = self.elbv2_backend.target_groups[arn].port
        described = [
            {"Target": {"Id": each, "Port": port}, "TargetHealth": {"State": state, "Reason": REASONS.get(state)}}
            for each in asked
            for state in [states.get(each, "unused")]
        ]
        return ActionResult({"TargetHealthDescriptions": described})
