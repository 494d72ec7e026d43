"""Taking a post back: which of its deliveries are still to be deleted, and when to try."""

import json
from dataclasses import dataclass

from rhapsode_bot.ledger import posts
from rhapsode_bot.ledger.database import Ledger
from rhapsode_bot.services.base import Post


@dataclass(frozen=True)
class Retraction:
    """A delivery that is to be deleted from its service."""

    id: int
    post: int
    content: Post
    key: str
    attempted: float
    remote_id: str | None  # None if the service never named the post.
    failures: int
    due: float


def begin(ledger: Ledger, post: int) -> None:
    """Write the wish down before any service is asked. Beginning again makes every deletion due now.

    An unknown delivery is settled first: `deliveries.sent` then makes it a retraction too.
    """
    with ledger.transaction():
        posts.withdraw(ledger, post, "retracted", "retracted by the owner")
        ledger.change(
            "UPDATE deliveries SET state = 'retracting', detail = '', looks = 0, look_at = 0"
            " WHERE post = ? AND +state IN ('sent', 'held', 'retracting')",
            post,
        )


def first(ledger: Ledger, account: str, post: int | None = None) -> Retraction | None:
    """The account's retraction that is due soonest, whoever sent its post."""
    rows = ledger.rows(
        "SELECT d.id, post, frozen, coalesce(key, ''), coalesce(doubted, attempted, created), remote_id,"
        " looks, look_at FROM deliveries d INDEXED BY deliveries_by_state JOIN posts p ON p.id = post"
        " WHERE state = 'retracting' AND account = ? AND coalesce(post = ?, 1) ORDER BY look_at LIMIT 1",
        *(account, post),
    )
    if not rows:
        return None
    delivery, number, frozen, *rest = rows[0]
    return Retraction(delivery, number, Post(**json.loads(frozen)), *rest)


def postpone(ledger: Ledger, delivery: int, why: str, wait: float) -> None:
    ledger.change(
        "UPDATE deliveries SET detail = ?, looks = looks + 1, look_at = ?"
        " WHERE id = ? AND state = 'retracting'",
        *(why, ledger.clock.now() + wait, delivery),
    )
