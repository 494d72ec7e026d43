"""`rhapsode prune`: samples in, best parts out."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rhapsode
from rhapsode.console import emit
from rhapsode.errors import UsageError
from rhapsode_bot.compose.candidates import prune_samples
from rhapsode_bot.compose.samples import read_samples
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import Limit, plain
from rhapsode_bot.services import LIMITS, usual_limits

Services = Annotated[tuple[str, ...], Parameter(name="--for", choices=tuple(LIMITS))]
Nul = Annotated[bool, Parameter(name=["--null", "-0"])]


def limits_for(services: tuple[str, ...], limit: int | None) -> list[Limit]:
    """The limits that --for and --limit name. With neither, a post fits everywhere."""
    if limit is None:
        return usual_limits(services)
    if limit < 1:
        raise UsageError(f"No post fits in {limit} characters. Give --limit a positive number.")
    return [plain(limit), *(LIMITS[name] for name in services)]


def print_posts(posts: list[str], *, nul: bool) -> None:
    """Where a post holds a blank line, it takes two to show where each ends."""
    spaced = not nul and any("\n\n" in post for post in posts)
    emit((post + "\n" * spaced for post in posts), nul=nul)


def prune(
    *, services: Services = (), limit: int | None = None, model: Path | None = None, nul: Nul = False
) -> None:
    """Read NUL-terminated samples from standard input, and print the best part of each.

    Parameters
    ----------
    services
        Fit this service's limit; may be repeated. Left out, posts fit every service.
    limit
        Fit this many characters.
    model
        The model that wrote the samples: refuse copies of its corpus, and avoid invented words.
    nul
        End each post with NUL instead of a blank line.
    """
    limits = limits_for(services, limit)
    guards = Guards(fingerprints=rhapsode.load(model).fingerprints if model else None)
    print_posts(prune_samples(read_samples(sys.stdin.buffer), limits, guards), nul=nul)
