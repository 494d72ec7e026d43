"""Bluesky, through atproto. A post's record key is chosen beforehand, so it can be asked for by name."""

import json
import logging
import re
import secrets
import time
from collections.abc import Callable, Container, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypeVar

from rhapsode_bot import lengths
from rhapsode_bot.credentials import Credentials
from rhapsode_bot.lengths import entities
from rhapsode_bot.services import lookup as lookup
from rhapsode_bot.services.base import (
    Account,
    Inbox,
    Mention,
    NeedsOwner,
    OwnPost,
    Post,
    Provider,
    Receipt,
    Refused,
    ServiceError,
    TryLater,
    says_nobot,
    without_names,
)
from rhapsode_bot.services.bluesky_login import USUAL_SERVER, login
from rhapsode_bot.services.http.responses import Response, parse_time
from rhapsode_bot.services.http.session import ServiceSession, server_address

T = TypeVar("T")

_KEYS = ("bluesky_handle", "bluesky_password")
_POSTS = "app.bsky.feed.post"
_STALE_LOGIN = ("ExpiredToken", "InvalidToken")
_CLOSED_ACCOUNT = ("AccountTakedown", "AccountDeactivated", "RepoTakendown", "RepoDeactivated")
_TID_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
_MENTION_PAGES = 20
_OVERLAP = timedelta(hours=1)
_NO_BOT_LABEL = "the account is not marked as a bot. Turn on the automation label in its account settings."
_LONG_AGO = "1970-01-01T00:00:00Z"

log = logging.getLogger(__name__)


