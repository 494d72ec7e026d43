"""The two clocks that delivery reads. Tests pass their own, so they never sleep."""

import time
from datetime import UTC, datetime, tzinfo

HOUR = 3600.0  # Seconds.
DAY = 24 * HOUR


class Clock:
    def now(self) -> float:
        """Seconds since 1970. It may jump either way."""
        return time.time()

    def uptime(self) -> float:
        """Seconds that never jump, and that all processes share until the host starts again."""
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def format_time(seconds: float, zone: tzinfo | None = None) -> str:
    """A time for people, in the machine's zone unless one is given."""
    return moment(seconds).astimezone(zone).strftime("%Y-%m-%d %H:%M:%S %Z")
