"""One run of the pipe: its posts go into the ledger, and out at a steady pace."""

import logging
import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rhapsode.errors import RhapsodeError, SetupError, UsageError
from rhapsode_bot.clock import format_time, moment
from rhapsode_bot.config import BotConfig, watch_config
from rhapsode_bot.delivery.connection import Connection
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.delivery.sender import Sender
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


class PipeConfig:
    """The bot whose settings the pipe obeys, as the config is now. A run can last for days."""

    def __init__(self, path: Path, name: str | None, *, required: bool) -> None:
        self.folder = path.parent
        self._path = path
        self._name = name
        self._required = required
        self._config = watch_config(path)

    def bot(self) -> BotConfig | None:
        """None if there has never been a config. Raises a RhapsodeError while it is broken or gone."""
        self._required |= self._path.exists()
        if not self._required:
            return None
        config = self._config.get()
        if self._config.trouble:
            raise SetupError(self._config.trouble)
        return config.bot(self._name)

    def settings(self) -> PostSettings:
        return PostSettings.of(self.bot(), self.folder)


class Pipe(ExitStack):
    """Use it in a `with`, which holds the runs that it owns. Call `begin` or `resume`, then `deliver`."""

    def __init__(self, ledger: Ledger, config: PipeConfig, every: float) -> None:
        super().__init__()
        self.ledger = ledger
        self.owner = ""
        self.connections: list[Connection] = []
        self._config = config
        self._every = every
        self._bot = config.bot()
        self._trouble = ""  # With the config.

    def next_delivery(self, route: Route) -> PendingDelivery | None:
        if (delivery := deliveries.first_pending(self.ledger, route)) is None:
            return None
        now = self.ledger.clock.now()
        (connection,) = (each for each in self.connections if each.route == route)
        ready = max(
            (routes.state(self.ledger, route).found_post or -math.inf) + self._every,
            # By the clock that never jumps, too.
            now + connection.sent_uptime + self._every - self.ledger.clock.uptime(),
            delivery.ready,
            now,
        )
        if self._bot:
            quiet_until = self._bot.schedule.after_quiet_hours(moment(ready))
            ready = quiet_until.timestamp() if quiet_until > moment(ready) else ready
        return replace(delivery, ready=ready)

    def pause(self, delivery: PendingDelivery) -> float:
        return self._every

    def connect(self, services: Sequence[str]) -> None:
        """Name the accounts and learn their limits. One that is down is tried again when its post is due."""
        self.owner = self.owner or runs.new_owner(self.ledger)
        self.connections = [
            Connection(self.ledger, Route(self.owner, name), self._config.settings()) for name in services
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
        senders = [Sender(connection, self) for connection in self.connections]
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
                paced = any(abs(sender.until_send() - wait) < 2 for sender in senders)
                log.info("Waiting until %s%s", format_time(until), self._why_wait(until) if paced else "")
            self.ledger.clock.sleep(min(wait, _LONGEST_SLEEP))

    def _why_wait(self, until: float) -> str:
        if self._bot and self._bot.schedule.is_quiet(moment(until - 2)):
            return ", when the quiet hours end."
        return ", to keep the account's posts apart. --every sets the pause." if self._every else ""

    def _follow_config(self) -> bool:
        """Take up the config as it is now. False while it is broken."""
        try:
            self._bot = self._config.bot()
        except RhapsodeError as error:
            if str(error) != self._trouble:
                log.error("%s Nothing is sent until that is mended.", error)
            self._trouble = str(error)
            return False
        self._trouble = ""
        for connection in self.connections:
            connection.settings = PostSettings.of(self._bot, self._config.folder)
        if self._bot and self._bot.reviews_posts:
            for post in runs.hand_over(self.ledger, self.owner, posts.owner_of(self._bot.name)):
                log.info("Post %d now waits for review: see `rhapsode queue list`.", post)
        return True

    def _advance(self, sender: Sender) -> float:
        connection = sender.connection
        if not self._follow_config():  # It may be mended before the next post is due.
            return wait if (wait := sender.until_send()) > 0 else math.inf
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
        log.info("Done: %s.", summary or "nothing was sent")
