"""What must be neither learnt nor posted: keys, passwords, private numbers, addresses and links.

Every document of a corpus comes through here, so each finder first makes a cheap test that most text fails.
"""

import re
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from rhapsode.text.contacts import EMAIL, LINK, PHONE


class Kind(StrEnum):
    """In words that follow "it holds"."""

    LINK = "a link"
    EMAIL = "an e-mail address"
    KEY = "a key or token"
    PASSWORD = "a password"
    ACCOUNT = "an account number"
    CARD = "a card number"
    IDENTITY = "an identity number"
    PHONE = "a phone number"
    ADDRESS = "a street address"


class Secret(NamedTuple):
    start: int
    end: int
    kind: Kind


def find(text: str) -> list[Secret]:
    """In order, and with no overlap: two that overlap are one, of the first one's kind."""
    merged: list[Secret] = []
    for secret in sorted((one for finder in _FINDERS for one in finder(text)), key=lambda one: one.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    return merged


_SHAPES = [
    (Kind.LINK, LINK),
    (Kind.LINK, re.compile(r"\b[\w-]+\.(?:com|org|net|ly)/\S*\w")),
    (Kind.EMAIL, EMAIL),
    (Kind.KEY, re.compile(r"\b(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{24,}", re.ASCII)),
    (Kind.PASSWORD, re.compile(r"(?i)(?<=password: )\S+")),
    (Kind.CARD, re.compile(r"\b\d{4}(?: ?\d{4}){3}\b")),
    (Kind.PHONE, PHONE),
]


def _shapes(text: str) -> Iterator[Secret]:
    for kind, pattern in _SHAPES:
        yield from (Secret(*found.span(), kind) for found in pattern.finditer(text))


_FINDERS: list[Callable[[str], Iterator[Secret]]] = [_shapes]
