"""Runs the bots of one folder: until it is told to stop, or for as long as something is due."""

import logging
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from filelock import Timeout

from rhapsode.errors import RhapsodeError, SetupError
from rhapsode_bot.bots import generate as voice
from rhapsode_bot.bots.bot import ACCOUNT_PAUSE, Bot
from rhapsode_bot.config import Config, load_config
from rhapsode_bot.ledger import Ledger, LedgerError, routes
from rhapsode_bot.ledger.database import CLOCK_SLACK, DAEMON
from rhapsode_bot.bots.replies import Listener
from rhapsode_bot.delivery.connection import Link
from rhapsode_bot.files.watched import Watched, stamp
from rhapsode_bot.bots.workers import Crew, Step

Rest = Callable[[float], bool]  # Sleeps so many seconds. Returns False, early, once it is time to stop.

_GLANCE = 1.0  # Seconds between two glances at the files and the clock.
_FIRST_CONTACT = 3.0  # Seconds that the first post waits for a server to name its limit.

log = logging.getLogger(__name__)


def check_models(config: Config) -> None:
    """Refuse to start with no model at all. One bot's broken model does not stop the others."""
    troubles = []
    for bot in config.bots.values():
        try:
            voice.model_at(bot.model).get()
        except RhapsodeError as error:
            troubles.append(error)
    if len(troubles) == len(config.bots):
        raise troubles[0]


def run(config: Config, ledger: Ledger, rest: Rest) -> None:
    with _alone(ledger, "daemon"):
        ledger.verify()
        settings = Watched(partial(load_config, config.path), config.path)
        while _serve(settings, ledger, rest):
            log.info("The config has changed, and is now in use.")
    log.info("Stopped.")


def run_once(config: Config, ledger: Ledger, rest: Rest) -> bool:
    """Post what is due, with no wait for a retry or a look-up. Returns whether all went well."""
    with _alone(ledger, "once"):
        bots = _bots(config, ledger)
        for bot in bots:
            wanted = bot.wants_text()
            for link in bot.links:
                if wanted or routes.condition(ledger, link.route).trouble:
                    link.keep_contact()
            bot.step(once=True)
            for step in (step for link in bot.links for step in _listening(bot, link)):
                while step() <= 0:
                    pass
        couriers = [courier for bot in bots for courier in bot.couriers]
        while True:
            going = [courier for courier in couriers if not courier.link.failures]
            wait = min([courier.step() for courier in going], default=math.inf)
            # The pause between two bots on one account is waited out, or the second would never post.
            paced = (max(courier.until_send(), courier.link.blocked_for()) for courier in going)
            if (wait > 0 and min(paced, default=math.inf) > ACCOUNT_PAUSE) or not rest(wait):
                break
    return not any(bot.setbacks for bot in bots) and not any(c.setbacks or c.link.failures for c in couriers)


@contextmanager
def _alone(ledger: Ledger, manner: str) -> Iterator[None]:
    try:
        held = ledger.lock(DAEMON).acquire(timeout=0.5)  # `status` takes it for an instant.
    except Timeout:
        raise SetupError(
            f"A daemon is already running in {ledger.path.parent}. Stop it first, or see `rhapsode status`."
        ) from None
    with held:
        ledger.note("manner", manner)
        yield


def _bots(config: Config, ledger: Ledger) -> list[Bot]:
    for bot in config.bots.values():
        if not bot.post_to:
            log.info(
                '%s: rehearsing. To go live, add post_to = ["mastodon"] to %s', bot.name, config.path.name
            )
    return [Bot(ledger, bot, len(config.bots)) for bot in config.bots.values()]


def _serve(settings: Watched[Config], ledger: Ledger, rest: Rest) -> bool:
    """Work under the present config. Returns True when there is a new one, and False to stop."""
    config, trouble = settings.get(), ""
    bots, crew = _bots(config, ledger), Crew()
    try:
        seen, drift = _glance(config, ledger), _drift(ledger)
        _staff(crew, bots)
        while rest(_GLANCE):
            ledger.check_in_place()
            if settings.get() != config:
                return True
            if settings.trouble not in ("", trouble):
                log.error("%s The old config stays in use.", settings.trouble)
            trouble, jump = settings.trouble, _drift(ledger) - drift
            drift += jump
            if abs(jump) > CLOCK_SLACK:
                log.warning("The clock jumped by %+.0f s, or the host slept. No post is repeated.", jump)
            if (now := _glance(config, ledger)) != seen or abs(jump) > CLOCK_SLACK:
                seen = now
                crew.wake()
        return False
    finally:
        crew.dismiss()


def _staff(crew: Crew, bots: Sequence[Bot]) -> None:
    """A thread for each service of each bot, and one that opens the slots of all."""
    wakers = {
        bot: [
            crew.hire([each.link.keep_contact, *_listening(bot, each.link), each.step])
            for each in bot.couriers
        ]
        for bot in bots
    }
    deadline = bots[0].ledger.clock.uptime() + _FIRST_CONTACT
    crew.hire([partial(_tend, bot, wakers[bot], deadline) for bot in bots])


def _tend(bot: Bot, couriers: Sequence[threading.Event], deadline: float) -> float:
    for link in bot.links:
        link.tried.wait(max(0.0, deadline - bot.ledger.clock.uptime()))
    try:
        return bot.step()
    finally:
        for waker in couriers:
            waker.set()


def _listening(bot: Bot, link: Link) -> list[Step]:
    return [Listener(bot, link).step] if bot.config.replies else []


def _glance(config: Config, ledger: Ledger) -> object:
    """Differs once another program has changed the queue, a model or the credentials."""
    version = None
    with suppress(LedgerError):  # The threads meet it too, and say so.
        version = ledger.version()
    return version, [
        (stamp(bot.credentials), voice.model_at(bot.model).stamp()) for bot in config.bots.values()
    ]


def _drift(ledger: Ledger) -> float:
    return ledger.clock.now() - ledger.clock.uptime()
