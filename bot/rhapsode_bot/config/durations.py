"""Lengths of time as people write them: 90s, 20m, 1h30m, 2 days."""

import re
from datetime import timedelta

from rhapsode.errors import UsageError

_UNITS = {
    "w week weeks": timedelta(weeks=1),
    "d day days": timedelta(days=1),
    "h hr hrs hour hours": timedelta(hours=1),
    "m min mins minute minutes": timedelta(minutes=1),
    "s sec secs second seconds": timedelta(seconds=1),
    "ms": timedelta(milliseconds=1),
}
_UNIT = {name: length for names, length in _UNITS.items() for name in names.split()}
_PART = re.compile(r"([0-9]{1,8}(?:\.[0-9]+)?) *([a-z]+) *")
_LONGEST = timedelta(days=366)


def parse_duration(text: str) -> timedelta:
    written = text.strip().lower()
    parts = _PART.findall(written)
    if written != "0" and (not parts or _PART.sub("", written) or any(u not in _UNIT for _, u in parts)):
        raise UsageError(f'{text!r} is not a length of time. Write it like "30s", "20m", "1h30m" or "2d".')
    seconds = sum(float(number) * _UNIT[unit].total_seconds() for number, unit in parts)
    if seconds > _LONGEST.total_seconds():
        raise UsageError(f"{text!r} is more than a year. Choose a shorter time.")
    return timedelta(seconds=seconds)
