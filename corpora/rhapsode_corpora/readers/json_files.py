"""Tells whether JSON holds tweets, a Mastodon outbox or a table. JSON is never learnt as plain text."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from rhapsode_corpora import privacy
from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files.file import File
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers import mastodon_archive, x_archive
from rhapsode_corpora.readers.json_records import OUTBOX, records
from rhapsode_corpora.readers.tables.rows import read_records

_CHATS = ("messages", "conversations", "chats")


def read_json(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    found = _unwrapped(file, records(file))
    first = next(found, None)
    if first is None:
        raise Unreadable(str(file), "is empty: it holds no JSON records", "Export it again.")
    rows = (row if isinstance(row, dict) else _as_row(row) for row in chain([first], found))
    if isinstance(first, dict) and x_archive.is_tweet(first):
        yield from x_archive.read_tweets(file, rows, options, tally)
    elif OUTBOX.search(file.opening) or (isinstance(first, dict) and mastodon_archive.is_activity(first)):
        yield from mastodon_archive.read_activities(rows, tally)
    else:
        yield from read_records(str(file), rows, options, tally)


def _as_row(value: object) -> dict[str, Any]:
    return {"text": value} if isinstance(value, str) else {}


def _unwrapped(file: File, found: Iterator[Any]) -> Iterator[Any]:
    """An object that only wraps a list, as `{"songs": [...]}` does, is read as that list."""
    first, second = next(found, None), next(found, None)
    if isinstance(first, dict) and second is None and not {"text", "content", "type"} & first.keys():
        lists = [(key, value) for key, value in first.items() if isinstance(value, list) and value]
        if any(key.lower() in _CHATS or privacy.private_content(key) for key, _ in lists):
            raise Unreadable(str(file), "holds private messages or posts, never learnt", "Give another file.")
        if len(lists) == 1 and (len(first) == 1 or isinstance(lists[0][1][0], dict)):
            return iter(lists[0][1])
    return (record for record in chain([first, second], found) if record is not None)
