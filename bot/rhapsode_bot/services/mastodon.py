"""Mastodon and the servers that speak its API, through Mastodon.py."""

import re
import uuid
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any, TypeVar, get_args

from rhapsode.console import say
from rhapsode.errors import SetupError
from rhapsode.text.markup import post_text
from rhapsode_bot import lengths
from rhapsode_bot.credentials import Credentials
from rhapsode_bot.services import lookup as lookup
from rhapsode_bot.services.base import (
    Account,
    Ask,
    Inbox,
    Mention,
    OwnPost,
    Post,
    Provider,
    Receipt,
    Refused,
    TryLater,
    Visibility,
    says_nobot,
    without_names,
)
from rhapsode_bot.services.http.responses import parse_time, time_of
from rhapsode_bot.services.http.session import ServiceSession, server_address

T = TypeVar("T")

_SCOPES = ["read:accounts", "read:statuses", "read:notifications", "write:statuses"]
_APP = "Rhapsode"
_PAGE = 40
_FULL_PAGES = (20, _PAGE)  # The first is what a server that ignores `limit` gives.
_MENTION_PAGES = 3
_ADVICE = "Most Mastodon servers want bots marked as such, and unlisted posts or few public ones."


def new_client(http: ServiceSession, **keys: str) -> Any:
    from mastodon import Mastodon

    # Left to find the version itself, the library recurses without end when the server is down.
    options: dict[str, Any] = {"ratelimit_method": "throw", "mastodon_version": "4.0.0", **keys}
    return Mastodon(api_base_url=http.server, session=http, user_agent="Rhapsode", **options)


class MastodonService:
    name = "mastodon"
    can_reply = True

    def __init__(self, credentials: Credentials, timeout: timedelta) -> None:
        server = server_address(credentials.get("mastodon_server"), "mastodon_server")
        token = credentials.get("mastodon_token")
        if not re.fullmatch("[!-~]+", token):
            raise SetupError("mastodon_token holds a space or an accent. Run `rhapsode login mastodon`.")
        self._http = ServiceSession(self.name, server, timeout, secrets=[token], post_path="/api/v1/statuses")
        self._client = new_client(self._http)
        self._client.access_token = token  # The constructor would read a file of that name.
        self._account: Account | None = None
        self._limit: lengths.Limit | None = None

    def account(self) -> Account:
        def read(me: Any) -> Account:
            name = f"@{me.get('username') or me.get('acct') or me['id']}@{self._http.host}"
            return Account(f"mastodon:{self._http.host}:{me['id']}", name, bool(me.get("bot")))

        self._account = self._account or self._http.call(self._client.account_verify_credentials, read)
        return self._account

    def limit(self) -> lengths.Limit:
        self._limit = (
            self._limit
            or self._if_offered(self._client.instance_v2, _limit)
            or self._if_offered(self._client.instance_v1, _limit)
            or lengths.MASTODON
        )
        return self._limit

    def rules(self) -> list[str]:
        rules = self._if_offered(self._client.instance_rules, lambda rules: [rule["text"] for rule in rules])
        return [f"{self._http.host}: {self._http.clean(str(rule))}" for rule in rules or []] + [_ADVICE]

    def new_key(self) -> str:
        return str(uuid.uuid4())

    def send(self, post: Post, key: str) -> Receipt:
        action = partial(
            self._client.status_post,
            post.text,
            in_reply_to_id=post.reply_to or None,
            visibility=post.visibility,
            spoiler_text=post.content_warning or None,
            idempotency_key=key,
        )
        try:
            return self._http.call(action, _receipt, sending=True)
        except TryLater:
            if post.reply_to and self._http.answered(404):
                raise Refused("The post that this answers has been deleted.") from None
            raise

    def find(self, post: Post, key: str, attempted: datetime, known: Container[str] = ()) -> Receipt | None:
        return lookup.search(self._own_pages(), post.text, lambda: self._http.server_time(attempted), known)

    def latest_posts(self, since: datetime | None = None) -> list[OwnPost]:
        app = self._if_offered(self._client.app_verify_credentials, lambda app: str(app["name"]))
        pages = self._own_pages(app or "")
        return lookup.latest(self._http.while_offered(pages), since, self._http.clock_ahead)

    def delete(self, post_id: str) -> None:
        try:
            self._http.call(partial(self._client.status_delete, post_id), _deleted)
        except TryLater:
            # A proxy's 404, or that of a server without this call, is not in JSON.
            if not (self._http.answered(404, 410) and self._http.response and self._http.response.words):
                raise

    def mentions(self, cursor: str) -> Inbox:
        fetch = partial(self._client.notifications, types=["mention"])
        if not cursor:
            ids = next(self._pages(fetch, lambda item: str(item["id"])), [])
            return Inbox((), max(ids, key=_order, default="0"))
        fresh: dict[str, Mention | None] = {}
        newer = partial(fetch, since_id=None if cursor == "0" else cursor)
        for page in islice(self._pages(newer, self._notification), _MENTION_PAGES):
            # Some servers ignore `since_id`.
            fresh.update((number, mention) for number, mention in page if _order(number) > _order(cursor))
            if page[-1][0] not in fresh:
                break
        found = (fresh[number] for number in sorted(fresh, key=_order))
        return Inbox(tuple(self._rooted(m) for m in found if m), max(fresh, key=_order, default=cursor))

    def _own_pages(self, app: str = "") -> Iterator[list[OwnPost]]:
        own = partial(self._client.account_statuses, self.account().id.rpartition(":")[2])
        return (list(filter(None, page)) for page in self._pages(own, partial(_own_post, app)))

    def _pages(self, fetch: Callable[..., object], read: Callable[[Any], T]) -> Iterator[list[T]]:
        """Newest first. It goes by `max_id`, which more servers honour than `min_id` or `since_id`."""

        def read_page(items: Any) -> dict[str, T]:
            if not isinstance(items, list):
                raise TypeError
            return {str(item["id"]): read(item) for item in items}

        oldest = None
        while page := self._http.call(partial(fetch, max_id=oldest, limit=_PAGE), read_page):
            if next(reversed(page)) == oldest:  # The same page again.
                more = self._http.response is not None and self._http.response.has_next_page
                if more or len(page) in _FULL_PAGES:
                    raise TryLater(f"{self._http.host} will not show more than its first page.")
                return
            oldest = next(reversed(page))
            yield list(page.values())

    def _notification(self, item: Any) -> tuple[str, Mention | None]:
        # Old servers ignore `types`, and a deleted post leaves its notification behind.
        is_mention = item.get("type") == "mention" and item.get("status")
        return str(item["id"]), _mention(item["status"], self._http.host) if is_mention else None

    def _rooted(self, mention: Mention) -> Mention:
        if mention.thread == mention.id:
            return mention
        context = partial(self._client.status_context, mention.id)
        above = self._if_offered(context, lambda found: [str(post["id"]) for post in found["ancestors"]])
        return replace(mention, thread=above[0]) if above else mention

    def _if_offered(self, action: Callable[[], object], read: Callable[[Any], T]) -> T | None:
        return self._http.if_offered(partial(self._http.call, action, read))


