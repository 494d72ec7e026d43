"""One bot at work: it opens each slot, sees that the slot has a post, and tells its senders what is next."""

import logging
import math
from datetime import datetime

from rhapsode.errors import RhapsodeError
from rhapsode_bot.bots import marks
from rhapsode_bot.bots.generate import generate_posts, model_at
from rhapsode_bot.clock import format_time, moment
from rhapsode_bot.config import BotConfig
from rhapsode_bot.config.schedule import Every
from rhapsode_bot.delivery.connection import Connection
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.delivery.sender import Sender
from rhapsode_bot.ledger import Ledger, LedgerError, deliveries, posts, routes, slots
from rhapsode_bot.ledger.deliveries import PendingDelivery
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.lengths import Limit, append_suffix

CANDIDATES = 5  # Kept waiting for a bot under review.
ACCOUNT_PAUSE = 30.0  # Seconds between two bots' posts on one account, if their schedules leave that room.
_CANDIDATE_RETRY = 600.0  # Seconds before a model that gave no candidate is tried again.

log = logging.getLogger(__name__)


class Bot:
    def __init__(self, ledger: Ledger, config: BotConfig, bots: int = 1) -> None:
        """`bots` is how many there are in all, as they may share an account."""
        self.ledger, self.config, self._bots = ledger, config, bots
        self.owner, self.settings = posts.owner_of(config.name), PostSettings.of(config, ledger.path.parent)
        self.connections = [
            Connection(ledger, Route(self.owner, name), self.settings) for name in config.post_to
        ]
        self.senders = [Sender(connection, self) for connection in self.connections]
        self.failure_count = 0  # Slots for which it could write nothing.
        self._announced: datetime | None = None
        self._model: object = None
        self._candidates_uptime = -math.inf
        if not config.replies:
            routes.stop_listening(ledger, self.owner)
        if not config.reviews_posts:  # A restart may follow a fix to whatever left the first slots empty.
            marks.retry_first_slot(ledger, config)

    def step(self, *, once: bool = False) -> float:
        """Open the slot that is due, if any. Returns the seconds until the next."""
        schedule, mark = self.config.schedule, self._mark()
        self._watch_model()
        if schedule.is_due(mark, now := moment(self.ledger.now()), once=once):
            self._open_slot(mark, now)
        upcoming = schedule.next_time(self._mark(), moment(self.ledger.now()))
        if upcoming != self._announced:
            self._announced = upcoming
            log.info(
                "%s: next slot at %s", self.config.name, format_time(upcoming.timestamp(), schedule.zone)
            )
        self._keep_candidates()
        return upcoming.timestamp() - self.ledger.clock.now()

    def wants_text(self) -> bool:
        """Whether `step(once=True)` is about to write, and so needs the accounts' limits."""
        due = self.config.schedule.is_due(self._mark(), moment(self.ledger.now()), once=True)
        return due or self._missing_candidates() > 0

    def next_delivery(self, route: Route) -> PendingDelivery | None:
        if self.config.schedule.is_quiet(moment(self.ledger.clock.now())):
            return None
        pending = [slots.turn(self.ledger, route)]
        if self.config.replies:
            pending.append(deliveries.first_pending(self.ledger, route, replies=True))
        allowed = (delivery for delivery in pending if delivery and self._is_cleared(delivery.entry))
        return min(allowed, key=lambda delivery: delivery.ready, default=None)

    def pause(self, delivery: PendingDelivery) -> float:
        slot = slots.latest(self.ledger, self.owner)
        if delivery.entry.reply or slot is None:
            return min(ACCOUNT_PAUSE, self.config.timeout.total_seconds())
        return min(ACCOUNT_PAUSE, slot.spacing / self._bots)

    def _is_cleared(self, entry: posts.Entry) -> bool:
        reviewed = self.config.reviews_replies if entry.reply else self.config.reviews_posts
        return entry.chosen or not reviewed

    def _mark(self) -> datetime:
        stored = marks.read(self.ledger, self.config)
        mark = self.config.schedule.resume(stored, moment(self.ledger.now()))
        if mark != stored:
            marks.move(self.ledger, self.config, mark)
        return mark

    def _watch_model(self) -> None:
        watched = model_at(self.config.model)
        try:
            model: object = watched.get()
        except RhapsodeError:
            model = None
        if model is not self._model and self._model is not None:
            log.info("%s: the new model is in use", self.config.name)
            self._candidates_uptime = -math.inf
        self._model = model
        trouble = watched.trouble + (" The old model stays in use." if model and watched.trouble else "")
        if trouble != slots.model_trouble(self.ledger, self.owner):
            slots.note_model(self.ledger, self.owner, trouble)
            if trouble:
                log.error("%s: %s", self.config.name, trouble)

    def _open_slot(self, mark: datetime, now: datetime) -> None:
        slots.readdress(self.ledger, self.owner, self.config.post_to)
        text, trouble = self._text_for_slot()
        taken = self.config.schedule.take(mark, now)
        # The slot and its post are one write: a crash leaves both, or a slot that is still due.
        with self.ledger.transaction():
            if marks.read(self.ledger, self.config) != mark:
                return
            skipped = slots.begin(
                self.ledger, self.owner, self._spacing(taken, now), now.timestamp(), trouble
            )
            marks.move(self.ledger, self.config, taken)
            if self.connections and text:
                posts.enqueue(self.ledger, self.owner, text, self.config.post_to)
            rehearsed = None if self.connections else self._rehearse(text)
        for post, service in skipped:
            log.warning("%s %s: post %d is skipped: it missed its slot", self.config.name, service, post)
        if trouble:
            log.warning("%s: nothing to post in this slot: %s", self.config.name, trouble)
        if rehearsed:
            log.info(
                "%s: rehearsal, not posted: %s",
                self.config.name,
                append_suffix(rehearsed, self.settings.suffix),
            )

    def _text_for_slot(self) -> tuple[str, str]:
        """A new text if the slot needs one, or why there is none."""
        if self.connections:
            chosen = [slots.has_chosen(self.ledger, connection.route) for connection in self.connections]
        else:
            chosen = [slots.first_unaddressed(self.ledger, self.owner) is not None]
        if self.config.reviews_posts:
            return "", "" if any(chosen) else slots.NOTHING_APPROVED
        if all(chosen):
            return "", ""
        try:
            return generate_posts(self.ledger, self.config, self._text_limits())[0], ""
        except LedgerError:
            raise
        except RhapsodeError as error:
            self.failure_count += 1
            return "", str(error)

    def _rehearse(self, text: str) -> str:
        if entry := slots.first_unaddressed(self.ledger, self.owner):
            posts.withdraw(self.ledger, entry.id, "rehearsed", "")
            return entry.text
        if text:
            posts.add(self.ledger, self.owner, text, "rehearsed")
        return text

    def _spacing(self, taken: datetime, now: datetime) -> float:
        """The least seconds between the last post and this slot's.

        After a late post, wait at least 90% of the interval. With cron, whose times matter more, wait half.
        """
        schedule, last = self.config.schedule, slots.latest(self.ledger, self.owner)
        gap = (schedule.next_time(taken, now) - now).total_seconds()
        if last and last.opened < now.timestamp():
            gap = min(gap, now.timestamp() - last.opened)
        return gap * (0.9 if isinstance(schedule, Every) else 0.5)

    def _text_limits(self) -> list[Limit]:
        return self.settings.text_limits([connection.limit for connection in self.connections])

    def _missing_candidates(self) -> int:
        if not self.config.reviews_posts:
            return 0
        return CANDIDATES - posts.count_candidates(self.ledger, self.owner)

    def _keep_candidates(self) -> None:
        missing = self._missing_candidates()
        if missing <= 0 or self.ledger.clock.uptime() < self._candidates_uptime:
            return
        try:
            texts = generate_posts(self.ledger, self.config, self._text_limits(), count=missing)
        except LedgerError:
            raise
        except RhapsodeError as error:
            self._candidates_uptime = self.ledger.clock.uptime() + _CANDIDATE_RETRY
            self.failure_count += 1
            log.warning("%s: no new candidates: %s", self.config.name, error)
            return
        for text in texts:
            post = posts.add(self.ledger, self.owner, text, "candidate")
            log.info("%s: post %d waits for review: %s", self.config.name, post, text)