class BlueskyService:
    name = "bluesky"
    can_reply = True

    def __init__(self, credentials: Credentials, timeout: timedelta) -> None:
        server = server_address(credentials.get("bluesky_server") or USUAL_SERVER, "bluesky_server")
        post_path = "/xrpc/com.atproto.repo.createRecord"
        self._http = ServiceSession(self.name, server, timeout, post_path=post_path, special=_special)
        self._credentials = credentials
        self._http.secrets.add(credentials.get("bluesky_password"))
        self._saved = credentials.saved_login(self.name, "bluesky_server", *_KEYS)
        self._client: Any = None
        self._did = ""
        self._account: Account | None = None

    def account(self) -> Account:
        self._account = self._account or self._prove_login()
        return self._account

    def limit(self) -> lengths.Limit:
        return lengths.BLUESKY

    def check(self, *, replies: bool) -> list[str]:
        self.account()
        profile = {"repo": self._did, "collection": "app.bsky.actor.profile", "rkey": "self"}
        marked = self._http.if_offered(
            lambda: self._call(lambda api: api.com.atproto.repo.get_record(profile), _has_bot_label)
        )
        return [_NO_BOT_LABEL] if marked is False or self._error_is("RecordNotFound") else []

    def rules(self) -> list[str]:
        return ["Every Bluesky post is public. Give the account the bot label, and say who runs it."]

    def new_key(self) -> str:
        """A TID: 53 bits of microseconds and 10 random ones, in base 32."""
        number = (time.time_ns() // 1000) << 10 | secrets.randbits(10)
        return "".join(_TID_DIGITS[number >> shift & 31] for shift in range(60, -1, -5))

    def send(self, post: Post, key: str) -> Receipt:
        from atproto import models

        fields = {
            "text": post.text,
            "created_at": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "facets": list(self._facets(post.text)) or None,
            "reply": json.loads(post.reply_to or "null"),
        }

        def create(api: Any) -> None:
            api.app.bsky.feed.post.create(self._did, models.AppBskyFeedPost.Record(**fields), rkey=key)

        return self._call(create, _receipt, sending=True)

    def find(self, post: Post, key: str, attempted: datetime, known: Container[str] = ()) -> Receipt | None:
        try:
            return self._call(lambda api: api.app.bsky.feed.post.get(self._did, key), _receipt)
        except TryLater:
            if self._error_is("RecordNotFound"):
                return None
            raise

    def latest_posts(self, since: datetime | None = None) -> list[OwnPost]:
        self.account()  # A refused login is an error, unlike a list that the server lacks.
        # A post is dated by whoever wrote it, so the bot's own are by our clock already.
        return lookup.latest(self._http.while_offered(self._own_pages()), since, timedelta)

    def delete(self, post_id: str) -> None:
        repo, _, key = post_id.removeprefix("at://").partition(f"/{_POSTS}/")
        if self.account().id != f"bluesky:{repo}":
            raise Refused(f"That post is not by {self.account().name}.")
        record = {"repo": repo, "collection": _POSTS, "rkey": key}
        self._call(lambda api: api.com.atproto.repo.delete_record(record), dict)

    def mentions(self, cursor: str) -> Inbox:
        """A mention is listed by its author's clock, and may come behind newer ones, so readings overlap."""
        since = parse_time(cursor or _LONG_AGO)
        found: dict[str, Mention] = {}
        further = None
        for _ in range(_MENTION_PAGES if cursor else 1):
            page, oldest, further = self._call(partial(_list_mentions, further), self._mention_page)
            found.update((mention.id, mention) for mention in page)
            if not further or oldest <= since - _OVERLAP:
                break
        ordered = sorted(found.values(), key=lambda mention: mention.time)
        return Inbox(tuple(ordered), max([since, *(mention.time for mention in ordered)]).isoformat())

    def _mention_page(self, response: Any) -> tuple[list[Mention], datetime, str | None]:
        items = response["notifications"]
        oldest = parse_time(items[-1]["indexedAt"] if items else _LONG_AGO)
        return [_mention(item) for item in items if _is_for(self._did, item)], oldest, response.get("cursor")

    def _own_pages(self) -> Iterator[list[OwnPost]]:
        further = None
        while True:
            page, further = self._call(partial(_list_posts, self._did, further), _post_page)
            yield page
            if not (page and further):
                return

    def _prove_login(self) -> Account:
        try:
            handle = self._call(lambda api: api.com.atproto.server.get_session(), lambda me: me["handle"])
        except TryLater:
            if not (self._client and self._http.answered(404, 501)):
                raise
            handle = self._credentials.get("bluesky_handle").lstrip("@")  # The server lacks this one call.
        return Account(f"bluesky:{self._did}", f"@{handle}")

    def _facets(self, text: str) -> Iterator[dict[str, Any]]:
        """What makes the owner's links, tags and @names live. Generated text has none of them."""
        for start, end in sorted({*entities.links(text), *entities.hashtags(text), *_handles(text)}):
            if feature := self._feature(text[start:end]):
                index = {"byteStart": len(text[:start].encode()), "byteEnd": len(text[:end].encode())}
                yield {"index": index, "features": [feature]}

    def _feature(self, word: str) -> dict[str, str] | None:
        kind = "app.bsky.richtext.facet"
        if word[0] in "#＃":
            return {"$type": f"{kind}#tag", "tag": word[1:]}
        if word.endswith("://"):  # A scheme alone is no address.
            return None
        if word[0] != "@":
            return {"$type": f"{kind}#link", "uri": word if "://" in word else f"https://{word}"}
        try:
            did = self._call(lambda api: api.resolve_handle(word[1:]), lambda found: found["did"])
        except TryLater:
            if self._error_is("InvalidRequest", "HandleNotFound"):  # Nobody has it, so it stays plain text.
                return None
            raise
        return {"$type": f"{kind}#mention", "did": did}

    def _call(self, action: Callable[[Any], object], read: Callable[[Any], T], *, sending: bool = False) -> T:
        """Logins are rationed, so the password is used only when the saved login has stopped working."""
        if self._client or self._resume():
            try:
                return self._http.call(partial(action, self._client), read, sending=sending)
            except NeedsOwner:
                if not (self._error_is(*_STALE_LOGIN) or self._http.answered(401)):
                    raise
        self._log_in()
        return self._http.call(partial(action, self._client), read, sending=sending)

    def _resume(self) -> bool:
        from atproto import Session
        from atproto.exceptions import AtProtocolError

        try:
            session = Session.decode(self._saved.read())
            if not session.access_jwt_payload.exp:
                return False
        except (ValueError, AtProtocolError):  # There is none, or it is damaged.
            return False
        self._client = self._new_client()
        self._client.login(session_string=session.export(), fetch_bsky_profile=False)
        return True

    def _log_in(self) -> None:
        self._client, client = None, self._new_client()
        self._saved.forget()
        handle, password = map(self._credentials.get, _KEYS)
        self._did = ""
        log_in = partial(client.login, handle.lstrip("@"), password, fetch_bsky_profile=False)
        self._http.call(log_in, lambda _: self._did[0])  # `_remember` has set it, if this was a login.
        self._client = client

    def _new_client(self) -> Any:
        from atproto import Client, Request

        client = Client(self._http.server, request=Request(transport=new_transport(self._http)))
        client.on_session_change(lambda event, session: self._remember(event.value, session))
        return client

    def _remember(self, event: str, session: Any) -> None:
        self._did = session.did
        password = self._credentials.get("bluesky_password")
        self._http.secrets = {password, session.access_jwt, session.refresh_jwt}
        if event != "import":
            try:
                self._saved.write(session.export())
            except OSError as error:
                log.warning("The Bluesky login could not be saved: %s.", error.strerror)

    def _error_is(self, *errors: str) -> bool:
        return self._http.response is not None and self._http.response.field("error") in errors


def new_transport(http: ServiceSession) -> Any:
    """Sends atproto's requests through `http`. It passes on no Location, so httpx follows no redirect."""
    import httpx

    class Transport(httpx.BaseTransport):
        def handle_request(self, request: httpx.Request) -> httpx.Response:
            headers = {k: v for k, v in request.headers.items() if k not in ("host", "accept-encoding")}
            answer = http.request(request.method, str(request.url), data=request.read(), headers=headers)
            kind = {"content-type": answer.headers.get("content-type", "")}
            return httpx.Response(answer.status_code, headers=kind, content=answer.content)

    return Transport()


def _special(response: Response) -> type[ServiceError] | None:
    closed = response.status < 500 and response.field("error") in (*_STALE_LOGIN, *_CLOSED_ACCOUNT)
    return NeedsOwner if closed else None


def _handles(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in re.finditer(r"(?<![^\s(])@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}", text)]


def _receipt(record: Any) -> Receipt:
    did, _, key = record["uri"].removeprefix("at://").split("/")
    return Receipt(record["uri"], f"https://bsky.app/profile/{did}/post/{key}")


def _has_bot_label(profile: Any) -> bool:
    return any(label["val"] == "bot" for label in (profile["value"].get("labels") or {}).get("values") or [])


def _list_posts(did: str, cursor: str | None, api: Any) -> None:
    api.com.atproto.repo.list_records({"repo": did, "collection": _POSTS, "cursor": cursor})


def _post_page(response: Any) -> tuple[list[OwnPost], str | None]:
    return [_own_post(record) for record in response["records"]], response.get("cursor")


def _own_post(record: Any) -> OwnPost:
    post = record["value"]
    parent = post["reply"]["parent"]["uri"] if post.get("reply") else ""
    return OwnPost(_receipt(record), post["text"], parse_time(post["createdAt"]), parent)


def _list_mentions(cursor: str | None, api: Any) -> None:
    api.app.bsky.notification.list_notifications({"reasons": ["mention", "reply"], "cursor": cursor})


def _is_for(did: str, item: Any) -> bool:
    """A reply is announced to the authors of several posts above it, but speaks only to its parent's."""
    record = item["record"]
    parent = ((record.get("reply") or {}).get("parent") or {}).get("uri", "")
    named = any(each.get("did") == did for facet in record.get("facets") or [] for each in facet["features"])
    return item["reason"] == "mention" or (
        item["reason"] == "reply" and (named or parent.startswith(f"at://{did}/"))
    )


def _mention(item: Any) -> Mention:
    author, parent = item["author"], {"uri": item["uri"], "cid": item["cid"]}
    root = (item["record"].get("reply") or {}).get("root") or parent
    return Mention(
        id=item["uri"],
        text=without_names(item["record"].get("text", "")),
        author_id=author["did"],
        author=f"@{author['handle']}",
        is_bot=any(label.get("val") == "bot" for label in author.get("labels") or []),
        nobot=says_nobot(author.get("description") or ""),
        visibility="public",
        thread=root["uri"],
        time=parse_time(item["indexedAt"]),
        target=json.dumps({"root": {"uri": root["uri"], "cid": root["cid"]}, "parent": parent}),
        opening="",  # A reply reaches the author of its parent by itself.
    )


PROVIDER = Provider(_KEYS, BlueskyService, login)
