"""How often a corpus has each run of up to four tokens, and each shape of clause, by their hashes.

A token is a folded word, a mark or a line end. Model files store the table, so a change to how its keys
are made needs a new format version.
"""

import math
import re
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import regex
from numpy.typing import NDArray

from rhapsode.text.segments import VERSE_NUMBER, WORD, fold

ORDER = 4
START = (".", "\n")  # What is taken to come before a post, a stanza or a document.

_MOST_CHARACTERS = 6_000_000  # Of a larger corpus, evenly spaced blocks are counted.
_BLOCK = re.compile(r"(?s).{1,10000}[^\n]{0,10000}")
_STEPS = 8  # A count is stored in a byte, as so many steps for each doubling.
_MIXER = 0x9E3779B1
_TOKEN = regex.compile(rf"{WORD.pattern}|[^ ]", regex.V1)
_ASCII_TOKEN = re.compile("[a-z0-9]+(?:'[a-z0-9]+)*|[^ ]")  # The same on folded ASCII, and quicker.
_VERSE_NUMBER = regex.compile(rf"(?m)^{VERSE_NUMBER.pattern}")
_CLAUSE = re.compile(r"(\w[\w']*(?: \w[\w']*)?)[^,;:.!?]*+([,;:.!?])")


class Clause(NamedTuple):
    """Keys that tell a "when" that resolves from one that does not."""

    opening: int  # Its first two words, and whether they open a sentence.
    closing: int  # Those, and the mark that closes it.


class NgramCounts:
    def __init__(self, keys: NDArray[np.uint32], counts: NDArray[np.uint8]) -> None:
        self.keys = keys  # Sorted.
        self.counts = counts

    @classmethod
    def of(cls, documents: Sequence[str]) -> Self:
        blocks = [block for document in documents for block in _BLOCK.findall(document)]
        stream = array("I")
        clause_keys = array("I")
        for block in blocks[:: math.ceil(sum(map(len, blocks)) / _MOST_CHARACTERS) or 1]:
            for paragraph in block.strip().split("\n\n"):
                stream.extend(map(zlib.crc32, map(str.encode, [*START, *tokens(paragraph), "\n"])))
                clause_keys.extend(key for clause in clauses(paragraph) for key in clause)
        hashes = np.array(stream, np.uint32)
        found = [hashes]
        for order in range(1, ORDER):
            found.append(extended(found[-1][:-1], hashes[order:]))
        # The empty run, whose key is 0, is counted once a token.
        found += [np.array(clause_keys, np.uint32), np.zeros(len(hashes), np.uint32)]
        keys, counts = np.unique(np.concatenate(found), return_counts=True)
        return cls(keys, np.round(_STEPS * np.log2(counts)).astype(np.uint8))

    def count(self, key: int) -> float:
        """To within a twentieth."""
        view = self.keys.data  # For one value, bisect is quicker than a call into NumPy.
        at = bisect_left(view, key)
        return float(2 ** (self.counts.data[at] / _STEPS)) if at < len(view) and view[at] == key else 0.0

    @property
    def total(self) -> float:
        """How many tokens were counted."""
        return self.count(0)


def tokens(text: str) -> list[str]:
    """Verse numbers are left out."""
    folded = fold(_VERSE_NUMBER.sub("", text))
    return (_ASCII_TOKEN if folded.isascii() else _TOKEN).findall(folded)


def token_key(token: str) -> int:
    return zlib.crc32(token.encode())


def extended(key: Any, token: Any) -> Any:
    """The key of a run with one more token. Both are whole numbers, or both are arrays."""
    return (key * _MIXER + token) & 0xFFFFFFFF


def clauses(text: str) -> Iterator[Clause]:
    before = "."
    for opening, mark in _CLAUSE.findall(fold(_VERSE_NUMBER.sub("", text))):
        key = f"{'.' if before in '.!?' else ','} {opening}"
        yield Clause(token_key(key), token_key(key + mark))
        before = mark
