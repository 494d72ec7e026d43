"""What a bot would write its next post with. The page and `compose` ask here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.clock import moment
from rhapsode_bot.config import BotConfig
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.guards import Guards
from rhapsode_bot.ledger import Ledger, posts, slots
from rhapsode_bot.lengths import Limit
from rhapsode_bot.services import usual_limits


@dataclass(frozen=True)
class Recipe:
    limits: list[Limit]  # For the bare text.
    guards: Guards  # All but the copy check, which comes with the model.
    options: SamplingOptions
    prompts: list[str]  # What each of the next posts opens with; empty strings for a bot that has none.
    recent: list[str]  # Posts that the next should not sound like.
    framed: Callable[[str], str]  # Adds the prefix and suffix.

    @classmethod
    def plain(cls, count: int = 1) -> Self:
        """With no bot to go by, a post has to fit every service."""
        return cls(usual_limits(), Guards(), SamplingOptions(), [""] * count, [], str)


def recipe_of(ledger: Ledger, bot: BotConfig, limits: list[Limit], count: int) -> Recipe:
    """For the next `count` posts. Asking does not use up a prompt's turn."""
    settings = PostSettings.of(bot, ledger.path.parent)
    guards = settings.guards(is_repeat=lambda text: posts.is_repeat(ledger, text))
    recent = posts.recent_texts(ledger, posts.owner_of(bot.name))
    return Recipe(limits, guards, bot.sampling, next_prompts(ledger, bot, count), recent, settings.framed)


def next_prompts(ledger: Ledger, bot: BotConfig, count: int) -> list[str]:
    """One for each of so many posts. `slots.use_prompts` moves on."""
    turn = slots.prompts_used(ledger, posts.owner_of(bot.name))
    today = moment(ledger.clock.now()).astimezone(bot.schedule.zone)
    return [bot.prompts.at(turn + ahead, today) for ahead in range(count)]
