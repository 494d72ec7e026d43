"""The life of a delivery: which is next, the claim, and every way to settle it.

pending ──claim──▶ unknown ──▶ sent | refused | held | pending again
sent ──retract──▶ retracting ──▶ retracted | held
"""

import json
from dataclasses import asdict, dataclass

from rhapsode_bot.clock import DAY
from rhapsode_bot.ledger import posts, routes
from rhapsode_bot.ledger.database import CLOCK_SLACK, Ledger
from rhapsode_bot.ledger.posts import Entry, State
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.services.base import OwnPost, Post, Receipt

GIVEN_UP = "given up by the owner"
_ORDER = "ORDER BY chosen DESC, from_slot, d.id"


@dataclass(frozen=True)
class PendingDelivery:
    """A pending delivery that its owner may send from `ready` on."""

    id: int
    entry: Entry
    ready: float = 0.0
    slot: int | None = None


@dataclass(frozen=True)
class Attempt:
    """A delivery whose outcome is not known yet."""

    id: int
    post: int
    content: Post
    key: str
    doubted: float | None  # When an attempt first had an unknown outcome. None during a clean one.
    looks: int = 0
    look_at: float = 0.0


@dataclass(frozen=True)
class KnownIds:
    """The posts of an account that belong to some delivery already."""

    ledger: Ledger
    account: str

    def __contains__(self, remote_id: object) -> bool:
        sql = "SELECT 1 FROM deliveries WHERE account = ? AND remote_id = ?"
        return bool(self.ledger.rows(sql, self.account, remote_id))


def first_pending(
    ledger: Ledger, route: Route, *, replies: bool = False, slot: int | None = None, ready: float = 0.0
) -> PendingDelivery | None:
    """What people chose goes first, in the order of their choosing; then the oldest."""
    rows = ledger.rows(
        "SELECT d.id, post FROM deliveries d INDEXED BY deliveries_by_state JOIN posts p ON p.id = post"
        " WHERE state = 'pending' AND d.owner = ? AND service = ? AND (reply IS NOT NULL) = ?"
        f" AND coalesce(from_slot <= ?, 1) {_ORDER} LIMIT 1",
        *(route.owner, route.service, replies, slot),
    )
    entry = posts.get(ledger, rows[0]["post"]) if rows else None
    return PendingDelivery(rows[0]["id"], entry, max(ready, entry.not_before), slot) if entry else None


def in_order(ledger: Ledger, route: Route, limit: int) -> list[int]:
    """The first so many posts that wait for a slot, in the order in which `first_pending` takes them."""
    rows = ledger.rows(
        "SELECT post FROM deliveries d INDEXED BY deliveries_by_state JOIN posts p ON p.id = post"
        f" WHERE state = 'pending' AND d.owner = ? AND service = ? AND reply IS NULL {_ORDER} LIMIT ?",
        *(route.owner, route.service, limit),
    )
    return [row["post"] for row in rows]


def refuse_replies(ledger: Ledger, owner: str, why: str) -> None:
    """Hand the approved replies that wait back to the owner. The others go stale by themselves."""
    rows = ledger.rows(
        "SELECT d.id FROM deliveries d INDEXED BY deliveries_by_state JOIN posts p ON p.id = post"
        " WHERE state = 'pending' AND d.owner = ? AND reply IS NOT NULL AND chosen",
        owner,
    )
    for row in rows:
        close(ledger, row["id"], "refused", why)


def on_account(ledger: Ledger, account: str, post: int) -> int | None:
    """Another post with the same text that this account has, or may have."""
    found: int | None = ledger.value(
        "SELECT p.id FROM posts p CROSS JOIN deliveries d ON d.post = p.id"
        " WHERE repeat_key = (SELECT repeat_key FROM posts WHERE id = ?1) AND p.id != ?1"
        " AND +account = ?2 AND +state IN ('sent', 'unknown', 'held', 'retracting', 'retracted')",
        post,
        account,
    )
    return found


