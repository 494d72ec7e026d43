"""Posts: writing them down, moving them between stages, and reading them with their deliveries."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal

from rhapsode_bot.ledger.database import Ledger
from rhapsode_bot.repeats import repeat_key
from rhapsode_bot.services.base import Post, Visibility

Stage = Literal["candidate", "queued", "rejected", "rehearsed", "aside", "dropped", "retracted"]
State = Literal["pending", "unknown", "sent", "held", "refused", "skipped", "retracting", "retracted"]

_RECENT = 200  # Posts.
_MOST_SERVICES = 3  # Of one post.
# The condition of the partial index posts_waiting.
CHOSEN_AND_UNCLAIMED = "stage = 'queued' AND chosen AND frozen IS NULL"
# The ids of candidates, and of posts that are still to be sent or settled.
UNFINISHED = (
    "SELECT id FROM posts WHERE stage = 'candidate'"
    f" UNION ALL SELECT id FROM posts INDEXED BY posts_waiting WHERE {CHOSEN_AND_UNCLAIMED}"
    "  AND NOT EXISTS (SELECT 1 FROM deliveries WHERE post = posts.id)"
    " UNION ALL SELECT post FROM deliveries WHERE state IN ('pending', 'unknown', 'held', 'retracting')"
)


@dataclass(frozen=True)
class Reply:
    service: str
    target: str
    opening: str
    visibility: Visibility
    author: str  # For people.
    author_id: str


@dataclass(frozen=True)
class Delivery:
    id: int
    service: str
    state: State
    detail: str  # Why it is in that state, in words; may be empty.
    url: str
    attempted: float | None
    account: str | None = None  # Of the last attempt.


@dataclass(frozen=True)
class Entry:
    """A post, and what became of it on each service."""

    id: int
    owner: str
    stage: Stage
    text: str
    generated: bool
    chosen: bool
    created: float
    reply: Reply | None
    frozen: Post | None
    deliveries: tuple[Delivery, ...]
    reason: str = ""  # Why it was picked from among the model's samples.
    not_before: float = 0.0  # Until then a person may take it back, or is editing it.
    withdrawn: float | None = None

    @property
    def time(self) -> float:
        """When it was last attempted, or else rehearsed or written down."""
        attempts = (each.attempted for each in self.deliveries if each.attempted)
        return max(attempts, default=self.withdrawn or self.created)

    @property
    def bot(self) -> str | None:
        """The bot's name; None for a post of the pipe."""
        kind, _, name = self.owner.partition(":")
        return name if kind == "bot" else None

    @property
    def changeable(self) -> bool:
        """Whether it can still be edited."""
        return self.withdrawable and self.frozen is None

    @property
    def withdrawable(self) -> bool:
        """Whether it waits, and is certainly on no service."""
        waiting = [each for each in self.deliveries if each.state in ("pending", "refused")]
        untried = [each for each in self.deliveries if each.state == "skipped" and not each.attempted]
        return (
            self.stage in ("candidate", "queued")
            and len(waiting + untried) == len(self.deliveries)
            and bool(waiting or not self.deliveries)
        )

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "text": self.text,
            "deliveries": {each.service: each.state for each in self.deliveries},
            "bot": self.bot,
            "stage": self.stage,
            "links": {each.service: each.url for each in self.deliveries if each.url},
            "details": {each.service: each.detail for each in self.deliveries if each.detail}
            | ({"reason": self.reason} if self.reason else {}),
        }


def owner_of(bot: str) -> str:
    return f"bot:{bot}"


def add(
    ledger: Ledger,
    owner: str,
    text: str,
    stage: Stage,
    *,
    generated: bool = True,
    reply: Reply | None = None,
    reason: str = "",
) -> int:
    rows = ledger.change(
        "INSERT INTO posts (owner, stage, text, repeat_key, generated, created, reply, reason, withdrawn)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, iif(?2 = 'rehearsed', ?6, NULL)) RETURNING id",
        *(owner, stage, text, repeat_key(text), generated, ledger.clock.now()),
        json.dumps(asdict(reply)) if reply else None,
        reason,
    )
    return int(rows[0]["id"])


def address(ledger: Ledger, post: int, services: Iterable[str]) -> None:
    """Give an unclaimed post a pending delivery for each of these services, and no other."""
    with ledger.transaction():
        ledger.change("DELETE FROM deliveries WHERE post = ?", post)
        for service in services:
            ledger.change(
                "INSERT INTO deliveries (post, owner, service) SELECT id, owner, ? FROM posts WHERE id = ?",
                service,
                post,
            )


