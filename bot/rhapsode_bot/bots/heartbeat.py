"""Fetches the owner's address while nothing needs them, so that silence there raises the alarm."""

import logging
import math
from functools import partial

from rhapsode_bot.bots.health import check_health
from rhapsode_bot.config import Config
from rhapsode_bot.ledger import Ledger
from rhapsode_bot.services.base import ServiceError
from rhapsode_bot.services.http.session import ServiceSession, server_address

_EVERY = 2  # Time-outs.

log = logging.getLogger(__name__)


class Heartbeat:
    def __init__(self, config: Config, ledger: Ledger) -> None:
        self._config = config
        self._ledger = ledger
        self._timeouts = {bot.heartbeat: bot.timeout for bot in config.bots.values() if bot.heartbeat}
        self._troubles: dict[str, str] = {}  # By address, so that one that lasts is logged once.
        self._next_uptime = -math.inf

    def step(self) -> float:
        """Returns the seconds until the next beat."""
        if not self._timeouts:
            return math.inf
        if (wait := self._next_uptime - self._ledger.clock.uptime()) > 0:
            return wait
        wait = _EVERY * min(self._timeouts.values()).total_seconds()
        problems = check_health(self._config, self._ledger).problems
        for address in self._timeouts:
            trouble = f"is held back: {problems[0]}" if problems else self._fetch(address)
            if trouble != self._troubles.get(address, ""):
                log.log(
                    logging.WARNING if trouble else logging.INFO, "The heartbeat %s", trouble or "is back."
                )
            self._troubles[address] = trouble
        self._next_uptime = self._ledger.clock.uptime() + wait
        return wait

    def _fetch(self, address: str) -> str:
        """What went wrong, if anything. No part of the address is named, nor the server's words quoted."""
        session = ServiceSession("heartbeat", server_address(address, "heartbeat"), self._timeouts[address])
        try:
            session.call(partial(session.get, address), lambda _: None)
        except ServiceError:
            what = f"answered {session.response.status}" if session.response else "did not answer"
            return f"failed: its server {what}. Check the address."
        return ""
