"""A bot's model, and new posts from it that pass every guard."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import rhapsode
from rhapsode.model import Model
from rhapsode.modelfile import model_path
from rhapsode_bot.bots.recipe import next_prompts
from rhapsode_bot.bots.writer import Order, write, write_in_child
from rhapsode_bot.clock import moment
from rhapsode_bot.compose import SECONDS, Choice
from rhapsode_bot.config import BotConfig
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.files.watched import Watched
from rhapsode_bot.guards import harm
from rhapsode_bot.ledger import Ledger, posts, slots
from rhapsode_bot.lengths import Limit

_SAMPLING = threading.Lock()  # One at a time, so that more bots need no more memory.
CHILD_SECONDS = 2.0  # A quicker search is over before a process has started.
_SHARE_OF_GAP = 0.01  # Of the time between two slots, that writing a post may take.
_SECONDS_FOR_ALL = 15.0  # For bots whose slots come together, as each waits for those before it.


@cache
def model_at(path: Path) -> Watched[Model]:
    """Shared by the bots that name one file. The name may stand for itself, or leave its .h5 off."""
    return Watched(
        lambda: rhapsode.load(path), model_path(path), path, ready=lambda model: not model.training.running
    )


def next_posts(
    ledger: Ledger, bot: BotConfig, limits: list[Limit], count: int = 1, *, bots: int = 1
) -> list[Choice]:
    """Up to `count` posts, each opening with its turn's prompt. The caller moves the turn on."""
    prompts = Counter(next_prompts(ledger, bot, count))
    return _write(ledger, bot, limits, prompts, keep_prompt=True, unwanted=lambda _: False, bots=bots)


def add_candidates(
    ledger: Ledger, bot: BotConfig, limits: list[Limit], count: int, *, bots: int = 1
) -> list[int]:
    """Write up to `count` candidates down, and return their ids."""
    owner = posts.owner_of(bot.name)
    try:
        written = next_posts(ledger, bot, limits, count, bots=bots)
    finally:  # Also after a failure, or a prompt that leads nowhere would be tried for ever.
        slots.use_prompts(ledger, owner, count if bot.prompts.lines else 0)
    with ledger.transaction():
        return [posts.add(ledger, owner, each.text, "candidate", reason=each.reason) for each in written]


def generate_posts(
    ledger: Ledger,
    bot: BotConfig,
    limits: list[Limit],
    *,
    count: int = 1,
    prompt: str = "",
    unwanted: Callable[[str], bool] = lambda _: False,
) -> list[str]:
    """Up to `count` texts that follow on from `prompt` without holding it, the best first."""
    written = _write(ledger, bot, limits, {prompt: count}, keep_prompt=False, unwanted=unwanted)
    return [each.text for each in written]


def _write(
    ledger: Ledger,
    bot: BotConfig,
    limits: list[Limit],
    prompts: Mapping[str, int],
    *,
    keep_prompt: bool,
    unwanted: Callable[[str], bool],
    bots: int = 1,
) -> list[Choice]:
    """Raises a RhapsodeError that says why, if there is no post."""

    def is_repeat(text: str) -> bool:
        return unwanted(text) or posts.is_repeat(ledger, text)

    watched = model_at(bot.model)
    model = watched.get()
    first, second = bot.schedule.upcoming(None, moment(ledger.clock.now()), 2)
    gap = second.timestamp() - first.timestamp()
    order = Order(
        limits,
        bot.sampling,
        prompts,
        keep_prompt,
        seconds=min(SECONDS, _SHARE_OF_GAP * gap, _SECONDS_FOR_ALL / bots),
        recent=posts.recent_texts(ledger, posts.owner_of(bot.name)),
    )
    settings = PostSettings.of(bot, ledger.path.parent)
    # The search and the classifier leave 50 MB behind. Only this process has a model that was since replaced.
    is_worth_a_child = order.seconds >= CHILD_SECONDS and watched.is_current and not model.training.running
    with _SAMPLING:
        if model.is_pretrained or is_worth_a_child:
            harm.try_to_prepare()  # Here, because the child has a time limit and writes no log.
            return write_in_child(bot.model, order, settings, is_repeat)
        return write(model, order, settings.guards(is_repeat=is_repeat))
