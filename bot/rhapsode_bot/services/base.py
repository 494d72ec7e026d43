"""What every service offers, and the four things that a failure can mean.

A service never sleeps and never repeats a post by itself: whether and when to send again is the caller's
decision. All times are aware datetimes by this machine's clock. No message or record here holds a secret.
"""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, Protocol

from rhapsode.errors import RhapsodeError
from rhapsode.text.contacts import MENTION
from rhapsode_bot.credentials import Credentials
from rhapsode_bot.lengths import Limit

# From the widest audience to the narrowest.
Visibility = Literal["public", "unlisted", "private", "direct"]

LOGIN = "`rhapsode login mastodon` (or x, or bluesky)"


class ServiceError(RhapsodeError):
    """Always one of the four kinds below. A call that only reads raises TryLater or NeedsOwner."""


class TryLater(ServiceError):
    """Nothing was posted by this call, and the same call may work later.

    `retry_at` is when a rate limit ends, if the server said.
    """

    def __init__(self, message: str, retry_at: datetime | None = None) -> None:
        super().__init__(message)
        self.retry_at = retry_at


class Refused(ServiceError):
    """This post was not stored and never will be. The account is fine, so the next post may go out."""


class Duplicate(Refused):
    """Refused because the account has this text already. After an unknown outcome: that attempt landed."""


class NeedsOwner(ServiceError):
    """Nothing was posted, and nothing will be until a person acts: a revoked token, no credit, a move."""


class UnknownOutcome(ServiceError):
    """The post may be stored, now or some time from now. Wait, then ask `Service.find`."""


@dataclass(frozen=True)
class Account:
    id: str  # Such as "mastodon:example.org:1093". It outlives new tokens and a change of name.
    name: str  # Such as "@kjv@example.org", for people.


@dataclass(frozen=True)
class Post:
    """Exactly what is sent. A service without visibilities or content warnings ignores those."""

    text: str
    visibility: Visibility = "unlisted"
    content_warning: str = ""
    reply_to: str = ""  # A `Mention.target`.


@dataclass(frozen=True)
class Receipt:
    id: str
    url: str


@dataclass(frozen=True)
class OwnPost:
    """One of the account's posts as the server shows it. `lookup.same_text` compares it with what we sent."""

    receipt: Receipt
    text: str
    time: datetime | None  # None where the server gives no date.
    reply_to: str = ""  # The id of the post that it answers, as `Mention.id` has it.
    by_this_app: bool | None = None  # None where the service does not tell.


@dataclass(frozen=True)
class Mention:
    id: str
    text: str  # Plain, without the @names in it.
    author_id: str  # Stable within the service.
    author: str  # Such as "@ann@example.org", for people.
    is_bot: bool
    nobot: bool  # The author's profile says #nobot.
    visibility: Visibility
    thread: str  # The same for every mention under one root post.
    time: datetime
    target: str  # Opaque, and safe to store: the `Post.reply_to` of an answer.
    opening: str  # What the text of an answer must start with to reach the author alone; may be empty.
    content_warning: str = ""
    unanswerable: str = ""  # Why it must get no answer, if the service knows. A stop in it still counts.


def without_names(text: str) -> str:
    return " ".join(MENTION.sub("", text).split())


def says_nobot(profile: str) -> bool:
    return re.search(r"#\s?no_?bots?\b", profile, re.IGNORECASE) is not None


@dataclass(frozen=True)
class Inbox:
    mentions: tuple[Mention, ...]  # Oldest first.
    cursor: str  # Never empty. Store it once the mentions are dealt with.


class Service(Protocol):
    """One account. Making one costs no request. Use it from one thread at a time."""

    name: str  # One of `services.names()`.
    can_reply: bool  # Whether `mentions` and `Post.reply_to` may be used.

    def account(self) -> Account:
        """Whose account this is, which proves the credentials. Asked once, then remembered."""

    def limit(self) -> Limit:
        """How long a post may be here. Asked once, if at all, then remembered."""

    def new_key(self) -> str:
        """A fresh key for a delivery, to be stored before `send`. Costs no request.

        Once an attempt's outcome was unknown, keep its key for good. Until then take a new one for each
        attempt, because some servers answer a key that they have seen with the same old error.
        """

    def send(self, post: Post, key: str) -> Receipt:
        """Make one attempt to post. Raises TryLater, Refused, NeedsOwner or UnknownOutcome."""

    def find(self, post: Post, key: str, attempted: datetime, known: Container[str] = ()) -> Receipt | None:
        """Look for a post whose first attempt with an unknown outcome began at `attempted`.

        None means absent after a complete look. An incomplete look raises TryLater or NeedsOwner, and
        the outcome stays unknown. Clocks differ, so a somewhat older post with the same text counts too,
        unless its `Receipt.id` is in `known`, the ids that belong to other deliveries.
        """

    def latest_posts(self, since: datetime | None = None) -> list[OwnPost]:
        """The account's own posts and replies, newest first, without boosts.

        One page, or up to five to reach back to `since`. Empty where the server will not show them.
        """

    def delete(self, post_id: str) -> None:
        """Delete the post with this `Receipt.id`. One that is gone already counts as deleted.

        It is safe to repeat, so a lost answer is TryLater. Also raises NeedsOwner or Refused.
        """

    def mentions(self, cursor: str) -> Inbox:
        """The mentions after `cursor`, and perhaps some earlier ones. An empty cursor gives the latest."""

    def check(self, *, replies: bool) -> list[str]:
        """What the owner should mend before going live, a line each.

        Raises NeedsOwner where the service says, before any post, that these keys cannot do the bot's work.
        """

    def rules(self) -> list[str]:
        """What the owner of a bot must know here, a line each."""


class Ask(Protocol):
    """Puts a question to the owner. Only an optional one can come back empty."""

    def __call__(self, question: str, *, secret: bool = False, optional: bool = False) -> str: ...


@dataclass(frozen=True)
class Provider:
    """A kind of service, before there is an account."""

    keys: tuple[str, ...]  # What it needs in credentials.py.
    connect: Callable[[Credentials, timedelta], Service]  # The time-out is of one request.
    login: Callable[[Ask, Credentials, timedelta], dict[str, str]]  # Returns what to save.
    dollars_a_post: float = 0.0
    dollars_with_link: float = 0.0
