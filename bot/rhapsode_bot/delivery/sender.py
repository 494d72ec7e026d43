"""Takes one owner's posts to one service, each exactly once. The only code that calls `Service.send`."""

import hashlib
import logging
import math
from typing import Protocol

from filelock import Timeout

from rhapsode_bot.clock import moment, spoken
from rhapsode_bot.ledger import deliveries, routes
from rhapsode_bot.ledger.deliveries import Attempt, Job, KnownIds
from rhapsode_bot.ledger.posts import State
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.logs import explain
from rhapsode_bot.delivery.connection import Contact, Link
from rhapsode_bot.services.base import Duplicate, NeedsOwner, Refused, ServiceError, TryLater, UnknownOutcome
from rhapsode_bot.delivery.post_settings import too_long

# In time-outs: how long a server may take to store a post late, and the wait between two look-ups.
SETTLING, _BETWEEN_LOOKS = 10, 1
# A look-up may take several pages, so on a server that fails one request in three, most are incomplete.
MOST_LOOKS = 30
_LOCK_POLL = 0.1  # Seconds.

log = logging.getLogger(__name__)


class Dispatcher(Protocol):
    """The owner's side: what goes next, and how fast."""

    def next_job(self, route: Route) -> Job | None: ...

    def pause(self, job: Job) -> float:
        """The seconds that it asks for between two posts on the account."""


