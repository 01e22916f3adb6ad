"""Submitted files, and diagnostics that point into them."""

import base64
import json
from dataclasses import dataclass

import yaml

from .errors import invalid

FILE_TYPES = {
    1: "SERVICE_CONFIG_YAML",
    2: "OPEN_API_JSON",
    3: "OPEN_API_YAML",
    4: "FILE_DESCRIPTOR_SET_PROTO",
    6: "PROTO_FILE",
}
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class SourceFile:
    path: str
    type: str
    contents: bytes

    @classmethod
    def from_api(cls, file):
        file_type = FILE_TYPES.get(file.get("fileType"), file.get("fileType"))
        if file_type not in FILE_TYPES.values():
            raise invalid(f"Invalid value at 'config_source.files.file_type': {file_type}")
        # Protobuf's JSON form takes either base64 alphabet, padded or not.
        encoded = file.get("fileContents", "").replace("-", "+").replace("_", "/").rstrip("=")
        try:
            contents = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        except ValueError:
            raise invalid("Invalid value at 'config_source.files.file_contents': Base64 decoding failed") from None
        return cls(file.get("filePath", ""), file_type, contents)

    @classmethod
    def guess(cls, path, contents):
        """Labels a file as gcloud does."""
        contents = contents.encode() if isinstance(contents, str) else contents
        if path.endswith((".pb", ".descriptor", ".proto.bin")):
            return cls(path, "FILE_DESCRIPTOR_SET_PROTO", contents)
        if path.endswith(".proto"):
            return cls(path, "PROTO_FILE", contents)
        is_openapi = parse(contents.decode("utf-8-sig")).keys() & {"swagger", "openapi"}
        return cls(path, "OPEN_API_YAML" if is_openapi else "SERVICE_CONFIG_YAML", contents)

    def to_api(self):
        return {
            "@type": "type.googleapis.com/google.api.servicemanagement.v1.ConfigFile",
            "filePath": self.path,
            "fileContents": base64.b64encode(self.contents).decode(),
            "fileType": self.type,
        }


class Diagnostics(list):
    def error(self, location, message):
        self.append({"location": location, "kind": "ERROR", "message": message})

    def warning(self, location, message):
        # WARNING is the enum's zero, so it is never sent.
        self.append({"location": location, "message": message})

    def raise_errors(self):
        if any("kind" in diagnostic for diagnostic in self):
            records = "\n".join(text_format(diagnostic) for diagnostic in self)
            raise invalid(f"Cannot convert to service config.\n'{records}'")


def text_format(diagnostic):
    def quoted(text):
        return json.dumps(text, ensure_ascii=False).replace("'", "\\'")

    kind = "kind: ERROR\n" if "kind" in diagnostic else ""
    return f"location: {quoted(diagnostic['location'])}\n{kind}message: {quoted(diagnostic['message'])}\n"


def parse(text):
    try:
        return json.loads(text)
    except ValueError:
        return yaml.load(text, LOADER)


@dataclass(frozen=True)
class Document:
    """A YAML or JSON file that holds a mapping."""

    path: str
    text: str
    data: dict

    @classmethod
    def read(cls, file, diagnostics):
        try:
            text = file.contents.decode("utf-8-sig")
            data = parse(text)
        except (ValueError, yaml.YAMLError) as error:
            mark = getattr(error, "problem_mark", None)
            location = f"{file.path}:{mark.line + 1 if mark else 1}"
            diagnostics.error(location, f"Unable to parse the content. {getattr(error, 'problem', error)}")
        else:
            if not isinstance(data, dict):
                diagnostics.error(f"{file.path}:1", "Unable to parse the content. Expected a mapping.")
        diagnostics.raise_errors()
        return cls(file.path, text, data)

    def at(self, *keys):
        """file:line of the deepest of these nested keys that is there."""
        line = 0
        try:
            node = yaml.compose(self.text.replace("\t", " "), yaml.SafeLoader)
        except yaml.YAMLError:
            node = None
        for key in keys:
            entries = node.value if isinstance(node, yaml.MappingNode) else []
            name, node = next(((name, value) for name, value in entries if name.value == key), (None, None))
            line = name.start_mark.line if name else line
        return f"{self.path}:{line + 1}"
