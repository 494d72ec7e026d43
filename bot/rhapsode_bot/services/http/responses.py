"""What a server's answer says, and what its status means for a post."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, Self

import requests

from rhapsode_bot.services.base import NeedsOwner, Refused, ServiceError, TryLater, UnknownOutcome

_RESET_HEADERS = ("x-ratelimit-reset", "x-rate-limit-reset", "ratelimit-reset", "retry-after")
# X counts posts by the day as well, and reports that apart from its 15-minute window.
_DAILY_LIMITS = ("x-user-limit-24hour", "x-app-limit-24hour")
_LONGEST_WAIT = timedelta(hours=25)


@dataclass(frozen=True, repr=False)
class Response:
    status: int
    body: Any  # None when it is not JSON.
    clock_ahead: timedelta  # The server's clock, less ours.
    retry_at: datetime | None
    has_next_page: bool
    read_only: bool  # X names the token's permission in its answers, and a new app's is to read.

    @classmethod
    def of(cls, raw: requests.Response, now: datetime) -> Self:
        try:
            body = raw.json()
        except (ValueError, RecursionError):
            body = None
        server_now = _header_time(raw.headers.get("date", ""), now) or now
        wait = _wait(raw, server_now) if raw.status_code == 429 else None
        return cls(
            raw.status_code,
            body,
            server_now - now,
            now + wait if wait else None,
            "next" in raw.links,
            raw.headers.get("x-access-level") == "read",
        )

    def field(self, name: str) -> str:
        value = self.body.get(name) if isinstance(self.body, dict) else None
        return value if isinstance(value, str) else ""

    @property
    def words(self) -> str:
        """The server's own explanation, if it gave one."""
        match self.body:
            case {"errors": [{"message": str(message)}, *_]}:
                return message
        names = ("detail", "message", "error_description", "error", "title")
        return next(filter(None, map(self.field, names)), "")


def error_for_status(response: Response, *, posting: bool) -> type[ServiceError]:
    """The meaning of a status other than 2xx."""
    from_the_service = isinstance(response.body, dict)  # A proxy or a firewall answers in HTML.
    if response.status in (301, 308, 401, 402) or (response.status == 403 and from_the_service):
        return NeedsOwner
    if not posting:
        return TryLater
    if response.status >= 500 or response.status in (302, 303, 408, 409, 499):
        return UnknownOutcome
    if response.status in (413, 422) or (response.status == 400 and from_the_service):
        return Refused
    return TryLater


def parse_time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def time_of(post: Any) -> datetime | None:
    return parse_time(post["created_at"]) if post.get("created_at") else None


def _wait(raw: requests.Response, server_now: datetime) -> timedelta | None:
    spent = [f"{name}-reset" for name in _DAILY_LIMITS if raw.headers.get(f"{name}-remaining") == "0"]
    resets = (_header_time(raw.headers.get(name, ""), server_now) for name in (*_RESET_HEADERS, *spent))
    wait = max((reset - server_now for reset in resets if reset), default=timedelta(0))
    return min(wait, _LONGEST_WAIT) if wait > timedelta(0) else None


def _header_time(text: str, now: datetime) -> datetime | None:
    """Servers write seconds from now, seconds since 1970, ISO 8601 or an HTTP date."""

    def from_seconds(text: str) -> datetime:
        seconds = float(text)
        return datetime.fromtimestamp(seconds, UTC) if seconds > 1e9 else now + timedelta(seconds=seconds)

    for parse in (from_seconds, parse_time, parsedate_to_datetime):
        try:
            moment = parse(text)
        except (ValueError, OverflowError, OSError):
            continue
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
