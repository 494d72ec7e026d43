"""A bot's slots. Each gives every service one turn, so a backlog goes out no faster than the schedule."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import datetime

from rhapsode_bot.clock import HOUR, moment
from rhapsode_bot.ledger import deliveries, posts, routes
from rhapsode_bot.ledger.database import Ledger
from rhapsode_bot.ledger.deliveries import PendingDelivery
from rhapsode_bot.ledger.posts import CHOSEN_AND_UNCLAIMED, Entry
from rhapsode_bot.ledger.routes import Route

NOTHING_APPROVED = "no post was approved"
_REPLY_LIFE = HOUR  # A reply belongs to no slot, so it goes stale by age.


@dataclass(frozen=True)
class Slot:
    id: int
    opened: float
    spacing: float
    trouble: str


def mark(ledger: Ledger, owner: str, *, live: bool) -> datetime | None:
    """The time up to which the bot's slots are dealt with.

    None for a bot that has never run, or that is `live` now and only rehearsed before.
    """
    stored = ledger.value("SELECT mark FROM bots WHERE owner = ?", owner)
    rehearsed = ledger.fact(f"{owner} rehearsed")
    return None if stored is None or (rehearsed and live) else moment(stored)


def move_mark(ledger: Ledger, owner: str, to: datetime, *, live: bool) -> None:
    sql = "INSERT INTO bots (owner, mark) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET mark = ?2"
    with ledger.transaction():
        ledger.change(sql, owner, to.timestamp())
        ledger.note(f"{owner} rehearsed", not live)


def mark_before_jump(ledger: Ledger, owner: str) -> tuple[datetime, Slot] | None:
    """The mark and the latest slot as they were when the clock was set far back, until it has returned."""
    if not (stored := ledger.fact(f"{owner} jumped")):
        return None
    time, slot = json.loads(stored)
    return moment(time), Slot(*slot)


def note_jump(ledger: Ledger, owner: str, before: tuple[datetime, Slot] | None) -> None:
    ledger.note(f"{owner} jumped", json.dumps([before[0].timestamp(), astuple(before[1])]) if before else "")


def prompts_used(ledger: Ledger, owner: str) -> int:
    return int(ledger.fact(f"{owner} prompts") or 0)


def use_prompts(ledger: Ledger, owner: str, count: int) -> None:
    with ledger.transaction():
        ledger.note(f"{owner} prompts", prompts_used(ledger, owner) + count)


def all_empty(ledger: Ledger, owner: str, *, live: bool) -> bool:
    """Whether the bot's last slot had nothing to post, and no earlier slot had either."""
    slot = latest(ledger, owner)
    if not (slot and slot.trouble):
        return False
    sql = "SELECT 1 FROM deliveries WHERE owner = ? AND slot IS NOT NULL LIMIT 1"
    return not (ledger.value(sql, owner) if live else posts.last_rehearsed(ledger, owner))


def model_trouble(ledger: Ledger, owner: str) -> str:
    return ledger.value("SELECT model_trouble FROM bots WHERE owner = ?", owner) or ""


def note_model(ledger: Ledger, owner: str, trouble: str) -> None:
    ledger.change("UPDATE bots SET model_trouble = ? WHERE owner = ?", trouble, owner)


def latest(ledger: Ledger, owner: str) -> Slot | None:
    rows = ledger.rows(
        "SELECT id, opened, spacing, trouble FROM slots WHERE owner = ? ORDER BY id DESC LIMIT 1", owner
    )
    return Slot(*rows[0]) if rows else None


