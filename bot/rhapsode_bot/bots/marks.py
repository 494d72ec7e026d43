"""Keeps a bot's mark in the ledger: the time up to which its schedule is dealt with."""

from datetime import datetime, timedelta

from rhapsode_bot.clock import moment
from rhapsode_bot.config import BotConfig
from rhapsode_bot.config.schedule import Every
from rhapsode_bot.ledger import Ledger, posts, routes, slots
from rhapsode_bot.ledger.routes import Route

_OVERDUE = timedelta(minutes=1)


def read(ledger: Ledger, bot: BotConfig) -> datetime | None:
    return slots.mark(ledger, posts.owner_of(bot.name), live=bool(bot.post_to))


def move(ledger: Ledger, bot: BotConfig, to: datetime) -> None:
    slots.move_mark(ledger, posts.owner_of(bot.name), to, live=bool(bot.post_to))


def current(ledger: Ledger, bot: BotConfig) -> datetime:
    """The mark to go on from. It allows for a clock that was set, and for posts that the ledger missed."""
    owner = posts.owner_of(bot.name)
    now = moment(ledger.now())
    stored = read(ledger, bot)
    jump = slots.mark_before_jump(ledger, owner)
    slot = slots.latest(ledger, owner)
    mark = bot.schedule.resume(stored, now)
    pending_jump = jump
    if stored and slot and mark < stored:
        pending_jump = jump or (stored, slot)
    elif jump and now >= min(jump[0], moment(jump[1].opened)):
        # The clock has returned, and the time that it skipped is no outage to make up for.
        pending_jump = None
        if slot == jump[1]:
            mark = jump[0]
        elif bot.schedule.is_due(mark, now - _OVERDUE):
            mark = now
    for service in bot.post_to:
        if found := routes.state(ledger, Route(owner, service)).found_post:
            mark = bot.schedule.after_post(mark, moment(found))
    if (mark, pending_jump) != (stored, jump):
        with ledger.transaction():
            if read(ledger, bot) == stored:
                move(ledger, bot, mark)
                slots.note_jump(ledger, owner, pending_jump)
    return read(ledger, bot) or mark


def retry_first_slot(ledger: Ledger, bot: BotConfig) -> None:
    """Make a slot due now if all so far were empty. Not with `cron`, where the time of day matters."""
    with ledger.transaction():
        all_empty = slots.all_empty(ledger, posts.owner_of(bot.name), live=bool(bot.post_to))
        if all_empty and isinstance(bot.schedule, Every):
            move(ledger, bot, moment(ledger.now()) - bot.schedule.interval)
