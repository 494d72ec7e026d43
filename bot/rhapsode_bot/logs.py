"""The log: one line an event, on standard error."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rhapsode.console import say
from rhapsode.errors import RhapsodeError
from rhapsode_bot.clock import format_time


def one_line(text: str) -> str:
    """Nothing that a server or a model wrote can start a line of its own, or steer the terminal."""
    joined = " / ".join(line for line in text.splitlines() if line.strip())
    return "".join(" " if ord(sign) < 32 or 127 <= ord(sign) < 160 else sign for sign in joined)


def explain(error: Exception) -> str:
    """Words for any error. Only our own messages are known to hold no secret, so no other is quoted."""
    if isinstance(error, RhapsodeError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'the system'}: {error.strerror}."
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"unexpected {type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}."


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # A log on a full disk must not come between a post and its record.
            say(f"{format_time(record.created)} {record.levelname.lower():7} {one_line(record.getMessage())}")


@contextmanager
def logging_to_stderr(verbose: bool = False) -> Iterator[None]:
    """Only Rhapsode's own events are shown: the client libraries log request headers, keys and all."""
    ours, lines, silence = logging.getLogger(__package__), _Lines(), logging.NullHandler()
    ours.setLevel(logging.DEBUG if verbose else logging.INFO)
    ours.addHandler(lines)
    logging.root.addHandler(silence)
    try:
        yield
    finally:
        ours.removeHandler(lines)
        logging.root.removeHandler(silence)
