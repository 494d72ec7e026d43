"""How often a corpus has each run of up to four tokens, each shape of clause, and common words together.

A token is a folded word, a mark or a line end. Only hashes are kept. Model files store the table, so a
change to how its keys are made needs a new format version.
"""

import math
import re
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
import regex
from numpy.typing import NDArray

from rhapsode.text.segments import VERSE_NUMBER, WORD, fold

ORDER = 4
START = (".", "\n")  # What is taken to come before a post, a stanza or a document.
STOPS = (".", "!", "?")
MARKS = (",", ";", ":", *STOPS)  # These close a clause.

_MOST_CHARACTERS = 6_000_000  # Of a larger corpus, evenly spaced blocks are counted.
_BLOCK = re.compile(r"(?s).{1,10000}[^\n]{0,10000}")
_COMMON_TOKENS = 512  # So many have their company counted.
_SENTENCES_AT_ONCE = 4096
_STEPS = 8  # A count is stored in a byte, as so many steps for each doubling.
_MIXER = 0x9E3779B1
_TOGETHER = zlib.crc32(b" ")  # Opens the keys of company. No token is a space.
_TOKEN = regex.compile(rf"{WORD.pattern}|[^ ]", regex.V1)
_ASCII_TOKEN = re.compile("[a-z0-9]+(?:'[a-z0-9]+)*|[^ ]")  # The same on folded ASCII, and quicker.
_VERSE_NUMBER = regex.compile(rf"(?m)^{VERSE_NUMBER.pattern}")
_CLAUSE = re.compile(r"(\w[\w']*(?: \w[\w']*)?)[^,;:.!?]*+(?:([,;:.!?])|$)(?= ([\w']+)|)")


class Clause(NamedTuple):
    """Enough to tell a "when" that resolves from one that does not."""

    opening: str  # The mark before it, as "." or ",", and its first two words.
    mark: str  # Empty at the end of a text.
    following: str  # The next word on its line, if there is one.

    def keys(self) -> list[int]:
        """Of its first field, its first two, and all three."""
        closed = f"{self.opening} {self.mark}"
        return list(map(_key, (self.opening, closed, f"{closed} {self.following}")))


class NgramCounts:
    """Each count is right to within a twentieth."""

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
                clause_keys.extend(key for clause in clauses(paragraph) for key in clause.keys())  # noqa: SIM118
        hashes = np.array(stream, np.uint32)
        runs = [hashes]
        for order in range(1, ORDER):
            runs.append(_extended(runs[-1][:-1], hashes[order:]))
        # The empty run, whose key is 0, is counted once a token.
        found = np.concatenate([*runs, np.array(clause_keys, np.uint32), np.zeros_like(hashes)])
        tables = [np.unique(found, return_counts=True), _company(hashes)]
        keys = np.concatenate([each for each, _ in tables])
        counts = np.concatenate([each for _, each in tables])
        order_of_keys = keys.argsort(kind="stable")
        steps = np.round(_STEPS * np.log2(counts[order_of_keys], dtype=np.float32))
        return cls(keys[order_of_keys], steps.astype(np.uint8))

    def run(self, *run: str) -> float:
        """How often these tokens come one after another. With none, how many tokens were counted."""
        return self._count(reduce(_extended, map(_key, run), 0))

    def together(self, *pair: str) -> float:
        """In how many sentences two common tokens meet. With one or none, the sum over the others."""
        return self._count(reduce(_extended, map(_key, sorted(pair, key=_key)), _TOGETHER))

    def clause(self, clause: Clause) -> list[float]:
        """How many clauses agree with it in the first field, the first two, and all three."""
        return list(map(self._count, clause.keys()))

    def _count(self, key: int) -> float:
        view = self.keys.data  # For one value, bisect is quicker than a call into NumPy.
        at = bisect_left(view, key)
        return float(2 ** (self.counts.data[at] / _STEPS)) if at < len(view) and view[at] == key else 0.0


def tokens(text: str) -> list[str]:
    """Verse numbers are left out."""
    folded = fold(_VERSE_NUMBER.sub("", text))
    return (_ASCII_TOKEN if folded.isascii() else _TOKEN).findall(folded)


def clauses(text: str) -> Iterator[Clause]:
    before = "."
    for opening, mark, following in _CLAUSE.findall(fold(_VERSE_NUMBER.sub("", text))):
        yield Clause(f"{'.' if before in STOPS else ','} {opening}", mark, following)
        before = mark


def _key(token: str) -> int:
    return zlib.crc32(token.encode())


def _extended(key: Any, token: Any) -> Any:
    """The key of a run with one more token. Both are whole numbers, or both are arrays."""
    return (key * _MIXER + token) & 0xFFFFFFFF


def _company(hashes: NDArray[np.uint32]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The keys and counts that `together` reads. A stop belongs to the sentence that it ends."""
    distinct, counts = np.unique(hashes, return_counts=True)
    common = np.sort(distinct[np.argsort(-counts, kind="stable")[:_COMMON_TOKENS]])
    is_stop = np.isin(hashes, [_key(stop) for stop in STOPS])
    is_common = np.isin(hashes, common) & (hashes != _key("\n"))
    sentence = (is_stop.cumsum() - is_stop)[is_common]
    column = common.searchsorted(hashes[is_common])
    met = np.zeros((len(common), len(common)), np.int64)
    for first in range(0, int(is_stop.sum()) + 1, _SENTENCES_AT_ONCE):
        part = slice(*sentence.searchsorted([first, first + _SENTENCES_AT_ONCE]))
        present = np.zeros((sentence[part].max(initial=first) - first + 1, len(common)), np.float32)
        present[sentence[part] - first, column[part]] = 1
        met += (present.T @ present).astype(np.int64)
    np.fill_diagonal(met, 0)
    singles = _extended(np.full_like(common, _TOGETHER), common)
    low, high = np.triu(met).nonzero()
    keys = np.concatenate([np.array([_TOGETHER], np.uint32), singles, _extended(singles[low], common[high])])
    totals = np.concatenate([[met.sum()], met.sum(1), met[low, high]])
    return keys[totals > 0], totals[totals > 0]
