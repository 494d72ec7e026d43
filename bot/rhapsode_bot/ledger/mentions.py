"""Which mentions were dealt with, and how. It is kept by account, so two bots never answer the same one."""

from dataclasses import dataclass
from typing import Literal

from rhapsode_bot.ledger.database import Ledger
from rhapsode_bot.services.base import Mention

Outcome = Literal["answered", "ignored", "stop"]


@dataclass(frozen=True)
class Stop:
    account: str
    account_name: str
    author: str
    name: str  # The author's as last seen, or else their id.
    seen: float

    def is_by(self, person: str) -> bool:
        return person.lstrip("@").casefold() in (self.name.lstrip("@").casefold(), self.author.casefold())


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


def note_name(ledger: Ledger, account: str, mention: Mention) -> None:
    """Keep the name of an author who said stop, for the owner's list."""
    ledger.note(_fact("name", account, mention.author_id), mention.author)


def stops(ledger: Ledger) -> list[Stop]:
    """Everyone who is not to be answered, the earliest first."""
    rows = ledger.rows(
        "SELECT account, author, min(seen) AS seen,"
        " (SELECT max(name) FROM routes WHERE routes.account = mentions.account) AS account_name"
        " FROM mentions WHERE outcome = 'stop' GROUP BY account, author ORDER BY seen, author"
    )
    return [
        Stop(
            account, known_as or account, author, ledger.fact(_fact("name", account, author)) or author, seen
        )
        for account, author, seen, known_as in rows
    ]


def allow(ledger: Ledger, account: str, author: str) -> None:
    """Undo an author's stops. Their rows stay, so that reading one again does not bring it back."""
    with ledger.transaction():
        sql = "UPDATE mentions SET outcome = 'ignored' WHERE account = ? AND outcome = 'stop' AND author = ?"
        ledger.change(sql, account, author)
        ledger.change("DELETE FROM facts WHERE name = ?", _fact("name", account, author))


def keep_quiet(ledger: Ledger, account: str, author: str, until: float) -> None:
    with ledger.transaction():
        ledger.change("DELETE FROM facts WHERE name GLOB 'author quiet *' AND value < ?", ledger.clock.now())
        ledger.note(_fact("quiet", account, author), until)


def is_quiet(ledger: Ledger, account: str, author: str) -> bool:
    return bool((ledger.fact(_fact("quiet", account, author)) or 0) > ledger.clock.now())


def answers_in_thread(ledger: Ledger, account: str, thread: str) -> int:
    return _answers(ledger, account, "thread = ?", thread)


def answers_since(ledger: Ledger, account: str, since: float) -> int:
    return _answers(ledger, account, "seen > ?", since)


def _fact(kind: str, account: str, author: str) -> str:
    return f"author {kind} {account} {author}"


def _answers(ledger: Ledger, account: str, where: str, *values: object) -> int:
    sql = f"SELECT count(*) FROM mentions WHERE account = ? AND outcome = 'answered' AND {where}"
    return int(ledger.value(sql, account, *values))
