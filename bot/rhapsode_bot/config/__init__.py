"""Reads rhapsode.toml into frozen settings. Every value is checked here, and nowhere later."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfoNotFoundError

import tzlocal

from rhapsode.errors import RhapsodeError, SetupError, UsageError
from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.config.prompts import Prompts
from rhapsode_bot.config.schedule import Cron, Every, Schedule
from rhapsode_bot.config.values import READERS, SAMPLING_READERS, nearest
from rhapsode_bot.files.names import CONFIG, CREDENTIALS, LEDGER
from rhapsode_bot.files.text import read_text
from rhapsode_bot.files.watched import Watched
from rhapsode_bot.lengths import framed
from rhapsode_bot.services.base import Visibility

DEMO = "demo"  # The name of the model that `make demo` writes.
TIMEOUT = timedelta(seconds=30)
HEARTBEAT_VARIABLE = "RHAPSODE_HEARTBEAT"
BOT_NAME = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True)
class BotConfig:
    name: str
    model: Path
    schedule: Schedule
    credentials: Path
    post_to: tuple[str, ...] = ()  # Empty: rehearse.
    review: bool | Literal["replies"] = False
    undo: timedelta = timedelta(seconds=30)  # How long a post that was approved on the page waits.
    replies: bool = False
    visibility: Visibility = "unlisted"
    content_warning: str = ""
    prefix: str = ""
    suffix: str = ""
    limit: int | None = None  # Characters, with the prefix and suffix.
    prompts: Prompts = field(default_factory=Prompts)
    banned_words: tuple[str, ...] = ()
    profanity: bool = False
    sampling: SamplingOptions = field(default_factory=SamplingOptions)
    timeout: timedelta = TIMEOUT
    heartbeat: str = field(default="", repr=False)  # A secret.

    @property
    def reviews_posts(self) -> bool:
        return self.review is True

    @property
    def reviews_replies(self) -> bool:
        return bool(self.review)

    def going_live(self, services: Iterable[str]) -> str:
        """The edit that makes it post to these services too."""
        line = f"post_to = {json.dumps([*self.post_to, *services])}"
        return f"{'change the line to' if self.post_to else 'add the line'} {line} under [bots.{self.name}]"


@dataclass(frozen=True)
class Config:
    path: Path  # Absolute, as are the paths in each bot.
    bots: Mapping[str, BotConfig]

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def ledger(self) -> Path:
        return self.folder / LEDGER

    def includes(self) -> list[Path]:
        """The other files that it was read from."""
        return [bot.prompts.file for bot in self.bots.values() if bot.prompts.file]

    def bot(self, name: str | None = None) -> BotConfig:
        """The bot that `--bot` names, which may be left out when there is only one."""
        if not name and len(self.bots) == 1:
            return next(iter(self.bots.values()))
        if not name:
            raise UsageError(f"{self.path} has several bots. Add --bot with one of: {', '.join(self.bots)}.")
        if name not in self.bots:
            raise UsageError(f"{self.path} has no bot {name!r}. {nearest(name, self.bots)}")
        return self.bots[name]


def config_file(path: Path = CONFIG) -> Path:
    """The file that `--config` means, whether or not it exists. It may name the folder instead."""
    path = path.expanduser().absolute()
    return path / CONFIG if path.is_dir() else path


def load_config(path: Path = CONFIG) -> Config:
    path = config_file(path)
    if not path.exists():
        raise SetupError(f"{path} is missing. Write one with `rhapsode init`, or point --config at yours.")
    text = read_text(path)
    try:
        tables = _bot_tables(tomllib.loads(text))
        return Config(path, {name: _bot(name, table, path.parent) for name, table in tables.items()})
    except tomllib.TOMLDecodeError as error:
        hint = 'Settings look like every = "6h", in straight quotes; write / for \\ in paths.'
        raise SetupError(f"{path} is not valid TOML: {error}. {hint}") from None
    except RhapsodeError as error:
        raise SetupError(f"{path}: {error}") from None


def watch_config(path: Path) -> Watched[Config]:
    return Watched(partial(load_config, path), path, includes=Config.includes)


def _bot_tables(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    tables = document.get("bots", {})
    for key in document.keys() - {"bots"}:
        if isinstance(document[key], dict):
            raise SetupError(f"there is no section [{key}]. Did you mean [bots.NAME]?")
        raise SetupError(f"{key} belongs to no bot. Put it under a line like [bots.kjv].")
    if not (tables and isinstance(tables, dict) and all(isinstance(t, dict) for t in tables.values())):
        raise SetupError("no bot is named. Put the settings under a line like [bots.kjv].")
    return tables


def _bot(name: str, table: dict[str, Any], folder: Path) -> BotConfig:
    try:
        if not BOT_NAME.fullmatch(name):
            raise SetupError("a bot's name takes letters, digits, - and _ only. Rename it.")
        values = {key: _value(key, value) for key, value in table.items()}
        if "model" not in values:
            raise SetupError('model is missing. Add a line like model = "models/kjv.h5".')
        values["model"] = folder / values["model"]
        values["credentials"] = folder / values.get("credentials", CREDENTIALS)
        if isinstance(values.get("prompts"), Path):
            values["prompts"] = _value("prompts", folder / values["prompts"], Prompts.read)
        if address := os.environ.get(HEARTBEAT_VARIABLE):
            values["heartbeat"] = _value(HEARTBEAT_VARIABLE, address, READERS["heartbeat"])
        _check_room(values)
        schedule = _pop_schedule(name, values)
        sampling = SamplingOptions(**{key: values.pop(key) for key in SAMPLING_READERS if key in values})
    except RhapsodeError as error:
        raise SetupError(f"[bots.{name}] {error}") from None
    return BotConfig(name=name, schedule=schedule, sampling=sampling, **values)


def _check_room(values: dict[str, Any]) -> None:
    fixed = len(framed("", values.get("prefix", ""), values.get("suffix", "")))
    if "limit" in values and values["limit"] <= fixed:
        raise SetupError(f"limit leaves no room, as prefix and suffix take {fixed} characters. Raise it.")


def _value(key: str, value: object, read: Callable[[Any], object] | None = None) -> Any:
    if not read and key not in READERS:
        raise SetupError(f"there is no setting {key!r}. {nearest(key, READERS)}")
    try:
        return (read or READERS[key])(value)
    except RhapsodeError as error:
        raise SetupError(f"{key}: {error}") from None


def _pop_schedule(name: str, values: dict[str, Any]) -> Schedule:
    if ("every" in values) == ("cron" in values):
        raise SetupError('needs exactly one of every = "6h" and cron = "0 9 * * *".')
    by_the_clock = "cron" in values or bool(values.get("quiet_hours"))
    common = {
        "zone": values.pop("timezone", None) or _machines_zone(needed=by_the_clock),
        "jitter": values.pop("jitter", timedelta(0)),
        "quiet": values.pop("quiet_hours", None),
        "seed": name,
    }
    if "every" in values:
        return Every(values.pop("every"), **common)
    schedule = Cron(values.pop("cron"), **common)
    schedule.upcoming(None, datetime.now(UTC), 1)  # Refuses one that would never post.
    return schedule


def _machines_zone(*, needed: bool) -> tzinfo:
    """Where it is not `needed`, the zone only labels the times that are shown."""
    try:
        return tzlocal.get_localzone()
    except (ZoneInfoNotFoundError, ValueError, OSError):  # TZ may hold a rule, such as CET-1CEST.
        if needed:
            raise SetupError(
                'this machine\'s time zone has no known name. Add a line like timezone = "Europe/Prague".'
            ) from None
        return UTC
