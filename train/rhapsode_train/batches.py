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


def windows(ids: Ids, rows: int, window: int, rng: np.random.Generator) -> Iterator[Batch]:
    """Windows from anywhere, each with the one token that follows it."""
    while True:
        block = ids[(rng.integers(len(ids), size=(rows, 1)) + np.arange(window + 1)) % len(ids)]
        yield Batch(within_document(block[:, :-1]), block[:, -1:].astype(np.int32), np.ones(rows, bool))
