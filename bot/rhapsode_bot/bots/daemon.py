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
from rhapsode_bot.bots.heartbeat import Heartbeat
from rhapsode_bot.bots.replies import Listener
from rhapsode_bot.bots.workers import Step, Workers
from rhapsode_bot.config import Config, watch_config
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
        settings = watch_config(config.path)
        while _serve(settings, ledger, sleep) and _await_mending(settings, sleep):
            log.info("The config has changed, and is now in use.")
    log.info("Stopped.")


def run_once(config: Config, ledger: Ledger, sleep: Sleep) -> bool:
    """Post what is due, with no wait for a retry or a look-up. Returns whether all went well."""
    with _daemon_lock(ledger, "once"):
        ledger.verify()
        bots = _bots(config, ledger, partial(_is_current, watch_config(config.path), config))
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
    Heartbeat(config, ledger).step()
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


def _is_current(settings: Watched[Config], config: Config) -> bool:
    """Whether the file still holds this config. A broken one may have been meant to stop a post."""
    return settings.get() == config and not settings.trouble


def _await_mending(settings: Watched[Config], sleep: Sleep) -> bool:
    """Returns True once the config can be read, and False to stop."""
    logged = ""
    while settings.get() and settings.trouble:
        if settings.trouble != logged:
            logged = settings.trouble
            log.error("%s Nothing is sent until that is mended.", logged)
        if not sleep(_POLL):
            return False
    return True


def _bots(config: Config, ledger: Ledger, is_current: Callable[[], bool]) -> list[Bot]:
    for bot in config.bots.values():
        if not bot.post_to:
            log.info(
                '%s: rehearsing. To go live, add post_to = ["mastodon"] to %s', bot.name, config.path.name
            )
    return [Bot(ledger, bot, len(config.bots), is_current) for bot in config.bots.values()]


def _serve(settings: Watched[Config], ledger: Ledger, sleep: Sleep) -> bool:
    """Work under the present config. Returns True when it has changed or broken, and False to stop."""
    config = settings.get()
    is_current = partial(_is_current, settings, config)
    bots = _bots(config, ledger, is_current)
    workers = Workers()
    try:
        seen, drift = _change_stamp(config, ledger), _drift(ledger)
        _start_workers(workers, bots, Heartbeat(config, ledger))
        while sleep(_POLL):
            ledger.check_in_place()
            if not is_current():
                return True
            jump = _drift(ledger) - drift
            drift += jump
            if abs(jump) > CLOCK_SLACK:
                log.warning("The clock jumped by %+.0f s, or the host slept. No post is repeated.", jump)
            if (now := _change_stamp(config, ledger)) != seen or abs(jump) > CLOCK_SLACK:
                seen = now
                workers.wake()
        return False
    finally:
        workers.stop()


def _start_workers(workers: Workers, bots: Sequence[Bot], heartbeat: Heartbeat) -> None:
    """A thread for each service of each bot, one that opens the slots of all, and one for the heartbeat."""
    wakers = {
        bot: [
            workers.start([each.connection.keep_connected, *_reply_steps(bot, each.connection), each.step])
            for each in bot.senders
        ]
        for bot in bots
    }
    deadline = bots[0].ledger.clock.uptime() + _FIRST_CONNECT
    workers.start([partial(_step_bot, bot, wakers[bot], deadline) for bot in bots])
    if any(bot.config.heartbeat for bot in bots):
        workers.start([partial(_beat, heartbeat, bots)])


def _beat(heartbeat: Heartbeat, bots: Sequence[Bot]) -> float:
    """Until each bot has tried its accounts and its first slot, all would only seem to be well."""
    tried = all(bot.has_stepped and all(each.tried.is_set() for each in bot.connections) for bot in bots)
    return heartbeat.step() if tried else _POLL / 4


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
    """Differs once another program has changed the queue, the config, a model or the credentials."""
    version = None
    with suppress(LedgerError):  # The worker threads get the same error, and log it.
        version = ledger.version()
    files = stamp(config.path, *config.includes())  # Broken and mended between two checks, it held a post up.
    return (
        version,
        files,
        [(stamp(bot.credentials), model_at(bot.model).stamp()) for bot in config.bots.values()],
    )


def _drift(ledger: Ledger) -> float:
    """The wall clock less the monotonic one. It changes when the clock is set or the host sleeps."""
    return ledger.clock.now() - ledger.clock.uptime()