def begin(ledger: Ledger, owner: str, spacing: float, now: float, trouble: str = "") -> list[tuple[int, str]]:
    """Open a slot. Unsent posts that nobody chose or edits are skipped: returns their ids and services."""
    with ledger.transaction():
        skipped = ledger.change(
            "UPDATE deliveries INDEXED BY deliveries_by_state SET state = 'skipped',"
            " detail = 'not sent before the next slot came' WHERE state = 'pending' AND owner = ?"
            " AND NOT spared AND (SELECT NOT chosen"
            " AND iif(reply IS NULL, generated AND not_before <= ?, created < ?) FROM posts WHERE id = post)"
            " RETURNING post, service",
            *(owner, now, now - _REPLY_LIFE),
        )
        ledger.change(
            "UPDATE deliveries SET spared = 0 WHERE state = 'pending' AND owner = ? AND spared", owner
        )
        ledger.change(
            "INSERT INTO slots (owner, opened, spacing, trouble) VALUES (?, ?, ?, ?)",
            *(owner, now, spacing, trouble),
        )
    return [(row["post"], row["service"]) for row in skipped]


def note_if_emptied(ledger: Ledger, owner: str) -> None:
    """A new bot's slot counts as empty again once its only post is taken back."""
    ledger.change(
        "UPDATE slots SET trouble = ?2 WHERE id = (SELECT max(id) FROM slots WHERE owner = ?1)"
        " AND NOT EXISTS (SELECT 1 FROM deliveries WHERE owner = ?1 AND slot IS NOT NULL)"
        " AND NOT EXISTS (SELECT 1 FROM deliveries WHERE owner = ?1 AND state = 'pending')",
        *(owner, NOTHING_APPROVED),
    )


def readdress(ledger: Ledger, owner: str, services: Sequence[str]) -> None:
    """Point chosen posts that nobody has claimed at the services that the bot has now."""
    rows = ledger.rows(
        "SELECT id, (SELECT group_concat(service) FROM deliveries WHERE post = p.id) AS services"
        f" FROM posts p INDEXED BY posts_waiting WHERE owner = ? AND {CHOSEN_AND_UNCLAIMED} AND reply IS NULL"
        " AND NOT EXISTS (SELECT 1 FROM deliveries WHERE post = p.id AND +state != 'pending')",
        owner,
    )
    for row in rows:
        if set((row["services"] or "").split(",")) != set(services):
            posts.address(ledger, row["id"], services)


def first_unaddressed(ledger: Ledger, owner: str) -> Entry | None:
    """The next post that a person chose while the bot had no service."""
    post = ledger.value(
        f"SELECT id FROM posts p INDEXED BY posts_waiting WHERE owner = ? AND {CHOSEN_AND_UNCLAIMED}"
        " AND NOT EXISTS (SELECT 1 FROM deliveries WHERE post = p.id) ORDER BY from_slot, id LIMIT 1",
        owner,
    )
    return posts.get(ledger, post) if post else None


def has_chosen(ledger: Ledger, route: Route) -> bool:
    """Whether a person's post is waiting for this service's next turn."""
    delivery = deliveries.first_pending(ledger, route)
    return delivery is not None and delivery.entry.chosen


def refusal(ledger: Ledger, route: Route, turns: int) -> str:
    """The service's latest reason, if it refused the posts of so many turns in a row."""
    rows = ledger.rows(
        "SELECT state, detail FROM deliveries INDEXED BY deliveries_by_turn"
        " WHERE owner = ? AND service = ? AND slot IS NOT NULL ORDER BY slot DESC LIMIT ?",
        *(route.owner, route.service, turns),
    )
    return str(rows[0]["detail"]) if [row["state"] for row in rows] == ["refused"] * turns else ""


def turn(ledger: Ledger, route: Route) -> PendingDelivery | None:
    """What the service should send in the present slot, unless it has had its turn."""
    slot = latest(ledger, route.owner)
    if slot is None:
        return None
    used = ledger.rows(
        "SELECT slot, attempted FROM deliveries INDEXED BY deliveries_by_turn"
        " WHERE owner = ? AND service = ? AND slot IS NOT NULL ORDER BY slot DESC LIMIT 1",
        route.owner,
        route.service,
    )
    if used and used[0]["slot"] == slot.id:
        return None
    last = max(used[0]["attempted"] if used else 0.0, routes.state(ledger, route).found_post or 0.0)
    ready = last + slot.spacing if last else 0.0
    return deliveries.first_pending(ledger, route, slot=slot.id, ready=ready)
