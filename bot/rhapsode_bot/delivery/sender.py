"""Sends one owner's posts to one service, each exactly once. The only code that calls `Service.send`."""

import hashlib
import logging
import math
from typing import Protocol

from filelock import Timeout

from rhapsode_bot.clock import format_time, moment
from rhapsode_bot.delivery import retract
from rhapsode_bot.delivery.connection import Connection, Session
from rhapsode_bot.ledger import deliveries, retractions, routes
from rhapsode_bot.ledger.deliveries import Attempt, KnownIds, PendingDelivery
from rhapsode_bot.ledger.posts import State
from rhapsode_bot.ledger.retractions import Retraction
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.logs import explain
from rhapsode_bot.services.base import Duplicate, NeedsOwner, Refused, ServiceError, TryLater, UnknownOutcome

SETTLING = 10  # Time-outs that a server may take to store a post after the client gave up.
_BETWEEN_LOOKUPS = 1  # Time-outs.
# A look-up may take several pages, so on a server that fails one request in three, most are incomplete.
MOST_LOOKUPS = 30
_LOCK_POLL = 0.1  # Seconds.

log = logging.getLogger(__name__)


class Dispatcher(Protocol):
    """The owner's side: what goes next, and how fast."""

    def next_delivery(self, route: Route) -> PendingDelivery | None: ...

    def pause(self, delivery: PendingDelivery) -> float:
        """The seconds that it asks for between two posts on the account."""


