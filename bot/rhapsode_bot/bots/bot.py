"""One bot at work: it opens each slot, sees that the slot has a post, and tells its senders what is next."""

import logging
import math
from collections.abc import Callable
from datetime import datetime

from rhapsode.errors import RhapsodeError
from rhapsode_bot.bots import marks
from rhapsode_bot.bots.generate import add_candidates, model_at, next_posts
from rhapsode_bot.clock import format_time, moment
from rhapsode_bot.compose import Choice
from rhapsode_bot.config import BotConfig
from rhapsode_bot.config.schedule import Every
from rhapsode_bot.delivery.connection import Connection
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.delivery.sender import Sender
from rhapsode_bot.ledger import Ledger, LedgerError, deliveries, posts, routes, slots
from rhapsode_bot.ledger.deliveries import PendingDelivery
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.lengths import Limit

CANDIDATES = 5  # Kept waiting for a bot under review.
ACCOUNT_PAUSE = 30.0  # Seconds between two bots' posts on one account, if their schedules leave that room.
_CANDIDATE_RETRY = 600.0  # Seconds before a model that gave no candidate is tried again.

log = logging.getLogger(__name__)


class Bot:
    def __init__(
        self, ledger: Ledger, config: BotConfig, bots: int = 1, is_current: Callable[[], bool] = lambda: True
    ) -> None:
        """`bots` is how many there are in all, as they may share an account.

        Nothing is sent unless `is_current` says that the file still holds this config.
        """
        self._is_current = is_current
        self._first_mark = marks.read(ledger, config)
        self.ledger, self.config, self._bots = ledger, config, bots
        self.owner, self.settings = posts.owner_of(config.name), PostSettings.of(config, ledger.path.parent)
        self.connections = [
            Connection(ledger, Route(self.owner, name), self.settings, self._was_due)
            for name in config.post_to
        ]
        self.senders = [Sender(connection, self) for connection in self.connections]
        self.failure_count = 0  # Slots for which it could write nothing.
        self.has_stepped = False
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
        if not self.config.replies:  # Nobody would hear its reader say stop.
            deliveries.refuse_replies(self.ledger, self.owner, "replies are switched off")
        if schedule.is_due(mark, now := moment(self.ledger.now()), once=once):
            self._open_slot(mark, now)
        upcoming = schedule.next_time(self._mark(), moment(self.ledger.now()))
        if upcoming != self._announced:
            self._announced = upcoming
            log.info(
                "%s: next slot at %s", self.config.name, format_time(upcoming.timestamp(), schedule.zone)
            )
        self.has_stepped = True
        self._keep_candidates()
        return upcoming.timestamp() - self.ledger.clock.now()

    def wants_text(self) -> bool:
        """Whether `step(once=True)` is about to write, and so needs the accounts' limits."""
        due = self.config.schedule.is_due(self._mark(), moment(self.ledger.now()), once=True)
        return due or self._missing_candidates() > 0

    def next_delivery(self, route: Route) -> PendingDelivery | None:
        if self.config.schedule.is_quiet(moment(self.ledger.clock.now())) or not self._is_current():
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
        return marks.current(self.ledger, self.config)

    def _was_due(self, time: float) -> bool:
        mark = self._first_mark
        return mark is None or self.config.schedule.after_post(mark, moment(time)) != mark

    def _watch_model(self) -> None:
        watched = model_at(self.config.model)
        try:
            model = watched.get()
        except RhapsodeError:
            model = None
        if model is not self._model and self._model is not None:
            log.info("%s: the new model is in use", self.config.name)
            self._candidates_uptime = -math.inf
        self._model = model
        trouble = watched.trouble
        if trouble and model and not model.is_pretrained:
            trouble += " The old model stays in use."
        if trouble != slots.model_trouble(self.ledger, self.owner):
            slots.note_model(self.ledger, self.owner, trouble)
            if trouble:
                log.error("%s: %s", self.config.name, trouble)

    def _open_slot(self, mark: datetime, now: datetime) -> None:
        slots.readdress(self.ledger, self.owner, self.config.post_to)
        for sender in self.senders:
            sender.catch_up()
        failures = self.failure_count
        written, trouble = self._post_for_slot()
        taken = self.config.schedule.take(mark, now)
        # The slot and its post are one write: a crash leaves both, or a slot that is still due.
        with self.ledger.transaction():
            if self._mark() != mark or not self._is_current():
                return
            # A prompt that led nowhere has had its turn too, or it would silence the bot.
            if self.config.prompts.lines and (written or self.failure_count > failures):
                slots.use_prompts(self.ledger, self.owner, 1)
            skipped = slots.begin(
                self.ledger, self.owner, self._spacing(taken, now), now.timestamp(), trouble
            )
            marks.move(self.ledger, self.config, taken)
            if self.connections and written:
                posts.enqueue(
                    self.ledger, self.owner, written.text, self.config.post_to, reason=written.reason
                )
            rehearsed = None if self.connections else self._rehearse(written)
        for post, service in skipped:
            log.warning("%s %s: post %d is skipped: it missed its slot", self.config.name, service, post)
        if trouble:
            log.warning("%s: nothing to post in this slot: %s", self.config.name, trouble)
        if rehearsed:
            log.info("%s: rehearsal, not posted: %s", self.config.name, self.settings.framed(rehearsed))

    def _post_for_slot(self) -> tuple[Choice | None, str]:
        """A new post if the slot needs one, or why there is none."""
        if self.connections:
            chosen = [slots.has_chosen(self.ledger, connection.route) for connection in self.connections]
        else:
            chosen = [slots.first_unaddressed(self.ledger, self.owner) is not None]
        if self.config.reviews_posts:
            return None, "" if any(chosen) else slots.NOTHING_APPROVED
        if all(chosen):
            return None, ""
        try:
            return next_posts(self.ledger, self.config, self._text_limits(), bots=self._bots)[0], ""
        except LedgerError:
            raise
        except RhapsodeError as error:
            self.failure_count += 1
            return None, str(error)

    def _rehearse(self, written: Choice | None) -> str | None:
        if entry := slots.first_unaddressed(self.ledger, self.owner):
            posts.withdraw(self.ledger, entry.id, "rehearsed", "")
            return entry.text
        if written is None:
            return None
        posts.add(self.ledger, self.owner, written.text, "rehearsed", reason=written.reason)
        return written.text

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
            added = add_candidates(self.ledger, self.config, self._text_limits(), missing, bots=self._bots)
        except LedgerError:
            raise
        except RhapsodeError as error:
            self._candidates_uptime = self.ledger.clock.uptime() + _CANDIDATE_RETRY
            self.failure_count += 1
            log.warning("%s: no new candidates: %s", self.config.name, error)
            return
        for entry in posts.get_many(self.ledger, added):
            log.info("%s: post %d waits for review: %s", self.config.name, entry.id, entry.text)
