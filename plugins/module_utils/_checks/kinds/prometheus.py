"""A check that reads Prometheus, or any server with its query API."""

import json
import time
from math import isfinite
from typing import ClassVar
from urllib.parse import urlencode

from ..._core.durations import in_words
from ..._core.module import Json
from ..http_client import HTTP_OPTIONS, MOST_BYTES, HttpClient, Message, Reply
from ..placeholders import Values
from ..redaction import Redactor
from ..source import Context, NoEvidenceError, SourceError
from .metrics import METRIC_OPTIONS, MetricSource, Readings
from .promql import fill_query, windows

_PATH = "/api/v1/query"
_LONGEST_QUERY_IN_A_URL = 8000
_STALE_SECONDS = 600
_LOOKBACK_SECONDS = 300  # With no range, a series gives its newest point of this time, stamped as of now.


class PromqlSource(MetricSource):
    HINT_FOR_NO_COUNT = '; if that means none, end it with "or vector(0)"'

    def __init__(self, options: Json) -> None:
        super().__init__(options)
        # A baseline may well be from before the release, such as yesterday's.
        self._windows = [
            one for name in ("query", "total") if name in self.queries for one in windows(self.queries[name])
        ]
        self.lag = max(0, min(window.lag for window in self._windows))
        if self.new_judge():
            self.spacing = max(window.width for query in self.queries.values() for window in windows(query))

    def fill(self, query: str, values: Values) -> str:
        return fill_query(query, values)

    def looks_back(self) -> float:
        unsaid = 0 if any(window.width for window in self._windows) else _LOOKBACK_SECONDS
        return max(0, *(window.lag + window.width + unsaid for window in self._windows))

    def read_from(self, client: HttpClient, queries: dict[str, str], context: Context) -> Readings:
        readings: Readings = {}
        moment: dict[str, str] = {}
        for name, query in queries.items():
            reply = client.ask(_message({"query": query, **moment}), context.values, context.redactor)
            points = _points(reply, self.NAME, context.redactor)
            readings[name] = [value for _, value in points]
            if points and points[0][0] and not moment:
                moment = {"time": f"{points[0][0]:.3f}"}  # By the server's clock, not ours.
        return readings


class PrometheusCheck(PromqlSource):
    NAME = "Prometheus"
    OPTIONS: ClassVar[Json] = {**HTTP_OPTIONS, **METRIC_OPTIONS}
    SECRET_OPTIONS = ("headers",)

    def __init__(self, options: Json) -> None:
        self._client = HttpClient(options)
        self.secrets = self._client.secrets
        super().__init__(options)

    def load_files(self, folder: str | None) -> None:
        self._client.load_certificates(folder)

    def read(self, queries: dict[str, str], context: Context) -> Readings:
        return self.read_from(self._client, queries, context)


def _message(parameters: dict[str, str]) -> Message:
    if len(form := urlencode(parameters)) > _LONGEST_QUERY_IN_A_URL:
        return Message("POST", form.encode(), below=_PATH)
    return Message(below=_PATH, query=parameters)


def _points(reply: Reply, server: str, redactor: Redactor) -> list[tuple[float, float]]:
    """The time and the value of each series."""
    if len(reply.body) >= MOST_BYTES:
        raise SourceError(f"{reply.origin} answered with more than {MOST_BYTES >> 20} MiB")
    try:
        answer = json.loads(reply.body)
        if "error" in answer and answer.get("status") != "success":
            # Google's front end nests its reason.
            reason = answer["error"]["message"] if isinstance(answer["error"], dict) else answer["error"]
            raise SourceError(f"{server} refused the query ({redactor.clean(str(reason))})")
        if answer["status"] != "success" or reply.status != 200:
            raise ValueError
        kind, result = answer["data"]["resultType"], answer["data"]["result"]
        if kind not in ("scalar", "vector"):
            raise SourceError(f"the query gives a {redactor.clean(str(kind))}, not a number or an instant vector")
        pairs = [result] if kind == "scalar" else [series["value"] for series in result]
        points = [(float(moment), float(str(value))) for moment, value in pairs]  # Or false would read as 0.
        if not all(isfinite(moment) for moment, _ in points):
            raise ValueError
        # Prometheus 2 puts advice on style among its warnings. Any other warning means that data is missing.
        warnings = [str(one) for one in answer.get("warnings") or () if not str(one).startswith("PromQL info")]
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise SourceError(f"{reply.origin} answered {reply.status} with no query result") from None
    if warnings or answer.get("isPartial"):
        raise NoEvidenceError(f"the answer is partial ({redactor.clean('; '.join(warnings)) or 'isPartial'})")
    # A time of 0 is one that the server left unset.
    if (age := max((time.time() - moment for moment, _ in points if moment), default=0)) > _STALE_SECONDS:
        raise NoEvidenceError(f"the answer is stale: it is {in_words(round(age / 60) * 60)} old")
    return points
