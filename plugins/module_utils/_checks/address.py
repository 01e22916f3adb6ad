"""A URL that a check asks, with its headers, time limit and TLS settings."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse, IncompleteRead
from urllib.parse import SplitResult, unquote, urlencode, urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request, UnknownHandler

from ansible.module_utils.urls import basic_auth_header, make_context

from .._durations import positive_seconds
from .._errors import RolloutError
from .._module import USER_AGENT, Json

_MOST_BYTES = 4 * 1024 * 1024

ADDRESS_OPTIONS = {
    "url": {"type": "str", "required": True},
    "headers": {"type": "dict"},
    "timeout": {"type": "raw", "default": "10s"},
    "validate_certs": {"type": "bool", "default": True},
    "ca_path": {"type": "path"},
}


class NoAnswerError(RolloutError):
    pass


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    seconds: float


class Address:
    def __init__(self, options: Json) -> None:
        url = _split(options["url"].strip())
        self._url = url._replace(netloc=url.netloc.rpartition("@")[2])
        self._timeout = positive_seconds(options["timeout"], "timeout")
        self._headers = {"User-Agent": USER_AGENT, **_checked_headers(options["headers"] or {})}
        if url.username:
            login = basic_auth_header(unquote(url.username), unquote(url.password or ""))
            self._headers["Authorization"] = login.decode()
        # Ansible's open_url shares one opener among threads, so checks could swap their TLS settings.
        # This one also follows no redirect, which would carry the headers to another host.
        self._opener = OpenerDirector()
        for handler in (ProxyHandler(), HTTPHandler(), _tls(options) if url.scheme == "https" else UnknownHandler()):
            self._opener.add_handler(handler)

    def __str__(self) -> str:
        """Without the password and the query, where a key may be."""
        return f"{self._url.scheme}://{self._url.netloc}{self._url.path}"

    def get(self, below: str = "", **query: str) -> Reply:
        url = self._url._replace(
            path=self._url.path.rstrip("/") + below if below else self._url.path,
            query="&".join(filter(None, [self._url.query, urlencode(query)])),
        )
        start = time.monotonic()
        try:
            with self._opener.open(Request(url.geturl(), headers=self._headers), timeout=self._timeout) as response:
                body = _read(response, until=start + self._timeout)
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", None) or type(error).__name__
            raise NoAnswerError(f"{self} did not answer ({reason})") from error
        return Reply(response.status, body, round(time.monotonic() - start, 3))


def _split(url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url)
        if re.fullmatch(r"https?://[!-~]+", url) and (parts.hostname or "").encode("idna") and parts.port != 0:
            return parts
    raise RolloutError("url needs http:// or https://, a valid host and port, and spaces and accents percent-encoded.")


def _checked_headers(given: Json) -> dict[str, str]:
    headers = {name: str(value).strip() for name, value in given.items()}
    for name, value in headers.items():
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
            # Not quoted: a name that is wrong is often a whole "name: key" line.
            raise RolloutError("a header's name may hold only letters, digits and - _ .")
        if not re.fullmatch(r"[\t -~]*", value):
            raise RolloutError(f'the header "{name}" holds a line break or another character that HTTP forbids.')
    return headers


def _tls(options: Json) -> HTTPSHandler:
    try:
        return HTTPSHandler(context=make_context(cafile=options["ca_path"], validate_certs=options["validate_certs"]))
    except OSError as error:
        raise RolloutError(f"could not read certificates from ca_path {options['ca_path']}: {error}") from error


def _read(response: HTTPResponse, until: float) -> bytes:
    """A socket's timeout starts anew with each byte, so alone it would let a trickle go on for ever."""
    body = bytearray()
    while len(body) < _MOST_BYTES and (part := response.read1(_MOST_BYTES - len(body))):
        if time.monotonic() > until:
            raise TimeoutError
        body += part
    if response.length and len(body) < _MOST_BYTES:
        raise IncompleteRead(bytes(body), response.length)
    return bytes(body)
