"""`rhapsode post`, which is also `twitter.py`."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rhapsode
from rhapsode.console import emit, say
from rhapsode.errors import SetupError, UsageError
from rhapsode_bot import services
from rhapsode_bot.compose.candidates import prune_samples
from rhapsode_bot.compose.samples import read_samples
from rhapsode_bot.config import config_file, load_config
from rhapsode_bot.config.durations import parse_duration
from rhapsode_bot.config.values import service_name
from rhapsode_bot.credentials import read_credentials
from rhapsode_bot.delivery.pipe import Pipe
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.files.names import CONFIG, LEDGER
from rhapsode_bot.files.watched import Watched
from rhapsode_bot.ledger import Ledger, posts
from rhapsode_bot.lengths import Limit, append_suffix
from rhapsode_bot.logs import logging_to_stderr
from rhapsode_bot.services.base import LOGIN


def post(
    *,
    to: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = (),
    every: str = "20m",
    model: Path | None = None,
    resume: bool = False,
    dry_run: bool = False,
    config: Path = CONFIG,
    bot: str | None = None,
) -> None:
    """Read samples, each ended by NUL, from standard input, and post the best part of each.

    Parameters
    ----------
    to
        The services to post to. Left out: every one in credentials.py.
    every
        The pause between two posts; 0s for none.
    model
        The model that wrote the samples, to check them against its corpus.
    resume
        Read no input, and go on with the unsent posts of the last run.
    dry_run
        Print the posts, and neither send nor record them.
    config
        The settings to obey if they exist, or the folder of credentials.py and the ledger.
    bot
        Whose settings to obey, when there are several bots.
    """
    if resume and dry_run:
        raise UsageError(
            "--resume and --dry-run do not go together. `rhapsode queue list` shows what is left."
        )
    path, pause = config_file(config), parse_duration(every).total_seconds()
    named = bool(bot) or (config != CONFIG and not config.is_dir())
    watched = Watched(
        lambda: PostSettings.of(load_config(path).bot(bot) if named or path.exists() else None, path.parent),
        path,
    )
    settings = watched.get()
    wanted = list(dict.fromkeys(map(service_name, to)))
    if resume:
        _resume(path.parent, watched, pause, wanted)
        return
    credentials = read_credentials(settings.credentials)
    ready = services.configured(credentials)
    targets = wanted or ready
    if ready and not dry_run:
        for name in targets:
            services.connect(name, credentials, settings.timeout)  # A missing key is refused before any work.
        _publish(path.parent, watched, pause, targets, model)
        return
    _print_posts(path.parent, settings, targets, model)
    if not dry_run:
        lack = "holds no keys" if settings.credentials.exists() else "is missing"
        raise SetupError(f"Nothing was posted, as {settings.credentials} {lack}. To go live, run {LOGIN}.")


def _prune(
    samples: list[str], limits: list[Limit], settings: PostSettings, model: Path | None, ledger: Ledger | None
) -> list[str]:
    fingerprints = rhapsode.load(model).fingerprints if model else None
    guards = settings.guards(fingerprints, partial(posts.is_repeat, ledger) if ledger else None)
    return prune_samples(samples, settings.text_limits(limits), guards)


def _print_posts(folder: Path, settings: PostSettings, targets: Sequence[str], model: Path | None) -> None:
    samples = read_samples(sys.stdin.buffer)
    limits = [services.LIMITS[name] for name in targets]
    with Ledger(folder) if (folder / LEDGER).exists() else nullcontext() as ledger:
        texts = _prune(samples, limits, settings, model, ledger)
    emit(append_suffix(text, settings.suffix) for text in texts)


def _publish(
    folder: Path, settings: Watched[PostSettings], pause: float, targets: Sequence[str], model: Path | None
) -> None:
    samples = read_samples(sys.stdin.buffer)
    with logging_to_stderr(), Ledger(folder) as ledger, Pipe(ledger, settings, pause) as pipe:
        pipe.connect(targets)
        pipe.begin(
            _prune(
                samples, [connection.limit for connection in pipe.connections], settings.get(), model, ledger
            )
        )
        pipe.deliver()


def _resume(folder: Path, settings: Watched[PostSettings], pause: float, wanted: Sequence[str]) -> None:
    if (folder / LEDGER).exists():
        with logging_to_stderr(), Ledger(folder) as ledger, Pipe(ledger, settings, pause) as pipe:
            if pipe.resume(wanted):
                pipe.deliver()
                return
    say("Nothing to resume: no earlier run has unsent posts.")