def claim(
    ledger: Ledger,
    delivery: PendingDelivery,
    account: str,
    content: Post,
    key: str,
    *,
    wait: float,
    pause: float,
) -> Attempt | None:
    """Write the attempt down before it is made. None if the post changed since it was read.

    It is `unknown` from here on, which is the truth if the process dies.
    """
    with ledger.transaction():
        entry = posts.get(ledger, delivery.entry.id)
        if entry is None or entry.text != delivery.entry.text or entry.not_before > ledger.clock.now():
            return None
        rows = ledger.change(
            "UPDATE deliveries SET state = 'unknown', detail = 'no answer yet', account = ?, slot = ?,"
            " key = iif(doubted IS NULL, ?, key), attempted = ?, looks = 0"
            " WHERE id = ? AND post = ? AND state = 'pending' RETURNING key, doubted",
            *(account, delivery.slot, key, ledger.clock.now(), delivery.id, entry.id),
        )
        if not rows:
            return None
        content = entry.frozen or content
        _freeze(ledger, entry.id, content)
        _look_later(ledger, delivery.id, wait)
        routes.begin_pause(ledger, account, delivery.id, pause)
    return Attempt(delivery.id, entry.id, content, rows[0]["key"], rows[0]["doubted"])


def sent(ledger: Ledger, delivery: int, receipt: Receipt | None, detail: str = "") -> None:
    """It is on the service. If its post was retracted meanwhile, it is due to be deleted."""
    ledger.change(
        "UPDATE deliveries SET detail = ?, remote_id = ?, url = ?, looks = 0, look_at = 0, state ="
        " iif((SELECT stage FROM posts WHERE id = post) = 'retracted', 'retracting', 'sent') WHERE id = ?",
        *(detail, receipt.id if receipt else None, receipt.url if receipt else "", delivery),
    )


def found(ledger: Ledger, delivery: PendingDelivery, account: str, content: Post, shown: OwnPost) -> None:
    """The account has this pending post already. It uses a turn only if it went out in the present slot."""
    time = min(shown.time.timestamp(), ledger.clock.now()) if shown.time else ledger.clock.now()
    with ledger.transaction():
        if posts.get(ledger, delivery.entry.id) != delivery.entry:
            return
        _freeze(ledger, delivery.entry.id, content)
        ledger.change(
            "UPDATE deliveries SET account = ?1, attempted = ?2,"
            " slot = (SELECT id FROM slots WHERE id = ?3 AND opened <= ?2 + ?4) WHERE id = ?5",
            *(account, time, delivery.slot, CLOCK_SLACK, delivery.id),
        )
        sent(ledger, delivery.id, shown.receipt, "it was on the account already")


def unsettled_texts(ledger: Ledger, account: str) -> list[str]:
    """What may be on the account without the ledger knowing its id."""
    rows = ledger.rows(
        "SELECT frozen FROM deliveries INDEXED BY deliveries_by_state JOIN posts p ON p.id = post"
        " WHERE state IN ('unknown', 'held') AND account = ?",
        account,
    )
    return [json.loads(row["frozen"])["text"] for row in rows]


def last_sent_time(ledger: Ledger, route: Route) -> float | None:
    time: float | None = ledger.value(
        "SELECT attempted FROM deliveries INDEXED BY deliveries_by_time"
        " WHERE owner = ? AND state = 'sent' AND service = ? ORDER BY attempted DESC LIMIT 1",
        *(route.owner, route.service),
    )
    return time


def give_up(ledger: Ledger, delivery: int) -> None:
    close(ledger, delivery, "skipped", GIVEN_UP)


def close(ledger: Ledger, delivery: int, state: State, why: str) -> None:
    """End a delivery: held, refused, skipped or retracted."""
    ledger.change("UPDATE deliveries SET state = ?, detail = ? WHERE id = ?", state, why, delivery)


def stop(ledger: Ledger, delivery: PendingDelivery, state: State, why: str) -> bool:
    """Close a delivery without an attempt, unless its post changed since it was read."""
    with ledger.transaction():
        unchanged = posts.get(ledger, delivery.entry.id) == delivery.entry
        if unchanged:
            close(ledger, delivery.id, state, why)
    return unchanged


