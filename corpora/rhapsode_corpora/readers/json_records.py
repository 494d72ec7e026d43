"""Parses JSON one record at a time. Parsed whole, a large archive would take ten times its size in memory."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from rhapsode.errors import CorpusError
from rhapsode_corpora.documents import Tally, Unreadable
from rhapsode_corpora.files import limits
from rhapsode_corpora.files.decoding import text_streams
from rhapsode_corpora.files.file import File

Record = dict[str, Any]

_CHUNK_CHARS = 1 << 20
_BETWEEN = re.compile(r"[\s,]*")
_SCRIPT = re.compile(r"[\s\ufeff]*(?:(?:window\.YTD|Grailbird\.data)\.[\w.]+\s*=)?")
_DECODER = json.JSONDecoder(strict=False)
_LONGEST_LITERAL = 12  # An error this near the end of the buffer may only be a cut "false" or "\ud83d".


def records(file: File, tally: Tally | None = None) -> Iterator[Any]:
    """The items of an array or an X script, or the values of JSON Lines."""
    return (value for _, value in values_at(file, ("", "*"), tally))


def values_at(file: File, paths: Collection[str], tally: Tally | None = None) -> Iterator[tuple[str, Any]]:
    """Each value at one of these paths, with its path. "chats/*/name" is the name of each item of "chats".

    With a `tally`, what comes before any damage is kept and the damage is noted. Otherwise it is refused.
    """
    parser = _Parser(file, paths)
    found = False
    while True:
        try:
            for each in parser.top_level():
                found = True
                yield each
            return
        except RecursionError:
            raise CorpusError(
                f"{file} nests JSON past the limit of about 1,000 deep. Export it again."
            ) from None
        except OverflowError:
            fault = f"has a JSON record past the limit of {limits.RECORD_CHARS // limits.MB} MB"
            raise CorpusError(f"{file} {fault}. Export it again, as a list of smaller records.") from None
        except ValueError as error:
            place, size, goes_on = parser.skip_damage()
            if tally is None or not (found or goes_on) or isinstance(error, _TrailingDataError):
                fault = str(getattr(error, "msg", error)).removesuffix(" starting at")
                raise Unreadable(
                    str(file), f"is broken or cut-off JSON ({fault})", "Export it again."
                ) from None
            tally.note_damage(str(file), place, "as broken or cut-off JSON", size)
            if not goes_on:
                return


def nested(record: object, *keys: str) -> Record:
    """The object under these keys, or an empty one."""
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record if isinstance(record, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


class _TrailingDataError(ValueError):
    """What follows a list may be another file, of posts that are private."""


class _Parser:
    def __init__(self, file: File, paths: Collection[str]) -> None:
        self._stream = text_streams(file.read(), str(file))()
        self._buffer = self._stream.read(_CHUNK_CHARS)
        self._position = script.end() if (script := _SCRIPT.match(self._buffer)) else 0
        self._lines_dropped = 0
        self._in_array = False
        self._paths = paths
        # What is opened rather than parsed whole: each path's ancestors, with the bracket that they open by.
        steps = [path.split("/") for path in paths if path]
        self._opened = {
            ("/".join(parts[:depth]), "[" if part == "*" else "{")
            for parts in steps
            for depth, part in enumerate(parts)
        }

    def top_level(self) -> Iterator[tuple[str, Any]]:
        while opening := self._peek():
            self._in_array = opening == "["
            yield from self._walk("")
            if self._in_array and self._peek() not in ("", "["):
                if self._buffer[self._position :].strip("; \r\n\0\x1a"):
                    raise _TrailingDataError("more follows the end of its list")
                return

    def skip_damage(self) -> tuple[str, int, bool]:
        """Where the damage is, its size, and whether more follows, as the next of JSON Lines does."""
        line = self._lines_dropped + self._buffer.count("\n", 0, self._position) + 1
        size = 0
        while True:
            end = -1 if self._in_array else self._buffer.find("\n{", self._position)
            if end >= 0:
                size += end - self._position
                self._position = end + 1
                return f"line {line}", size, True
            rest = max(self._position, len(self._buffer) - 1)
            size += rest - self._position
            self._position = rest
            if not self._refill():
                return f"from line {line} on", size, False

    def _walk(self, path: str) -> Iterator[tuple[str, Any]]:
        opening = self._peek()
        if (path, opening) not in self._opened:
            if path in self._paths:
                yield path, self._value()
            else:
                self._pass_over()
            return
        for key in self._members():
            yield from self._walk(f"{path}/{key}" if path else key)

    def _pass_over(self) -> None:
        """An item at a time, since an unwanted list may be larger than a record."""
        if self._peek() == "[":
            for _ in self._members():
                self._value()
        else:
            self._value()

    def _members(self) -> Iterator[str]:
        """Stops before each value of an array or an object, and gives its key, or "*" in an array."""
        closing = "]" if self._peek() == "[" else "}"
        self._position += 1
        while self._peek() != closing:
            if closing == "]":
                yield "*"
                continue
            key = self._value()
            if self._peek() != ":":
                raise ValueError("a key has no value")
            self._position += 1
            yield str(key)
        self._position += 1

    def _peek(self) -> str:
        while True:
            if gap := _BETWEEN.match(self._buffer, self._position):
                self._position = gap.end()
            if self._position < len(self._buffer) - _LONGEST_LITERAL or not self._refill():
                return self._buffer[self._position : self._position + 1]

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                is_cut = (
                    error.msg.startswith("Unterminated") or error.pos > len(self._buffer) - _LONGEST_LITERAL
                )
                if is_cut and len(self._buffer) - self._position > limits.RECORD_CHARS:
                    raise OverflowError from None
                if not is_cut or not self._refill():
                    raise
                continue
            if end - self._position > limits.RECORD_CHARS:
                raise OverflowError
            if end < len(self._buffer) or not self._refill():  # A number may go on in the next chunk.
                self._position = end
                return value

    def _refill(self) -> bool:
        more = self._stream.read(max(_CHUNK_CHARS, len(self._buffer) - self._position))
        if more:
            self._lines_dropped += self._buffer.count("\n", 0, self._position)
            self._buffer = self._buffer[self._position :] + more
            self._position = 0
        return bool(more)
