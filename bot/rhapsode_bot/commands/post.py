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
from rhapsode_bot.config import BotConfig, config_file
from rhapsode_bot.config.durations import parse_duration
from rhapsode_bot.config.values import service_name
from rhapsode_bot.credentials import read_credentials
from rhapsode_bot.delivery.pipe import Pipe, PipeConfig
from rhapsode_bot.files.names import CONFIG, LEDGER
from rhapsode_bot.ledger import Ledger, posts
from rhapsode_bot.lengths import Limit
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
        The services to post to. Left out: the bot's post_to, or else every one in credentials.py.
    every
        The pause between two posts; 0s for none.
    model
        The model that wrote the samples, to check them against its corpus. Left out: the bot's.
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
    pause = parse_duration(every).total_seconds()
    named = bool(bot) or (config != CONFIG and not config.is_dir())
    pipe_config = PipeConfig(config_file(config), bot, required=named)
    obeyed = pipe_config.bot()
    settings = pipe_config.settings()
    wanted = list(dict.fromkeys(map(service_name, to)))
    if resume:
        _resume(pipe_config, pause, wanted)
        return
    credentials = read_credentials(settings.credentials)
    ready = services.configured(credentials)
    targets = wanted or (obeyed and list(obeyed.post_to)) or ready
    if ready and not dry_run:
        if obeyed and obeyed.reviews_posts:
            _submit(pipe_config, obeyed, targets, model)
            return
        for name in targets:
            services.connect(name, credentials, settings.timeout)  # A missing key is refused before any work.
        _publish(pipe_config, pause, targets, model)
        return
    _print_posts(pipe_config, targets, model)
    if not dry_run:
        lack = "holds no keys" if settings.credentials.exists() else "is missing"
        raise SetupError(f"Nothing was posted, as {settings.credentials} {lack}. To go live, run {LOGIN}.")


def _prune(
    samples: list[str], limits: list[Limit], config: PipeConfig, model: Path | None, ledger: Ledger | None
) -> list[str]:
    settings = config.settings()
    model = model or _model_of(config.bot())
    fingerprints = rhapsode.load(model).fingerprints if model else None
    guards = settings.guards(fingerprints, partial(posts.is_repeat, ledger) if ledger else None)
    return prune_samples(samples, settings.text_limits(limits), guards)


def _model_of(bot: BotConfig | None) -> Path | None:
    """A config that is only there for the pipe may name a model that was never trained."""
    if bot is None:
        return None
    from rhapsode.modelfile import model_path  # It brings h5py, which the pipe needs only for a model.

    return bot.model if bot.model.is_file() or model_path(bot.model).is_file() else None


def _print_posts(config: PipeConfig, targets: Sequence[str], model: Path | None) -> None:
    samples = read_samples(sys.stdin.buffer)
    with Ledger(config.folder) if (config.folder / LEDGER).exists() else nullcontext() as ledger:
        texts = _prune(samples, services.usual_limits(targets), config, model, ledger)
    emit(map(config.settings().framed, texts))


def _submit(config: PipeConfig, bot: BotConfig, targets: Sequence[str], model: Path | None) -> None:
    """Make the posts the bot's candidates."""
    if others := [name for name in bot.post_to if name not in targets]:
        raise UsageError(
            f"{bot.name} is under review, and an approved post goes to {', '.join(others)} too."
            " Leave out --to."
        )
    samples = read_samples(sys.stdin.buffer)
    with Ledger(config.folder) as ledger:
        texts = _prune(samples, services.usual_limits(targets), config, model, ledger)
        with ledger.transaction():
            for text in texts:
                posts.add(ledger, posts.owner_of(bot.name), text, "candidate")
    say(
        f"Nothing was posted, as {bot.name} is under review."
        f" New candidates: {len(texts)}. See `rhapsode queue list`."
    )


def _publish(config: PipeConfig, pause: float, targets: Sequence[str], model: Path | None) -> None:
    samples = read_samples(sys.stdin.buffer)
    with logging_to_stderr(), Ledger(config.folder) as ledger, Pipe(ledger, config, pause) as pipe:
        pipe.connect(targets)
        limits = [connection.limit for connection in pipe.connections]
        pipe.begin(_prune(samples, limits, config, model, ledger))
        pipe.deliver()


def _resume(config: PipeConfig, pause: float, wanted: Sequence[str]) -> None:
    if (config.folder / LEDGER).exists():
        with logging_to_stderr(), Ledger(config.folder) as ledger, Pipe(ledger, config, pause) as pipe:
            if pipe.resume(wanted):
                pipe.deliver()
                return
    say("Nothing to resume: no earlier run has unsent posts.")
