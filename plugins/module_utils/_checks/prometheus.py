"""A check that holds a Prometheus query's result within bounds."""

import json
import math

from .._errors import RolloutError
from .._module import Json
from .address import ADDRESS_OPTIONS, Address, NoAnswerError
from .verdicts import Sample, Verdict


class PrometheusCheck:
    OPTIONS: Json = {  # noqa: RUF012
        **ADDRESS_OPTIONS,
        "query": {"type": "str", "required": True},
        "min": {"type": "float"},
        "max": {"type": "float"},
    }

    def __init__(self, options: Json) -> None:
        bounds = [options[bound] for bound in ("min", "max") if options[bound] is not None]
        if not bounds:
            raise RolloutError("a Prometheus check needs min or max.")
        if not all(map(math.isfinite, bounds)) or bounds != sorted(bounds):
            raise RolloutError("min and max must be finite numbers, and min may not be above max.")
        if not options["query"].strip():
            raise RolloutError("query is empty.")
        self._options = options
        self._address = Address(options)

    def sample(self) -> Sample:
        try:
            reply = self._address.get("/api/v1/query", query=self._options["query"])
        except NoAnswerError as error:
            return Sample(Verdict.ERROR, str(error))
        try:
            answer = json.loads(reply.body)
            if answer["status"] != "success":
                return Sample(Verdict.ERROR, f"Prometheus refused the query ({answer['error']})")
            kind, result = answer["data"]["resultType"], answer["data"]["result"]
            if kind not in ("scalar", "vector"):
                return Sample(Verdict.ERROR, f"the query gives a {kind}, not a number or an instant vector")
            values = [float(result[1])] if kind == "scalar" else [float(series["value"][1]) for series in result]
        except (ValueError, LookupError, TypeError):
            return Sample(Verdict.ERROR, f"{self._address} answered {reply.status} with no query result")
        return judge_values(values, self._options["min"], self._options["max"])


def judge_values(values: list[float], low: float | None, high: float | None) -> Sample:
    """Every series must be within the bounds."""
    numbers = [value for value in values if not math.isnan(value)]
    if numbers and high is not None and max(numbers) > high:
        return _measured(Verdict.FAILED, max(numbers), f" > max {high:.10g}")
    if numbers and low is not None and min(numbers) < low:
        return _measured(Verdict.FAILED, min(numbers), f" < min {low:.10g}")
    if not values or len(numbers) < len(values):
        return Sample(Verdict.INCONCLUSIVE, "the query gave NaN" if values else "the query gave no data")
    if high is not None:
        return _measured(Verdict.PASSED, max(numbers), f" <= max {high:.10g}")
    return _measured(Verdict.PASSED, min(numbers), f" >= min {low:.10g}")


def _measured(verdict: Verdict, value: float, comparison: str) -> Sample:
    finite = value if math.isfinite(value) else None  # JSON has no infinity.
    return Sample(verdict, f"{value:.10g}{comparison}", finite)