class Courier:
    def __init__(self, link: Link, dispatcher: Dispatcher) -> None:
        self.link, self.dispatcher, self.ledger = link, dispatcher, link.ledger
        self.setbacks = 0  # Deliveries that it held, or could not make.

    @property
    def _timeout(self) -> float:
        return self.link.terms.timeout.total_seconds()

    def step(self) -> float:
        """Do one thing, if any is due. Returns the seconds until the next: 0 for at once, inf for none."""
        blocked = self.link.blocked_for()
        for post, service in deliveries.hold_stale(self.ledger):
            self._report_held(f"post {post} on {service}", "the attempt is over a day old")
        if blocked:
            return blocked
        if (wait := min(self.until_look_up(), self.until_send())) > 0:
            return wait
        if self.link.contact is None:
            self.link.connect()
            return 0.0
        account = hashlib.sha256(self.link.contact.account.id.encode()).hexdigest()[:16]
        try:
            with self.ledger.lock(f"account-{account}").acquire(blocking=False):
                self._act(self.link.contact)
        except Timeout:
            return _LOCK_POLL
        return 0.0

    def until_send(self) -> float:
        return self._until(self.dispatcher.next_job(self.link.route))

    def until_look_up(self) -> float:
        attempt = deliveries.first_unknown(self.ledger, self._account())
        return attempt.look_at - self.ledger.clock.now() if attempt else math.inf

    def _account(self) -> str:
        return routes.condition(self.ledger, self.link.route).account

    def _until(self, job: Job | None) -> float:
        if job is None:
            return math.inf
        allowed = routes.next_allowed(self.ledger, self._account(), self.dispatcher.pause(job))
        return max(job.ready, allowed) - self.ledger.clock.now()

    def _act(self, contact: Contact) -> None:
        """With the account's lock held. Another sender may have had it, so everything is read afresh."""
        if self.link.blocked_for() or self.link.contact is not contact:
            return
        attempt = deliveries.first_unknown(self.ledger, contact.account.id)
        if attempt and attempt.look_at <= self.ledger.clock.now():
            self._look_up(contact, attempt)
        elif (job := self.dispatcher.next_job(self.link.route)) and self._until(job) <= 0:
            self._deliver(contact, job)

    def _deliver(self, contact: Contact, job: Job) -> None:
        if objection := self._objection(contact, job):
            if deliveries.stop(self.ledger, job, *objection):
                self.setbacks += objection[0] == "refused"
                log.warning("%s: post %d is %s: %s", self.link.label, job.entry.id, *objection)
            return
        attempt = deliveries.claim(
            self.ledger,
            job,
            contact.account.id,
            self.link.terms.content(job.entry),
            contact.service.new_key(),
            # Should this process die, the request may yet have had its whole time-out.
            wait=(SETTLING + 1) * self._timeout,
            pause=self.dispatcher.pause(job),
        )
        if attempt:
            self._send(contact, attempt, self.dispatcher.pause(job))

    def _objection(self, contact: Contact, job: Job) -> tuple[State, str] | None:
        """The settings and the server's limit may have changed since the post was written down."""
        entry, content = job.entry, self.link.terms.content(job.entry)
        if earlier := deliveries.on_account(self.ledger, contact.account.id, entry.id):
            return "refused" if entry.chosen else "skipped", f"it repeats post {earlier} on this account"
        why = self.link.terms.guards().objection(entry.text) if entry.generated else None
        why = why or too_long(self.link.limit.reserving("", content.content_warning), content.text)
        return ("refused", f"it {why}") if why else None

    def _send(self, contact: Contact, attempt: Attempt, pause: float) -> None:
        what = f"{self.link.label}: post {attempt.post}"
        log.debug("%s is being sent", what)
        try:
            receipt = contact.service.send(attempt.content, attempt.key)
        except Refused as error:
            self._refused(attempt, error)
        except (TryLater, NeedsOwner) as error:
            with self.ledger.transaction():
                deliveries.release(self.ledger, attempt.id, str(error))
                self.link.fail(error, sending=True)
        except UnknownOutcome as error:
            wait = SETTLING * self._timeout
            deliveries.doubt(self.ledger, attempt.id, str(error), wait)
            self.link.fail(error, sending=True)
            when = spoken(self.ledger.clock.now() + wait)
            log.warning("%s may have landed: %s It will be looked up at %s", what, error, when)
        else:
            log.info("%s sent (%s): %s", what, receipt.url or receipt.id, _shown(attempt))
            with self.ledger.transaction():
                deliveries.sent(self.ledger, attempt.id, receipt)
                routes.begin_pause(self.ledger, contact.account.id, attempt.id, pause)  # From the answer.
            self.link.succeed()

    def _refused(self, attempt: Attempt, error: Refused) -> None:
        what = f"{self.link.label}: post {attempt.post}"
        if isinstance(error, Duplicate) and attempt.doubted:
            deliveries.sent(self.ledger, attempt.id, None, "the service says that it has this post already")
            log.info("%s had landed after all", what)
        else:
            with self.ledger.transaction():
                deliveries.close(self.ledger, attempt.id, "refused", str(error))
                routes.cancel_pause(self.ledger, attempt.id)
            self.setbacks += 1
            log.warning("%s is refused: %s", what, error)
        self.link.succeed()

    def _look_up(self, contact: Contact, attempt: Attempt) -> None:
        what = f"{self.link.label}: post {attempt.post}"
        known = KnownIds(self.ledger, contact.account.id)
        try:
            receipt = contact.service.find(attempt.content, attempt.key, moment(attempt.doubted or 0), known)
        except ServiceError as error:
            self._incomplete(attempt, what, error)
            return
        if receipt:
            deliveries.sent(self.ledger, attempt.id, receipt)
            log.info("%s had landed (%s): %s", what, receipt.url or receipt.id, _shown(attempt))
            self.link.succeed()
        else:
            deliveries.absent(self.ledger, attempt.id)
            log.info("%s did not land, so it may be sent again", what)

    def _incomplete(self, attempt: Attempt, what: str, error: ServiceError) -> None:
        """Only a server that is up is asked, so an outage uses up none of the looks."""
        why, wait = f"it could not be looked up: {explain(error)}", _BETWEEN_LOOKS * self._timeout
        if self.link.stumble(error):
            deliveries.doubt(self.ledger, attempt.id, why, wait)
        elif attempt.looks + 1 < MOST_LOOKS:
            deliveries.look_again(self.ledger, attempt.id, why, wait)
        else:
            deliveries.close(self.ledger, attempt.id, "held", why)
            self._report_held(what, why)
            return
        log.warning("%s: %s", what, why)

    def _report_held(self, what: str, why: str) -> None:
        self.setbacks += 1
        log.error("%s is held (%s). See if it is there, then run `rhapsode queue resolve`.", what, why)


def _shown(attempt: Attempt) -> str:
    """Logs are read by more people than a direct reply is."""
    return "(a direct reply)" if attempt.content.visibility == "direct" else attempt.content.text
