"""A bot's model, and new posts from it that pass every guard."""

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import rhapsode
from rhapsode.model import Model
from rhapsode.modelfile import model_path
from rhapsode_bot.compose import compose
from rhapsode_bot.config import BotConfig
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.files.watched import Watched
from rhapsode_bot.ledger import Ledger, posts
from rhapsode_bot.lengths import Limit

_SAMPLING = threading.Lock()  # One at a time, so that more bots need no more memory.


@cache
def model_at(path: Path) -> Watched[Model]:
    """Shared by the bots that name one file."""
    return Watched(
        lambda: rhapsode.load(path), model_path(path), ready=lambda model: not model.training.running
    )


def generate_posts(
    ledger: Ledger,
    bot: BotConfig,
    limits: list[Limit],
    *,
    count: int = 1,
    prompt: str = "",
    unwanted: Callable[[str], bool] = lambda _: False,
) -> list[str]:
    """Up to `count` texts, the best first. Raises a RhapsodeError that says why if there is none."""
    model = model_at(bot.model).get()
    guards = PostSettings.of(bot, ledger.path.parent).guards(
        model.fingerprints, lambda text: unwanted(text) or posts.is_repeat(ledger, text)
    )
    with _SAMPLING:
        return compose(model, limits, guards, count=count, prompt=prompt, options=bot.sampling)
