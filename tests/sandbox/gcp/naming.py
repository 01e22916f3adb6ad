"""The names that Google's compiler gives to what an OpenAPI file declares."""

import re


def api_name(host, given, version):
    parts = [part for part in version.split(".") if part]
    prefix = re.sub(r"[^A-Za-z0-9.]", "_", parts[0] if len(parts) == 3 else version)
    name = given or re.sub(r"\W|^(?=\d)", "_", host, flags=re.ASCII)
    return f"{prefix}.{name}" if prefix else name


def identifier(text):
    name = re.sub(r"\W", "_", "".join(str(text).split()), flags=re.ASCII)
    return name[:1].upper() + name[1:]


def field_name(text):
    return re.sub(r"(?<!^)(?=[A-Z])", "_", identifier(text)).lower()


def path_template(path):
    return re.sub(r"(?<=\{)[^}=]+", lambda variable: field_name(variable[0]), path)