def _order(number: str) -> tuple[int, str]:
    """Ids are numbers on some servers and fixed-width codes on others."""
    return len(number), number


def _limit(instance: Any) -> lengths.Limit | None:
    statuses = (instance.get("configuration") or {}).get("statuses") or {}
    if not (size := statuses.get("max_characters") or instance.get("max_toot_chars")):
        return None
    software = f"{instance.get('version')} {instance.get('source_url')}".lower()
    code_points = any(name in software for name in ("gotosocial", "+git", "pleroma", "akkoma"))
    return lengths.mastodon(int(size), int(statuses.get("characters_reserved_per_url") or 23), code_points)


def _receipt(status: Any) -> Receipt:
    if not status["id"]:
        raise ValueError
    return Receipt(str(status["id"]), str(status.get("url") or status.get("uri") or ""))


def _deleted(status: Any) -> None:
    if not isinstance(status, dict):
        raise TypeError


def _own_post(app: str, status: Any) -> OwnPost | None:
    """`app` is the name of the token's application, if known. A boost gives None."""
    if status.get("reblog"):
        return None
    writer = (status.get("application") or {}).get("name")
    return OwnPost(
        _receipt(status),
        post_text(status["content"]),
        time_of(status),
        is_reply=bool(status.get("in_reply_to_id")),
        by_this_app=writer in (app, _APP) if app and writer else None,
    )


def _mention(status: Any, host: str) -> Mention:
    author, number = status["account"], str(status["id"])
    profile = [author.get("note") or ""] + [f"{f['name']} {f['value']}" for f in author.get("fields") or []]
    return Mention(
        id=number,
        text=without_names(post_text(status["content"])),
        author_id=str(author["id"]),
        author=f"@{author['acct']}" if "@" in author["acct"] else f"@{author['acct']}@{host}",
        is_bot=bool(author.get("bot") or author.get("group")),
        nobot=says_nobot(post_text("<br>".join(profile))),
        # Other servers have further kinds, such as "local". The narrowest answer is safe for all of them.
        visibility=status["visibility"] if status.get("visibility") in get_args(Visibility) else "direct",
        thread=str(status.get("in_reply_to_id") or number),
        time=parse_time(status["created_at"]),
        target=number,
        opening=f"@{author['acct']} ",
    )


def _login(ask: Ask, credentials: Credentials, timeout: timedelta) -> dict[str, str]:
    server = server_address(ask("The bot's server, such as example.social"), "The server")
    token = ask("Paste an access token, or press Enter to log in with a browser", secret=True, optional=True)
    token = token or _authorise(ServiceSession("mastodon", server, timeout), ask)
    return {"mastodon_server": server, "mastodon_token": token}


def _authorise(http: ServiceSession, ask: Ask) -> str:
    register = partial(new_client(http).create_app, _APP, _SCOPES, api_base_url=http.server, session=http)
    keys = http.call(register, lambda app: {key: str(app[key]) for key in ("client_id", "client_secret")})
    client = new_client(http, **keys)
    address = client.auth_request_url(scopes=_SCOPES, force_login=True, skip_server_info=True)
    address = address.replace("&state=None&lang=None", "")  # The library spells out what it was not given.
    say(f"Open this page, sign in as the bot and authorise it:\n{address}")
    code = ask("The code that it shows", secret=True)
    http.secrets.update((code, keys["client_secret"]))
    # ServiceSession itself allows http for loopback only.
    exchange = partial(client.log_in, code=code, scopes=_SCOPES, allow_http=True)
    return http.call(exchange, lambda grant: str(grant["access_token"]))


PROVIDER = Provider(("mastodon_server", "mastodon_token"), MastodonService, _login)
