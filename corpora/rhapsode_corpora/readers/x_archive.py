"""An X archive's tweets, completed and checked by the files beside them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime

from rhapsode_corpora import privacy
from rhapsode_corpora.cleaning.gaps import with_gaps
from rhapsode_corpora.cleaning.markup import without_markup
from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files.file import File
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers import dates
from rhapsode_corpora.readers.json_records import Record, nested, records

# The feature's lifetime, with a day's margin for time zones.
_CIRCLE_FIRST, _CIRCLE_LAST = date(2022, 5, 1), date(2023, 11, 1)
_CIRCLE = "posts of May 2022 to October 2023, which may have been for a Circle only (see --circle-era)"
_PROTECTED = "posts of a protected account, which only its followers could read (see --protected)"
_CIRCLE_IN_MANIFEST = re.compile(r'"YTD\.twitter_circle[\w.]*",\s*"count"\s*:\s*"?[1-9]')
_CIRCLE_KEYS = ("trusted_friends_info_result", "trusted_friends", "limited_actions")
_COMPARED_CHARS = 40


def is_tweet(record: Record) -> bool:
    return isinstance(record.get("tweet"), dict) or (
        "id_str" in record and bool({"full_text", "text"} & record.keys())
    )


def read_script(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    # Go by the file's content, not its name, so that renamed direct messages are still refused.
    if not privacy.holds_tweets(file):
        raise Unreadable(
            str(file), "is a part of an X archive other than its posts", "Give the whole archive."
        )
    return read_tweets(file, _objects(file, tally), options, tally)


def read_tweets(
    file: File, items: Iterable[Record], options: ReadOptions, tally: Tally
) -> Iterator[Document]:
    beside = list(file.neighbours())
    account = nested(next(_records_named(beside, "account"), {}), "account")
    notes, author = _notes(beside), str(account.get("username", ""))
    is_protected = _is_protected(beside)
    had_circle = any(map(_shows_circle, beside))
    posts: list[tuple[str, Document]] = []
    superseded: set[str] = set()
    for item in items:
        tweet = nested(item, "tweet") or item
        had_circle = had_circle or _is_for_circle(tweet)
        text = str((nested(tweet, "extended_tweet") or tweet).get("full_text") or tweet.get("text") or "")
        if reason := _objection(tweet, text):
            tally.left_out[reason] += 1
            continue
        if (is_protected or nested(tweet, "user").get("protected")) and not options.protected:
            tally.left_out[_PROTECTED] += 1
            continue
        superseded.update(_versions(tweet)[:-1])
        moment = dates.parse_time(tweet.get("created_at"))
        full_text = _full_text(text, notes.get(moment, ()))
        post = Document(
            full_text,
            "posts",
            author or str(nested(tweet, "user").get("screen_name", "")),
            date=moment.date() if moment else None,
        )
        posts.append((str(tweet.get("id_str") or tweet.get("id")), post))
    for number, post in posts:
        if number in superseded:
            tally.left_out["earlier versions of edited posts"] += 1
        elif had_circle and not options.circle_era and _may_be_of_circle_era(post):
            tally.left_out[_CIRCLE] += 1
        else:
            yield post


def _objects(file: File, tally: Tally | None = None) -> Iterator[Record]:
    return (record for record in records(file, tally) if isinstance(record, dict))


def _records_named(files: list[File], stem: str) -> Iterator[Record]:
    named = (file for file in files if re.fullmatch(rf"{stem}(-part\d+)?\.js", file.name))
    return (record for file in named for record in _objects(file))


def _is_for_circle(tweet: Record) -> bool:
    return any("trusted_friends" in f"{key} {tweet[key]}" for key in _CIRCLE_KEYS if tweet.get(key))


def _may_be_of_circle_era(post: Document) -> bool:
    return post.date is None or _CIRCLE_FIRST <= post.date <= _CIRCLE_LAST


def _objection(tweet: Record, text: str) -> str | None:
    if tweet.get("deleted_at"):
        return privacy.DELETED
    if tweet.get("recipient_id") or tweet.get("sender_id"):
        return privacy.DIRECT
    if _is_for_circle(tweet):
        return "posts for a Circle"
    return privacy.BOOSTED if text.startswith("RT @") or tweet.get("retweeted_status") else None


def _versions(tweet: Record) -> list[str]:
    """The ids of an edited post, the current one last."""
    info = nested(tweet, "edit_info")
    edit = nested(info, "initial") or nested(info, "edit", "editControlInitial") or nested(info, "edit")
    ids = edit.get("editTweetIds")
    return [str(number) for number in ids] if isinstance(ids, list) else []


def _notes(beside: list[File]) -> dict[datetime | None, list[str]]:
    """The whole texts of long posts, by the second they were posted."""
    notes: defaultdict[datetime | None, list[str]] = defaultdict(list)
    for record in _records_named(beside, "note-tweets?"):
        if moment := dates.parse_time(nested(record, "noteTweet").get("createdAt")):
            notes[moment].append(str(nested(record, "noteTweet", "core").get("text") or ""))
    return notes


def _full_text(text: str, notes: Iterable[str]) -> str:
    """The long post (note) that opens with this truncated text, or else the text itself.

    The time alone cannot match them: a thread's posts share a second, and a deleted post's note may remain.
    """
    for note in notes:
        opening = _letters(text)[:-1]  # The cut may fall inside a mention or a link.
        compared = opening[: max(_COMPARED_CHARS, len(opening) - _COMPARED_CHARS)]
        if compared and _letters(note).startswith(compared):
            return note
    return text


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", with_gaps(without_markup(text)))


def _is_protected(beside: list[File]) -> bool:
    """The last change decides: unprotecting an account shows its older posts too."""
    changes = [nested(record, "protectedHistory") for record in _records_named(beside, "protected-history")]
    by_time = [(str(change.get("protectedAt")), str(change.get("action")).lower()) for change in changes]
    return bool(by_time) and max(by_time)[1] == "protect"


def _shows_circle(file: File) -> bool:
    """Whether the file shows that a Circle was used. Archives have empty Circle files even if none was."""
    if file.name == "manifest.js":
        return bool(_CIRCLE_IN_MANIFEST.search(file.text()))
    return (
        privacy.private_content(file.name) == privacy.CIRCLE
        and file.suffix in (".js", ".json")
        and bool(re.search(r'[{"\d]', file.opening.partition("[")[2]))
    )
