"""Runs a list of layers in NumPy: tokens in, the logits of each next token out."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rhapsode.arrays import Array, Ids
from rhapsode.encodings.base import BOUNDARY_ID
from rhapsode.network.layers import POINTWISE, STATEFUL, WINDOWED, Carry, Layer, state_shapes
from rhapsode.network.token_features import TOKEN_FEATURES

KINDS = {*POINTWISE, *STATEFUL, *WINDOWED, *TOKEN_FEATURES}
_LARGEST_TABLE = 1024  # Tokens. Past this, a table of the first layers' outputs costs more than it saves.


@dataclass(frozen=True)
class Sequential:
    layers: Sequence[Layer]
    window: int = 0  # Tokens read afresh for each prediction. With 0, a state is carried instead.
    most_rows: ClassVar[int] = 256
    uses_all_cores: ClassVar[bool] = False

    @property
    def vocabulary_size(self) -> int:
        return len(next(layer for layer in self.layers if layer.kind == "output").weights["bias"])

    def start(self, rows: int) -> "SequentialState":
        carry = [np.zeros((rows, self.window - 1), np.int32)] if self.window else _zeros(self.layers, rows)
        return SequentialState(self, carry)

    def forward(self, ids: Ids, state: Carry) -> tuple[Array, Carry]:
        """Read `ids` (rows, time). Gives logits (rows, time, vocabulary) and a new state."""
        if not self.window:
            return self._run(ids, state)
        seen = np.concatenate([state[0], ids], 1)
        windows = within_document(sliding_window_view(seen, self.window, 1).reshape(-1, self.window))
        logits, _ = self._run(windows, _zeros(self.layers, len(windows)))
        return logits.reshape(*ids.shape, -1), [seen[:, ids.shape[1] :]]

    def _run(self, ids: Ids, state: Carry) -> tuple[Array, Carry]:
        table, rest = self._tabulated
        x: Array = ids if table is None else table[ids]
        after: Carry = []
        for layer in rest:
            if layer.kind in STATEFUL:
                own = state[len(after) : len(after) + len(state_shapes(layer))]
                x, own = STATEFUL[layer.kind](layer, x, own)
                after += own
            elif layer.kind in TOKEN_FEATURES:
                token_features, memory = TOKEN_FEATURES[layer.kind].advance(layer, ids, state[len(after)])
                x = TOKEN_FEATURES[layer.kind].apply(layer, x, token_features)
                after.append(memory)
            else:
                x = (POINTWISE.get(layer.kind) or WINDOWED[layer.kind])(layer, x)
        return x, after

    @cached_property
    def _tabulated(self) -> tuple[Array | None, Sequence[Layer]]:
        """The first layers depend on the token alone, so work them out once for every token."""
        first = list(takewhile(lambda layer: layer.kind in POINTWISE, self.layers))
        if not first or self.vocabulary_size > _LARGEST_TABLE:
            return None, self.layers
        table: Array = np.arange(self.vocabulary_size)
        for layer in first:
            table = POINTWISE[layer.kind](layer, table)
        return table, self.layers[len(first) :]


class SequentialState:
    """A row's state is a few kilobytes, so marking and forking copy it."""

    def __init__(self, network: Sequential, carry: Carry) -> None:
        self._network = network
        self._carry = carry
        self._marked = [array.copy() for array in carry]

    def prefill(self, prompts: Sequence[Sequence[int]]) -> None:
        for left in range(
            max(map(len, prompts)), 0, -1
        ):  # All end together, so the longer ones start sooner.
            rows = [row for row, prompt in enumerate(prompts) if len(prompt) >= left]
            ids = np.array([[prompts[row][-left]] for row in rows])
            _, moved = self._network.forward(ids, [array[rows] for array in self._carry])
            for array, new in zip(self._carry, moved, strict=True):
                array[rows] = new
        self._marked = [array.copy() for array in self._carry]

    def step(self, ids: Ids) -> Array:
        logits, self._carry = self._network.forward(ids, self._carry)
        return logits

    def mark(self, row: int) -> None:
        for array, marked in zip(self._carry, self._marked, strict=True):
            marked[row] = array[row]

    def rewind(self, row: int) -> None:
        for array, marked in zip(self._carry, self._marked, strict=True):
            array[row] = marked[row]

    def fork(self, rows: Sequence[int]) -> Self:
        fork = copy(self)
        fork.select(rows)
        return fork

    def select(self, rows: Sequence[int]) -> None:
        self._carry = [array[list(rows)] for array in self._carry]
        self._marked = [array.copy() for array in self._carry]

    def drop(self, rows: Sequence[int]) -> None:
        self._carry = [np.delete(array, rows, 0) for array in self._carry]
        self._marked = [np.delete(array, rows, 0) for array in self._marked]


def within_document(windows: Ids) -> Ids:
    """Windows (count, length), with whatever precedes a boundary turned into boundary."""
    earlier = np.logical_or.accumulate(windows[:, ::-1] == BOUNDARY_ID, 1)[:, ::-1]
    return np.where(earlier, BOUNDARY_ID, windows).astype(np.int32)


def _zeros(layers: Sequence[Layer], rows: int) -> Carry:
    state: Carry = []
    for layer in layers:
        state += [np.zeros((rows, *shape), np.float32) for shape in state_shapes(layer)]
        if layer.kind in TOKEN_FEATURES:
            state.append(np.zeros((rows, TOKEN_FEATURES[layer.kind].memory(layer)), np.int64))
    return state
