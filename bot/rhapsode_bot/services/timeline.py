"""An account's public posts, read as a stranger would read them wherever the server allows that."""

import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from rhapsode.console import say
from rhapsode.errors import CorpusError, UsageError
from rhapsode.text.markup import page_text, post_text
from rhapsode.text.normalising import normalise
from rhapsode_bot.credentials import read_credentials
from rhapsode_bot.services.base import NeedsOwner, TryLater, says_nobot
from rhapsode_bot.services.bluesky import new_transport
from rhapsode_bot.services.http.session import ServiceSession, server_address
from rhapsode_bot.services.mastodon import new_client
from rhapsode_corpora import privacy
from rhapsode_corpora.cleaning.gaps import GAP, NAME_GAP
from rhapsode_corpora.cleaning.posts import clean_post
from rhapsode_corpora.readers.bluesky import post_with_gaps

T = TypeVar("T")
Record = dict[str, str]

_MASTODON_HANDLE = re.compile(r"@?(?P<user>[\w.-]+)@(?P<host>[^@/\s]+)")
_MASTODON_PROFILE = re.compile(r"(?P<host>(?:https?://)?[^@/\s]+)/(?:@|users/)(?P<user>[\w.-]+)/?")
_BLUESKY = re.compile(r"(?:https://bsky\.app/profile/|@)?(?P<user>did:[\w.:%-]+|[\w-]+(?:\.[\w-]+)+)/?")
_TIMEOUT = timedelta(seconds=30)
_LONGEST_WAIT = timedelta(minutes=20)  # Mastodon's limit on paging resets within 15.
_WAITS = 3


class _LoginWantedError(CorpusError):
    """The server shows nothing to a stranger."""


@dataclass
class Page:
    """Newest first."""

    posts: list[Record] = field(default_factory=list)
    older: str = ""  # the cursor of the next page, if there is one
    left_out: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Timeline:
    author: str
    page: Callable[[str], Page]  # from a cursor, or from "" for the newest


def open_timeline(handle: str, server: str | None, credentials: Path) -> Timeline:
    handle = handle.strip()
    if found := _MASTODON_HANDLE.fullmatch(handle) or _MASTODON_PROFILE.fullmatch(handle):
        return _mastodon(found["user"], _new_session("mastodon", server or found["host"]), credentials)
    if found := _BLUESKY.fullmatch(handle):
        return _bluesky(found["user"], _new_session("bluesky", server or "public.api.bsky.app"))
    raise UsageError(
        f"'{handle}' is no handle. Write @you@example.social, you.bsky.social or a profile's address."
    )


def _new_session(service: str, server: str) -> ServiceSession:
    return ServiceSession(service, server_address(server, "The server"), _TIMEOUT)


def _ask(
    http: ServiceSession, action: Callable[[], object], read: Callable[[Any], T], waits: int = _WAITS
) -> T:
    try:
        return http.call(action, read)
    except NeedsOwner:
        fault = "has moved, or shows no posts without a login"
        advice = "Give your profile's address, run `rhapsode login` for that server, or use your archive."
        raise _LoginWantedError(f"{http.host} {fault}. {advice}") from None
    except TryLater as error:
        if http.answered(400, 404, 410):
            raise CorpusError(f"{error} Check the handle, or give your profile's address.") from None
        wait = error.retry_at - datetime.now(UTC) if error.retry_at else None
        if wait is None or wait > _LONGEST_WAIT or not waits:
            raise
    seconds = max(0.0, wait.total_seconds()) + 1  # A server's clock is known only to the second.
    say(f"Waiting {seconds:.0f} s for the rate limit of {http.host}.")
    time.sleep(seconds)
    return _ask(http, action, read, waits - 1)


def _check_consent(author: str, profile: str) -> None:
    if says_nobot(profile):
        raise CorpusError(f"The profile of {author} says #nobot. Imitate only those who have agreed.")


