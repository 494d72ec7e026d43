"""What waits, as numbers and ids. Reading whole posts would make every page as slow as the queue is long."""

from collections import Counter
from typing import NamedTuple

from rhapsode_bot.ledger.database import Ledger
from rhapsode_bot.ledger.posts import CHOSEN_AND_UNCLAIMED, UNFINISHED

# The ids of posts with a delivery that is held, not deleted yet, or refused although a person wanted it.
_UNSETTLED = (
    "SELECT post FROM deliveries CROSS JOIN posts p ON p.id = post"
    " WHERE state IN ('held', 'refused', 'retracting') AND (+state != 'refused' OR chosen)"
)


class Sections(NamedTuple):
    """The ids of the posts that wait: for a decision, for review, and for their turn."""

    unsettled: list[int]
    candidates: list[int]
    queued: list[int]


def sections(ledger: Ledger) -> Sections:
    queued = f"id IN ({UNFINISHED}) AND +stage != 'candidate' AND id NOT IN ({_UNSETTLED})"
    return Sections(
        unsettled(ledger),
        _ids(ledger, "stage = 'candidate' ORDER BY id"),
        _ids(ledger, f"{queued} ORDER BY from_slot, id"),
    )


def unsettled(ledger: Ledger) -> list[int]:
    return _ids(ledger, f"id IN ({_UNSETTLED}) ORDER BY id")


def candidates(ledger: Ledger) -> Counter[str]:
    """How many posts wait for review, by owner."""
    return _by_owner(ledger, "posts INDEXED BY posts_by_stage WHERE stage = 'candidate'")


def chosen(ledger: Ledger) -> Counter[str]:
    """How many posts a person has queued that are still to be sent, by owner."""
    return _by_owner(
        ledger,
        f"posts INDEXED BY posts_waiting WHERE {CHOSEN_AND_UNCLAIMED}"
        " AND coalesce((SELECT max(state = 'pending') FROM deliveries WHERE post = posts.id), 1)",
    )


def outgoing(ledger: Ledger) -> Counter[str]:
    """How many posts are on their way, by owner: those that wait for a slot, a retry or a look-up."""
    under_way = "SELECT max(state IN ('pending', 'unknown')) FROM deliveries WHERE post = posts.id"
    return _by_owner(
        ledger, f"posts WHERE id IN ({UNFINISHED}) AND +stage = 'queued' AND coalesce(({under_way}), 1)"
    )


def _ids(ledger: Ledger, where: str) -> list[int]:
    return [row[0] for row in ledger.rows(f"SELECT id FROM posts WHERE {where}")]


def _by_owner(ledger: Ledger, source: str) -> Counter[str]:
    rows = ledger.rows(f"SELECT owner, count(*) AS posts FROM {source} GROUP BY owner")
    return Counter({row["owner"]: row["posts"] for row in rows})
