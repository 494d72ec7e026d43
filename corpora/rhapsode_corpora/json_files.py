"""JSON in all its shapes, one record at a time. A file that looks like JSON is never learnt as plain text."""

import io
import json
import re
from collections.abc import Generator, Iterator
from itertools import chain
from typing import IO, Any

from rhapsode.errors import CorpusError
from rhapsode_corpora import limits, privacy
from rhapsode_corpora.decoding import encoding_of
from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files import File
from rhapsode_corpora.options import ReadOptions

_CHUNK_CHARS = 1 << 20
_BETWEEN = re.compile(r"[\s,]*")
_SCRIPT = re.compile(r"\s*window\.YTD\.[\w.]+\s*=\s*\[")
_OUTBOX = re.compile(r'"orderedItems"\s*:\s*\[')
_ARRAY = re.compile(r"\s*\[")
_CHATS = ("messages", "conversations", "chats")
_DECODER = json.JSONDecoder(strict=False)


def read_json(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    from rhapsode_corpora import mastodon_archive, tables, x_archive

    found = _unwrapped(file, records(file))
    first = next(found, None)
    if first is None:
        raise Unreadable(str(file), "is empty: it holds no JSON records", "Export it again.")
    rows = (row if isinstance(row, dict) else _as_row(row) for row in chain([first], found))
    if isinstance(first, dict) and x_archive.is_tweet(first):
        yield from x_archive.read_tweets(file, rows, options, tally)
    elif _OUTBOX.search(file.opening) or (isinstance(first, dict) and mastodon_archive.is_activity(first)):
        yield from mastodon_archive.read_activities(rows, tally)
    else:
        yield from tables.read_records(str(file), rows, options, tally)


def _as_row(value: object) -> dict[str, Any]:
    return {"text": value} if isinstance(value, str) else {}


def _unwrapped(file: File, found: Iterator[Any]) -> Iterator[Any]:
    """`{"songs": [...]}` stands for its list."""
    first, second = next(found, None), next(found, None)
    if isinstance(first, dict) and second is None and not {"text", "content", "type"} & first.keys():
        lists = [(key, value) for key, value in first.items() if isinstance(value, list) and value]
        if any(key.lower() in _CHATS or privacy.private_content(key) for key, _ in lists):
            raise Unreadable(str(file), "holds private messages or posts, never learnt", "Give another file.")
        if len(lists) == 1 and (len(first) == 1 or isinstance(lists[0][1][0], dict)):
            return iter(lists[0][1])
    return (record for record in chain([first, second], found) if record is not None)


def records(file: File) -> Iterator[Any]:
    """The items of an array, an X script or an outbox, or the values of JSON Lines.

    Parsed whole, a large archive would take ten times its size in memory.
    """
    data = file.read()
    stream = io.TextIOWrapper(io.BytesIO(data), encoding_of(data, str(file)), errors="replace")
    opening = stream.read(_CHUNK_CHARS).lstrip("\ufeff")
    whole = _SCRIPT.match(opening) or _ARRAY.match(opening)
    array = whole or _OUTBOX.search(opening)
    try:
        rest = yield from _values(opening[array.end() if array else 0 :], stream, in_array=bool(array))
        if whole and (rest + stream.read(_CHUNK_CHARS)).strip().strip(";"):
            raise ValueError("more follows the end of its list")
    except RecursionError:
        raise CorpusError(f"{file} nests JSON past the limit of about 1,000 deep. Export it again.") from None
    except OverflowError:
        fault = f"is broken JSON, or has a record past the limit of {limits.RECORD_CHARS // limits.MB} MB"
        raise CorpusError(f"{file} {fault}. Export it again, as a list of records.") from None
    except ValueError as error:
        fault = (
            error.msg.removesuffix(" starting at") if isinstance(error, json.JSONDecodeError) else str(error)
        )
        raise CorpusError(f"{file} is broken or cut-off JSON ({fault}). Export it again.") from None


def _values(buffer: str, stream: IO[str], *, in_array: bool) -> Generator[Any, None, str]:
    """Returns what is left of the buffer."""
    position = 0
    while True:
        gap = _BETWEEN.match(buffer, position)
        position = gap.end() if gap else position
        if in_array and buffer.startswith("]", position):
            return buffer[position + 1 :]
        try:
            value, position = _DECODER.raw_decode(buffer, position)
        except json.JSONDecodeError:
            buffer, position = buffer[position:], 0
            if len(buffer) > limits.RECORD_CHARS:
                raise OverflowError from None
            more = stream.read(max(_CHUNK_CHARS, len(buffer)))
            if not more and (buffer or in_array):
                raise
            if not more:
                return ""
            buffer += more
        else:
            yield value
