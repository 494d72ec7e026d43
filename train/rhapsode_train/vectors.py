"""Word vectors in GloVe's text format: on each line a word, and then its numbers."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from rhapsode.arrays import Array
from rhapsode.errors import UsageError
from rhapsode_corpora.files.decoding import encoding_of

_HEAD = 1 << 18  # Bytes that tell the encoding. The files run to gigabytes, so they are read as a stream.
_FORMAT = "Give a text file with a word and its numbers on each line, as GloVe's are."


def check(path: Path) -> None:
    """Refuse what is plainly no file of vectors, before any time goes into the corpus."""
    if not path.is_file():
        raise UsageError(f"There is no file of vectors at {path}. {_FORMAT}")
    for number, fields in _lines(path):
        _numbers(path, number, fields[1:], max(1, len(fields) - 1))
        return
    raise UsageError(f"{path} has no vectors. {_FORMAT}")


def table(path: Path, pieces: Sequence[str]) -> tuple[Array, int]:
    """A vector for each token, and how many the file gave. The rest are random, of the same spread."""
    words = [piece.strip(" ") for piece in pieces]
    found = _read(path, set(words))
    if not found:
        raise UsageError(f"{path} has none of the corpus's words. Give vectors of the corpus's language.")
    known = np.stack(list(found.values()))
    random = np.random.default_rng(0).normal(0, known.std() or 1, (len(words), known.shape[1]))
    rows = [found.get(word, row) for word, row in zip(words, random, strict=True)]
    return np.array(rows, np.float32), sum(word in found for word in words)


def _read(path: Path, wanted: Collection[str]) -> dict[str, Array]:
    """The corpus is in small letters, so "Paris" stands in where the file lacks "paris"."""
    found: dict[str, Array] = {}
    width = 0
    for number, fields in _lines(path):
        width, word = width or len(fields) - 1, fields[0].lower()
        # A few of GloVe's own entries are several words, such as ". . .".
        is_phrase = len(fields) > width + 1 and not _is_number(fields[1])
        if word in wanted and not is_phrase and (word == fields[0] or word not in found):
            found[word] = _numbers(path, number, fields[1:], width)
    return found


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    with path.open("rb") as stream:
        encoding = encoding_of(stream.read(_HEAD), str(path))
    with path.open(encoding="utf-8" if encoding == "ascii" else encoding, errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            fields = line.split()
            # word2vec and fastText open with the count of words and their width.
            is_header = number == 1 and len(fields) == 2 and all(map(str.isdigit, fields))
            if fields and not is_header:
                yield number, fields


def _numbers(path: Path, number: int, fields: list[str], width: int) -> Array:
    if len(fields) != width or not all(map(_is_number, fields)):
        wanted = f"{width} numbers" if len(fields) != width > 1 else "numbers"
        raise UsageError(f"Line {number:,} of {path} is not a word and {wanted}. {_FORMAT}")
    return np.array(fields, np.float32)


def _is_number(field: str) -> bool:
    try:
        return abs(float(field)) < 1e30
    except ValueError:
        return False
