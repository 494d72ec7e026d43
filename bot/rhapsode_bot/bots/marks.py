"""Keeps a bot's mark in the ledger: the time up to which its schedule is dealt with."""

from datetime import datetime

from rhapsode_bot.clock import moment
from rhapsode_bot.config import BotConfig
from rhapsode_bot.config.schedule import Every
from rhapsode_bot.ledger import Ledger, posts, slots


def read(ledger: Ledger, bot: BotConfig) -> datetime | None:
    return slots.mark(ledger, posts.owner_of(bot.name), live=bool(bot.post_to))


def move(ledger: Ledger, bot: BotConfig, to: datetime) -> None:
    slots.move_mark(ledger, posts.owner_of(bot.name), to, live=bool(bot.post_to))


def retry_first_slot(ledger: Ledger, bot: BotConfig) -> None:
    """Make a slot due now if all so far were empty. Not with `cron`, where the time of day matters."""
    with ledger.transaction():
        all_empty = slots.all_empty(ledger, posts.owner_of(bot.name), live=bool(bot.post_to))
        if all_empty and isinstance(bot.schedule, Every):
            move(ledger, bot, moment(ledger.now()) - bot.schedule.interval)
