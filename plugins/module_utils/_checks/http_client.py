"""Asks one URL for a check: with `requests`, within one overall time limit and a size limit."""

import re
import threading
import time
import warnings
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from http.client import HTTPException, LineTooLong
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, parse_qsl, unquote, unquote_to_bytes, urlencode, urlsplit

from .._core.errors import RolloutError, importing
from .._core.module import USER_AGENT, Json
from .options import OptionError, at, period
from .placeholders import Values, examples, fill, for_url
from .redaction import Redactor
from .source import SourceError

if TYPE_CHECKING:
    from ssl import SSLContext

MOST_BYTES = 4 * 1024 * 1024  # Of a reply, once it is unpacked.
HTTP_OPTIONS = {
    "url": {"type": "str", "required": True},
    "headers": {"type": "dict"},
    "timeout": {"type": "raw", "default": "10s"},
    "validate_certs": {"type": "bool", "default": True},
    "ca_path": {"type": "path"},
    "server_name": {"type": "str"},
}


class NoAnswerError(SourceError):
    pass


@dataclass(frozen=True)
class Reply:
    origin: str  # The URL without the password and the query, where a key may be.
    status: int
    body: bytes  # The first MOST_BYTES.
    charset: str  # As the server declares it, or else UTF-8.
    seconds: float

    def holds(self, text: str) -> bool:
        with suppress(LookupError, UnicodeError):  # A server may declare anything.
            if text in self.body.decode(self.charset, "replace"):
                return True
        return text.encode() in self.body


@dataclass(frozen=True)
class Message:
    """What to send, beyond the check's own URL and headers."""

    method: str = "GET"
    body: bytes | None = None
    below: str = ""
    query: dict[str, str] | None = None
    headers: dict[str, str] | None = None


class HttpClient:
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
        self._ca_path: str | None = options["ca_path"]
        if options["server_name"] is not None and not re.fullmatch(r"[\w.:-]+", options["server_name"], re.ASCII):
            raise OptionError("server_name is a host's name, such as orders.example.", ("server_name",))

    def load_certificates(self, folder: str | None) -> None:
        if self._ca_path and folder:
            self._ca_path = str(Path(folder, self._ca_path))
        _ = self._tls

    @cached_property
    def _tls(self) -> "SSLContext | None":
        """With the system's certificates, as Ansible has them. Those of requests lack a company's own."""
        if not self._is_secure:
            return None
        from ansible.module_utils.urls import make_context  # Slow to import.

        path = self._ca_path
        try:
            context: SSLContext = make_context(cafile=path, validate_certs=self._options["validate_certs"])
        except OSError as error:
            raise OptionError(f"could not read certificates from ca_path {path}: {error}") from error
        return context

    def ask(self, message: Message, values: Values, redactor: Redactor) -> Reply:
        url = self._url(values)
        form = {} if message.body is None else {"Content-Type": "application/x-www-form-urlencoded"}
        headers = {"User-Agent": USER_AGENT, "Connection": "close", **form, **self._headers(url, values)}
        headers |= message.headers or {}
        url = url._replace(netloc=url.netloc.rpartition("@")[2])
        origin = f"{url.scheme}://{url.netloc}{url.path}"
        url = url._replace(
            path=url.path.rstrip("/") + message.below if message.below else url.path,
            query="&".join(filter(None, [url.query, urlencode(message.query or {})])),
        )
        with importing("requests"):
            from requests import Request
            from requests.exceptions import ProxyError
            from urllib3.exceptions import HTTPError

        try:
            request = Request(message.method, url.geturl(), headers, data=message.body).prepare()
            reply = _within(self._timeout, lambda: self._exchange(request, origin))
        except (OSError, HTTPError) as error:
            cause = _first_cause(error)
            reason = redactor.clean(_reason(cause))
            # A proxy's own 5xx is about the target. Its other failures, and our limits, say nothing of that.
            if isinstance(error, ProxyError) and not reason.startswith("Tunnel connection failed: 5"):
                raise SourceError(f"the proxy for {origin} failed ({reason})") from error
            if type(cause) in (HTTPException, LineTooLong):
                raise SourceError(f"{origin} answered with more headers than a check can read") from error
            raise NoAnswerError(f"{origin} did not answer ({reason})") from error
        if reply.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED or reply.status < HTTPStatus.OK:
            raise SourceError(
                f"{origin} gave the interim or proxy answer {reply.status}, which a check cannot get past"
            )
        return reply

    def _exchange(self, request: Any, origin: str) -> Reply:
        from requests.utils import get_environ_proxies

        # Not all_proxy, which is seldom meant for a fleet's own addresses.
        proxies = {scheme: url for scheme, url in get_environ_proxies(request.url).items() if scheme != "all"}
        start, body, verify = time.monotonic(), bytearray(), self._options["validate_certs"]
        with (
            closing(_adapter(self._tls, self._server_name(request.headers.get("Host", "")))) as adapter,
            adapter.send(request, stream=True, timeout=self._timeout, verify=verify, proxies=proxies) as response,
        ):
            while len(body) < MOST_BYTES and (part := response.raw.read1(MOST_BYTES - len(body), decode_content=True)):
                if time.monotonic() > start + self._timeout:
                    raise TimeoutError
                body += part
        declared = re.search(r"""charset=["']?([\w.:-]+)""", response.headers.get("Content-Type", ""), re.IGNORECASE)
        seconds = round(time.monotonic() - start, 3)
        return Reply(origin, response.status_code, bytes(body), declared[1] if declared else "utf-8", seconds)

    def _server_name(self, host_header: str) -> str | None:
        """The name that the certificate must have. None stands for the URL's host."""
        host = re.sub(r":\d*$", "", host_header).strip("[]")
        return (self._options["server_name"] or host or None) if self._is_secure else None

    def _url(self, values: Values) -> SplitResult:
        url = fill(self._options["url"].strip(), values, _in_a_url)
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
        if url.username or url.password:
            login = unquote_to_bytes(f"{url.username or ''}:{url.password or ''}")
            headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        return headers


def _in_a_url(name: str, values: list[str]) -> str:
    return values[0] if name == "url" else for_url(name, values)


def _adapter(tls: "SSLContext | None", server_name: str | None) -> Any:
    """Not a Session, which would add a login from ~/.netrc, and carry the headers along a redirect."""
    from requests.adapters import HTTPAdapter
    from urllib3.exceptions import InsecureRequestWarning

    class Adapter(HTTPAdapter):
        def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
            host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
            return host, {**pool, "ssl_context": tls, "server_hostname": server_name}

        def cert_verify(self, *arguments: Any, **options: Any) -> None:
            """It would add the certificates of requests to ours."""

    warnings.simplefilter("ignore", InsecureRequestWarning)  # The check has asked for it, with validate_certs.
    return Adapter()


def _within(seconds: float, exchange: Callable[[], Reply]) -> Reply:
    """A socket's timeout starts anew with each byte, and does not cover looking up a name. This covers all."""
    outcome: Future[Reply] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(exchange())
        except Exception as error:
            outcome.set_exception(error)

    # An executor's thread would keep the process from ending.
    threading.Thread(target=attempt, daemon=True).start()
    return outcome.result(seconds)


def _first_cause(error: BaseException) -> BaseException:
    """The errors around it quote the URL, with its query."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error


def _reason(error: BaseException) -> str:
    is_the_systems = type(error) is OSError or getattr(error, "errno", None)
    return str(error) if is_the_systems else type(error).__name__
