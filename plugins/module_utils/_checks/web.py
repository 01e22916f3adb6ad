"""A check that asks the API itself."""

import math

from .._durations import positive_seconds
from .._errors import RolloutError
from .._module import Json
from .address import ADDRESS_OPTIONS, Address, NoAnswerError
from .verdicts import Sample, Verdict


class HttpCheck:
    OPTIONS: Json = {  # noqa: RUF012
        **ADDRESS_OPTIONS,
        "status": {"type": "list", "elements": "int", "default": [200]},
        "body": {"type": "str"},
        "max_latency": {"type": "raw"},
    }

    def __init__(self, options: Json) -> None:
        if not options["status"] or not all(100 <= status <= 599 for status in options["status"]):
            raise RolloutError("status needs at least one code, each from 100 to 599.")
        self._options = options
        self._address = Address(options)
        limit = options["max_latency"]
        self._max_latency = math.inf if limit is None else positive_seconds(limit, "max_latency")

    def sample(self) -> Sample:
        try:
            reply = self._address.get()
        except NoAnswerError as error:
            return Sample(Verdict.FAILED, str(error))
        if reply.status not in self._options["status"]:
            problem = f"answered {reply.status}, not {' or '.join(map(str, self._options['status']))}"
        elif (self._options["body"] or "").encode() not in reply.body:
            problem = f'answered without "{self._options["body"]}"'
        elif reply.seconds > self._max_latency:
            problem = f"took {reply.seconds:g} s > max_latency {self._max_latency:g} s"
        else:
            detail = f"{self._address} answered {reply.status} in {reply.seconds:g} s"
            return Sample(Verdict.PASSED, detail, reply.seconds)
        return Sample(Verdict.FAILED, f"{self._address} {problem}", reply.seconds)
