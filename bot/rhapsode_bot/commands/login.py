"""`rhapsode login`: from an account to credentials.py."""

import getpass
import os
import sys
from dataclasses import replace
from pathlib import Path

from rhapsode.console import say
from rhapsode.errors import SetupError, UsageError
from rhapsode_bot import services
from rhapsode_bot.config import TIMEOUT, BotConfig, config_file, load_config
from rhapsode_bot.config.values import service_name
from rhapsode_bot.credentials import read_credentials, variable
from rhapsode_bot.credentials.file import write_assignments
from rhapsode_bot.files.names import CONFIG, CREDENTIALS
from rhapsode_bot.services.base import Service, ServiceError


def login(service: str, *, config: Path = CONFIG, bot: str | None = None) -> None:
    """Connect an account, prove it, and write its keys to credentials.py, keeping what else is there.

    Parameters
    ----------
    service
        mastodon, x or bluesky.
    config
        The bot's config or its folder. There need not be a config yet.
    bot
        Whose credentials to write, when the bots have different files.
    """
    name, config = service_name(service.lower()), config_file(config)
    bots = _bots(config, bot)
    before = read_credentials(bots[0].credentials if bots else config.parent / CREDENTIALS)
    if not os.access(before.path.resolve().parent, os.W_OK):
        raise SetupError(f"{before.path.parent} is missing or read-only. Point --config at the bot's folder.")
    try:
        keys = services.provider(name).login(_ask, before, TIMEOUT)
        connected = services.connect(name, replace(before, values={**before.values, **keys}), TIMEOUT)
        account = connected.account()
        warnings = connected.check(replies=any(each.replies for each in bots))
    except ServiceError as error:
        raise SetupError(f"The login failed, and nothing was saved: {error}") from None
    write_assignments(before.path, {key: value for key, value in keys.items() if value or before.get(key)})
    say(f"Logged in as {account.name}. The keys are in {before.path}, which only you can read.")
    _show_rules(connected)
    for warning in warnings:
        say(f"Warning: {warning}")
    if overriding := [variable(key) for key in keys if os.environ.get(variable(key))]:
        say(f"Warning: the environment overrides the file. Unset {', '.join(overriding)}.")
    say(_next_step(name, bots, config))


def _bots(config: Path, bot: str | None) -> list[BotConfig]:
    """Those whom the login is for, who all have the same credentials file."""
    if not config.exists() and bot is None:
        return []
    settings = load_config(config)
    files = {each.credentials for each in settings.bots.values()}
    return list(settings.bots.values()) if len(files) == 1 and bot is None else [settings.bot(bot)]


def _next_step(service: str, bots: list[BotConfig], config: Path) -> str:
    if not bots:
        return "twitter.py now posts there. For a bot that posts on a schedule, run `rhapsode init`."
    if any(service in bot.post_to for bot in bots):
        return "Next, run `rhapsode check`. A daemon that is running takes up the new keys by itself."
    edits = ", or ".join(bot.going_live([service]) for bot in bots)
    return f"To post there on a schedule, {edits} in {config.name}. Then run `rhapsode check`."


def _show_rules(service: Service) -> None:
    try:
        rules = service.rules()
    except ServiceError as error:
        rules = [f"They could not be fetched, so read them on the server's About page. {error}"]
    say("The rules there:\n" + "\n".join(f"  - {rule}" for rule in rules))


def _ask(question: str, *, secret: bool = False, optional: bool = False) -> str:
    """Answers may also be piped in, one a line."""
    if not sys.stdin.isatty():
        answer = sys.stdin.readline()
    elif secret:
        answer = _hidden(f"{question} (not shown): ")
    else:
        print(f"{question}: ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
    answer = answer.strip().strip("\"'")
    if not (answer or optional):
        raise UsageError(f'"{question}" got no answer, so nothing was saved. Log in again.')
    return answer


def _hidden(prompt: str) -> str:
    try:
        return getpass.getpass(prompt)
    except EOFError:
        return ""
