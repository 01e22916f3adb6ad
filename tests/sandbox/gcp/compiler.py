"""Compiles submitted files to a google.api.Service, in its JSON form."""

from google.api import service_pb2
from google.protobuf import json_format

from .dialects import compile_openapi
from .grpc import compile_grpc
from .sources import Diagnostics


def compile_sources(service_name, files):
    """The config and its warnings. Raises the API's error if there are errors."""
    diagnostics = Diagnostics()
    service = service_pb2.Service(config_version={"value": 3}, control={"environment": "servicecontrol.googleapis.com"})
    for section in ("authentication", "backend", "documentation", "http", "system_parameters", "usage"):
        getattr(service, section).SetInParent()

    openapi_files = [file for file in files if file.type.startswith("OPEN_API")]
    if openapi_files:
        compile_openapi(openapi_files, service, diagnostics)
    if len(openapi_files) < len(files) or not files:
        compile_grpc([file for file in files if file not in openapi_files], service, diagnostics)
    diagnostics.raise_errors()

    if service.name != service_name:
        message = f"The service name '{service.name}' in the config does not match '{service_name}' in the request."
        diagnostics.error("toplevel", message)
    if not service.endpoints:
        service.endpoints.add(name=service.name)
    for metric in service.metrics:
        metric.type = metric.name
    check_references(service, diagnostics)
    diagnostics.raise_errors()
    return json_format.MessageToDict(service), diagnostics


def check_references(service, diagnostics):
    metrics = {metric.name for metric in service.metrics}
    used = [limit.metric for limit in service.quota.limits]
    used += [name for rule in service.quota.metric_rules for name in rule.metric_costs]
    for name in sorted(set(used) - metrics):
        diagnostics.error("toplevel", f"quota: Metric '{name}' is not defined.")

    providers = {provider.id for provider in service.authentication.providers}
    for rule in service.authentication.rules:
        for requirement in rule.requirements:
            if requirement.provider_id not in providers:
                diagnostics.error("toplevel", f"auth: Unknown provider '{requirement.provider_id}'.")
