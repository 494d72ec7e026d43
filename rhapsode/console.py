"""Data goes to standard output, and messages to standard error."""

import sys
from collections.abc import Iterable


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def emit(records: Iterable[str], *, nul: bool = False) -> None:
    """Print each record, ended by NUL for programs or by a blank line for people."""
    for record in records:
        sys.stdout.write(record + ("\0" if nul else "\n\n"))
        sys.stdout.flush()