def _record(number: str, moment: str, author: str, visibility: str, text: str) -> Record:
    text = clean_post(normalise(text)).strip()
    return {"id": number, "created_at": moment, "author": author, "visibility": visibility, "text": text}


def _token_for(http: ServiceSession, path: Path) -> str:
    """Empty unless the owner's token is for this very server."""
    credentials = read_credentials(path)
    server = credentials.get("mastodon_server")
    is_same = server and server_address(server, "mastodon_server") == http.server
    return credentials.get("mastodon_token") if is_same else ""


def _mastodon(user: str, http: ServiceSession, credentials: Path) -> Timeline:
    client = new_client(http)

    def log_in() -> bool:
        if client.access_token or not (token := _token_for(http, credentials)):
            return False
        say(f"{http.host} shows nothing to a stranger, so your token is used.")
        http.secrets.add(token)
        client.access_token = token
        return True

    def ask(action: Callable[[], object], read: Callable[[Any], T]) -> T:
        try:
            return _ask(http, action, read)
        except _LoginWantedError:
            if not log_in():
                raise
        return _ask(http, action, read)

    def read_account(account: Any) -> tuple[str, str, str]:
        fields = (f"{entry['name']} {entry['value']}" for entry in account.get("fields") or ())
        profile = " ".join((account.get("note") or "", account.get("display_name") or "", *fields))
        return str(account["id"]), f"{account['username']}@{http.host}", page_text(profile, "The profile")

    number, author, profile = ask(partial(client.account_lookup, user), read_account)
    _check_consent(author, profile)

    def page(cursor: str) -> Page:
        fetch = partial(client.account_statuses, number, max_id=cursor or None, limit=40)
        found = ask(fetch, partial(_mastodon_page, author))
        return page(cursor) if not (cursor or found.older) and log_in() else found

    return Timeline(author, page)


def _mastodon_page(author: str, statuses: Any) -> Page:
    page = Page(older=str(statuses[-1]["id"]) if statuses else "")
    for status in statuses:
        row = {name.replace("_", ""): value for name, value in status.items()}
        if reason := privacy.objection_to_row({"visibility": "", **row}):
            page.left_out[reason] += 1
        else:
            text = post_text(status["content"] or "", GAP, NAME_GAP)
            page.posts.append(
                _record(str(status["id"]), status["created_at"], author, status["visibility"], text)
            )
    return page


def _bluesky(user: str, http: ServiceSession) -> Timeline:
    from atproto import Client, Request

    api = Client(http.server, request=Request(transport=new_transport(http))).app.bsky

    def read_profile(profile: Any) -> tuple[str, str, str, list[str]]:
        words = f"{profile.get('description') or ''} {profile.get('displayName') or ''}"
        return (
            profile["did"],
            profile["handle"],
            words,
            [label["val"] for label in profile.get("labels") or ()],
        )

    did, author, profile, labels = _ask(http, partial(api.actor.get_profile, {"actor": user}), read_profile)
    _check_consent(author, profile)
    if "!no-unauthenticated" in labels:
        raise CorpusError(
            f"{author} is hidden from logged-out readers. If it is yours, allow them for a moment."
        )

    def page(cursor: str) -> Page:
        fetch = partial(api.feed.get_author_feed, {"actor": did, "cursor": cursor or None, "limit": 100})
        return _ask(http, fetch, partial(_bluesky_page, did, author))

    return Timeline(author, page)


def _bluesky_page(did: str, author: str, body: Any) -> Page:
    page = Page(older=body.get("cursor") or "")
    for item in body["feed"]:
        post, record = item["post"], item["post"]["record"]
        if item.get("reason") or post["author"]["did"] != did:
            page.left_out[privacy.BOOSTED] += 1
        elif (record.get("labels") or {}).get("values"):
            page.left_out[privacy.WARNED] += 1
        else:
            page.posts.append(
                _record(post["uri"], record["createdAt"], author, "public", post_with_gaps(record))
            )
    return page
