"""Tells whether JSON holds tweets, a Mastodon outbox or a table. JSON is never learnt as plain text."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from rhapsode_corpora import privacy
from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files import limits
from rhapsode_corpora.files.file import File
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers import mastodon_archive, x_archive
from rhapsode_corpora.readers.json_records import Record, records, values_at
from rhapsode_corpora.readers.tables import columns
from rhapsode_corpora.readers.tables.rows import read_records

_CHATS = ("messages", "conversations", "chats")
_OUTBOX = re.compile(r'"orderedItems"\s*:\s*\[')
# mastodon-archive keeps other people's posts beside these, as "favourites" and "mentions".
_STATUSES = re.compile(r'"statuses"\s*:\s*\[|\A\{\s*"account"\s*:\s*\{(?![^\n]*\n\{)(?![\s\S]*"visibility")')
_WRAPPER = re.compile(r'\{[^\[\]{}]*"(\w+)"\s*:\s*\[\s*\{')


def read_json(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    found = _rows(file, tally)
    first = next(found, None)
    if first is None:
        raise Unreadable(str(file), "is empty: it holds no JSON records", "Export it again.")
    rows = (row if isinstance(row, dict) else _as_row(row) for row in chain([first], found))
    if isinstance(first, dict) and x_archive.is_tweet(first):
        yield from x_archive.read_tweets(file, rows, options, tally)
    elif _OUTBOX.search(file.opening) or (isinstance(first, dict) and mastodon_archive.is_activity(first)):
        yield from mastodon_archive.read_activities(rows, tally)
    else:
        yield from read_records(str(file), rows, options, tally)


def _as_row(value: object) -> Record:
    is_lines = isinstance(value, list) and all(isinstance(line, str) for line in value)
    return {"text": value} if isinstance(value, str) or is_lines else {}


def _rows(file: File, tally: Tally) -> Iterator[Any]:
    is_one_object = file.opening.startswith("{") and "\n{" not in file.opening
    wrapper = _WRAPPER.match(file.opening)
    if _OUTBOX.search(file.opening):
        paths = ["orderedItems/*", "first/orderedItems/*"]
    elif is_one_object and _STATUSES.search(file.opening):
        paths = ["statuses/*"]
    elif is_one_object and wrapper and file.size > limits.RECORD_CHARS:
        _check_list(file, wrapper[1])
        paths = [f"{wrapper[1]}/*"]
    else:
        return _unwrapped(file, records(file, tally))
    return (value for _, value in values_at(file, paths, tally))


def _unwrapped(file: File, found: Iterator[Any]) -> Iterator[Any]:
    """An object that only wraps its records, as `{"songs": [...]}` does, is read as those."""
    first = next(found, None)
    second = next(found, None)
    if isinstance(first, dict) and second is None and (inner := _wrapped(file, first)):
        return iter(inner)
    return (record for record in chain([first, second], found) if record is not None)


def _wrapped(file: File, outer: Record) -> list[Any]:
    if outer and all(isinstance(value, dict) for value in outer.values()):
        if not columns.has_text(outer):  # Records by their ids.
            for key in outer:
                _check_list(file, key)
            return list(outer.values())
        # As pandas writes a table.
        if all(number.isdigit() for column in outer.values() for number in column):
            numbers = dict.fromkeys(number for column in outer.values() for number in column)
            return [{name: column.get(number) for name, column in outer.items()} for number in numbers]
    lists = {key: value for key, value in outer.items() if isinstance(value, list) and value}
    for key in lists:
        _check_list(file, key)
    if len(outer) == len(lists) == 1:
        return lists.popitem()[1]
    if {"text", "content"} & outer.keys() and not columns.has_text(lists):
        return []
    tables = [rows for rows in lists.values() if isinstance(rows[0], dict)]
    with_text = [rows for rows in tables if columns.has_text(rows[0])] or tables
    return with_text[0] if len(with_text) == 1 else []


def _check_list(file: File, key: str) -> None:
    if key.lower() in _CHATS or privacy.private_content(key):
        raise privacy.Private(str(file), "private messages or posts")
