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
    NeedsOwner,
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
_MENTION_PAGES = 25
_MOST_THREADS = 100  # Each costs a request, of the 300 that a server allows in five minutes.
_NO_BOT_FLAG = 'the account is not marked as a bot. Tick "This is an automated account" in its profile.'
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
        self._marked_as_bot = False
        self._limit: lengths.Limit | None = None

    def account(self) -> Account:
        def read(me: Any) -> Account:
            self._marked_as_bot = bool(me.get("bot"))
            name = f"@{me.get('username') or me.get('acct') or me['id']}@{self._http.host}"
            return Account(f"mastodon:{self._http.host}:{me['id']}", name)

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

    def check(self, *, replies: bool) -> list[str]:
        self.account()
        # Servers before Mastodon 4.3 do not list the scopes, but their form ticks all of them by default.
        scopes = self._if_offered(self._client.app_verify_credentials, lambda app: set(app["scopes"]))
        needed = ["read:statuses", *(["read:notifications"] if replies else []), "write:statuses"]
        if scopes and (lacking := [scope for scope in needed if not {scope, scope.split(":")[0]} & scopes]):
            raise NeedsOwner(
                f"The token lacks {_listed(lacking)}. Tick {_listed(_SCOPES)} for the application under"
                " Preferences > Development, and run `rhapsode login mastodon` with its new token."
            )
        return [] if self._marked_as_bot else [_NO_BOT_FLAG]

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
        except NeedsOwner:
            # GoToSocial's answer when that one post allows no reply. A closed account shows at the next post.
            if post.reply_to and self._http.answered(403):
                raise Refused(f"{self._http.host} answered 403: it does not allow this reply.") from None
            raise

    def find(self, post: Post, key: str, attempted: datetime, known: Container[str] = ()) -> Receipt | None:
        return lookup.search(self._own_pages(), post.text, lambda: self._http.server_time(attempted), known)

    def latest_posts(self, since: datetime | None = None) -> list[OwnPost]:
        app = self._if_offered(self._client.app_verify_credentials, lambda app: str(app["name"]))
        pages = self._own_pages(app or "")
        return lookup.latest(self._http.while_offered(pages), since, self._http.clock_ahead)

    def delete(self, post_id: str) -> None:
        try:
            self._http.call(partial(self._client.status_delete, post_id), _receipt)
        except TryLater:
            # A post that is gone gets 404, but so does any post on a server that cannot delete.
            if not self._http.answered(404, 405, 410, 501):
                raise
            if self._exists(post_id):
                raise Refused(
                    f"{self._http.host} will not delete it for this app. Delete it by hand."
                ) from None

    def mentions(self, cursor: str) -> Inbox:
        fresh: dict[str, Mention | None] = {}
        newer = partial(self._notifications, since_id=None if cursor in ("", "0") else cursor)
        for page in islice(self._pages(newer, self._notification), _MENTION_PAGES if cursor else 1):
            # Some servers ignore `since_id`.
            fresh.update((number, mention) for number, mention in page if _order(number) > _order(cursor))
            if page[-1][0] not in fresh:
                break
        found = list(filter(None, (fresh[number] for number in sorted(fresh, key=_order))))
        if cursor:
            flood = [replace(each, unanswerable="too many came at once") for each in found[:-_MOST_THREADS]]
            found = [*flood, *map(self._placed, found[-_MOST_THREADS:])]
        return Inbox(tuple(found), max(fresh, key=_order, default=cursor or "0"))

    def _exists(self, post_id: str) -> bool:
        try:
            return bool(self._http.call(partial(self._client.status, post_id), _receipt))
        except TryLater:
            # A proxy's 404 is not in JSON.
            if self._http.answered(404, 410) and self._http.response and self._http.response.words:
                return False
            raise

    def _notifications(self, **paging: Any) -> None:
        """Mastodon 4.3 filters a stranger's direct message, and the library has no way to ask for those."""
        self._http.get(
            f"{self._http.server}/api/v1/notifications",
            params={"types[]": "mention", "include_filtered": "true", **paging},
            headers={"Authorization": f"Bearer {self._client.access_token}", "User-Agent": _APP},
        )

    def _own_id(self) -> str:
        return self.account().id.rpartition(":")[2]

    def _own_pages(self, app: str = "") -> Iterator[list[OwnPost]]:
        own = partial(self._client.account_statuses, self._own_id())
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
        if not (item.get("type") == "mention" and item.get("status")):
            return str(item["id"]), None
        mention = _mention(item["status"], self._http.host)
        if item.get("filtered"):  # Among these are the accounts that moderators have limited.
            mention = replace(mention, unanswerable="the server filtered it")
        return str(item["id"]), mention

    def _placed(self, mention: Mention) -> Mention:
        if mention.thread == mention.id or mention.unanswerable:
            return mention
        context = partial(self._client.status_context, mention.id)
        return self._if_offered(context, partial(_place, self._own_id(), mention)) or mention

    def _if_offered(self, action: Callable[[], object], read: Callable[[Any], T]) -> T | None:
        return self._http.if_offered(partial(self._http.call, action, read))


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def _place(own_id: str, mention: Mention, context: Any) -> Mention:
    """The mention, with what the posts above it tell."""
    above = context["ancestors"]
    mention = replace(mention, thread=str(above[0]["id"])) if above else mention
    # A reply names everyone whom its parent named, so a talk between two people carries the bot along.
    parent: Any = next((post for post in reversed(above) if _author(post) != mention.author_id), {})
    if _author(parent) != own_id and any(
        str(named["id"]) == own_id for named in parent.get("mentions") or []
    ):
        return replace(mention, unanswerable="it answers someone else")
    return mention


def _author(status: Any) -> str:
    return str((status.get("account") or {}).get("id"))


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


def _own_post(app: str, status: Any) -> OwnPost | None:
    """`app` is the name of the token's application, if known. A boost gives None."""
    if status.get("reblog"):
        return None
    writer = (status.get("application") or {}).get("name")
    return OwnPost(
        _receipt(status),
        post_text(status["content"]),
        time_of(status),
        reply_to=str(status.get("in_reply_to_id") or ""),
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
        content_warning=status.get("spoiler_text") or "",
    )


def _login(ask: Ask, credentials: Credentials, timeout: timedelta) -> dict[str, str]:
    server = server_address(ask("The bot's server, such as example.social"), "The server")
    say(f"A token comes from Preferences > Development, with the scopes {_listed(_SCOPES)}.")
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
