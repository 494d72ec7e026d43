"""Hashes of a corpus: enough to tell a copy or an invented word, without holding the text.

Model files store these arrays, so a change to how they are made needs a new format version.
"""

import math
import operator
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple, Self

import numpy as np
import regex
from numpy.typing import NDArray

from rhapsode.text import next_letters
from rhapsode.text.names import common_names
from rhapsode.text.ngrams import NgramCounts
from rhapsode.text.normalising import normalise
from rhapsode.text.segments import STOP, UNSPACED, WORD, Role, Span, fold, role_of, text_start, words

# The copy rule: no run of LONG_RUN words, and no run of SHORT_RUN that is over SHARE of its sentence or line.
SHORT_RUN, LONG_RUN, SHARE = 6, 16, 0.7
_WIDEST = int((LONG_RUN - 1) / SHARE)  # Words. In anything wider, a run over the share is long as well.
LOOK_BACK = 400  # Characters, ample for that many words.
_LONGEST_PREFIX = 40

# Each place in the corpus has a 64-bit key: 34 bits for the six words that start there, then 3 bits for each
# of the next ten. Sorted, the keys are a hashed suffix array: the more leading bits a key shares with its
# neighbour, the longer the run they share. A collision can only make a run look longer.
_MIXERS = np.array([pow(0x9E3779B97F4A7C15, n + 1, 2**64) for n in range(SHORT_RUN)], np.uint64)
_PLACES = np.array([8**n for n in reversed(range(LONG_RUN - SHORT_RUN))], np.uint64)
_TAIL = 8 ** (LONG_RUN - SHORT_RUN)  # Keys that differ by less than this share their first six words.
_HEAD = np.uint64(2**64 - _TAIL)

_SYMBOL = regex.compile(r"\p{So}")


class _Piece(NamedTuple):
    """The words between two places where a post could be cut."""

    start: int
    end: int
    words: list[str]


