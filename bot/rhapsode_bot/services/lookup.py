"""Reads an account's own posts, and finds one among them by nothing but its text."""

import html
import re
import unicodedata
from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice

from rhapsode.text.contacts import without_servers
from rhapsode_bot.services.base import OwnPost, Receipt, TryLater

_MOST_PAGES = 100
_LATEST_PAGES = 5
# Read this far past the attempt, since the server's clock is known only to a second or so.
_MARGIN = timedelta(minutes=1)
# Among what is read, accept a post this much older: our clock may have been set since the attempt.
_OLDEST_MATCH = timedelta(days=1)

# Looser than `contacts.LINK`: servers show a link without its scheme or cut off, and a miss would post twice.
_HOST_AND_PATH = re.compile(
    r"(?:https?://|(?<![a-z0-9.-])(?=[a-z0-9.-]+\.[a-z]{2}))(?:www\.)?([a-z0-9.:-]*[a-z0-9])(/[!-~]*)?"
)
_LIST_NUMBER = re.compile(r"^ *\d+[.)] ", re.MULTILINE)  # A server that reads Markdown makes it a tag.
# Letters and digits that some servers take for markup: tags, emoji by name, and emoticons such as X-D.
# Unlike `smileys.SMILEY` it ignores spacing, which servers change.
_MARKUP = re.compile(r"</?[a-z][^<>]*>|:[a-z]\w*:|<3|[:;x8b]-[dpo)]")


def latest(
    pages: Iterable[list[OwnPost]], since: datetime | None, clock_ahead: Callable[[], timedelta]
) -> list[OwnPost]:
    """`pages` go from newest to oldest, dated by a clock `clock_ahead` of ours. The result is by ours."""
    found: list[OwnPost] = []
    for page in islice(pages, _LATEST_PAGES):
        found += [replace(shown, time=shown.time and shown.time - clock_ahead()) for shown in page]
        oldest = found[-1].time if found else None
        if found and (since is None or oldest is None or oldest < since):
            break
    return found


def search(
    pages: Iterable[list[OwnPost]], text: str, attempted: Callable[[], datetime], known: Container[str]
) -> Receipt | None:
    """`pages` go from newest to oldest. `attempted` gives the server's time, known once it has answered."""
    count, dates = 0, set[datetime | None]()
    for page in islice(pages, _MOST_PAGES):
        count += 1
        dates.update(shown.time for shown in page)
        for shown in page:
            old = _is_before(shown, attempted() - _OLDEST_MATCH, dates)
            if not old and shown.receipt.id not in known and same_text(text, shown.text):
                return shown.receipt
        if page and _is_before(page[-1], attempted() - _MARGIN, dates):
            return None
    if count == _MOST_PAGES:
        raise TryLater("The account has posted too much since then to read it all back.")
    return None


def _is_before(shown: OwnPost, moment: datetime, dates: set[datetime | None]) -> bool:
    """Dates count only once two differ. Some servers give all posts one, which would hide a match."""
    return len(dates) > 1 and shown.time is not None and shown.time < moment


def same_text(sent: str, shown: str) -> bool:
    """Servers change spacing, markup, emoticons, mentions and links, but no other letter or digit."""
    (sent_words, sent_links), (shown_words, shown_links) = _comparable(sent), _comparable(shown)
    return sent_words == shown_words and all(_may_be(link, sent_links) for link in shown_links)


def _comparable(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The letters and digits (failing those, the symbols), and each link's host and path."""
    while (unescaped := html.unescape(text)) != text:
        text = unescaped
    text = unicodedata.normalize("NFKC", text).casefold()
    text = without_servers(_LIST_NUMBER.sub("", text))
    links = [(host, "".join(filter(str.isalnum, path))) for host, path in _HOST_AND_PATH.findall(text)]
    text = _HOST_AND_PATH.sub("", text)
    return "".join(filter(str.isalnum, _MARKUP.sub("", text))) or "".join(text.split()), links


def _may_be(link: tuple[str, str], sent: list[tuple[str, str]]) -> bool:
    """A link on another host may be a shortened one, and a link on the same host may be cut off."""
    host, path = link
    paths = [sent_path for sent_host, sent_path in sent if sent_host == host]
    return not paths or any(sent_path.startswith(path) for sent_path in paths)
