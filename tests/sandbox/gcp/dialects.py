"""Compiles OpenAPI files, and what differs between 2.0 and 3.x."""

from pathlib import PurePosixPath
from urllib.parse import urlsplit

from google.protobuf import json_format

from .openapi import OpenApi, without_none
from .sources import Document


def compile_openapi(files, service, diagnostics):
    for file in files:
        if not file.path.endswith((".yaml", ".yml", ".json")):
            message = f"OpenAPI file '{file.path}' has an invalid extension. Use .json, .yaml or .yml."
            diagnostics.error("unknown location", message)
    by_name = {PurePosixPath(file.path).name: Document.read(file, diagnostics) for file in files}
    # The other files are there to be referred to.
    documents = [each for each in by_name.values() if each.data.keys() & {"swagger", "openapi"}] or by_name.values()
    if len({"openapi" in document.data for document in documents}) > 1:
        diagnostics.error("toplevel", "OpenAPI 2.0 and 3.x files cannot be mixed.")
    taken = set()
    for document in documents:
        dialect = OpenApi3 if "openapi" in document.data else OpenApi2
        try:
            dialect(document, by_name, service, diagnostics, taken).compile()
        except (AttributeError, KeyError, TypeError, ValueError, json_format.ParseError) as error:
            diagnostics.error(document.at(), f"Invalid OpenAPI file. Please fix the schema errors: {error}")


def references(value):
    if isinstance(value, dict):
        if isinstance(value.get("$ref"), str):
            yield value["$ref"]
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from references(item)


class OpenApi2(OpenApi):
    undefined_scheme = "warning"

    def address(self):
        if str(self.spec.get("swagger")) != "2.0":
            self.error("Invalid OpenAPI file. 'swagger' must be \"2.0\".", "swagger")
        if not self.spec.get("host"):
            self.error("OpenAPI file must have a 'host', which names the service.")
        return self.spec.get("host"), self.spec.get("basePath", "")

    def schemas(self):
        return self.spec.get("definitions", {})

    def schemes(self):
        return self.spec.get("securityDefinitions", {})

    def schema_of(self, holder):
        return holder.get("schema")

    def provider(self, scheme):
        names = ("issuer", "jwks_uri", "audiences")
        fields = {name: scheme.get(f"x-google-{name}", scheme.get(f"x-{name}")) for name in names}
        return without_none(**fields, jwt_locations=scheme.get("x-google-jwt-locations"))

    def request(self, operation):
        parameters = [parameter for parameter in self.parameters(operation) if parameter["in"] != "header"]
        body = next((parameter["name"] for parameter in parameters if parameter["in"] == "body"), None)
        return body, {parameter["name"]: parameter.get("schema", parameter) for parameter in parameters}

    def backend(self, extension):
        return extension

    def metric_costs(self, operation):
        return operation.get("x-google-quota", {}).get("metricCosts")

    def add_extensions(self):
        management = self.spec.get("x-google-management", {})
        for endpoint in self.spec.get("x-google-endpoints", []):
            self.add(self.service.endpoints, endpoint)
        for metric in management.get("metrics", []):
            self.add(self.service.metrics, metric)
        for limit in management.get("quota", {}).get("limits", []):
            self.add(self.service.quota.limits, limit)


class OpenApi3(OpenApi):
    undefined_scheme = "error"

    def address(self):
        if "x-google-allow" in self.spec:
            self.error("x-google-allow is not supported in OpenAPI 3.x.", "x-google-allow")
        for reference in references(self.spec):
            if not reference.startswith("#"):
                self.error(f"External reference '{reference}' is not supported.")
        servers = self.endpoint_servers()
        if len(servers) != 1:
            self.error("Exactly one server must have the x-google-endpoint extension.", "servers")
            return None, ""
        url = urlsplit(servers[0]["url"] if "//" in servers[0]["url"] else f"//{servers[0]['url']}")
        if url.port:
            self.error(f"The server URL '{servers[0]['url']}' must not have a port.", "servers")
        return url.netloc, url.path

    def endpoint_servers(self):
        return [server for server in self.spec.get("servers", []) if "x-google-endpoint" in server]

    def management(self, key):
        return self.spec.get("x-google-api-management", {}).get(key, {})

    def schemas(self):
        return self.spec.get("components", {}).get("schemas", {})

    def schemes(self):
        return self.spec.get("components", {}).get("securitySchemes", {})

    def schema_of(self, holder):
        return next((media.get("schema") for media in holder.get("content", {}).values()), None)

    def provider(self, scheme):
        auth = scheme.get("x-google-auth", {})
        audiences = auth.get("audiences")
        audiences = ",".join(audiences) if isinstance(audiences, list) else audiences
        fields = {"issuer": auth.get("issuer"), "jwks_uri": auth.get("jwksUri"), "audiences": audiences}
        return without_none(**fields, jwt_locations=auth.get("jwtLocations"))

    def request(self, operation):
        fields = {each["name"]: each.get("schema", {}) for each in self.parameters(operation) if each["in"] != "header"}
        if "requestBody" not in operation:
            return None, fields
        return "body", {**fields, "body": self.schema_of(self.resolve(operation["requestBody"])) or {}}

    def backend(self, name):
        if name not in self.management("backends"):
            self.error(f"Backend '{name}' is not defined in x-google-api-management.", "x-google-api-management")
        return self.management("backends").get(name, {})

    def metric_costs(self, operation):
        return operation.get("x-google-quota", self.spec.get("x-google-quota"))

    def add_extensions(self):
        if not self.service.endpoints:
            endpoint = self.endpoint_servers()[0]["x-google-endpoint"] or {}
            self.add(self.service.endpoints, {"name": self.service.name, **endpoint})
        for name, metric in self.management("metrics").items():
            self.add(
                self.service.metrics, {"name": name, "valueType": "INT64", "metricKind": "DELTA", **(metric or {})}
            )
        for name, limit in self.management("quota").get("limits", {}).items():
            values = limit["values"] if isinstance(limit["values"], dict) else {"STANDARD": limit["values"]}
            self.add(self.service.quota.limits, {"name": name, "unit": "1/min/{project}", **limit, "values": values})