class Sender:
    def __init__(self, connection: Connection, dispatcher: Dispatcher) -> None:
        self.connection, self.dispatcher, self.ledger = connection, dispatcher, connection.ledger
        self.failure_count = 0  # Deliveries that it held, or could not make.

    @property
    def _timeout(self) -> float:
        return self.connection.settings.timeout.total_seconds()

    def step(self) -> float:
        """Do one thing, if any is due. Returns the seconds until the next: 0 for at once, inf for none."""
        blocked = self.connection.blocked_for()
        for post, service in deliveries.hold_stale(self.ledger):
            self._report_held(f"post {post} on {service}", "the attempt is over a day old")
        if blocked:
            return blocked
        self.catch_up()
        if (wait := min(self._until_retraction(), self.until_look_up(), self.until_send())) > 0:
            return wait
        if self.connection.session is None:
            self.connection.connect()
            return 0.0
        account = hashlib.sha256(self.connection.session.account.id.encode()).hexdigest()[:16]
        try:
            with self.ledger.lock(f"account-{account}").acquire(blocking=False):
                self._act(self.connection.session)
        except Timeout:
            return _LOCK_POLL
        return 0.0

    def until_send(self) -> float:
        return self._until(self.dispatcher.next_delivery(self.connection.route))

    def until_look_up(self) -> float:
        attempt = deliveries.first_unknown(self.ledger, self._account())
        return attempt.look_at - self.ledger.clock.now() if attempt else math.inf

    def catch_up(self) -> None:
        """Settle the posts at the head of the queue that the account has already."""
        route = self.connection.route
        while self.connection.unrecorded.posts and self._settle_if_there(
            self.dispatcher.next_delivery(route) or deliveries.first_pending(self.ledger, route)
        ):
            pass

    def _settle_if_there(self, delivery: PendingDelivery | None) -> bool:
        if delivery is None or not self.connection.reached:
            return False
        account = self._account()
        content = self.connection.settings.content(delivery.entry)
        known = KnownIds(self.ledger, account)
        shown = self.connection.unrecorded.copy_of(content.text, delivery.entry.created, known)
        if shown:
            deliveries.found(self.ledger, delivery, account, content, shown)
            where = shown.receipt.url or shown.receipt.id
            log.warning(
                "%s: post %d is on the account already (%s)", self.connection.label, delivery.entry.id, where
            )
        return shown is not None

    def _until_retraction(self) -> float:
        retraction = retractions.first(self.ledger, self._account())
        return retraction.due - self.ledger.clock.now() if retraction else math.inf

    def _account(self) -> str:
        return routes.state(self.ledger, self.connection.route).account

    def _until(self, delivery: PendingDelivery | None) -> float:
        if delivery is None:
            return math.inf
        allowed = routes.next_allowed(self.ledger, self._account(), self.dispatcher.pause(delivery))
        return max(delivery.ready, allowed) - self.ledger.clock.now()

    def _act(self, session: Session) -> None:
        """With the account's lock held. Another sender may have had it, so everything is read afresh."""
        if self.connection.blocked_for() or self.connection.session is not session:
            return
        attempt = deliveries.first_unknown(self.ledger, session.account.id)
        retraction = retractions.first(self.ledger, session.account.id)
        delivery = self.dispatcher.next_delivery(self.connection.route)
        if retraction and retraction.due <= self.ledger.clock.now():
            self._retract(session, retraction)
        elif attempt and attempt.look_at <= self.ledger.clock.now():
            self._look_up(session, attempt)
        elif delivery and self._until(delivery) <= 0 and not self._settle_if_there(delivery):
            self._deliver(session, delivery)

    def _retract(self, session: Session, retraction: Retraction) -> None:
        what = f"{self.connection.label}: post {retraction.post}"
        if error := retract.delete(self.ledger, session, retraction, self._timeout):
            self.failure_count += 1
            self.connection.note_read_error(error)
            log.warning("%s is not deleted: %s", what, error)
        else:
            log.info("%s is deleted", what)

    def _deliver(self, session: Session, delivery: PendingDelivery) -> None:
        if objection := self._objection(session, delivery):
            if deliveries.stop(self.ledger, delivery, *objection):
                self.failure_count += objection[0] == "refused"
                log.warning("%s: post %d is %s: %s", self.connection.label, delivery.entry.id, *objection)
            return
        attempt = deliveries.claim(
            self.ledger,
            delivery,
            session.account.id,
            self.connection.settings.content(delivery.entry),
            session.service.new_key(),
            # Should this process die, the request may yet have had its whole time-out.
            wait=(SETTLING + 1) * self._timeout,
            pause=self.dispatcher.pause(delivery),
        )
        if attempt:
            self._send(session, attempt, self.dispatcher.pause(delivery))

    def _objection(self, session: Session, delivery: PendingDelivery) -> tuple[State, str] | None:
        """The settings and the server's limit may have changed since the post was written down."""
        entry, content = delivery.entry, self.connection.settings.content(delivery.entry)
        if earlier := deliveries.on_account(self.ledger, session.account.id, entry.id):
            return "refused" if entry.chosen else "skipped", f"it repeats post {earlier} on this account"
        settings = self.connection.settings
        guards = settings.guards() if entry.generated else settings.own_guards()
        why = guards.objection(entry.text) or settings.excess(content, self.connection.limit)
        return ("refused", f"it {why}") if why else None

    def _send(self, session: Session, attempt: Attempt, pause: float) -> None:
        what = f"{self.connection.label}: post {attempt.post}"
        log.debug("%s is being sent", what)
        try:
            receipt = session.service.send(attempt.content, attempt.key)
        except Refused as error:
            self._refused(attempt, error)
        except (TryLater, NeedsOwner) as error:
            with self.ledger.transaction():
                deliveries.release(self.ledger, attempt.id, str(error))
                self.connection.fail(error, sending=True)
        except UnknownOutcome as error:
            wait = SETTLING * self._timeout
            deliveries.mark_unknown(self.ledger, attempt.id, str(error), wait)
            self.connection.fail(error, sending=True)
            when = format_time(self.ledger.clock.now() + wait)
            log.warning("%s may have landed: %s It will be looked up at %s", what, error, when)
        else:
            self.connection.sent_uptime = self.ledger.clock.uptime()
            log.info("%s sent (%s): %s", what, receipt.url or receipt.id, _shown(attempt))
            with self.ledger.transaction():
                deliveries.sent(self.ledger, attempt.id, receipt)
                # Count the pause from the answer, not from the claim.
                routes.begin_pause(self.ledger, session.account.id, attempt.id, pause)
            self.connection.succeed()

    def _refused(self, attempt: Attempt, error: Refused) -> None:
        what = f"{self.connection.label}: post {attempt.post}"
        if isinstance(error, Duplicate) and attempt.doubted:
            deliveries.sent(self.ledger, attempt.id, None, "the service says that it has this post already")
            log.info("%s had landed after all", what)
        else:
            with self.ledger.transaction():
                deliveries.close(self.ledger, attempt.id, "refused", str(error))
                routes.cancel_pause(self.ledger, attempt.id)
            self.failure_count += 1
            log.warning("%s is refused: %s", what, error)
        self.connection.succeed()

    def _look_up(self, session: Session, attempt: Attempt) -> None:
        what = f"{self.connection.label}: post {attempt.post}"
        known = KnownIds(self.ledger, session.account.id)
        try:
            receipt = session.service.find(attempt.content, attempt.key, moment(attempt.doubted or 0), known)
        except ServiceError as error:
            self._incomplete(attempt, what, error)
            return
        if receipt:
            deliveries.sent(self.ledger, attempt.id, receipt)
            log.info("%s had landed (%s): %s", what, receipt.url or receipt.id, _shown(attempt))
            self.connection.succeed()
        else:
            deliveries.mark_not_found(self.ledger, attempt.id)
            log.info("%s did not land, so it may be sent again", what)

    def _incomplete(self, attempt: Attempt, what: str, error: ServiceError) -> None:
        """Count a failed look-up. One is tried only after connecting, so an outage counts for none."""
        why, wait = f"it could not be looked up: {explain(error)}", _BETWEEN_LOOKUPS * self._timeout
        if self.connection.note_read_error(error):
            deliveries.mark_unknown(self.ledger, attempt.id, why, wait)
        elif attempt.looks + 1 < MOST_LOOKUPS:
            deliveries.look_again(self.ledger, attempt.id, why, wait)
        else:
            deliveries.close(self.ledger, attempt.id, "held", why)
            self._report_held(what, why)
            return
        log.warning("%s: %s", what, why)

    def _report_held(self, what: str, why: str) -> None:
        self.failure_count += 1
        log.error("%s is held (%s). See if it is there, then run `rhapsode queue resolve`.", what, why)


def _shown(attempt: Attempt) -> str:
    """Logs are read by more people than a direct reply is."""
    return "(a direct reply)" if attempt.content.visibility == "direct" else attempt.content.text
