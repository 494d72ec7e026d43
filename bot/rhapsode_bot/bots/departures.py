"""When each queued post will go out, if nothing changes."""

from dataclasses import dataclass
from datetime import datetime

from rhapsode_bot.bots import marks
from rhapsode_bot.bots.health import Health
from rhapsode_bot.clock import moment
from rhapsode_bot.config import BotConfig, Config
from rhapsode_bot.ledger import Ledger, deliveries, routes, slots
from rhapsode_bot.ledger.posts import Entry
from rhapsode_bot.ledger.routes import Route

_AHEAD = 100  # Posts of one bot whose slots are worked out.


@dataclass(frozen=True)
class Departure:
    time: datetime | None  # The earliest on any service, in the bot's zone. None where nobody can say.
    note: str = ""  # A sentence: what it depends on, or why there is no time.


class Timetable:
    """Reads each bot's schedule once, so it is good for one moment."""

    def __init__(self, config: Config, ledger: Ledger, health: Health) -> None:
        self._config = config
        self._ledger = ledger
        self._health = health
        self._now = ledger.clock.now()
        self._times: dict[Route, dict[int, float]] = {}

    def departure(self, entry: Entry) -> Departure:
        bot = self._config.bots.get(entry.bot or "")
        if entry.bot is None:
            return Departure(None, self._health.pipe)
        if bot is None:
            return Departure(None, f"It cannot go out, as {entry.bot} is no longer in the config.")
        if not bot.post_to:
            return Departure(None, f"{bot.name} has no `post_to`, so its slot will only rehearse it.")
        if entry.reply and not bot.replies:
            return Departure(None, f"It cannot go out, as {bot.name} has replies off.")
        if not entry.chosen and (bot.reviews_replies if entry.reply else bot.reviews_posts):
            return Departure(None, "It was written before review was switched on, and needs your approval.")
        services = [each.service for each in entry.deliveries if each.state == "pending"]
        if entry.deliveries and not services:
            return Departure(None, "It may have landed. The account is read before anything more is done.")
        times = [self._time(bot, entry, Route(entry.owner, name)) for name in services]
        if not (known := [time for time in times if time]):
            return Departure(None, "It goes out after those before it, one a slot.")
        time = bot.schedule.after_quiet_hours(moment(max(min(known), entry.not_before, self._now)))
        return Departure(time.astimezone(bot.schedule.zone), self._condition(bot, services))

    def _time(self, bot: BotConfig, entry: Entry, route: Route) -> float | None:
        if entry.reply:
            return self._now
        if route not in self._times:
            self._times[route] = self._turns(bot, route)
        return self._times[route].get(entry.id)

    def _turns(self, bot: BotConfig, route: Route) -> dict[int, float]:
        """The present slot's turn, if it is unused, and then one post a slot."""
        waiting = deliveries.in_order(self._ledger, route, _AHEAD)
        times = {}
        if turn := slots.turn(self._ledger, route):
            times[turn.entry.id] = max(turn.ready, self._now)
        later = [post for post in waiting if post not in times]
        coming = bot.schedule.upcoming(marks.read(self._ledger, bot), moment(self._now), len(later))
        times |= {post: slot.timestamp() for post, slot in zip(later, coming, strict=True)}
        limited = routes.state(self._ledger, route).limited_until
        return {post: max(time, limited) for post, time in times.items()}

    def _condition(self, bot: BotConfig, services: list[str]) -> str:
        (found,) = (each for each in self._health.bots if each.name == bot.name)
        for each in found.services:
            if each.service in services and each.state in ("paused", "failing"):
                return f"{each.service.capitalize()} is {each.state}, and gets it only once it works again."
        return "" if self._health.alive else "That holds only if `rhapsode run` is running by then."