def enqueue(
    ledger: Ledger,
    owner: str,
    text: str,
    services: Iterable[str],
    reply: Reply | None = None,
    reason: str = "",
) -> int:
    """Write down a generated post, to go out as soon as its owner may send."""
    with ledger.transaction():
        post = add(ledger, owner, text, "queued", reply=reply, reason=reason)
        address(ledger, post, services)
    return post


def choose(ledger: Ledger, post: int, services: Iterable[str]) -> None:
    """A person wants this post: it goes out from the next slot on, and never expires."""
    with ledger.transaction():
        ledger.change(
            "UPDATE posts SET stage = 'queued', chosen = 1,"
            " from_slot = (SELECT coalesce(max(id), 0) + 1 FROM slots) WHERE id = ?",
            post,
        )
        address(ledger, post, services)


def delay(ledger: Ledger, post: int, seconds: float) -> None:
    """Send it no sooner than so many seconds from now."""
    until = ledger.clock.now() + seconds if seconds else 0.0
    ledger.change("UPDATE posts SET not_before = ? WHERE id = ?", until, post)


def thaw(ledger: Ledger, post: int) -> None:
    """Unfreeze a post that is on no service, unless an attempt was ever in doubt: that one may yet land."""
    ledger.change(
        "UPDATE posts SET frozen = NULL WHERE id = ?1"
        " AND NOT EXISTS (SELECT 1 FROM deliveries WHERE post = ?1 AND doubted IS NOT NULL)",
        post,
    )


def reopen(ledger: Ledger, post: int) -> None:
    """Make an unfrozen post a candidate again."""
    with ledger.transaction():
        ledger.change("UPDATE posts SET stage = 'candidate', chosen = 0, not_before = 0 WHERE id = ?", post)
        address(ledger, post, [])


def rewrite(ledger: Ledger, post: int, text: str) -> None:
    """An unclaimed post gets new words, and so another chance where the old ones were refused."""
    with ledger.transaction():
        ledger.change(
            "UPDATE posts SET text = ?, repeat_key = ?, generated = 0, reason = '' WHERE id = ?",
            text,
            repeat_key(text),
            post,
        )
        ledger.change(
            "UPDATE deliveries SET state = 'pending', detail = '' WHERE post = ? AND +state = 'refused'", post
        )


def withdraw(ledger: Ledger, post: int, stage: Stage, why: str) -> None:
    """Move a post to a stage from which nothing is sent. A retracted one stays so."""
    with ledger.transaction():
        ledger.change(
            "UPDATE posts SET stage = ?, withdrawn = ? WHERE id = ? AND stage != 'retracted'",
            *(stage, ledger.clock.now(), post),
        )
        ledger.change(
            "UPDATE deliveries SET state = 'skipped', detail = ?1 WHERE post = ?2"
            " AND (+state = 'pending' OR +state = 'refused' AND ?3 IN ('rejected', 'retracted'))",
            *(why, post, stage),
        )


def is_repeat(ledger: Ledger, text: str) -> bool:
    """Whether generated text was posted, waits for a bot, or was turned down, by any owner here.

    What a pipe has not sent yet does not count, as new input sets it aside.
    """
    return bool(
        ledger.rows(
            "SELECT 1 FROM posts p WHERE repeat_key = ?"
            " AND (+stage IN ('candidate', 'rejected', 'retracted') OR EXISTS ("
            " SELECT 1 FROM deliveries WHERE post = p.id AND +state != 'skipped'"
            " AND (+state != 'pending' OR +owner LIKE 'bot:%'))) LIMIT 1",
            repeat_key(text),
        )
    )


def find_duplicate(ledger: Ledger, owner: str, text: str, other_than: int | None = None) -> int | None:
    """This owner's post with the same text that went out or is going to."""
    found: int | None = ledger.value(
        "SELECT p.id FROM posts p WHERE repeat_key = ? AND +owner = ? AND p.id IS NOT ?"
        " AND (+stage = 'retracted' OR +stage = 'queued' AND coalesce("
        " (SELECT max(state NOT IN ('skipped', 'refused')) FROM deliveries WHERE post = p.id), 1))",
        *(repeat_key(text), owner, other_than),
    )
    return found


