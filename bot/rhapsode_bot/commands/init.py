"""`rhapsode init`: a first config."""

import json
import re
from pathlib import Path

import rhapsode
from rhapsode.console import say
from rhapsode.errors import ModelError, UsageError
from rhapsode_bot.config import DEMO, config_file
from rhapsode_bot.files.names import CONFIG
from rhapsode_bot.services.base import LOGIN

_GO_LIVE = 'post_to = ["mastodon"]'
_TEMPLATE = """\
# Each [bots.NAME] is one bot. Paths start in this file's folder.
# `rhapsode check` proves the settings, and `rhapsode run` starts posting.

[bots.{name}]
model = {model}
every = "6h"

# Without post_to the bot rehearses: it only logs its posts. To go live, run
# `rhapsode login mastodon` (or x, or bluesky), name it in the next line, and take the # off.
# {go_live}

# When. A cron line takes the place of `every`.
# cron = "0 9,21 * * 1-5"
# timezone = "Europe/Prague"    # left out: this machine's
# jitter = "10m"                # each post comes up to this much later
# quiet_hours = "23:00-07:00"

# What.
{review:<31} # true: post only what you approve with `rhapsode queue`; or "replies"
# undo = "30s"                  # time to take back an approval on the web page
# replies = false               # true: answer mentions, on Mastodon and Bluesky
# prompts = []                  # such as ["Blessed is", "On {{weekday}}"]: posts open with each in turn
# limit = 500                   # characters; the services' own limits hold too
# banned_words = []
# profanity = false             # true: generated posts may swear
# temperature = 0.7             # lower is tamer
# rhyme = ""                    # such as "ABAB": a verse bot
# syllables = 0                 # in each line of verse: 8, or [5, 7, 5]

# How.
# visibility = "unlisted"       # on Mastodon; or "public" or "private"
# content_warning = ""          # on Mastodon
# prefix = ""                   # a fixed opening
# suffix = ""                   # a fixed ending, such as a tag that the server requires
# timeout = "30s"               # of one request
# heartbeat = ""                # an address to fetch while all is well
# credentials = "credentials.py"
"""


def init(model: Path | None = None, *, config: Path = CONFIG) -> None:
    """Write a commented config for a bot that rehearses. An existing one is never overwritten.

    Parameters
    ----------
    model
        A model file, or a name in models/. Left out: the newest in models/.
    config
        The file to write, or its folder.
    """
    path = config_file(config)
    if path.exists():
        raise UsageError(f"{path} exists already. Edit it, delete it, or name another file with --config.")
    folder = path.parent
    chosen = _named(model, folder) if model else _newest(folder)
    written = chosen.relative_to(folder) if chosen.is_relative_to(folder) else chosen
    name = re.sub("[^A-Za-z0-9_]+", "-", chosen.stem).strip("-") or "bot"
    quoted = json.dumps(written.as_posix(), ensure_ascii=False)
    is_of_a_chat = _is_of_a_chat(chosen)
    review = "review = true" if is_of_a_chat else "# review = false"
    folder.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(_TEMPLATE.format(name=name, model=quoted, go_live=_GO_LIVE, review=review))
    say(f"Wrote {path}: the bot {name} rehearses with {written} every 6 hours, and posts nothing.")
    if is_of_a_chat:
        say("Review is on, since that model learnt a private chat: approve each post with `rhapsode queue`.")
    if not chosen.exists():
        say(f"That model is still to be trained: run `rhapsode train {written} kjv`.")
    say(f"To go live, run {LOGIN}, and name that service under [bots.{name}]:\n    {_GO_LIVE}")


def _is_of_a_chat(model: Path) -> bool:
    try:
        return rhapsode.load(model).corpus.kind == "chat"
    except ModelError:  # It may be still to train, and `rhapsode check` reports any damage.
        return False


def _named(model: Path, folder: Path) -> Path:
    for place in (model, folder / model, folder / "models" / model):
        for path in (Path(f"{place}.h5"), place):
            if path.suffix in (".h5", ".hdf5") and path.is_file():
                return path.absolute()
    raise UsageError(f"There is no model {model}. Check the name, or train it with `rhapsode train`.")


def _newest(folder: Path) -> Path:
    """The demo's model is barely trained, so any other comes first."""
    found = (path for path in folder.glob("models/[!.]*.h5") if path.is_file())
    default = folder / "models" / "kjv.h5"
    return max(found, key=lambda path: (path.stem != DEMO, path.stat().st_mtime), default=default)
