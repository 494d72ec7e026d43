"""The state of each route (one owner and one service), and when each account may post next."""

import json
from dataclasses import dataclass

from rhapsode_bot.ledger.database import Ledger
from rhapsode_bot.services.base import Account


@dataclass(frozen=True)
class Route:
    owner: str
    service: str


@dataclass(frozen=True)
class RouteState:
    account: str = ""  # As last seen; empty before the first connection.
    name: str = ""
    trouble: str = ""
    paused: bool = False
    failing_since: float | None = None
    limited_until: float = 0.0
    cursor: str = ""
    found_post: float | None = None  # When the newest post that the ledger had missed went out; 0 for none.
    answered: float | None = None


@dataclass(frozen=True)
class MentionsError:
    """Why the mentions cannot be read. Posting may work all the while, so it is kept apart."""

    since: float
    trouble: str
    needs_owner: bool


def state(ledger: Ledger, route: Route) -> RouteState:
    rows = ledger.rows(
        "SELECT account, name, trouble, paused, failing_since,"
        " max(r.limited_until, coalesce(a.limited_until, 0)), cursor, found_post, answered"
        " FROM routes r LEFT JOIN accounts a USING (account) WHERE owner = ? AND service = ?",
        route.owner,
        route.service,
    )
    return RouteState(*rows[0]) if rows else RouteState()


def connected(ledger: Ledger, route: Route, account: Account) -> None:
    known = state(ledger, route)
    if known.account != account.id:
        _set(ledger, route, account=account.id, name=account.name, cursor="", found_post=None)
    elif known.name != account.name:
        _set(ledger, route, name=account.name)


def note_answer(ledger: Ledger, route: Route) -> None:
    _set(ledger, route, answered=ledger.clock.now())


def name_of(ledger: Ledger, account: str) -> str:
    return ledger.value("SELECT max(name) FROM routes WHERE account = ?", account) or ""


def note_found_post(ledger: Ledger, route: Route, time: float) -> None:
    known = state(ledger, route).found_post
    if known is None or time > known:
        _set(ledger, route, found_post=time)


def failed(ledger: Ledger, route: Route, trouble: str, *, paused: bool) -> None:
    since = state(ledger, route).failing_since or ledger.clock.now()
    _set(ledger, route, trouble=trouble, paused=paused, failing_since=since)


def recovered(ledger: Ledger, route: Route) -> bool:
    """Forget the route's trouble. Returns whether it had any."""
    troubled = bool(state(ledger, route).trouble)
    if troubled:
        _set(ledger, route, trouble="", paused=False, failing_since=None)
    return troubled


def limited(ledger: Ledger, route: Route, until: float) -> None:
    """A rate limit binds everyone on the account, and outlives a restart."""
    with ledger.transaction():
        _set(ledger, route, limited_until=until)
        if account := state(ledger, route).account:
            ledger.change(
                "INSERT INTO accounts (account, limited_until) VALUES (?1, ?2)"
                " ON CONFLICT DO UPDATE SET limited_until = ?2",
                account,
                until,
            )


def mentions_error(ledger: Ledger, route: Route) -> MentionsError | None:
    stored = ledger.fact(_mentions_fact(route))
    return MentionsError(*json.loads(stored)) if stored else None


def mentions_failed(ledger: Ledger, route: Route, trouble: str, *, needs_owner: bool) -> None:
    since = known.since if (known := mentions_error(ledger, route)) else ledger.clock.now()
    ledger.note(_mentions_fact(route), json.dumps([since, trouble, needs_owner]))


def mentions_read(ledger: Ledger, route: Route, cursor: str) -> None:
    if state(ledger, route).cursor != cursor:
        _set(ledger, route, cursor=cursor)
    if mentions_error(ledger, route):
        ledger.note(_mentions_fact(route), "")


def stop_listening(ledger: Ledger, owner: str) -> None:
    """Mentions that come while replies are off are never answered."""
    for row in ledger.rows("SELECT service FROM routes WHERE owner = ?", owner):
        mentions_read(ledger, Route(owner, row["service"]), "")


def next_allowed(ledger: Ledger, account: str, pause: float) -> float:
    """When the account may post again, for a sender that itself asks for `pause` seconds between posts.

    The shorter pause wins: a slow pipe cannot starve a bot, and `--every 0s` means no pause.
    """
    sql = "SELECT min(next_allowed, last_post + ?) FROM accounts WHERE account = ?"
    return float(ledger.value(sql, pause, account) or 0.0)


def begin_pause(ledger: Ledger, account: str, delivery: int, pause: float) -> None:
    ledger.change(
        "INSERT INTO accounts (account, delivery, last_post, next_allowed) VALUES (?1, ?2, ?3, ?3 + ?4)"
        " ON CONFLICT DO UPDATE SET delivery = ?2, last_post = ?3, next_allowed = max(next_allowed, ?3 + ?4),"
        " earlier_post = last_post, earlier_allowed = next_allowed",
        *(account, delivery, ledger.clock.now(), pause),
    )


def cancel_pause(ledger: Ledger, delivery: int) -> None:
    ledger.change(
        "UPDATE accounts SET delivery = NULL, last_post = earlier_post, next_allowed = earlier_allowed"
        " WHERE delivery = ?",
        delivery,
    )


def _mentions_fact(route: Route) -> str:
    return f"{route.owner} {route.service} deaf"


def _set(ledger: Ledger, route: Route, **columns: object) -> None:
    changes = ", ".join(f"{name} = ?" for name in columns)
    key = (route.owner, route.service)
    with ledger.transaction():
        ledger.change("INSERT OR IGNORE INTO routes (owner, service) VALUES (?, ?)", *key)
        ledger.change(f"UPDATE routes SET {changes} WHERE owner = ? AND service = ?", *columns.values(), *key)
