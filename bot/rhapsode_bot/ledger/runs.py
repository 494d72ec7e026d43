"""Runs of the pipe. Each owns its posts, and holds a lock for as long as it lives."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rhapsode_bot.ledger import posts
from rhapsode_bot.ledger.database import Ledger
from rhapsode_bot.ledger.deliveries import GIVEN_UP
from rhapsode_bot.ledger.routes import Route

RESUME = "`twitter.py --resume` (with make: `make tweet RESUME=1`)"
_LOCK = "pipes"  # Held while runs are begun, taken over or set aside, so that no two pipes do it at once.


def new_owner(ledger: Ledger) -> str:
    with ledger.transaction():
        number = (ledger.fact("runs") or 0) + 1
        ledger.note("runs", number)
    return f"pipe:{number}"


@contextmanager
def deciding(ledger: Ledger) -> Iterator[None]:
    with ledger.lock(_LOCK):
        yield


@contextmanager
def owning(ledger: Ledger, owner: str) -> Iterator[None]:
    with ledger.lock(_lock_name(owner)):
        yield
    _remove_lock(ledger, owner)


def is_alive(ledger: Ledger, owner: str) -> bool:
    return ledger.is_locked(_lock_name(owner))


def unfinished(ledger: Ledger) -> list[str]:
    """The runs that have something to send or to settle, oldest first."""
    rows = ledger.rows(
        "SELECT d.owner FROM deliveries d INDEXED BY deliveries_by_state JOIN posts p ON p.id = post"
        " WHERE state IN ('pending', 'unknown') AND d.owner LIKE 'pipe:%' AND stage = 'queued'"
        " GROUP BY d.owner ORDER BY max(d.id)"
    )
    return [row["owner"] for row in rows]


def ended(ledger: Ledger) -> list[str]:
    return [owner for owner in unfinished(ledger) if not is_alive(ledger, owner)]


def set_aside(ledger: Ledger, owners: list[str]) -> int:
    """Stop these runs' unsent posts, and give up for good those set aside before. Returns how many."""
    count = 0
    with ledger.transaction():
        ledger.change("UPDATE posts SET stage = 'dropped' WHERE stage = 'aside'")
        for owner in owners:
            for entry in posts.unfinished(ledger, owner):
                count += any(each.state == "pending" for each in entry.deliveries)
                posts.withdraw(ledger, entry.id, "aside", "set aside by new input")
            _remove_lock(ledger, owner)
    return count


def bring_back(ledger: Ledger) -> None:
    """Undo the last `set_aside`."""
    with ledger.transaction():
        ledger.change(
            "UPDATE deliveries SET state = 'pending', detail = ''"
            " WHERE +state = 'skipped' AND detail != ?"
            " AND post IN (SELECT id FROM posts WHERE stage = 'aside')",
            GIVEN_UP,
        )
        ledger.change("UPDATE posts SET stage = 'queued' WHERE stage = 'aside'")


def hand_over(ledger: Ledger, run: str, bot: str) -> list[int]:
    """Make a run's unapproved posts the bot's candidates, and return their ids.

    One that has been attempted can no longer be reviewed, so what is left of it is given up.
    """
    with ledger.transaction():
        waiting = [
            entry
            for entry in posts.unfinished(ledger, run)
            if not entry.chosen and any(each.state == "pending" for each in entry.deliveries)
        ]
        for entry in waiting:
            if entry.frozen:
                posts.withdraw(ledger, entry.id, "dropped", "review was switched on")
            else:
                posts.address(ledger, entry.id, [])
                ledger.change("UPDATE posts SET owner = ?, stage = 'candidate' WHERE id = ?", bot, entry.id)
    return [entry.id for entry in waiting if not entry.frozen]


def services(ledger: Ledger, owner: str) -> list[str]:
    """The services on which a run is not finished."""
    sql = "SELECT DISTINCT service FROM deliveries WHERE state IN ('pending', 'unknown') AND owner = ?"
    return [row["service"] for row in ledger.rows(sql, owner)]


def has_work(ledger: Ledger, route: Route, account: str) -> bool:
    """Whether a run has something left that it can send or look up through this account."""
    return bool(
        ledger.rows(
            "SELECT 1 FROM deliveries WHERE state IN ('pending', 'unknown') AND owner = ? AND service = ?"
            " AND (state = 'pending' OR +account = ?) LIMIT 1",
            *(route.owner, route.service, account),
        )
    )


def tally(ledger: Ledger, owner: str) -> Counter[tuple[str, str]]:
    """How many deliveries a run has, by service and state."""
    rows = ledger.rows(
        "SELECT service, state FROM posts p CROSS JOIN deliveries d ON d.post = p.id WHERE p.owner = ?", owner
    )
    return Counter((row["service"], row["state"]) for row in rows)


def _lock_name(owner: str) -> str:
    return owner.replace(":", "-")


def _remove_lock(ledger: Ledger, owner: str) -> None:
    Path(ledger.lock(_lock_name(owner)).lock_file).unlink(missing_ok=True)
