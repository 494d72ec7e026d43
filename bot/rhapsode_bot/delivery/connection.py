"""One owner's connection to one service: making it, backing off, pausing, and coming back."""

import logging
import math
import threading
from collections.abc import Callable
from typing import NamedTuple

from rhapsode.errors import RhapsodeError
from rhapsode_bot import services
from rhapsode_bot.clock import DAY, format_time
from rhapsode_bot.credentials import read_credentials
from rhapsode_bot.delivery.latest import Unrecorded, read_latest
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.files.watched import stamp
from rhapsode_bot.ledger import Ledger, LedgerError, routes
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.logs import explain
from rhapsode_bot.services.base import Account, Service, TryLater, UnknownOutcome

# In time-outs, each 30 s by default.
_FIRST_BACK_OFF = 0.1
_LONGEST_BACK_OFF = 30
_PAUSE = 120  # For a service that needs its owner.

log = logging.getLogger(__name__)


def back_off(error: Exception, failures: int) -> float:
    """How many time-outs to wait after so many failures in a row, of which this was the last."""
    if not isinstance(error, TryLater | UnknownOutcome):
        return _PAUSE
    return min(_FIRST_BACK_OFF * 2.0 ** min(failures - 1, 20), _LONGEST_BACK_OFF)


class Session(NamedTuple):
    """A service that has just said whose account this is."""

    service: Service
    account: Account


class Connection:
    def __init__(
        self,
        ledger: Ledger,
        route: Route,
        settings: PostSettings,
        was_due: Callable[[float], bool] = lambda _: True,
    ) -> None:
        """`was_due` says whether the owner had a post to make at that time, as far as the ledger knows."""
        self.ledger, self.route, self.settings = ledger, route, settings
        self.label = f"{route.owner.removeprefix('bot:')} {route.service}"
        self.session: Session | None = None
        self.limit = services.LIMITS[route.service]  # The account's own, once it has answered.
        self.tried = threading.Event()  # Set after the first try to connect, however it ended.
        self.reached = False
        self.unrecorded = Unrecorded()  # Read once, before anything is sent.
        self.sent_uptime = -math.inf  # Of this process's last post.
        self._was_due = was_due
        self.failures = 0  # In a row.
        self.paused = False
        self._sending_failed = False
        self._retry_uptime = 0.0
        self._keys = stamp(settings.credentials)

    def blocked_for(self) -> float:
        """Seconds until the service may be called again. New credentials end a pause at once."""
        if (keys := stamp(self.settings.credentials)) != self._keys:
            self._keys, self.session, self.reached = keys, None, False
            self._forget_failures()
        now = self.ledger.now()
        limited = routes.state(self.ledger, self.route).limited_until - now
        return max(limited, self._retry_uptime - self.ledger.clock.uptime(), 0.0)

    def keep_connected(self) -> float:
        """Connect even with nothing to send, so that `status` knows before a slot whether the keys work.

        Returns the seconds until the next try.
        """
        if not (blocked := self.blocked_for()) and self.session is None:
            self.connect()
        self.tried.set()  # Or a stored rate limit has answered for the service.
        return math.inf if self.session else blocked

    def connect(self) -> None:
        """Ask whose account this is. It also proves that the server is up, at no risk of a post."""
        try:
            credentials = read_credentials(self.settings.credentials)
            service = services.connect(self.route.service, credentials, self.settings.timeout)
            account = service.account()
            routes.connected(self.ledger, self.route, account)
            if not self.reached:
                self.limit = service.limit()
                self.unrecorded = read_latest(self.ledger, self.route, service, self._was_due)
        except LedgerError:
            raise
        except (RhapsodeError, OSError) as error:
            self.fail(error)
            return
        finally:
            self.tried.set()
        if not self.reached:
            log.info("%s: the account is %s", self.label, account.name)
        self.session, self.reached = Session(service, account), True
        if not self._sending_failed:  # A server may well answer this and still turn posts away.
            self.succeed()

    def fail(self, error: Exception, *, sending: bool = False) -> None:
        self.failures += 1
        self.paused = not isinstance(error, TryLater | UnknownOutcome)
        self._sending_failed |= sending
        wait = back_off(error, self.failures) * self.settings.timeout.total_seconds()
        self._retry_uptime = self.ledger.clock.uptime() + wait
        # Reconnecting would not show that a paused account can post again, and X charges for the read.
        if not (sending and self.paused):
            self.note_read_error(error)
        routes.failed(self.ledger, self.route, explain(error), paused=self.paused)
        if self.paused:
            log.error("%s: paused: %s", self.label, explain(error))
        elif not isinstance(error, UnknownOutcome):
            again = format_time(self.ledger.clock.now() + self.blocked_for())
            log.warning("%s: %s Next try at %s", self.label, explain(error), again)

    def note_read_error(self, error: Exception) -> bool:
        """Record a rate limit and return True, or else drop the session and return False.

        Nothing is sent until a new session is made, so an outage leaves posts pending rather than unknown.
        """
        if isinstance(error, TryLater) and error.retry_at:
            until = min(error.retry_at.timestamp(), self.ledger.clock.now() + DAY)
            routes.limited(self.ledger, self.route, until)
            return True
        self.session = None
        return False

    def succeed(self) -> None:
        self._forget_failures()
        routes.note_answer(self.ledger, self.route)
        if routes.recovered(self.ledger, self.route):
            log.info("%s: working again", self.label)

    def _forget_failures(self) -> None:
        self.failures, self.paused, self._sending_failed, self._retry_uptime = 0, False, False, 0.0
