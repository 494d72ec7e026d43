"""Which mentions were dealt with, and how. It is kept by account, so two bots never answer the same one."""

from typing import Literal

from rhapsode_bot.ledger.database import Ledger
from rhapsode_bot.services.base import Mention

Outcome = Literal["answered", "ignored", "stop"]


def record(ledger: Ledger, account: str, mention: Mention, outcome: Outcome) -> bool:
    """Returns False if the mention had been dealt with already."""
    return bool(
        ledger.change(
            "INSERT OR IGNORE INTO mentions VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
            *(account, mention.id, mention.author_id, mention.thread, ledger.clock.now(), outcome),
        )
    )


def is_known(ledger: Ledger, account: str, mention: Mention) -> bool:
    return bool(ledger.rows("SELECT 1 FROM mentions WHERE account = ? AND id = ?", account, mention.id))


def said_stop(ledger: Ledger, account: str, author: str) -> bool:
    sql = "SELECT 1 FROM mentions WHERE account = ? AND outcome = 'stop' AND author = ? LIMIT 1"
    return bool(ledger.rows(sql, account, author))


def answers_in_thread(ledger: Ledger, account: str, thread: str) -> int:
    return _answers(ledger, account, "thread = ?", thread)


def answers_since(ledger: Ledger, account: str, since: float) -> int:
    return _answers(ledger, account, "seen > ?", since)


def _answers(ledger: Ledger, account: str, where: str, *values: object) -> int:
    sql = f"SELECT count(*) FROM mentions WHERE account = ? AND outcome = 'answered' AND {where}"
    return int(ledger.value(sql, account, *values))
