"""Parses JSON one record at a time."""

import io
import json
import re
from collections.abc import Generator, Iterator
from typing import IO, Any

from rhapsode.errors import CorpusError
from rhapsode_corpora.files import limits
from rhapsode_corpora.files.decoding import encoding_of
from rhapsode_corpora.files.file import File

_CHUNK_CHARS = 1 << 20
_BETWEEN = re.compile(r"[\s,]*")
_SCRIPT = re.compile(r"\s*window\.YTD\.[\w.]+\s*=\s*\[")
OUTBOX = re.compile(r'"orderedItems"\s*:\s*\[')
_ARRAY = re.compile(r"\s*\[")
_DECODER = json.JSONDecoder(strict=False)


def records(file: File) -> Iterator[Any]:
    """The items of an array, an X script or an outbox, or the values of JSON Lines.

    Parsed whole, a large archive would take ten times its size in memory.
    """
    data = file.read()
    stream = io.TextIOWrapper(io.BytesIO(data), encoding_of(data, str(file)), errors="replace")
    opening = stream.read(_CHUNK_CHARS).lstrip("\ufeff")
    whole = _SCRIPT.match(opening) or _ARRAY.match(opening)
    array = whole or OUTBOX.search(opening)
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
