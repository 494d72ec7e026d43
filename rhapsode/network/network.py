"""The one interface through which a network is sampled and scored."""

from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from rhapsode.arrays import Array, Ids
from rhapsode.network.layers import Layer


class State(Protocol):
    """What a network remembers of each row of a batch. Only `fork` leaves it unchanged."""

    def prefill(self, prompts: Sequence[Sequence[int]]) -> None:
        """Have each row read its own tokens. Their lengths may differ."""

    def step(self, ids: Ids) -> Array:
        """Read `ids` (rows, time), and give the logits (rows, time, vocabulary) of each next token."""

    def mark(self, row: int) -> None:
        """Remember where this row stands. `prefill` marks every row."""

    def rewind(self, row: int) -> None:
        """Forget what this row has read since its mark."""

    def fork(self, rows: Sequence[int]) -> Self:
        """A new state with copies of these rows, which may repeat. Each is marked where it stands."""

    def select(self, rows: Sequence[int]) -> None:
        """Become that fork, without holding both at once."""

    def drop(self, rows: Sequence[int]) -> None:
        """Remove these rows. The others keep their order."""


class Network(Protocol):
    @property
    def layers(self) -> Sequence[Layer]:
        """All that the model file holds of it."""

    @property
    def window(self) -> int:
        """Tokens read afresh for each prediction. With 0, a state is carried instead."""

    @property
    def most_rows(self) -> int:
        """How many a state should have, for the memory that they take."""

    @property
    def uses_all_cores(self) -> bool:
        """If not, several states can be run side by side."""

    def start(self, rows: int) -> State:
        """The state before any text."""


def prefilled(network: Network, prompts: Sequence[Sequence[int]]) -> State:
    """A row for each prompt. Rows that share a prompt share the work of reading it."""
    distinct = {prompt: row for row, prompt in enumerate(dict.fromkeys(map(tuple, prompts)))}
    state = network.start(len(distinct))
    state.prefill(list(distinct))
    return state.fork([distinct[tuple(prompt)] for prompt in prompts])


def log_softmax(logits: Array) -> Array:
    shifted: Array = logits - logits.max(-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(-1, keepdims=True))
    return shifted
