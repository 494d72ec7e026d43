"""Runs the bots of one folder: until it is told to stop, or for as long as something is due."""

import logging
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from filelock import Timeout

from rhapsode.errors import RhapsodeError, SetupError
from rhapsode_bot.bots.bot import ACCOUNT_PAUSE, Bot
from rhapsode_bot.bots.generate import model_at
from rhapsode_bot.bots.replies import Listener
from rhapsode_bot.bots.workers import Step, Workers
from rhapsode_bot.config import Config, load_config
from rhapsode_bot.delivery.connection import Connection
from rhapsode_bot.files.watched import Watched, stamp
from rhapsode_bot.ledger import Ledger, LedgerError, routes
from rhapsode_bot.ledger.database import CLOCK_SLACK, DAEMON

Sleep = Callable[[float], bool]  # Sleeps so many seconds. Returns False, early, once it is time to stop.

_POLL = 1.0  # Seconds between two checks of the files and the clock.
_FIRST_CONNECT = 3.0  # Seconds that the first post waits for a server to name its limit.

log = logging.getLogger(__name__)


def check_models(config: Config) -> None:
    """Refuse to start with no model at all. One bot's broken model does not stop the others."""
    troubles = []
    for bot in config.bots.values():
        try:
            model_at(bot.model).get()
        except RhapsodeError as error:
            troubles.append(error)
    if len(troubles) == len(config.bots):
        raise troubles[0]


def run(config: Config, ledger: Ledger, sleep: Sleep) -> None:
    with _daemon_lock(ledger, "daemon"):
        ledger.verify()
        settings = Watched(partial(load_config, config.path), config.path)
        while _serve(settings, ledger, sleep):
            log.info("The config has changed, and is now in use.")
    log.info("Stopped.")


def run_once(config: Config, ledger: Ledger, sleep: Sleep) -> bool:
    """Post what is due, with no wait for a retry or a look-up. Returns whether all went well."""
    with _daemon_lock(ledger, "once"):
        bots = _bots(config, ledger)
        for bot in bots:
            wanted = bot.wants_text()
            for connection in bot.connections:
                if wanted or routes.state(ledger, connection.route).trouble:
                    connection.keep_connected()
            bot.step(once=True)
            for step in (step for connection in bot.connections for step in _reply_steps(bot, connection)):
                while step() <= 0:
                    pass
        senders = [sender for bot in bots for sender in bot.senders]
        while True:
            working = [sender for sender in senders if not sender.connection.failures]
            wait = min([sender.step() for sender in working], default=math.inf)
            # The pause between two bots on one account is waited out, or the second would never post.
            paced = (max(sender.until_send(), sender.connection.blocked_for()) for sender in working)
            if (wait > 0 and min(paced, default=math.inf) > ACCOUNT_PAUSE) or not sleep(wait):
                break
    return not any(bot.failure_count for bot in bots) and not any(
        c.failure_count or c.connection.failures for c in senders
    )


@contextmanager
def _daemon_lock(ledger: Ledger, mode: str) -> Iterator[None]:
    try:
        held = ledger.lock(DAEMON).acquire(timeout=0.5)  # `status` takes it for an instant.
    except Timeout:
        raise SetupError(
            f"A daemon is already running in {ledger.path.parent}. Stop it first, or see `rhapsode status`."
        ) from None
    with held:
        ledger.note("manner", mode)
        yield


def _bots(config: Config, ledger: Ledger) -> list[Bot]:
    for bot in config.bots.values():
        if not bot.post_to:
            log.info(
                '%s: rehearsing. To go live, add post_to = ["mastodon"] to %s', bot.name, config.path.name
            )
    return [Bot(ledger, bot, len(config.bots)) for bot in config.bots.values()]


def _serve(settings: Watched[Config], ledger: Ledger, sleep: Sleep) -> bool:
    """Work under the present config. Returns True when there is a new one, and False to stop."""
    config, trouble = settings.get(), ""
    bots = _bots(config, ledger)
    workers = Workers()
    try:
        seen, drift = _change_stamp(config, ledger), _drift(ledger)
        _start_workers(workers, bots)
        while sleep(_POLL):
            ledger.check_in_place()
            if settings.get() != config:
                return True
            if settings.trouble not in ("", trouble):
                log.error("%s The old config stays in use.", settings.trouble)
            trouble, jump = settings.trouble, _drift(ledger) - drift
            drift += jump
            if abs(jump) > CLOCK_SLACK:
                log.warning("The clock jumped by %+.0f s, or the host slept. No post is repeated.", jump)
            if (now := _change_stamp(config, ledger)) != seen or abs(jump) > CLOCK_SLACK:
                seen = now
                workers.wake()
        return False
    finally:
        workers.stop()


def _start_workers(workers: Workers, bots: Sequence[Bot]) -> None:
    """A thread for each service of each bot, and one that opens the slots of all."""
    wakers = {
        bot: [
            workers.start([each.connection.keep_connected, *_reply_steps(bot, each.connection), each.step])
            for each in bot.senders
        ]
        for bot in bots
    }
    deadline = bots[0].ledger.clock.uptime() + _FIRST_CONNECT
    workers.start([partial(_step_bot, bot, wakers[bot], deadline) for bot in bots])


def _step_bot(bot: Bot, wakers: Sequence[threading.Event], deadline: float) -> float:
    for connection in bot.connections:
        connection.tried.wait(max(0.0, deadline - bot.ledger.clock.uptime()))
    try:
        return bot.step()
    finally:
        for waker in wakers:
            waker.set()


def _reply_steps(bot: Bot, connection: Connection) -> list[Step]:
    return [Listener(bot, connection).step] if bot.config.replies else []


def _change_stamp(config: Config, ledger: Ledger) -> object:
    """Differs once another program has changed the queue, a model or the credentials."""
    version = None
    with suppress(LedgerError):  # The worker threads get the same error, and log it.
        version = ledger.version()
    return version, [(stamp(bot.credentials), model_at(bot.model).stamp()) for bot in config.bots.values()]


def _drift(ledger: Ledger) -> float:
    """The wall clock less the monotonic one. It changes when the clock is set or the host sleeps."""
    return ledger.clock.now() - ledger.clock.uptime()
