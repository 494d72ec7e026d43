"""Batches, made as they are needed from one array of token ids."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from rhapsode.arrays import Array, Ids
from rhapsode.network.sequential import within_document

_LOOK_AHEAD = 64  # Tokens within which a stream prefers to start at a line or document, as a sample does.


class Batch(NamedTuple):
    inputs: Ids  # (rows, time)
    targets: Ids  # (rows, time), or (rows, 1) for windows
    fresh: Array  # (rows,) bool: this row does not go on from the batch before


def streams(
    ids: Ids, rows: int, time: int, run: int, opening: int, rng: np.random.Generator
) -> Iterator[Batch]:
    """Each row reads on for `run` batches, and then jumps. Every epoch covers the text in a new order.

    Rows that never jumped would leave the model tuned to the few places where they happened to stop.
    """
    starts = _starts(ids, run * time, opening, rng)
    places, fresh = np.zeros(rows, np.int64), np.ones(rows, bool)
    for step in count(1):
        places[fresh] = [next(starts) for _ in range(fresh.sum())]
        block = ids[(places[:, None] + np.arange(time + 1)) % len(ids)].astype(np.int32)
        yield Batch(block[:, :-1], block[:, 1:], fresh)
        places += time
        fresh = (np.arange(rows) + step) % run == 0  # A few rows at a time.


def _starts(ids: Ids, span: int, opening: int, rng: np.random.Generator) -> Iterator[int]:
    while True:
        for start in rng.permutation(np.arange(0, len(ids), span)) + rng.integers(span):
            ahead = np.flatnonzero(ids[start : start + min(_LOOK_AHEAD, span // 4)] == opening)
            yield int(start + (ahead[0] if len(ahead) else 0))


def documents(ids: Ids, rows: int, time: int, opening: int, rng: np.random.Generator) -> Iterator[Batch]:
    """Rows that each start at an `opening`, as a sample does. Every epoch covers the text in a new order."""
    starts = _row_starts(ids, time, opening, rng)
    while True:
        places = np.array([next(starts) for _ in range(rows)])
        block = ids[(places[:, None] + np.arange(time + 1)) % len(ids)].astype(np.int32)
        yield Batch(block[:, :-1], block[:, 1:], np.ones(rows, bool))


def _row_starts(ids: Ids, time: int, opening: int, rng: np.random.Generator) -> Iterator[int]:
    while True:
        starts, start = [], -1 - int(rng.integers(time))
        while start < len(ids):  # The next row takes up the document that this one broke off in.
            [later] = (ids[max(0, start + time // 2) : start + time + 1] == opening).nonzero()
            start = max(0, start + time // 2) + int(later[-1]) if len(later) else start + time
            starts.append(start)
        yield from rng.permutation(starts).tolist()


def windows(ids: Ids, rows: int, window: int, rng: np.random.Generator) -> Iterator[Batch]:
    """Windows from anywhere, each with the one token that follows it."""
    while True:
        block = ids[(rng.integers(len(ids), size=(rows, 1)) + np.arange(window + 1)) % len(ids)]
        yield Batch(within_document(block[:, :-1]), block[:, -1:].astype(np.int32), np.ones(rows, bool))
