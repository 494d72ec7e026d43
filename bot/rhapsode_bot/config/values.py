"""One reader for each key of a bot's settings. It returns the value, or says what would be right."""

import re
import zoneinfo
from collections.abc import Callable, Collection
from datetime import UTC, datetime, time, timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cronsim import CronSim, CronSimError

from rhapsode.errors import SetupError
from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot import services
from rhapsode_bot.config.durations import parse_duration
from rhapsode_bot.config.prompts import Prompts
from rhapsode_bot.config.schedule import QuietHours

_CRON_NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_CRON_CYCLES = (60, 24, 31, 12, 7)  # How many values each field has.
# As in "sat-sun". cronsim reads Sunday as 0 there too, and so finds the range backwards.
_UP_TO_SUNDAY = re.compile(r"(?<!sun)(?<!0)-(?:sun|0)\b", re.IGNORECASE)
_CLOCK = "([01]?[0-9]|2[0-4]):([0-5][0-9])"


def nearest(word: str, choices: Collection[str]) -> str:
    """A sentence that names the choice most like `word`, or all of them when none is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), by_folded, n=1)
    return f'Did you mean "{by_folded[close[0]]}"?' if close else f"Choose from: {', '.join(choices)}."


def service_name(word: str) -> str:
    if word in services.names():
        return word
    hint = 'Did you mean "x"?' if word.casefold() == "twitter" else nearest(word, services.names())
    raise SetupError(f"there is no service {word!r}. {hint}")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise SetupError(f"{value} is not text. Write one value, in quotes.")
    return value


def _texts(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        raise SetupError(f"{value!r} is not a list. Did you mean {re.split(', *', value)}?")
    if not isinstance(value, list):
        raise SetupError(f'{value} is not a list. Write it like ["one", "two"].')
    return tuple(dict.fromkeys(word for item in value if (word := _text(item).strip())))


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise SetupError(f"{value!r} is neither true nor false. Write one of those, without quotes.")
    return value


def _review(value: object) -> object:
    if not isinstance(value, bool) and value != "replies":
        raise SetupError(f'{value!r} is not a choice. Write true or false without quotes, or "replies".')
    return value


def _path(value: object) -> Path:
    if not _text(value).strip() or not _text(value).isprintable():
        raise SetupError(f"{value!r} is not a path. Name a file, with / between folders.")
    try:
        return Path(_text(value)).expanduser()
    except RuntimeError:
        raise SetupError(f"{value!r} is in no user's home folder. Write the whole path.") from None


def _duration(least: str) -> Callable[[object], timedelta]:
    def read(value: object) -> timedelta:
        duration = parse_duration(str(value))
        if duration < parse_duration(least):
            raise SetupError(f'{value!r} is too short. Give at least "{least}".')
        return duration

    return read


def _cron(value: object) -> str:
    expression = _CRON_NAMES.get(_text(value).strip().lower(), _text(value))
    if expression.startswith("@"):
        raise SetupError(f"{value!r} is not a schedule. {nearest(expression, _CRON_NAMES)}")
    form = 'Give minute, hour, day of month, month and weekday, like "0 9,21 * * 1-5".'
    fields = expression.split()
    if len(fields) != len(_CRON_CYCLES):  # Of six, cronsim would take the first for seconds.
        raise SetupError(f"wrong number of fields in {value!r}. {form}")
    expression = " ".join([*fields[:-1], _UP_TO_SUNDAY.sub("-7", fields[-1])])
    try:
        CronSim(expression, datetime.min.replace(tzinfo=UTC))
    except (CronSimError, ValueError) as error:
        raise SetupError(f"{str(error).lower()} in {value!r}. {form}") from None
    for field, cycle in zip(fields, _CRON_CYCLES, strict=True):
        # Counting starts afresh in each cycle, so "*/90" minutes would quietly mean every hour.
        if (step := max(map(int, re.findall("/([0-9]+)", field)), default=1)) > cycle:
            raise SetupError(f"a step of {step} is too long in {value!r}. Use `every` instead.")
    return expression


def _zone(value: object) -> zoneinfo.ZoneInfo:
    name = _text(value)
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        zones = {
            spelling.casefold(): zone
            for zone in sorted(zoneinfo.available_timezones())
            for spelling in (zone, zone.rpartition("/")[2])
        }
        close = get_close_matches(name.casefold(), zones, n=1)
        hint = f'Did you mean "{zones[close[0]]}"?' if close else 'Name one like "Europe/Prague".'
        raise SetupError(f"there is no time zone {name!r}. {hint}") from None


def _quiet_hours(value: object) -> QuietHours | None:
    if value == "":
        return None
    if match := re.fullmatch(f" *{_CLOCK} *[-–] *{_CLOCK} *", _text(value)):
        start, end = (time(int(match[at]) % 24, int(match[at + 1])) for at in (1, 3))
        if start != end:
            return QuietHours(start, end)
    raise SetupError(f'{value!r} is not a part of the day. Write it like "23:00-07:00".')


def _visibility(value: object) -> str:
    choices = ("public", "unlisted", "private")
    if _text(value) not in choices:
        raise SetupError(f"{value!r} is not a visibility. {nearest(_text(value), choices)}")
    return _text(value)


def _number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise SetupError(f"{value!r} is not a number. Write one like 0.7, without quotes.")
    return float(str(value))  # From text, an integer too large for a float is infinity, not an error.


def _syllables(value: object) -> int | tuple[int, ...]:
    counts: list[Any] = value if isinstance(value, list) else [value]
    if not all(type(count) is int for count in counts):
        raise SetupError(f"{value!r} is not a count. Give a whole number like 8, or a list like [5, 7, 5].")
    return tuple(counts) if isinstance(value, list) else counts[0]


def _limit(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise SetupError(f"{value!r} is not a number of characters. Give one like 140, without quotes.")
    return value


def _prompts(value: object) -> Prompts | Path:
    """Unlike other lists, it may name one thing twice."""
    if isinstance(value, str):
        return _path(value)
    if not isinstance(value, list):
        raise SetupError(f'{value} is neither a list nor a file. Write it like ["Blessed is"].')
    return Prompts(tuple(map(_text, value)))


def _heartbeat(value: object) -> str:
    """The address is a secret, so no error quotes it."""
    if value == "":
        return ""
    address = value.strip() if isinstance(value, str) else ""
    try:
        scheme = urlsplit(address).scheme
    except ValueError:
        scheme = ""
    if scheme not in ("http", "https") or not address.isprintable():
        raise SetupError('that is not an address. Write it like "https://example.org/ping/KEY".')
    # Only a config with a heartbeat waits for the HTTP library to load.
    from rhapsode_bot.services.http.session import server_address

    server_address(address, "the address")
    return address


def _sampling_option(name: str, read: Callable[[object], Any]) -> Callable[[object], object]:
    """`read` checks the type, and SamplingOptions the range. Checked alone, an error can name its key."""
    return lambda value: getattr(SamplingOptions(**{name: read(value)}), name)


SAMPLING_READERS = {
    name: _sampling_option(name, read)
    for name, read in (("temperature", _number), ("rhyme", _text), ("syllables", _syllables))
}
READERS: dict[str, Callable[[object], object]] = {
    "model": _path,
    "post_to": lambda value: tuple(map(service_name, _texts(value))),
    "every": _duration(least="1s"),
    "cron": _cron,
    "timezone": _zone,
    "jitter": _duration(least="0s"),
    "quiet_hours": _quiet_hours,
    "review": _review,
    "undo": _duration(least="0s"),
    "replies": _flag,
    "visibility": _visibility,
    "content_warning": _text,
    "prefix": _text,
    "suffix": _text,
    "limit": _limit,
    "prompts": _prompts,
    "banned_words": _texts,
    "profanity": _flag,
    **SAMPLING_READERS,
    "timeout": _duration(least="10ms"),
    "credentials": _path,
    "heartbeat": _heartbeat,
}