class Fingerprints:
    """What a model remembers of its corpus. Each array is sorted."""

    def __init__(
        self,
        runs: NDArray[np.uint64],
        lines: NDArray[np.uint32],
        vocabulary: NDArray[np.uint32],
        prefixes: NDArray[np.uint32],
        names: NDArray[np.uint32] | None = None,
        ngrams: NDArray[np.uint32] | None = None,
        ngram_counts: NDArray[np.uint8] | None = None,
        letters: NDArray[np.uint32] | None = None,
    ) -> None:
        self._runs, self._lines, self._vocabulary, self._prefixes = runs, lines, vocabulary, prefixes
        self._names = _sorted(set()) if names is None else names
        self.letters = _sorted(set()) if letters is None else letters  # The keys of `next_letters`.
        # Format 1 has none.
        self.ngrams = None if ngrams is None or ngram_counts is None else NgramCounts(ngrams, ngram_counts)

    @classmethod
    def of(cls, documents: Sequence[str], *, with_names: bool = False) -> Self:
        stream = array("I")
        lines: set[int] = set()
        vocabulary: set[str] = set()
        for document in documents:
            whole: list[str] = []  # Only as much as shows whether the document is short.
            for line in document.split("\n"):
                begin = text_start(line)
                found = words(line[begin:]) or _SYMBOL.findall(line)
                vocabulary.update(found)
                if found and role_of(line) is Role.TEXT:
                    stream.extend(_hashes(found))
                    whole += found[: LONG_RUN - len(whole)]
                    if len(found) < LONG_RUN:
                        lines.add(_hash(" ".join(found)))
            lines.add(_hash(" ".join(whole)))
            stream.append(0)  # No run goes on into the next document.
        runs = _keys(stream)
        runs.sort()
        prefixes = {_hash(prefix) for word in _spellings(documents) for prefix in accumulate(word)}
        names = set(_hashes(common_names(documents) if with_names else ()))
        ngrams = NgramCounts.of(documents)
        known = _sorted(set(_hashes(vocabulary)))
        letters = None if with_names else next_letters.keys_of(documents)  # A base is not led by letters.
        return cls(
            runs,
            _sorted(lines),
            known,
            _sorted(prefixes),
            _sorted(names),
            ngrams.keys,
            ngrams.counts,
            letters,
        )

    def besides(self, other: "Fingerprints") -> Self:
        """These, refusing copies of another corpus too. Spelling still goes by this one alone."""
        runs, lines = np.union1d(self._runs, other._runs), np.union1d(self._lines, other._lines)
        return type(self)(**{**self.arrays(), "runs": runs, "lines": lines})

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What to store: the arguments that make these fingerprints again."""
        arrays: dict[str, NDArray[Any]] = {
            "runs": self._runs,
            "lines": self._lines,
            "vocabulary": self._vocabulary,
            "prefixes": self._prefixes,
            "names": self._names,
            "letters": self.letters,
        }
        if self.ngrams:
            arrays["ngrams"] = self.ngrams.keys
            arrays["ngram_counts"] = self.ngrams.counts
        return arrays

    def copied(self, post: str) -> bool:
        """Whether a finished post breaks the copy rule, or holds nothing but lines of the corpus."""
        lines = list(_lines_from_the_end(normalise(post)))[::-1]
        pieces = list(chain.from_iterable(lines))
        if not pieces:
            return False
        if self._is_line(pieces) or all(map(self._is_line, lines)):
            return True
        runs = self._runs_in(pieces)
        return any(_overlaps(runs, first, last) for _, first, last in _stretches(pieces))

    def first_leak(self, text: str, start: int = 0) -> int | None:
        """Where to draw again from, so that no post cut from `text` is a copy; None if there is no need.

        What ends before `start` has passed already, and an unfinished last sentence is left for later.
        """
        offset = max(0, start - LOOK_BACK)
        text, start = text[offset:], start - offset
        pieces = _pieces_reaching(text, start)
        if not pieces:
            return None
        runs = self._runs_in(pieces)
        for stretch, first, last in _stretches(pieces, start):
            # No post ends with a colon, and "first citizen:" has to be spelt as the corpus has it.
            may_end = not text.endswith(":\n", 0, stretch[-1].end)
            if _overlaps(runs, first, last) or (may_end and self._is_line(stretch)):
                return offset + max(start, stretch[-1].start)
        return None

    def has_run(self, run: Sequence[str]) -> bool:
        """Whether these SHORT_RUN folded words come in a row."""
        head = sum(map(operator.mul, _hashes(run), _MIXERS.tolist())) & int(_HEAD)
        view = self._runs.data
        at = bisect_left(view, head)
        return at < len(view) and view[at] - head < _TAIL

    def knows_word(self, word: str) -> bool:
        return _holds(self._vocabulary, fold(word)) or _has_no_spelling(word)

    def begins_word(self, prefix: str) -> bool:
        """Letter case counts here. With a space at its end, `prefix` must be a whole word."""
        return not prefix or _holds(self._prefixes, _as_prefix(prefix)) or _has_no_spelling(prefix.rstrip())

    def has_name(self, key: str) -> bool:
        """Whether it is among the corpus's `common_names`."""
        return _holds(self._names, key)

    def unknown_words(self, text: str) -> list[str]:
        return [word for word in words(text) if not self.knows_word(word)]

    def _is_line(self, pieces: Sequence[_Piece]) -> bool:
        found = [*chain.from_iterable(piece.words for piece in pieces)]
        return len(found) <= LONG_RUN and _holds(self._lines, " ".join(found))

    def _runs_in(self, pieces: Sequence[_Piece]) -> list[Span]:
        """The words from and up to which the corpus has the same run, of SHORT_RUN to LONG_RUN words."""
        keys = _keys([*_hashes(chain.from_iterable(piece.words for piece in pieces))])
        after = self._runs.searchsorted(keys)
        nearest = np.minimum(*(self._runs.take(at, mode="clip") ^ keys for at in (after - 1, after)))
        ends: dict[int, int] = {}
        [shared] = (nearest < _TAIL).nonzero()
        for first, difference in zip(shared[::-1].tolist(), nearest[shared[::-1]].tolist(), strict=True):
            agreed = first + LONG_RUN - math.ceil(difference.bit_length() / 3)
            # Three bits a word often agree by chance, but a real run's tail is a run too.
            ends[first] = min(agreed, ends.get(first + 1, first + SHORT_RUN), len(keys))
        return list(ends.items())


def _hash(text: str) -> int:
    return zlib.crc32(text.encode())


