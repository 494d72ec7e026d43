"""One run of the pipe: its posts go into the ledger, and out at a steady pace."""

import logging
import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from rhapsode.errors import RhapsodeError, UsageError
from rhapsode_bot.clock import spoken
from rhapsode_bot.delivery.sender import Courier
from rhapsode_bot.ledger import Ledger, deliveries, posts, routes, runs
from rhapsode_bot.ledger.deliveries import Job
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.ledger.runs import RESUME
from rhapsode_bot.delivery.connection import Link
from rhapsode_bot.delivery.post_settings import Terms
from rhapsode_bot.files.watched import Watched

# Failures in a row before a service is left for `--resume`: one that never answered, and one that did.
_STRANGER_TRIES, _TRIES = 3, 10
_LONGEST_SLEEP = 5.0  # Seconds. The queue commands may change what is left meanwhile.

log = logging.getLogger(__name__)


class Undelivered(RhapsodeError):
    """The run ended with a post that is not on every service."""


@dataclass(frozen=True)
class _Pace:
    ledger: Ledger
    every: float

    def next_job(self, route: Route) -> Job | None:
        return deliveries.first_pending(self.ledger, route)

    def pause(self, job: Job) -> float:
        return self.every


class Pipe(ExitStack):
    """Use it in a `with`, which holds the runs that it owns. Call `begin` or `resume`, then `deliver`."""

    def __init__(self, ledger: Ledger, terms: Watched[Terms], every: float) -> None:
        super().__init__()
        self.ledger, self.terms, self._pace = ledger, terms, _Pace(ledger, every)
        self.owner = ""
        self.links: list[Link] = []

    def connect(self, services: Sequence[str]) -> None:
        """Name the accounts and learn their limits. One that is down is tried again when its post is due."""
        self.owner = self.owner or runs.new_owner(self.ledger)
        self.links = [Link(self.ledger, Route(self.owner, name), self.terms.get()) for name in services]
        for link in self.links:
            link.keep_contact()

    def begin(self, texts: Sequence[str]) -> None:
        with runs.deciding(self.ledger):
            self.enter_context(runs.owning(self.ledger, self.owner))
            ended = runs.ended(self.ledger)
            with self.ledger.transaction():
                unsent = runs.set_aside(self.ledger, ended)
                for text in texts:
                    posts.enqueue(self.ledger, self.owner, text, [link.route.service for link in self.links])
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
        couriers = [Courier(link, self._pace) for link in self.links]
        try:
            self._keep_going(couriers)
        except KeyboardInterrupt:
            log.warning("Stopped. %s goes on with the unsent posts; new input sets them aside.", RESUME)
            raise
        self._account_for_all()

    def _keep_going(self, couriers: Sequence[Courier]) -> None:
        announced = 0.0
        while (wait := min(map(self._advance, couriers), default=math.inf)) < math.inf:
            until = self.ledger.clock.now() + wait
            if wait > 2 and abs(until - announced) > 2:
                announced = until
                paced = any(abs(courier.until_send() - wait) < 2 for courier in couriers) and self._pace.every
                why = ", to keep the account's posts apart. --every sets the pause." if paced else ""
                log.info("Waiting until %s%s", spoken(until), why)
            self.ledger.clock.sleep(min(wait, _LONGEST_SLEEP))

    def _advance(self, courier: Courier) -> float:
        link = courier.link
        link.terms = self.terms.get()  # A run can last for days.
        link.blocked_for()  # Mended credentials end a pause.
        if link.paused or link.failures >= (_TRIES if link.reached else _STRANGER_TRIES):
            return math.inf
        account = routes.condition(self.ledger, link.route).account
        return courier.step() if runs.has_work(self.ledger, link.route, account) else math.inf

    def _account_for_all(self) -> None:
        tally = runs.tally(self.ledger, self.owner)
        services = [link.route.service for link in self.links]
        counts = {key: count for key, count in sorted(tally.items()) if key[0] in services}
        summary = ", ".join(f"{count} {state} on {service}" for (service, state), count in counts.items())
        states = {state for _, state in counts}
        if states & {"pending", "unknown"}:
            raise Undelivered(f"Not all was delivered: {summary}. Mend the cause above, then run {RESUME}.")
        if states & {"held", "refused"}:
            raise Undelivered(f"Not all was delivered: {summary}. See `rhapsode queue list --all`.")
        log.info("Done: %s.", summary)
