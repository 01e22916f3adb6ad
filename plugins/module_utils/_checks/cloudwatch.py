"""A check that reads CloudWatch alarms."""

from .._asg.connection import PLACE_OPTIONS, Accounts
from .._errors import RolloutError
from .._module import Json
from .._words import listing
from .verdicts import Sample, Verdict


class CloudWatchCheck:
    OPTIONS: Json = {**PLACE_OPTIONS, "alarms": {"type": "list", "elements": "str", "required": True}}  # noqa: RUF012

    def __init__(self, options: Json, accounts: Accounts) -> None:
        if not 1 <= len(options["alarms"]) <= 100:
            raise RolloutError("a CloudWatch check needs from 1 to 100 alarms.")
        self._options = options
        self._accounts = accounts

    def sample(self) -> Sample:
        names = self._options["alarms"]
        try:
            # The check's own budget for errors takes the place of retries.
            found = self._accounts.connect(self._options).call(
                "cloudwatch",
                "DescribeAlarms",
                repeatable=False,
                AlarmNames=names,
                AlarmTypes=["MetricAlarm", "CompositeAlarm"],
                MaxRecords=100,
            )
        except RolloutError as error:
            return Sample(Verdict.ERROR, str(error))
        alarms = [*found.get("MetricAlarms", ()), *found.get("CompositeAlarms", ())]
        states = {alarm["AlarmName"]: alarm["StateValue"] for alarm in alarms}
        for state, verdict in (
            ("ALARM", Verdict.FAILED),
            (None, Verdict.ERROR),
            ("INSUFFICIENT_DATA", Verdict.INCONCLUSIVE),
        ):
            if matching := [name for name in names if states.get(name) == state]:
                finding = f"is in state {state}" if state else "does not exist"
                return Sample(verdict, listing(f"alarm {name} {finding}" for name in matching))
        return Sample(Verdict.PASSED, listing(f"alarm {name} is OK" for name in names))
