"""Bytes to text."""

import io
import re
from collections.abc import Callable

from rhapsode_corpora.documents import Unreadable

# Padding or a separator, which chardet would take for a sign of binary. UTF-16 has no such run before a NUL.
_NULS_AFTER_TEXT = re.compile(rb"\0(?<=[\t\n\r -\xff]{4}\0)\0*")
# Colours and cursor moves, then a window's title or a link. ESC ( B alone is a part of Japanese ISO-2022.
TERMINAL_CODE = re.compile(r"\x1b(?:(?:\(B\x1b)?\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\))")
_TERMINAL_BYTES = re.compile(TERMINAL_CODE.pattern.encode())
_END_OF_DOS_FILE = b"\x1a"


def encoding_of(data: bytes, name: str = "The input") -> str:
    import chardet  # Not for --help.

    # chardet calls a file binary once a hundredth of it is control characters.
    plain = _TERMINAL_BYTES.sub(b"", data.removesuffix(_END_OF_DOS_FILE))
    spaced = _NULS_AFTER_TEXT.sub(lambda nuls: b" " * len(nuls[0]), plain)
    found = chardet.detect(spaced, max_bytes=len(data) or 1, exclude_encodings=["utf-7"])
    if found["encoding"] is None:
        raise Unreadable(name, f"is not text ({found['mime_type']})", "Save its words as plain text.")
    return found["encoding"]


def decode(data: bytes, name: str = "The input") -> str:
    return data.decode(encoding_of(data, name), errors="replace")


def text_streams(data: bytes, name: str, newline: str | None = None) -> Callable[[], io.TextIOWrapper]:
    """Each call reads from the start, without holding all the text at once."""
    encoding = encoding_of(data, name)
    return lambda: io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline=newline)
