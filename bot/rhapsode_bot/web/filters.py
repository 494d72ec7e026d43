"""Values as the templates show them."""

import re
from collections.abc import Callable
from datetime import datetime, tzinfo

from markupsafe import Markup

from rhapsode_bot.clock import moment

_SERVICES = {"x": "X", "limit": "Own limit"}
_FLAG = re.compile(r"(?<![\w-])--[a-z]")
_LAST_RESORT = re.compile(r", or [^.,]*(?<![\w-])--[a-z][^.]*")
_SENTENCE_GAP = re.compile(r"(?<=\.) ")


def service(name: str) -> str:
    return _SERVICES.get(name, name.capitalize())


def when(seconds: float, zone: tzinfo | None = None) -> str:
    return f"{(time := moment(seconds).astimezone(zone)):%a} {time.day} {time:%b %Y, %H:%M %Z}"


def countdown(time: datetime, now: float) -> str:
    seconds = time.timestamp() - now
    hours, minutes = divmod(round(seconds / 60), 60)
    if seconds < 60:
        return "now" if seconds < 1 else f"in {seconds:.0f} s"
    if hours >= 48:
        return f"in {hours / 24:.0f} days"
    return "in" + (f" {hours} h" if hours else "") + (f" {minutes} min" if minutes else "")


def without_flags(message: str) -> str:
    """Messages are shared with the commands, whose flags are no use on a page. The cause always stays."""
    cause, *advice = _SENTENCE_GAP.split(_LAST_RESORT.sub("", message))
    return " ".join([cause, *(sentence for sentence in advice if not _FLAG.search(sentence))])


def with_code(message: str) -> Markup:
    """A message whose `commands` are set as code. All of it is escaped."""
    pieces = enumerate(without_flags(message).split("`"))
    return Markup().join(Markup("<code>{}</code>").format(text) if odd % 2 else text for odd, text in pieces)


def web_link(url: str) -> str:
    """A server chose the address, so it could be a script."""
    return url if url.startswith(("https://", "http://")) else ""


FILTERS: dict[str, Callable[..., object]] = {
    each.__name__: each for each in (service, when, countdown, with_code, web_link)
}
