"""The API's methods. Each takes the call's parameters and gives the JSON answer, or raises ApiError."""

import base64
import math
import re

from google.api import service_pb2
from google.protobuf import json_format

from .compiler import compile_sources
from .errors import ApiError, hidden, invalid
from .policies import Policy
from .services import TYPE_PREFIX, Service
from .sources import SourceFile

CHOSEN_ID = re.compile(r"[a-z0-9._-]{1,63}")
DNS_NAME = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+")
PROJECT_DOMAIN = re.compile(r"(?:.+\.endpoints\.([^.]+)\.cloud\.goog|(?:.+\.|.+-dot-)?([^.]+)\.appspot\.com)")
LISTED_FIELDS = ("name", "title", "id", "documentation", "configVersion")
ROLLOUT_STATUSES = ("PENDING", "IN_PROGRESS", "SUCCESS", "CANCELLED", "FAILED", "FAILED_ROLLED_BACK")
MAX_CONFIGS_IN_ROLLOUT = 5


def page(key, items, params, largest=100):
    try:
        size = min(int(params.get("pageSize", 0)) or 50, largest)
        start = int(base64.urlsafe_b64decode(params["pageToken"])) if params.get("pageToken") else 0
    except ValueError:
        raise invalid("Invalid page size or token.") from None
    # An empty list is left out, like every default value in protobuf's JSON form.
    answer = {key: items[start : start + size]} if items[start:] else {}
    if start + size < len(items):
        answer["nextPageToken"] = base64.urlsafe_b64encode(b"%06d" % (start + size)).decode()
    return answer


def filter_terms(params, allowed):
    terms = {}
    for term in filter(None, re.split(r"\s+AND\s+", params.get("filter", "").strip())):
        match = re.fullmatch(r"""(\w+)\s*=\s*["']?([\w.-]+)["']?""", term)
        if not match or match[1] not in allowed:
            raise invalid(f"Invalid filter: {params['filter']}")
        terms[match[1]] = match[2]
    return terms


def without_sources(config):
    return {key: value for key, value in config.items() if key != "sourceInfo"}


def check_new_id(kind, chosen, taken):
    if chosen and not CHOSEN_ID.fullmatch(chosen):
        raise invalid(f"The {kind} id '{chosen}' must be at most 63 lower case letters, digits, '.', '_' and '-'.")
    if chosen in taken:
        raise ApiError("ALREADY_EXISTS", f"The {kind} '{chosen}' already exists.")


def check_percentages(service, percentages):
    if not 0 < len(percentages) <= MAX_CONFIGS_IN_ROLLOUT:
        raise invalid(f"A rollout must name between 1 and {MAX_CONFIGS_IN_ROLLOUT} service configs.")
    if not all(isinstance(share, int | float) and share > 0 for share in percentages.values()):
        raise invalid("Each traffic percentage must be greater than 0.")
    if not math.isclose(sum(percentages.values()), 100):
        raise invalid("Traffic percentages must add up to 100.")
    for config_id in percentages.keys() - service.configs.keys():
        raise invalid(f"Service config '{config_id}' of service '{service.name}' does not exist.")