def _hashes(texts: Iterable[str]) -> Iterator[int]:
    return map(zlib.crc32, map(str.encode, texts))  # As `_hash`, without a Python call for each.


def _spellings(documents: Sequence[str]) -> set[str]:
    """Each word as it is written and with a capital, and then a space. So a name never loses its capital."""
    chunks: set[str] = set()
    for document in documents:
        for line in document.split("\n"):
            chunks.update(line.split())
    found = {word for chunk in chunks for word in WORD.findall(chunk)}
    return {_as_prefix(f"{form} ") for word in found for form in (word, word[0].upper() + word[1:])}


def _as_prefix(text: str) -> str:
    return text[:_LONGEST_PREFIX].replace("’", "'")


def _sorted(hashes: set[int]) -> NDArray[np.uint32]:
    return np.sort(np.fromiter(hashes, np.uint32, len(hashes)))


def _holds(hashes: NDArray[np.uint32], text: str) -> bool:
    view, wanted = hashes.data, _hash(text)  # For one value, bisect is quicker than a call into NumPy.
    at = bisect_left(view, wanted)
    return at < len(view) and view[at] == wanted


def _has_no_spelling(word: str) -> bool:
    return word.isnumeric() or bool(UNSPACED.search(word))


def _keys(hashes: Sequence[int]) -> NDArray[np.uint64]:
    """The key of each place in a stream of word hashes."""
    padded = np.zeros(len(hashes) + LONG_RUN - 1, np.uint64)
    padded[: len(hashes)] = hashes
    keys = np.correlate(padded[: len(hashes) + SHORT_RUN - 1], _MIXERS)
    keys &= _HEAD
    padded &= np.uint64(7)
    keys |= np.correlate(padded[SHORT_RUN:], _PLACES)
    return np.asarray(keys, np.uint64)


def _pieces_reaching(text: str, start: int) -> list[_Piece]:
    """The finished pieces that end after `start`, with any before them that could share a stretch or run."""
    pieces: list[_Piece] = []
    for line in _lines_from_the_end(text, finished_only=True):
        pieces[:0] = line
        if pieces[-1].end <= start:
            return []
        if sum(len(piece.words) for piece in pieces if piece.end <= start) >= _WIDEST:
            break
    return pieces


def _lines_from_the_end(text: str, *, finished_only: bool = False) -> Iterator[list[_Piece]]:
    """The pieces of each line that has words and is no mark or heading."""
    end = len(text)
    for line in reversed(text.split("\n")):
        is_text = line and role_of(line.strip()) is Role.TEXT
        if is_text and (pieces := _pieces(line, end - len(line), finished_only and end == len(text))):
            yield pieces
        end -= len(line) + 1


def _pieces(line: str, offset: int, is_open: bool) -> list[_Piece]:
    begin = text_start(line)
    ends = [stop.end() for stop in STOP.finditer(line, begin)]
    if not is_open and len(line) not in ends:
        ends.append(len(line))
    pieces, start = [], 0
    for end in ends:
        if found := words(line[max(start, begin) : end]):
            # A line without a stop is finished only by its line end, so that belongs to the piece.
            pieces.append(_Piece(offset + start, offset + end + (end == len(line) and not is_open), found))
        start = end
    if ends and not pieces and (symbols := _SYMBOL.findall(line)):
        return [_Piece(offset, offset + len(line) + 1, symbols)]
    return pieces


def _stretches(pieces: Sequence[_Piece], start: int = 0) -> Iterator[tuple[Sequence[_Piece], int, int]]:
    """Each piece that ends after `start`, alone and with its forerunners, and the words that they span."""
    bounds = list(accumulate((len(piece.words) for piece in pieces), initial=0))
    for last, piece in enumerate(pieces):
        if piece.end > start:
            widest = min(last, bisect_left(bounds, bounds[last + 1] - _WIDEST))
            for first in range(widest, last + 1):
                yield pieces[first : last + 1], bounds[first], bounds[last + 1]


def _overlaps(runs: list[Span], first: int, last: int) -> bool:
    """Whether the words from `first` up to `last` break the rule on runs."""
    for start, end in runs:
        if end > first:
            inside = min(end, last) - max(start, first)
            is_long = end - start >= LONG_RUN and end <= last
            if is_long or (inside >= SHORT_RUN and inside / (last - first) > SHARE):
                return True
    return False
