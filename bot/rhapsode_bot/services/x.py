"""X, through tweepy's v2 client with OAuth 1.0a."""

import html
import re
import uuid
from collections.abc import Container, Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlencode

from rhapsode.console import say
from rhapsode_bot import lengths
from rhapsode_bot.credentials import Credentials
from rhapsode_bot.services import lookup as lookup
from rhapsode_bot.services.base import (
    Account,
    Ask,
    Duplicate,
    Inbox,
    NeedsOwner,
    OwnPost,
    Post,
    Provider,
    Receipt,
    Refused,
    ServiceError,
    TryLater,
)
from rhapsode_bot.services.http.responses import Response, time_of
from rhapsode_bot.services.http.session import ServiceSession, server_address

_KEYS = ("consumer_key", "consumer_secret", "access_token", "access_token_secret")
_HOST = "https://api.x.com"
_OLD_HOST = "https://api.twitter.com"  # Fixed in tweepy, and part of the account ids that ledgers hold.
_PAGE = 10  # Every post that is read is charged for.
_ABOUT_THE_ACCOUNT = re.compile(
    r"^(forbidden)?$|\b(your account|this account|client|app|oauth\w*|suspended|locked|enrolled|access level"
    r"|unsupported authentication|authenticating with|credits?|spend\w*|usage cap)\b",
    re.IGNORECASE,
)
_READ_ONLY = (
    'X says that these keys can only read. Give the app "Read and write" permission,'
    " make the access token again, and run `rhapsode login x` with the new one."
)


class XService:
    name = "x"
    can_reply = False  # X wants to approve each bot that generates replies.

    def __init__(self, credentials: Credentials, timeout: timedelta) -> None:
        import tweepy

        keys = {key: credentials.get(key) for key in _KEYS}
        self._http = _new_session(credentials, timeout)
        self._http.secrets.update(keys.values())
        self._client = tweepy.Client(**keys, return_type=dict)
        self._client.session = self._http
        self._account: Account | None = None
        self._read_only = False

    def account(self) -> Account:
        def read(me: Any) -> Account:
            user = me["data"]
            self._read_only = bool(self._http.response and self._http.response.read_only)
            host = self._http.server.replace(_HOST, _OLD_HOST).partition("://")[2]
            return Account(f"x:{host}:{user['id']}", f"@{user.get('username') or user['id']}")

        self._account = self._account or self._http.call(self._client.get_me, read)
        return self._account

    def limit(self) -> lengths.Limit:
        return lengths.X

    def check(self, *, replies: bool) -> list[str]:
        self.account()
        if self._read_only:
            raise NeedsOwner(_READ_ONLY)
        return []

    def rules(self) -> list[str]:
        return [
            "X wants every bot to carry the Automated label: Settings > Your account > Automation.",
            "The profile must say who runs the bot.",
            f"X has no free tier: a post costs ${PROVIDER.dollars_a_post}, "
            f"or ${PROVIDER.dollars_with_link:.2f} with a link.",
            f"Each start reads the account ($0.01) and its last {_PAGE} posts: "
            "$0.001 each if the bot's account owns the app, else $0.005.",
        ]

    def new_key(self) -> str:
        return str(uuid.uuid4())  # X takes none, so this only names the attempt.

    def send(self, post: Post, key: str) -> Receipt:
        action = partial(self._client.create_tweet, text=post.text, user_auth=True)
        return self._http.call(action, lambda response: _receipt(response["data"]), sending=True)

    def find(self, post: Post, key: str, attempted: datetime, known: Container[str] = ()) -> Receipt | None:
        return lookup.search(self._pages(), post.text, lambda: self._http.server_time(attempted), known)

    def latest_posts(self, since: datetime | None = None) -> list[OwnPost]:
        self.account()  # A refused login is an error, unlike a timeline that the plan does not include.
        return lookup.latest(self._http.while_offered(self._pages()), since, self._http.clock_ahead)

    def delete(self, post_id: str) -> None:
        try:
            self._http.call(partial(self._client.delete_tweet, post_id, user_auth=True), _deleted)
        except TryLater:
            if not (self._http.answered(404) and self._http.response and self._http.response.words):
                raise

    def mentions(self, cursor: str) -> Inbox:
        raise NeedsOwner("X must approve a bot that generates replies, so Rhapsode does not reply there.")

    def _pages(self) -> Iterator[list[OwnPost]]:
        own = partial(
            self._client.get_users_tweets,
            self.account().id.rpartition(":")[2],
            user_auth=True,
            max_results=_PAGE,
            tweet_fields=["created_at", "entities", "referenced_tweets"],
        )
        token = None
        while True:
            page, token = self._http.call(partial(own, pagination_token=token), _page)
            yield page
            if not token:
                return


