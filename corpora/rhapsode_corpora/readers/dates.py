"""Dates, as archives and tables write them."""

import re
from datetime import UTC, date, datetime

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TWEET = re.compile(r"\w{3} (\w{3}) (\d\d) ([\d:]{8} [+-]\d{4}) (\d{4})")
_EPOCH = re.compile(r"(1\d{9})(?:\d{3}|\.\d+)?")  # seconds or milliseconds, from 2001 to 2033
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?!\d).*)?)?")
_DAY_FIRST = re.compile(r"(\d\d?)\. ?(\d\d?)\. ?(\d{4})\b.*")


def parse_time(text: object) -> datetime | None:
    """ISO 8601, or X's "Wed Oct 10 20:19:24 +0000 2018", in UTC and to the second."""
    try:
        written = str(text)
        if tweet := _TWEET.fullmatch(written):  # strptime is slow, and wants the month in the locale's words.
            written = f"{tweet[4]}-{_MONTHS.index(tweet[1]) + 1:02}-{tweet[2]}T{tweet[3].replace(' ', '')}"
        found = datetime.fromisoformat(written)
        return (found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)).replace(microsecond=0)
    except (ValueError, OverflowError):
        return None


def parse_day(cell: object) -> date | None:
    """None for what is not a date, or is ambiguous as 01/02/2024 is."""
    text = str(cell).strip()
    if epoch := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(int(epoch[1]), UTC).date()
    if found := parse_time(text):
        return found.date()
    try:
        if parts := _YEAR_FIRST.fullmatch(text):
            return date(int(parts[1]), int(parts[2] or 1), int(parts[3] or 1))
        if parts := _DAY_FIRST.fullmatch(text):
            return date(int(parts[3]), int(parts[2]), int(parts[1]))
    except ValueError:
        pass
    return None
