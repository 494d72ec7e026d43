"""Bytes to text."""

import chardet

from rhapsode_corpora.documents import Unreadable


def encoding_of(data: bytes, name: str = "The input") -> str:
    found = chardet.detect(data, max_bytes=len(data) or 1)
    if found["encoding"] is None:
        raise Unreadable(name, f"is not text ({found['mime_type']})", "Save its words as plain text.")
    return found["encoding"]


def decode(data: bytes, name: str = "The input") -> str:
    return data.decode(encoding_of(data, name), errors="replace")