def _new_session(credentials: Credentials, timeout: timedelta) -> ServiceSession:
    server = server_address(credentials.get("x_server") or _HOST, "x_server")
    return ServiceSession("x", server, timeout, post_path="/2/tweets", instead_of=_OLD_HOST, special=_special)


def _special(response: Response) -> type[ServiceError] | None:
    """403 stands both for a fault of the post and for one of the account, and only its words tell which.

    X keeps adding rules for posts, while the faults of an account are few, so those are the ones listed.
    """
    if response.status == 403 and "duplicate" in response.words.lower():
        return Duplicate
    return Refused if response.status == 403 and not _ABOUT_THE_ACCOUNT.search(response.words) else None


def _receipt(tweet: Any) -> Receipt:
    if not tweet["id"]:
        raise ValueError
    return Receipt(str(tweet["id"]), f"https://x.com/i/status/{tweet['id']}")


def _page(response: Any) -> tuple[list[OwnPost], str | None]:
    # An empty timeline has `meta` and no `data`. A failure may be a 200 that has `errors`.
    if response.get("errors") or not ("meta" in response or "data" in response):
        raise ValueError
    posts = [_own_post(tweet) for tweet in response.get("data") or [] if not _referred(tweet, "retweeted")]
    return posts, response.get("meta", {}).get("next_token")


def _referred(tweet: Any, how: str) -> str:
    """The id of the post that it refers to in this way, if any."""
    others = tweet.get("referenced_tweets") or []
    return next((str(other["id"]) for other in others if other["type"] == how), "")


def _deleted(response: Any) -> None:
    gone = any(error["type"].endswith("resource-not-found") for error in response.get("errors") or [])
    if not (gone or response["data"]["deleted"]):
        raise ValueError


def _own_post(tweet: Any) -> OwnPost:
    text = html.unescape(tweet["text"])
    for link in (tweet.get("entities") or {}).get("urls", []):
        text = text.replace(link["url"], link.get("expanded_url") or link["url"])
    return OwnPost(_receipt(tweet), text, time_of(tweet), reply_to=_referred(tweet, "replied_to"))


def _login(ask: Ask, credentials: Credentials, timeout: timedelta) -> dict[str, str]:
    say('In X\'s developer console, give an app "Read and write" permission and open "Keys and tokens".')
    app = ask("API key", secret=True), ask("API key secret", secret=True)
    token = ask("Access token, or press Enter to log in with a browser", secret=True, optional=True)
    if token:
        user = token, ask("Access token secret", secret=True)
    else:
        user = _authorise(_new_session(credentials, timeout), app, ask)
    return dict(zip(_KEYS, (*app, *user), strict=True))


def _authorise(http: ServiceSession, app: tuple[str, str], ask: Ask) -> tuple[str, str]:
    """The PIN flow, for a bot whose account is not the one that owns the app.

    tweepy's own has no time-out and a fixed host, so the signer that it uses is used with our session.
    """
    from tweepy.auth import OAuth1

    def exchange(step: str, *token: str, **extra: str) -> tuple[str, str]:
        http.secrets.update((*app, *token))
        grant: dict[str, str] = {}
        post = partial(http.post, f"{http.server}/oauth/{step}", auth=OAuth1(*app, *token, **extra))
        return http.call(
            lambda: grant.update(parse_qsl(post().text)),
            lambda _: (grant["oauth_token"], grant["oauth_token_secret"]),
        )

    request = exchange("request_token", callback_uri="oob")
    address = f"{http.server}/oauth/authorize?{urlencode({'oauth_token': request[0]})}"
    say(f"Open this page, sign in as the bot and authorise it:\n{address}")
    return exchange("access_token", *request, verifier=ask("The PIN that it shows"))


PROVIDER = Provider(_KEYS, XService, _login, dollars_a_post=0.015, dollars_with_link=0.20)
