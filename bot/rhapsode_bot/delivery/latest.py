"""Compares an account's latest posts with the ledger, which may have been lost or restored from a backup."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from rhapsode_bot.clock import moment
from rhapsode_bot.ledger import Ledger, deliveries, posts, routes
from rhapsode_bot.ledger.database import CLOCK_SLACK
from rhapsode_bot.ledger.deliveries import KnownIds
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.repeats import repeat_key
from rhapsode_bot.services.base import Mention, OwnPost, Service
from rhapsode_bot.services.lookup import same_text

_CLOCK_ERROR = timedelta(seconds=2)  # A server tells its time in whole seconds.


@dataclass(frozen=True)
class Unrecorded:
    """The posts on an account that no delivery accounts for."""

    posts: tuple[OwnPost, ...] = ()

    def copy_of(self, text: str, created: float, known: KnownIds) -> OwnPost | None:
        """The post with this text, which was written down at `created`.

        `same_text` takes one link for another, so an older post must also have the very same words.
        """
        for each in self.posts:
            if each.receipt.id not in known and same_text(text, each.text):
                is_older = each.time is not None and each.time.timestamp() < created - CLOCK_SLACK
                if not is_older or repeat_key(text) == repeat_key(each.text):
                    return each
        return None

    def may_answer(self, mention: Mention) -> bool:
        """Whether the mention may have an answer that the ledger does not know of."""
        ours = [each for each in self.posts if each.reply_to and each.by_this_app is not False]
        # Only the latest posts were read, so an older mention's answer may lie beyond them.
        unread = min((each.time for each in ours if each.time), default=mention.time) - _CLOCK_ERROR
        return mention.time < unread or any(each.reply_to == mention.id for each in ours)


def read_latest(
    ledger: Ledger, route: Route, service: Service, was_due: Callable[[float], bool]
) -> Unrecorded:
    """Read the account, and let the newest unrecorded post that may be ours set the route's pace.

    Where the service does not say which app wrote a post, the first reading takes any for ours. Later ones
    take only a post from a time when one `was_due`, or an owner who posts by hand would silence `run --once`.
    """
    account = service.account().id
    # Only a post that is waiting can be sent twice, and the ledger is right up to its own last post.
    waiting = posts.oldest_waiting(ledger, route.owner)
    since = moment(max(waiting, deliveries.last_sent_time(ledger, route) or 0.0)) if waiting else None
    latest = service.latest_posts(since)
    with ledger.transaction():
        known = KnownIds(ledger, account)
        unsettled = deliveries.unsettled_texts(ledger, account)
        unrecorded = tuple(
            each
            for each in latest
            if each.receipt.id not in known and not any(same_text(text, each.text) for text in unsettled)
        )
        first = routes.state(ledger, route).found_post is None
        now = ledger.clock.now()
        times = [
            min(each.time.timestamp(), now)
            for each in unrecorded
            if each.time and not each.reply_to and each.by_this_app is not False
            if each.by_this_app or first or was_due(min(each.time.timestamp(), now))
        ]
        routes.note_found_post(ledger, route, max(times, default=0.0))
    return Unrecorded(unrecorded)
