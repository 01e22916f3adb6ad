"""Functions that encode, decode and hash."""

import base64
import csv
import hashlib
import io
import json
import re
import uuid
from collections.abc import Callable
from functools import partial
from urllib.parse import quote_plus, unquote_plus

from ..errors import HclError, RefusedError, Source, quote, refusal
from ..json_reader import read_json
from ..limits import check_size
from ..types import STRING, object_type
from ..values import Value, list_of, object_of, string, to_text
from .signature import Function, nullable, text

_DIGESTS = ("md5", "sha1", "sha256", "sha512", "base64sha256", "base64sha512")
_UNSAFE_IN_HTML = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}
_UUID_NAMESPACES = {name: getattr(uuid, f"NAMESPACE_{name.upper()}") for name in ("dns", "url", "oid", "x500")}


def json_string(words: str) -> str:
    return json.dumps(words, ensure_ascii=False).translate(_UNSAFE_IN_HTML)


def jsonencode(value: Value) -> str:
    if value.is_mapping:
        return "{" + ",".join(f"{json_string(name)}:{jsonencode(each)}" for name, each in value.data.items()) + "}"
    if value.is_sequence:
        return "[" + ",".join(map(jsonencode, value.data)) + "]"
    if value.is_null:
        return "null"
    return json_string(value.data) if value.type == STRING else to_text(value)


def decoded(read: Callable[[Source], Value], document: str) -> Value:
    try:
        value = read(Source("", document))
    except HclError as error:
        span, message, *_ = error.problems[0]
        if isinstance(error, RefusedError):
            raise refusal(message) from None
        raise ValueError(f"at line {span.line if span else 1} of its text, {message}") from None
    return _forget_places(value)


def _forget_places(value: Value) -> Value:
    """They are places in a string that may be secret. The call's own place is given to the value instead."""
    value.origin = value.spelling = None
    for part in (*value.elements, *(value.keys or {}).values()):
        _forget_places(part)
    return value


def _csvdecode(document: str) -> Value:
    check_size(document.count(",") + document.count("\n"))
    # Python's reader would accept a quote mark in the middle of a field.
    if '"' in re.sub(r'(?:^|(?<=[,\n]))"(?:[^"]+|"")*+"', "", document):
        raise ValueError("this is not valid CSV: a quote mark is out of place, or never closed.")
    try:
        header, *rows = [row for row in csv.reader(io.StringIO(document, newline=None), strict=True) if row] or [[]]
    except csv.Error as error:
        raise ValueError(f"this is not valid CSV: {error}.") from None
    if not header or len(set(header)) < len(header):
        raise ValueError("the first line must name each column, and each differently.")
    for position, row in enumerate(rows, start=1):
        if len(row) != len(header):
            raise ValueError(f"row {position} has {len(row)} fields, but the header has {len(header)}.")
    names = [string(name) for name in header]
    row_type = object_type({name.data: STRING for name in names})
    return list_of(row_type, (object_of(zip(names, map(string, row), strict=True)) for row in rows))


def _codec(name: str) -> str:
    if not re.fullmatch(r"(?i)utf-(8|16|16le|16be)|iso-8859-\d+|windows-125\d|us-ascii|latin\d|ibm\d+|koi8-[ru]", name):
        raise refusal("this encoding is not supported. Use UTF-8, UTF-16LE, UTF-16BE, ISO-8859-N or windows-125N.")
    return name


def _encode_base64(words: str, encoding: str = "utf-8") -> str:
    try:
        # Python writes the machine's byte order, and Go big-endian.
        data = f"\ufeff{words}".encode("utf-16be") if encoding.lower() == "utf-16" else words.encode(_codec(encoding))
    except (UnicodeError, LookupError):
        raise ValueError(f"this text cannot be written in {encoding}.") from None
    return base64.b64encode(data).decode()


def _decode_base64(encoded: str, encoding: str = "utf-8") -> str:
    try:
        data = base64.b64decode(re.sub("[\r\n]", "", encoded), validate=True)
        is_unmarked = encoding.lower() == "utf-16" and data[:2] not in (b"\xfe\xff", b"\xff\xfe")
        return data.decode("utf-16be" if is_unmarked else _codec(encoding))
    except (ValueError, LookupError):
        raise ValueError(f"this is not the base64 of {encoding} text.") from None


def _urldecode(encoded: str) -> str:
    if re.search("%(?![0-9a-fA-F]{2})", encoded):
        raise ValueError('each "%" must be followed by two hexadecimal digits.')
    return unquote_plus(encoded)


def _digest(name: str, words: str) -> str:
    digest = hashlib.new(name.removeprefix("base64"), words.encode(), usedforsecurity=False).digest()
    return base64.b64encode(digest).decode() if name.startswith("base64") else digest.hex()


def _uuidv5(namespace: str, name: str) -> str:
    try:
        return str(uuid.uuid5(_UUID_NAMESPACES.get(namespace) or uuid.UUID(namespace), name))
    except ValueError:
        raise ValueError(f"the namespace must be dns, url, oid, x500 or a UUID, and not {quote(namespace)}.") from None


FUNCTIONS = {
    "base64decode": Function(_decode_base64, text),
    "base64encode": Function(_encode_base64, text),
    "csvdecode": Function(_csvdecode, text),
    "jsondecode": Function(partial(decoded, lambda source: read_json(source, [])), text),
    "jsonencode": Function(jsonencode, nullable),
    "textdecodebase64": Function(_decode_base64, text, text),
    "textencodebase64": Function(_encode_base64, text, text),
    "urldecode": Function(_urldecode, text),
    "urlencode": Function(quote_plus, text),
    "uuidv5": Function(_uuidv5, text, text),
    **{name: Function(partial(_digest, name), text) for name in _DIGESTS},
}
