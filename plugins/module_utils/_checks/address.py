"""A URL that a check asks, with its headers, time limit and TLS settings."""

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http.client import HTTPException, HTTPResponse, IncompleteRead
from typing import TypeVar
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request, UnknownHandler

from ansible.module_utils.urls import basic_auth_header, make_context

from .._errors import RolloutError
from .._module import USER_AGENT, Json
from .options import OptionError, at, period
from .placeholders import Values, examples, fill, for_url
from .redaction import Redactor
from .source import SourceError

MOST_BYTES = 4 * 1024 * 1024

ADDRESS_OPTIONS = {
    "url": {"type": "str", "required": True},
    "headers": {"type": "dict"},
    "timeout": {"type": "raw", "default": "10s"},
    "validate_certs": {"type": "bool", "default": True},
    "ca_path": {"type": "path"},
}

Outcome = TypeVar("Outcome")


class NoAnswerError(SourceError):
    pass


@dataclass(frozen=True)
class Reply:
    origin: str  # The URL without the password and the query, where a key may be.
    status: int
    body: bytes  # The first MOST_BYTES.
    seconds: float


@dataclass(frozen=True)
class Message:
    """What to send, beyond the address's own URL and headers."""

    method: str = "GET"
    body: bytes | None = None
    below: str = ""
    query: dict[str, str] | None = None


class Address:
    def __init__(self, options: Json) -> None:
        self._options = options
        self._timeout = period(options, "timeout")
        with at("url"):
            url = self._url(examples)
        with at("headers"):
            headers = self._headers(url, examples)
        # A server may repeat a token without its scheme, such as "Bearer".
        tokens = [part for value in headers.values() for part in (value, value.rpartition(" ")[2])]
        self.secrets = (*tokens, unquote(url.password or ""), *(value for _, value in parse_qsl(url.query)))
        self._is_secure = url.scheme == "https"

    def load_certificates(self) -> None:
        _ = self._opener

    @cached_property
    def _opener(self) -> OpenerDirector:
        # Ansible's open_url shares one opener among threads, so checks could swap their TLS settings.
        # This one also follows no redirect, which would carry the headers to another host.
        opener = OpenerDirector()
        for handler in (ProxyHandler(), HTTPHandler(), _tls(self._options) if self._is_secure else UnknownHandler()):
            opener.add_handler(handler)
        return opener

    def ask(self, message: Message, values: Values, redactor: Redactor) -> Reply:
        url = self._url(values)
        headers = {"User-Agent": USER_AGENT, **self._headers(url, values)}
        url = url._replace(netloc=url.netloc.rpartition("@")[2])
        origin = f"{url.scheme}://{url.netloc}{url.path}"
        url = url._replace(
            path=url.path.rstrip("/") + message.below if message.below else url.path,
            query="&".join(filter(None, [url.query, urlencode(message.query or {})])),
        )
        request, opener = Request(url.geturl(), message.body, headers, method=message.method), self._opener

        def exchange() -> Reply:
            start = time.monotonic()
            with opener.open(request, timeout=self._timeout) as response:
                body = _read(response, until=start + self._timeout)
            return Reply(origin, response.status, body, round(time.monotonic() - start, 3))

        try:
            return _within(self._timeout, exchange)
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", None)
            said = redactor.clean(str(reason)) if reason else type(error).__name__
            raise NoAnswerError(f"{origin} did not answer ({said})") from error

    def _url(self, values: Values) -> SplitResult:
        url = fill(self._options["url"].strip(), values, for_url)
        with suppress(ValueError):
            parts = urlsplit(url)
            if re.fullmatch(r"https?://[!-~]+", url) and (parts.hostname or "").encode("idna") and parts.port != 0:
                return parts
        raise RolloutError(
            "url needs http:// or https://, a valid host and port, and spaces and accents percent-encoded."
        )

    def _headers(self, url: SplitResult, values: Values) -> dict[str, str]:
        headers = {name: fill(str(value), values).strip() for name, value in (self._options["headers"] or {}).items()}
        for name, value in headers.items():
            if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
                # Not quoted: a name that is wrong is often a whole "name: key" line.
                raise RolloutError("a header's name may hold only letters, digits and - _ .")
            if not re.fullmatch(r"[\t -~]*", value):
                raise RolloutError(f'the header "{name}" holds a line break or another character that HTTP forbids.')
        if url.username:
            headers["Authorization"] = basic_auth_header(unquote(url.username), unquote(url.password or "")).decode()
        return headers


def _within(seconds: float, work: Callable[[], Outcome]) -> Outcome:
    """A socket's timeout starts anew with each byte, and does not cover looking up a name. This covers all."""
    outcome: Future[Outcome] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    # An executor's thread would keep the process from ending.
    threading.Thread(target=attempt, daemon=True).start()
    return outcome.result(seconds)


def _tls(options: Json) -> HTTPSHandler:
    try:
        return HTTPSHandler(context=make_context(cafile=options["ca_path"], validate_certs=options["validate_certs"]))
    except OSError as error:
        raise OptionError(f"could not read certificates from ca_path {options['ca_path']}: {error}") from error


def _read(response: HTTPResponse, until: float) -> bytes:
    body = bytearray()
    while len(body) < MOST_BYTES and (part := response.read1(MOST_BYTES - len(body))):
        if time.monotonic() > until:
            raise TimeoutError
        body += part
    if response.length and len(body) < MOST_BYTES:
        raise IncompleteRead(bytes(body), response.length)
    return bytes(body)
