"""Compiles OpenAPI 2.0 and 3.x."""

import re
from urllib.parse import urlsplit

from google.protobuf import json_format

from .sources import Document

VERBS = ("get", "put", "post", "delete", "patch", "head", "options")
CUSTOM_VERBS = ("head", "options")
FIELD_KINDS = {"string": "TYPE_STRING", "integer": "TYPE_INT32", "number": "TYPE_DOUBLE", "boolean": "TYPE_BOOL"}
TYPE_URL = "type.googleapis.com/"


def compile_openapi(files, service, diagnostics):
    for file in files:
        if not file.path.endswith((".yaml", ".yml", ".json")):
            message = f"OpenAPI file '{file.path}' has an invalid extension. Use .json, .yaml or .yml."
            diagnostics.error("unknown location", message)
    documents = [Document.read(file, diagnostics) for file in files]
    if len({"openapi" in document.data for document in documents}) > 1:
        diagnostics.error("toplevel", "OpenAPI 2.0 and 3.x files cannot be mixed.")
    routes = set()
    for document in documents:
        dialect = OpenApi3 if "openapi" in document.data else OpenApi2
        try:
            dialect(document, service, diagnostics, routes).compile()
        except (AttributeError, KeyError, TypeError, ValueError, json_format.ParseError) as error:
            diagnostics.error(document.at(), f"Invalid OpenAPI file. Please fix the schema errors: {error}")


def identifier(text):
    name = re.sub(r"\W", "_", str(text), flags=re.ASCII)
    return name[:1].upper() + name[1:]


def without_none(**fields):
    return {name: value for name, value in fields.items() if value is not None}


def references(value):
    if isinstance(value, dict):
        if isinstance(value.get("$ref"), str):
            yield value["$ref"]
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from references(item)


