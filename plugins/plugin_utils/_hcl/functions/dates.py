"""Functions on RFC 3339 timestamps. None of them reads the clock."""

import re
from datetime import datetime, timedelta
from fractions import Fraction

from ..errors import quote, refusal
from .signature import Function, text

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:[0-5]\d)", re.ASCII)
_DURATION_PART = r"([0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(ns|us|\u00b5s|\u03bcs|ms|s|m|h)"
_NANOSECONDS = {"ns": 1, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
# Not strftime's names, which follow the locale.
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


def _moment(timestamp: str) -> datetime:
    try:
        if _TIMESTAMP.fullmatch(timestamp):
            return datetime.fromisoformat(timestamp)
    except ValueError:
        pass
    raise ValueError(f'{quote(timestamp)} is not an RFC 3339 timestamp, such as "2026-03-02T15:04:05Z".')


def _timeadd(timestamp: str, duration: str) -> str:
    if not re.fullmatch(f"[+-]?(?:0|(?:{_DURATION_PART})+)", duration):
        raise ValueError(f'{quote(duration)} is not a duration, such as "1h30m". The largest unit is h.')
    total = sum(Fraction(size) * _NANOSECONDS.get(unit, 1000) for size, unit in re.findall(_DURATION_PART, duration))
    if total >= 2**63:
        raise ValueError("a duration must be under 292 years.")
    try:
        moment = _moment(timestamp) + timedelta(microseconds=(-total if duration[0] == "-" else total) // 1000)
    except OverflowError:
        raise refusal("the result is outside the years 1 to 9999.") from None
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


def _timecmp(first: str, second: str) -> int:
    return (_moment(first) > _moment(second)) - (_moment(first) < _moment(second))


def _fields(moment: datetime) -> dict[str, str]:
    month, day, offset = _MONTHS.split()[moment.month - 1], _DAYS.split()[moment.weekday()], moment.isoformat()[-6:]
    half, compact = "AM" if moment.hour < 12 else "PM", offset.replace(":", "")
    counts = {"M": moment.month, "D": moment.day, "h": moment.hour, "m": moment.minute, "s": moment.second}
    counts["H"] = moment.hour % 12 or 12
    return {
        **{letter * width: f"{count:0{width}}" for letter, count in counts.items() for width in (1, 2)},
        "YYYY": f"{moment.year:04}",
        "YY": f"{moment.year % 100:02}",
        "AA": half,
        "aa": half.lower(),
        "MMMM": month,
        "MMM": month[:3],
        "EEEE": day,
        "EEE": day[:3],
        "ZZZZZ": offset,
        "ZZZZ": compact,
        **({"ZZZ": compact, "Z": offset} if moment.utcoffset() else {"ZZZ": "UTC", "Z": "Z"}),
    }


def _formatdate(layout: str, timestamp: str) -> str:
    fields = _fields(_moment(timestamp))

    def replace(match: re.Match[str]) -> str:
        token = match[0]
        if token.startswith("'") and len(token) > 1:
            return token[1:-1].replace("''", "'") or "'"
        if token not in fields:
            raise ValueError(f"{quote(token)} is not a date field. Put plain letters between single quotes.")
        return fields[token]

    return re.sub(r"''|'(?:[^']|'')*+'|'|([A-Za-z])\1*", replace, layout)


FUNCTIONS = {
    "formatdate": Function(_formatdate, text, text),
    "timeadd": Function(_timeadd, text, text),
    "timecmp": Function(_timecmp, text, text),
}