def count_candidates(ledger: Ledger, owner: str) -> int:
    sql = "SELECT count(*) FROM posts WHERE owner = ? AND stage = 'candidate' AND reply IS NULL"
    return int(ledger.value(sql, owner))


def get(ledger: Ledger, post: int) -> Entry | None:
    return _first(ledger, "id = ?", post) if abs(post) < 2**63 else None


def everything(ledger: Ledger, owner: str | None = None) -> list[Entry]:
    return _entries(ledger, "coalesce(owner = ?, 1) ORDER BY id", owner)


def get_many(ledger: Ledger, ids: Iterable[int]) -> list[Entry]:
    return [entry for post in ids if (entry := get(ledger, post))]


def unfinished(ledger: Ledger, owner: str | None = None) -> list[Entry]:
    """Oldest first."""
    return _entries(ledger, f"id IN ({UNFINISHED}) AND coalesce(owner = ?, 1) ORDER BY id", owner)


def history(ledger: Ledger, limit: int) -> list[Entry]:
    """Posts that were attempted or rehearsed, newest first."""
    attempted = _entries(
        ledger,
        "frozen IS NOT NULL AND id IN"
        " (SELECT post FROM deliveries WHERE attempted IS NOT NULL ORDER BY attempted DESC LIMIT ?)",
        _MOST_SERVICES * limit,
    )
    entries = attempted + last_withdrawn(ledger, "rehearsed", limit)
    return sorted(entries, key=lambda entry: (entry.time, entry.id), reverse=True)[:limit]


def last_withdrawn(ledger: Ledger, stage: Literal["rejected", "rehearsed"], limit: int) -> list[Entry]:
    """Newest first."""
    where = "stage IN ('rejected', 'rehearsed') AND stage = ? ORDER BY withdrawn DESC, id DESC LIMIT ?"
    return _entries(ledger, where, stage, limit)


def last_sent(ledger: Ledger, owner: str) -> Entry | None:
    return _first(
        ledger,
        "id = (SELECT post FROM deliveries INDEXED BY deliveries_by_time"
        " WHERE owner = ? AND state = 'sent' ORDER BY attempted DESC LIMIT 1)",
        owner,
    )


def oldest_waiting(ledger: Ledger, owner: str) -> float | None:
    """When the owner's oldest unfinished post was written down."""
    sql = f"SELECT min(created) FROM posts WHERE id IN ({UNFINISHED}) AND +owner = ?"
    created: float | None = ledger.value(sql, owner)
    return created


def recent_texts(ledger: Ledger, owner: str) -> list[str]:
    """The owner's candidates and its latest posts, oldest first."""
    sql = "SELECT id, text FROM posts WHERE owner = ? AND stage = ? ORDER BY id DESC LIMIT ?"
    rows = [row for stage in ("candidate", "queued") for row in ledger.rows(sql, owner, stage, _RECENT)]
    return [text for _, text in sorted(map(tuple, rows))]


def last_rehearsed(ledger: Ledger, owner: str) -> Entry | None:
    return _first(ledger, "owner = ? AND stage = 'rehearsed' ORDER BY id DESC LIMIT 1", owner)


def _first(ledger: Ledger, where: str, *values: object) -> Entry | None:
    return next(iter(_entries(ledger, where, *values)), None)


def _entries(ledger: Ledger, where: str, *values: object) -> list[Entry]:
    return [_entry(ledger, row) for row in ledger.rows(f"SELECT * FROM posts WHERE {where}", *values)]


def _entry(ledger: Ledger, row: sqlite3.Row) -> Entry:
    deliveries = ledger.rows(
        "SELECT id, service, state, detail, url, attempted, account FROM deliveries"
        " WHERE post = ? ORDER BY id",
        row["id"],
    )
    return Entry(
        id=row["id"],
        owner=row["owner"],
        stage=row["stage"],
        text=row["text"],
        generated=bool(row["generated"]),
        chosen=bool(row["chosen"]),
        created=row["created"],
        reply=Reply(**json.loads(row["reply"])) if row["reply"] else None,
        frozen=Post(**json.loads(row["frozen"])) if row["frozen"] else None,
        deliveries=tuple(Delivery(*each) for each in deliveries),
        reason=row["reason"],
        not_before=row["not_before"],
        withdrawn=row["withdrawn"],
    )