class OpenApi:
    """What the two dialects share. Each method adds to the service."""

    def __init__(self, document, service, diagnostics, routes):
        self.document = document
        self.spec = document.data
        self.service = service
        self.diagnostics = diagnostics
        self.routes = routes

    def error(self, message, *keys):
        self.diagnostics.error(self.document.at(*keys), message)

    def add(self, repeated, fields):
        json_format.ParseDict(fields, repeated.add())

    def compile(self):
        for key in ("info", "paths"):
            if not isinstance(self.spec.get(key), dict):
                self.error(f'Invalid OpenAPI file. Object has missing required properties (["{key}"])')
        host, base_path = self.address()
        if self.service.name not in ("", host):
            self.error(f"All OpenAPI files must have the same host, but found '{self.service.name}' and '{host}'.")
        self.diagnostics.raise_errors()

        info = self.spec["info"]
        self.service.name = host
        self.service.title = str(info["title"])
        self.service.documentation.summary = str(info.get("description", ""))
        api = self.service.apis.add(name="1." + re.sub(r"\W", "_", host), version=str(info["version"]))
        api.source_context.file_name = self.document.path
        self.add_extensions()
        self.add_providers()
        for name, schema in self.schemas().items():
            self.add_type(identifier(name), schema.get("properties", {}))
        for path, item in self.spec["paths"].items():
            if path.endswith("/") and path != "/":
                self.error(f"http: In path template '{path}': unexpected end of input '/'.", "paths", path)
            for verb in (key for key in item if key in VERBS):
                operation = {**item[verb], "parameters": item.get("parameters", []) + item[verb].get("parameters", [])}
                self.add_operation(api, verb, base_path.rstrip("/") + path, operation, ("paths", path, verb))

    def add_operation(self, api, verb, path, operation, where):
        subject = f"Operation '{verb}' in path '{where[1]}'"
        if "operationId" not in operation:
            self.error(f"{subject}: Operation does not have the required 'operationId' field.", *where)
            return
        name = identifier(operation["operationId"])
        if any(method.name == name for other in self.service.apis for method in other.methods):
            self.error(f"{subject}: operationId '{operation['operationId']}' has duplicate entry.", *where)
        route = (verb, re.sub(r"\{[^}=]*", "{", path))
        if route in self.routes:
            self.error(f"http: {subject} conflicts with another operation.", *where)
        self.routes.add(route)

        selector = f"{api.name}.{name}"
        body, fields = self.request(operation)
        if fields:
            self.add_type(f"{name}Request", fields)
        api.methods.add(
            name=name,
            request_type_url=TYPE_URL + (f"{name}Request" if fields else "google.protobuf.Empty"),
            response_type_url=TYPE_URL + self.response_type(operation),
        )
        pattern = {"custom": {"kind": verb.upper(), "path": path}} if verb in CUSTOM_VERBS else {verb: path}
        self.add(self.service.http.rules, without_none(selector=selector, body=body, **pattern))
        self.add_security(selector, operation.get("security", self.spec.get("security")), where)
        self.add_backend(selector, operation)
        if costs := self.metric_costs(operation):
            self.add(self.service.quota.metric_rules, {"selector": selector, "metricCosts": costs})

    def resolve(self, value):
        """What a local $ref points at, or nothing."""
        if "$ref" not in value:
            return value
        target = self.spec
        for key in value["$ref"].split("/")[1:]:
            target = target.get(key, {})
        return target

    def parameters(self, operation):
        return [parameter for parameter in map(self.resolve, operation["parameters"]) if parameter]

    def type_name(self, schema):
        is_message = "$ref" in schema and self.resolve(schema)
        return identifier(schema["$ref"].rpartition("/")[2]) if is_message else "google.protobuf.Value"

    def response_type(self, operation):
        for status, response in operation.get("responses", {}).items():
            if str(status).startswith("2") and (schema := self.schema_of(self.resolve(response))):
                return self.type_name(schema)
        return "google.protobuf.Empty"

    def add_type(self, name, properties):
        fields = []
        for number, (key, schema) in enumerate(properties.items(), 1):
            repeated = schema.get("type") == "array"
            item = schema.get("items", {}) if repeated else schema
            kind = FIELD_KINDS.get(str(item.get("type")))
            fields.append(
                without_none(
                    name=str(key),
                    jsonName=str(key),
                    number=number,
                    cardinality="CARDINALITY_REPEATED" if repeated else "CARDINALITY_OPTIONAL",
                    kind=kind or "TYPE_MESSAGE",
                    typeUrl=None if kind else TYPE_URL + self.type_name(item),
                )
            )
        self.add(self.service.types, {"name": name, "fields": fields, "sourceContext": {}})

    def add_providers(self):
        known = {provider.id for provider in self.service.authentication.providers}
        for name, scheme in self.schemes().items():
            if name not in known and "issuer" in (provider := self.provider(scheme)):
                self.add(self.service.authentication.providers, {"id": name, **provider})

    def add_security(self, selector, security, where):
        requirements, keys = [], []
        for name in dict.fromkeys(name for alternative in security or [] for name in alternative):
            scheme = self.schemes().get(name)
            if scheme is None:
                report = getattr(self.diagnostics, self.undefined_scheme)
                report(self.document.at(*where, "security"), f"Security scheme '{name}' is not defined.")
            elif scheme.get("type") == "apiKey":
                place = "httpHeader" if scheme["in"] == "header" else "urlQueryParameter"
                keys.append({"name": "api_key", place: scheme["name"]})
            elif "issuer" in (provider := self.provider(scheme)):
                requirements.append(without_none(providerId=name, audiences=provider.get("audiences")))
        if security is not None:
            self.add(self.service.authentication.rules, {"selector": selector, "requirements": requirements})
        self.service.usage.rules.add(selector=selector, allow_unregistered_calls=not keys)
        if any(key.get("urlQueryParameter") != "key" for key in keys):
            self.add(self.service.system_parameters.rules, {"selector": selector, "parameters": keys})

    def add_backend(self, selector, operation):
        rule = self.service.backend.rules.add(selector=selector)
        own = operation.get("x-google-backend")
        if extension := own or self.spec.get("x-google-backend"):
            json_format.ParseDict(self.backend(extension), rule)
        if rule.address and not rule.path_translation:
            rule.path_translation = rule.CONSTANT_ADDRESS if own else rule.APPEND_PATH_TO_ADDRESS
        if rule.address and not rule.WhichOneof("authentication"):
            rule.jwt_audience = rule.address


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
        return without_none(**{name: scheme.get(f"x-google-{name}") for name in ("issuer", "jwks_uri", "audiences")})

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
        return without_none(issuer=auth.get("issuer"), jwks_uri=auth.get("jwksUri"), audiences=audiences)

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