class Api:
    """One call's view of the cloud: `services` is the present or, for a stale read, the past."""

    def __init__(self, cloud, services, body):
        self.cloud = cloud
        self.services = services
        self.body = body

    def live(self, params):
        service = self.services.get(params["serviceName"])
        if service is None or service.state != "live":
            raise hidden(params["serviceName"])
        return service

    def unknown(self, params):
        raise ApiError("NOT_FOUND", f"The sandbox has no method at {params['path']}.")

    def list_services(self, params):
        services = [
            service.to_api()
            for name, service in sorted(self.services.items())
            if service.state == "live"
            and name not in self.cloud.forbidden
            and params.get("producerProjectId") in (None, service.project)
        ]
        return page("services", services, params, largest=500)

    def get_service(self, params):
        return self.live(params).to_api()

    def create_service(self, params):
        name, project = params.get("serviceName", ""), params.get("producerProjectId")
        if not DNS_NAME.fullmatch(name):
            raise invalid(f"The service name '{name}' is not a valid DNS name.")
        if not project:
            raise invalid("The producer project id must be specified.")
        if name in self.cloud.forbidden:
            message = f"Caller does not have permission 'servicemanagement.services.create' on project {project}"
            raise ApiError("PERMISSION_DENIED", message)
        if (domain := PROJECT_DOMAIN.fullmatch(name)) and project not in domain.groups():
            message = f"Ownership for domain name '{name}' on project '{project}' cannot be verified."
            raise ApiError("PERMISSION_DENIED", message)
        if name in self.services and self.services[name].state == "deleted":
            raise ApiError(
                "FAILED_PRECONDITION",
                f"Service {name} has been deleted and will be purged after 30 days. To reuse this service, please "
                "undelete the service following https://cloud.google.com/service-infrastructure/docs/create-services"
                "#undeleting.",
            )
        if name in self.services:
            raise ApiError("ALREADY_EXISTS", f"Service {name} already exists.")
        service = self.services[name] = Service(name, project)
        response = {"@type": TYPE_PREFIX + "ManagedService", **service.to_api()}

        def finish():
            service.state = "live"
            return response

        # Google fills in the response long before the service exists.
        return self.cloud.start("services", name, finish, response=response)

    def delete_service(self, params):
        service = self.live(params)

        def finish():
            self.cloud.cancel_rollouts(service.name)
            service.delete(self.cloud.day)
            return {"@type": "type.googleapis.com/google.protobuf.Empty"}

        return self.cloud.start("services", service.name, finish)

    def undelete_service(self, params):
        service = self.services.get(params["serviceName"])
        if service is None:
            raise hidden(params["serviceName"])
        if service.state != "deleted":
            raise ApiError("FAILED_PRECONDITION", f"Service {service.name} is not deleted.")

        def finish():
            service.undelete(self.cloud.day)
            return {"@type": TYPE_PREFIX + "UndeleteServiceResponse", "service": service.to_api()}

        return self.cloud.start("services", service.name, finish)

    def list_service_configs(self, params):
        configs = reversed(self.live(params).configs.values())
        return page(
            "serviceConfigs", [{key: each[key] for key in LISTED_FIELDS if key in each} for each in configs], params
        )

    def get_service_config(self, params):
        service = self.live(params)
        # With no ID the answer is the newest config, which need not be the one that serves.
        config_id = params.get("configId") or next(reversed(service.configs), "")
        if config_id not in service.configs:
            raise ApiError("NOT_FOUND", f"Service config '{config_id}' of service '{service.name}' not found.")
        config = service.configs[config_id]
        with_sources = params.get("configId") and params.get("view") in ("FULL", "1") and self.cloud.keeps_sources
        return config if with_sources else without_sources(config)

    def create_service_config(self, params):
        service = self.live(params)
        try:
            parsed = json_format.ParseDict(without_sources(self.body), service_pb2.Service())
        except json_format.ParseError as error:
            raise invalid(f"Invalid JSON payload received. {str(error).splitlines()[0]}") from None
        if parsed.name != service.name:
            raise invalid(f"The config's name '{parsed.name}' does not match the service '{service.name}'.")
        check_new_id("service config", parsed.id, service.configs)
        return service.add_config(json_format.MessageToDict(parsed), self.cloud.day)

    def submit_config_source(self, params):
        service = self.live(params)
        files = [SourceFile.from_api(file) for file in params.get("configSource", {}).get("files", [])]
        try:
            config, warnings = compile_sources(service.name, files)
        except ApiError as error:
            if not self.cloud.bad_spec_fails_operation:
                raise
            return self.cloud.start("serviceConfigs", service.name, None, error=error.in_operation())

        def finish():
            if params.get("validateOnly"):
                stored = service.stamped(config, self.cloud.day)
            else:
                stored = self.cloud.store(service, config, files)
            response = {"@type": TYPE_PREFIX + "SubmitConfigSourceResponse", "serviceConfig": without_sources(stored)}
            return response | ({"diagnostics": warnings} if warnings else {})

        error = None if params.get("validateOnly") else self.cloud.planned_error("submit")
        return self.cloud.start("serviceConfigs", service.name, finish, error=error)

    def list_service_rollouts(self, params):
        rollouts = list(reversed(self.live(params).rollouts.values()))
        terms = filter_terms(params, ("status", "strategy"))
        if "status" in terms:
            if terms["status"] not in ROLLOUT_STATUSES:
                raise invalid(f"Invalid filter: {params['filter']}")
            rollouts = [rollout for rollout in rollouts if rollout["status"] == terms["status"]]
        if strategy := terms.get("strategy"):
            rollouts = [rollout for rollout in rollouts if strategy[0].lower() + strategy[1:] in rollout]
        return page("rollouts", rollouts, params)

    def get_service_rollout(self, params):
        service = self.live(params)
        if params["rolloutId"] not in service.rollouts:
            raise ApiError("NOT_FOUND", f"Rollout '{params['rolloutId']}' of service '{service.name}' not found.")
        return service.rollouts[params["rolloutId"]]

    def create_service_rollout(self, params):
        service = self.live(params)
        percentages = params.get("trafficPercentStrategy", {}).get("percentages", {})
        check_new_id("rollout", params.get("rolloutId"), service.rollouts)
        check_percentages(service, percentages)
        self.cloud.cancel_rollouts(service.name)
        # Google writes a whole double without its fraction.
        shares = {config_id: int(share) if share == int(share) else share for config_id, share in percentages.items()}
        strategy = {"trafficPercentStrategy": {"percentages": shares}}
        rollout = service.add_rollout(self.cloud.day, "IN_PROGRESS", strategy, params.get("rolloutId"))

        def finish():
            rollout["status"] = "SUCCESS"
            return {"@type": TYPE_PREFIX + "Rollout", **rollout}

        error = self.cloud.planned_error("rollout")
        return self.cloud.start("rollouts", service.name, finish, rollout=rollout, error=error)

    def get_iam_policy(self, params):
        version = params.get("options", {}).get("requestedPolicyVersion")
        return self.live(params).policies.get(params["consumer"], Policy()).to_api(version)

    def set_iam_policy(self, params):
        policies, consumer = self.live(params).policies, params["consumer"]
        policies[consumer] = policies.get(consumer, Policy()).replaced_by(params.get("policy", {}))
        return policies[consumer].to_api(params.get("policy", {}).get("version"))

    def get_operation(self, params):
        operation = self.cloud.operations.get(params["name"])
        if operation is None:
            raise ApiError("NOT_FOUND", f"Operation '{params['name']}' not found.")
        if operation.service_name in self.cloud.forbidden:
            raise hidden(operation.service_name)
        return operation.to_api(stale=self.services is not self.cloud.services)

    def list_operations(self, params):
        terms = filter_terms(params, ("serviceName", "status"))
        if "serviceName" not in terms:
            raise invalid("The filter must name a service: serviceName=NAME.")
        if terms["serviceName"] in self.cloud.forbidden or terms["serviceName"] not in self.services:
            raise hidden(terms["serviceName"])
        operations = [
            operation.to_api()
            for operation in reversed(self.cloud.operations.values())
            if operation.service_name == terms["serviceName"] and terms.get("status") in (None, operation.status)
        ]
        return page("operations", operations, params)

    def get_service_state(self, params):
        name, project = params["serviceName"], params["project"]
        if not self.live(params).configs:
            message = (
                f"Not found or permission denied for service(s): {name}. SERVICE_CONFIG_NOT_FOUND_OR_PERMISSION_DENIED"
            )
            raise ApiError("PERMISSION_DENIED", message)
        return {
            "name": f"projects/{project}/services/{name}",
            "parent": f"projects/{project}",
            "config": {"name": name},
            "state": "ENABLED" if (project, name) in self.cloud.enabled else "DISABLED",
        }

    def enable_service(self, params):
        state = self.get_service_state(params)

        def finish():
            self.cloud.enabled.add((params["project"], params["serviceName"]))
            response_type = "type.googleapis.com/google.api.serviceusage.v1.EnableServiceResponse"
            return {"@type": response_type, "service": state | {"state": "ENABLED"}}

        return self.cloud.start("acf", params["serviceName"], finish)
