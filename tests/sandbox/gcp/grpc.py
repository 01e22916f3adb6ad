"""Compiles service YAML with descriptor sets."""

from fnmatch import fnmatchcase

from google.api import annotations_pb2, service_pb2
from google.protobuf import descriptor_pb2, json_format, message, type_pb2

from .sources import Document

TYPE_URL = "type.googleapis.com/"
RULE_LISTS = {
    "authentication": "rules",
    "backend": "rules",
    "http": "rules",
    "quota": "metric_rules",
    "system_parameters": "rules",
    "usage": "rules",
}


def compile_grpc(files, service, diagnostics):
    documents = [Document.read(file, diagnostics) for file in files if file.type == "SERVICE_CONFIG_YAML"]
    if not documents:
        diagnostics.error("toplevel", "The source holds neither an OpenAPI file nor a service configuration.")
    protos = read_descriptors(files, diagnostics)
    already_compiled = len(service.apis)
    for document in documents:
        merge_yaml(document, service, diagnostics)
    diagnostics.raise_errors()

    own_http_rules = list(service.http.rules)
    del service.http.rules[:]
    declared = {qualified(proto.package, each.name): (proto, each) for proto in protos for each in proto.service}
    for api in service.apis[already_compiled:]:
        if api.name in declared:
            add_methods(service, api, *declared[api.name])
        else:
            diagnostics.error(locate(documents, "apis"), f"Cannot resolve api '{api.name}'.")
    service.http.rules.extend(own_http_rules)
    for proto in protos:
        add_types(service, proto, proto.package, proto.message_type)
    diagnostics.raise_errors()
    expand_selectors(service, documents, diagnostics)


def qualified(scope, name):
    return f"{scope}.{name}" if scope else name


def locate(documents, key):
    return next((document.at(key) for document in documents if key in document.data), "toplevel")


def read_descriptors(files, diagnostics):
    protos = {}
    for file in files:
        if file.type == "FILE_DESCRIPTOR_SET_PROTO":
            try:
                protos |= {each.name: each for each in descriptor_pb2.FileDescriptorSet.FromString(file.contents).file}
            except message.DecodeError:
                diagnostics.error(file.path, "Cannot read the file as a FileDescriptorSet.")
    return list(protos.values())


def merge_yaml(document, service, diagnostics):
    if document.data.get("type") != "google.api.Service":
        diagnostics.error(document.at("type"), "Expected a field 'type' with the value google.api.Service.")
    for key, value in document.data.items():
        try:
            if key != "type":
                service.MergeFrom(json_format.ParseDict({key: value}, service_pb2.Service()))
        except json_format.ParseError as error:
            diagnostics.error(document.at(key), str(error).splitlines()[0])


def syntax_of(proto):
    return type_pb2.SYNTAX_PROTO3 if proto.syntax == "proto3" else type_pb2.SYNTAX_PROTO2


def add_methods(service, api, proto, declaration):
    api.version = api.version or "v1"
    api.syntax = syntax_of(proto)
    api.source_context.file_name = proto.name
    for declared in declaration.method:
        method = api.methods.add(
            name=declared.name,
            request_type_url=TYPE_URL + declared.input_type.lstrip("."),
            request_streaming=declared.client_streaming,
            response_type_url=TYPE_URL + declared.output_type.lstrip("."),
            response_streaming=declared.server_streaming,
        )
        if declared.options.HasExtension(annotations_pb2.http):
            annotation = declared.options.Extensions[annotations_pb2.http]
            method.options.add(name="google.api.http").value.Pack(annotation)
            service.http.rules.add(selector=f"{api.name}.{method.name}").MergeFrom(annotation)


def add_types(service, proto, scope, messages):
    for declared in messages:
        name = qualified(scope, declared.name)
        added = service.types.add(name=name, syntax=syntax_of(proto), source_context={"file_name": proto.name})
        for field in declared.field:
            added.fields.add(
                name=field.name,
                json_name=field.json_name,
                number=field.number,
                kind=field.type,
                cardinality=field.label,
                type_url=field.type_name and TYPE_URL + field.type_name.lstrip("."),
            )
        add_types(service, proto, name, declared.nested_type)


def expand_selectors(service, documents, diagnostics):
    """Leaves at most one rule for each method in each section. The last rule that selects a method wins."""
    methods = [f"{api.name}.{method.name}" for api in service.apis for method in api.methods]
    for section, field in RULE_LISTS.items():
        rules = getattr(getattr(service, section), field)
        chosen = {}
        for rule in rules:
            patterns = [pattern.strip() for pattern in rule.selector.split(",")]
            selected = [name for name in methods if any(fnmatchcase(name, pattern) for pattern in patterns)]
            if not selected and rule.selector != "*":
                text = f"{section} rule has selector(s) '{rule.selector}' that do not match any element."
                diagnostics.error(locate(documents, section), text)
            chosen |= dict.fromkeys(selected, rule.SerializeToString())
        if rules:
            del rules[:]
        for name in (name for name in methods if name in chosen):
            expanded = rules.add()
            expanded.MergeFromString(chosen[name])
            expanded.selector = name
