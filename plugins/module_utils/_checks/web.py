"""Checks that ask over HTTP: the API itself, and Prometheus."""

import json
import math
import re
import time
from dataclasses import dataclass
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

from ansible.module_utils.urls import open_url

from .._durations import seconds
from .._errors import RolloutError
from .._module import USER_AGENT, Json
from .verdicts import Sample, Verdict

_MOST_BYTES = 4 * 1024 * 1024
_REQUEST_OPTIONS = {
    "url": {"type": "str", "required": True},
    "headers": {"type": "dict"},
    "timeout": {"type": "raw", "default": "10s"},
    "validate_certs": {"type": "bool", "default": True},
    "ca_path": {"type": "path"},
}


@dataclass(frozen=True)
class Address:
    options: Json

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://[!-.0-~][!-~]*", self.options["url"]):
            raise RolloutError("url must start with http:// or https://, with spaces and accents percent-encoded.")
        seconds(self.options["timeout"], "timeout")
        for name, value in self._headers.items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not re.fullmatch(r"[\t -~]*", value):
                raise RolloutError(f'the header "{name}" holds a line break or another character that HTTP forbids.')

    def __str__(self) -> str:
        """Without the password and the query, where a key may be."""
        parts = urlsplit(self.options["url"])
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def _headers(self) -> dict[str, str]:
        return {name: str(value).strip() for name, value in (self.options["headers"] or {}).items()}

    def get(self, url: str) -> tuple[int, bytes]:
        try:
            # A redirect would carry the headers to another host.
            response = open_url(
                url,
                headers=self._headers,
                timeout=seconds(self.options["timeout"], "timeout"),
                validate_certs=self.options["validate_certs"],
                ca_path=self.options["ca_path"],
                follow_redirects="none",
                force_basic_auth=True,
                use_netrc=False,
                http_agent=USER_AGENT,
            )
        except HTTPError as error:
            return error.code, error.read(_MOST_BYTES)
        with response:
            return response.status, response.read(_MOST_BYTES)

    def silence(self, error: Exception) -> str:
        return f"{self} did not answer ({getattr(error, 'reason', None) or type(error).__name__})"


class HttpCheck:
    OPTIONS: Json = {  # noqa: RUF012
        **_REQUEST_OPTIONS,
        "status": {"type": "list", "elements": "int", "default": [200]},
        "body": {"type": "str"},
        "max_latency": {"type": "raw"},
    }

    def __init__(self, options: Json) -> None:
        self._options = options
        self._address = Address(options)
        limit = options["max_latency"]
        self._max_latency = math.inf if limit is None else seconds(limit, "max_latency")

    def sample(self) -> Sample:
        start = time.monotonic()
        try:
            status, body = self._address.get(self._options["url"])
        except (OSError, HTTPException) as error:
            return Sample(Verdict.FAILED, self._address.silence(error))
        latency = round(time.monotonic() - start, 3)
        if status not in self._options["status"]:
            problem = f"answered {status}, not {' or '.join(map(str, self._options['status']))}"
        elif (self._options["body"] or "").encode() not in body:
            problem = f'answered without "{self._options["body"]}"'
        elif latency > self._max_latency:
            problem = f"took {latency:g} s > max_latency {self._max_latency:g} s"
        else:
            return Sample(Verdict.PASSED, f"{self._address} answered {status} in {latency:g} s", latency)
        return Sample(Verdict.FAILED, f"{self._address} {problem}", latency)


class PrometheusCheck:
    OPTIONS: Json = {  # noqa: RUF012
        **_REQUEST_OPTIONS,
        "query": {"type": "str", "required": True},
        "min": {"type": "float"},
        "max": {"type": "float"},
    }

    def __init__(self, options: Json) -> None:
        if options["min"] is None and options["max"] is None:
            raise RolloutError("a Prometheus check needs min or max.")
        self._options = options
        self._address = Address(options)

    def sample(self) -> Sample:
        base = urlsplit(self._options["url"])
        query = "&".join(filter(None, [base.query, urlencode({"query": self._options["query"]})]))
        try:
            status, body = self._address.get(
                base._replace(path=f"{base.path.rstrip('/')}/api/v1/query", query=query).geturl()
            )
        except (OSError, HTTPException) as error:
            return Sample(Verdict.ERROR, self._address.silence(error))
        try:
            answer = json.loads(body)
            if answer["status"] != "success":
                return Sample(Verdict.ERROR, f"Prometheus refused the query ({answer['error']})")
            kind, result = answer["data"]["resultType"], answer["data"]["result"]
            if kind not in ("scalar", "vector"):
                return Sample(Verdict.ERROR, f"the query gives a {kind}, not a number or an instant vector")
            values = [float(result[1])] if kind == "scalar" else [float(series["value"][1]) for series in result]
        except (ValueError, LookupError, TypeError):
            return Sample(Verdict.ERROR, f"{self._address} answered {status} with no query result")
        return judge_values(values, self._options["min"], self._options["max"])


def judge_values(values: list[float], low: float | None, high: float | None) -> Sample:
    """Every series must be within the bounds."""
    numbers = [value for value in values if not math.isnan(value)]
    if numbers and high is not None and max(numbers) > high:
        return _measured(Verdict.FAILED, max(numbers), f" > max {high:g}")
    if numbers and low is not None and min(numbers) < low:
        return _measured(Verdict.FAILED, min(numbers), f" < min {low:g}")
    if not values or len(numbers) < len(values):
        return Sample(Verdict.INCONCLUSIVE, "the query gave NaN" if values else "the query gave no data")
    if high is not None:
        return _measured(Verdict.PASSED, max(numbers), f" <= max {high:g}")
    return _measured(Verdict.PASSED, min(numbers), f" >= min {low:g}")


def _measured(verdict: Verdict, value: float, comparison: str) -> Sample:
    return Sample(
        verdict, f"{value:.10g}{comparison}", value if math.isfinite(value) else None
    )  # JSON has no infinity.
