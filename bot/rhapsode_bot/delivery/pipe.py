"""One run of the pipe: its posts go into the ledger, and out at a steady pace."""

import logging
import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from rhapsode.errors import RhapsodeError, UsageError
from rhapsode_bot.clock import format_time
from rhapsode_bot.delivery.connection import Connection
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.delivery.sender import Sender
from rhapsode_bot.files.watched import Watched
from rhapsode_bot.ledger import Ledger, deliveries, posts, routes, runs
from rhapsode_bot.ledger.deliveries import PendingDelivery
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.ledger.runs import RESUME

_TRIES = 10  # Failures in a row before a service is left for `--resume`.
_TRIES_IF_NEVER_REACHED = 3
_LONGEST_SLEEP = 5.0  # Seconds. The queue commands may change what is left meanwhile.

log = logging.getLogger(__name__)


class Undelivered(RhapsodeError):
    """The run ended with a post that is not on every service."""


@dataclass(frozen=True)
class _Pace:
    ledger: Ledger
    every: float

    def next_delivery(self, route: Route) -> PendingDelivery | None:
        return deliveries.first_pending(self.ledger, route)

    def pause(self, delivery: PendingDelivery) -> float:
        return self.every


class Pipe(ExitStack):
    """Use it in a `with`, which holds the runs that it owns. Call `begin` or `resume`, then `deliver`."""

    def __init__(self, ledger: Ledger, settings: Watched[PostSettings], every: float) -> None:
        super().__init__()
        self.ledger, self.settings, self._pace = ledger, settings, _Pace(ledger, every)
        self.owner = ""
        self.connections: list[Connection] = []

    def connect(self, services: Sequence[str]) -> None:
        """Name the accounts and learn their limits. One that is down is tried again when its post is due."""
        self.owner = self.owner or runs.new_owner(self.ledger)
        self.connections = [
            Connection(self.ledger, Route(self.owner, name), self.settings.get()) for name in services
        ]
        for connection in self.connections:
            connection.keep_connected()

    def begin(self, texts: Sequence[str]) -> None:
        with runs.deciding(self.ledger):
            self.enter_context(runs.owning(self.ledger, self.owner))
            ended = runs.ended(self.ledger)
            with self.ledger.transaction():
                unsent = runs.set_aside(self.ledger, ended)
                for text in texts:
                    posts.enqueue(
                        self.ledger,
                        self.owner,
                        text,
                        [connection.route.service for connection in self.connections],
                    )
        if unsent:
            log.warning(
                "Set aside %d unsent posts of the previous run. Once this one is done, %s sends them.",
                unsent,
                RESUME,
            )
        log.info("Posts to send: %d.", len(texts))

    def resume(self, wanted: Sequence[str] = ()) -> bool:
        """Take over the last unfinished run, or else the one set aside. False if there is neither."""
        with runs.deciding(self.ledger):
            if not runs.ended(self.ledger):
                runs.bring_back(self.ledger)
            if not (ended := runs.ended(self.ledger)):
                return False
            self.owner = ended[-1]
            self.enter_context(runs.owning(self.ledger, self.owner))
        left = runs.services(self.ledger, self.owner)
        if not (chosen := [name for name in left if name in (wanted or left)]):
            raise UsageError(f"The last run has posts left only for {', '.join(left)}. Leave out --to.")
        self.connect(chosen)
        return True

    def deliver(self) -> None:
        """Send and settle everything. Raises Undelivered, at the end, if some post did not get through."""
        senders = [Sender(connection, self._pace) for connection in self.connections]
        try:
            self._send_all(senders)
        except KeyboardInterrupt:
            log.warning("Stopped. %s goes on with the unsent posts; new input sets them aside.", RESUME)
            raise
        self._report()

    def _send_all(self, senders: Sequence[Sender]) -> None:
        announced = 0.0
        while (wait := min(map(self._advance, senders), default=math.inf)) < math.inf:
            until = self.ledger.clock.now() + wait
            if wait > 2 and abs(until - announced) > 2:
                announced = until
                paced = any(abs(sender.until_send() - wait) < 2 for sender in senders) and self._pace.every
                why = ", to keep the account's posts apart. --every sets the pause." if paced else ""
                log.info("Waiting until %s%s", format_time(until), why)
            self.ledger.clock.sleep(min(wait, _LONGEST_SLEEP))

    def _advance(self, sender: Sender) -> float:
        connection = sender.connection
        connection.settings = self.settings.get()  # A run can last for days.
        connection.blocked_for()  # Mended credentials end a pause.
        if connection.paused or connection.failures >= (
            _TRIES if connection.reached else _TRIES_IF_NEVER_REACHED
        ):
            return math.inf
        account = routes.state(self.ledger, connection.route).account
        return sender.step() if runs.has_work(self.ledger, connection.route, account) else math.inf

    def _report(self) -> None:
        tally = runs.tally(self.ledger, self.owner)
        services = [connection.route.service for connection in self.connections]
        counts = {key: count for key, count in sorted(tally.items()) if key[0] in services}
        summary = ", ".join(f"{count} {state} on {service}" for (service, state), count in counts.items())
        states = {state for _, state in counts}
        if states & {"pending", "unknown"}:
            raise Undelivered(f"Not all was delivered: {summary}. Mend the cause above, then run {RESUME}.")
        if states & {"held", "refused"}:
            raise Undelivered(f"Not all was delivered: {summary}. See `rhapsode queue list --all`.")
        log.info("Done: %s.", summary)