def release(ledger: Ledger, delivery: int, why: str) -> None:
    """The post is certainly not there: it may be sent again, and its turn and its pause are given back."""
    with ledger.transaction():
        ledger.change(
            "UPDATE deliveries SET detail = ?, slot = NULL, state ="
            " iif((SELECT stage FROM posts WHERE id = post) = 'queued', 'pending', 'skipped') WHERE id = ?",
            why,
            delivery,
        )
        routes.cancel_pause(ledger, delivery)


def mark_unknown(ledger: Ledger, delivery: int, why: str, wait: float) -> None:
    """The outcome is still unknown: look the post up `wait` seconds from now."""
    with ledger.transaction():
        ledger.change("UPDATE deliveries SET detail = ? WHERE id = ?", why, delivery)
        _look_later(ledger, delivery, wait)


def mark_not_found(ledger: Ledger, delivery: int) -> None:
    """A complete look-up did not find it. If its slot passed during the wait, it gets one more."""
    with ledger.transaction():
        ledger.change(
            "UPDATE deliveries SET doubted = coalesce(doubted, attempted), spared = coalesce(doubted IS NULL"
            " AND slot < (SELECT max(id) FROM slots WHERE owner = deliveries.owner), 0) WHERE id = ?",
            delivery,
        )
        release(ledger, delivery, "the last attempt did not land")


def look_again(ledger: Ledger, delivery: int, why: str, wait: float) -> None:
    with ledger.transaction():
        ledger.change("UPDATE deliveries SET looks = looks + 1 WHERE id = ?", delivery)
        mark_unknown(ledger, delivery, why, wait)


def first_unknown(ledger: Ledger, account: str, post: int | None = None) -> Attempt | None:
    """The account's unknown delivery that can be looked up soonest, whoever sent it."""
    now, uptime = ledger.clock.now(), ledger.clock.uptime()
    # Both clocks must agree that the wait is over, or a jump forward would cut it short.
    # If more uptime is left than the whole wait, the host has restarted, and only the wall clock counts.
    rows = ledger.rows(
        "SELECT d.id, post, frozen, key, coalesce(doubted, attempted) AS doubted, looks,"
        " max(look_at, iif(look_uptime - ?2 > look_wait + 1, 0, ?1 + look_uptime - ?2)) AS due"
        " FROM deliveries d INDEXED BY deliveries_by_state JOIN posts p ON p.id = post"
        " WHERE state = 'unknown' AND account = ?3 AND coalesce(post = ?4, 1) ORDER BY due LIMIT 1",
        *(now, uptime, account, post),
    )
    if not rows:
        return None
    delivery, post, frozen, key, doubted, looks, due = rows[0]
    return Attempt(delivery, post, Post(**json.loads(frozen)), key, doubted, looks, due)


def hold_stale(ledger: Ledger) -> list[tuple[int, str]]:
    """Hold every attempt that has been unknown for over a day. Returns their posts and services."""
    stale = "state = 'unknown' AND attempted < ?"
    before = ledger.clock.now() - DAY
    if not ledger.rows(f"SELECT 1 FROM deliveries WHERE {stale}", before):
        return []
    rows = ledger.change(
        "UPDATE deliveries SET state = 'held', detail = 'the attempt is over a day old'"
        f" WHERE {stale} RETURNING post, service",
        before,
    )
    return [(row["post"], row["service"]) for row in rows]


def send_again(ledger: Ledger, post: int, delivery: int) -> None:
    """A person says that it is not there and should be, so it no longer expires."""
    with ledger.transaction():
        ledger.change("UPDATE posts SET stage = 'queued', chosen = 1 WHERE id = ?", post)
        ledger.change(
            "UPDATE deliveries SET doubted = coalesce(doubted, attempted) WHERE id = ? AND state = 'held'",
            delivery,
        )
        release(ledger, delivery, "to be sent again, by the owner's word")


def _freeze(ledger: Ledger, post: int, content: Post) -> None:
    ledger.change("UPDATE posts SET frozen = ? WHERE id = ?", json.dumps(asdict(content)), post)


def _look_later(ledger: Ledger, delivery: int, wait: float) -> None:
    ledger.change(
        "UPDATE deliveries SET look_at = ?1 + ?3, look_uptime = ?2 + ?3, look_wait = ?3 WHERE id = ?4",
        *(ledger.clock.now(), ledger.clock.uptime(), wait, delivery),
    )
