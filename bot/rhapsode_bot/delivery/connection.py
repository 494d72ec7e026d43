"""One owner's connection to one service: making it, backing off, pausing, and coming back."""

import logging
import math
import threading
from typing import NamedTuple

from rhapsode.errors import RhapsodeError
from rhapsode_bot import services
from rhapsode_bot.clock import DAY, spoken
from rhapsode_bot.credentials import read_credentials
from rhapsode_bot.ledger import Ledger, routes
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.logs import explain
from rhapsode_bot.services.base import Account, Service, TryLater, UnknownOutcome
from rhapsode_bot.delivery.post_settings import Terms
from rhapsode_bot.files.watched import stamp

# In time-outs. By default that is 3 seconds, doubling up to 15 minutes; and an hour.
_FIRST_BACK_OFF, _LONGEST_BACK_OFF, _PAUSE = 0.1, 30, 120

log = logging.getLogger(__name__)


class Contact(NamedTuple):
    service: Service
    account: Account


class Link:
    def __init__(self, ledger: Ledger, route: Route, terms: Terms) -> None:
        self.ledger, self.route, self.terms = ledger, route, terms
        self.label = f"{route.owner.removeprefix('bot:')} {route.service}"
        self.contact: Contact | None = None
        self.limit = services.provider(route.service).limit  # The account's own, once it has answered.
        self.tried = threading.Event()  # Set after the first try at contact, however it ended.
        self.reached = False
        self.failures = 0  # In a row.
        self.paused = False
        self._sending_failed = False
        self._retry_uptime = 0.0
        self._keys = stamp(terms.credentials)

    def blocked_for(self) -> float:
        """Seconds until the service may be called again. New credentials end a pause at once."""
        if (keys := stamp(self.terms.credentials)) != self._keys:
            self._keys, self.contact, self.reached = keys, None, False
            self._forget_failures()
        now = self.ledger.now()
        limited = routes.condition(self.ledger, self.route).limited_until - now
        return max(limited, self._retry_uptime - self.ledger.clock.uptime(), 0.0)

    def keep_contact(self) -> float:
        """Connect with nothing to send, so that bad credentials show, and mended ones too, before a slot.

        Returns the seconds until the next try.
        """
        if not (blocked := self.blocked_for()) and self.contact is None:
            self.connect()
        return math.inf if self.contact else blocked

    def connect(self) -> None:
        """Ask whose account this is. It also proves that the server is up, at no risk of a post."""
        try:
            credentials = read_credentials(self.terms.credentials)
            service = services.connect(self.route.service, credentials, self.terms.timeout)
            account = service.account()
            if not self.reached:
                self.limit = service.limit()
        except (RhapsodeError, OSError) as error:
            self.fail(error)
            return
        finally:
            self.tried.set()
        routes.connected(self.ledger, self.route, account)
        if not self.reached:
            log.info("%s: the account is %s", self.label, account.name)
        self.contact, self.reached = Contact(service, account), True
        if not self._sending_failed:  # A server may well answer this and still turn posts away.
            self.succeed()

    def fail(self, error: Exception, *, sending: bool = False) -> None:
        self.failures += 1
        self.paused = not isinstance(error, TryLater | UnknownOutcome)
        self._sending_failed |= sending
        back_off = min(_FIRST_BACK_OFF * 2 ** min(self.failures - 1, 20), _LONGEST_BACK_OFF)
        wait = (_PAUSE if self.paused else back_off) * self.terms.timeout.total_seconds()
        self._retry_uptime = self.ledger.clock.uptime() + wait
        if not (sending and self.paused):  # Only a post can end that pause, and X charges for a read.
            self.stumble(error)
        routes.failed(self.ledger, self.route, explain(error), paused=self.paused)
        if self.paused:
            log.error("%s: paused: %s", self.label, explain(error))
        elif not isinstance(error, UnknownOutcome):
            again = spoken(self.ledger.clock.now() + self.blocked_for())
            log.warning("%s: %s Next try at %s", self.label, explain(error), again)

    def stumble(self, error: Exception) -> bool:
        """Honour a rate limit, and return True. After any other failure, prove the server before using it.

        So an outage leaves posts pending, where trying each would leave them all unknown.
        """
        if isinstance(error, TryLater) and error.retry_at:
            until = min(error.retry_at.timestamp(), self.ledger.clock.now() + DAY)
            routes.limited(self.ledger, self.route, until)
            return True
        self.contact = None
        return False

    def succeed(self) -> None:
        self._forget_failures()
        if routes.recovered(self.ledger, self.route):
            log.info("%s: working again", self.label)

    def _forget_failures(self) -> None:
        self.failures, self.paused, self._sending_failed, self._retry_uptime = 0, False, False, 0.0
