"""A Llama-shaped network behind the common interface, with a key-value cache for its state."""

import threading
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, ClassVar, Self

import numpy as np

from rhapsode.arrays import Array, Ids
from rhapsode.encodings.base import BOUNDARY_ID
from rhapsode.errors import SetupError
from rhapsode.network.layers import Layer
from rhapsode.network.llama.quantised import in_floats

KINDS = {"llama_embedding", "llama_block", "llama_output"}
# In tokens. Each costs up to 82 KB, so rows share a budget, and a row that is full keeps only its end.
_CACHE_BUDGET = 3072
_SHORTEST_CONTEXT, _LONGEST_CONTEXT = 96, 512
_KEPT = 48
_GROWTH = 16
_CHUNK = 128  # Tokens of one row read at once.


def rotations(frequencies: Array, positions: int) -> tuple[Array, Array]:
    """The cosines and sines of rotary position embedding, each (positions, head width / 2)."""
    angles = np.outer(np.arange(positions, dtype=np.float32), frequencies)
    return np.cos(angles), np.sin(angles)


class Llama:
    """The layers are an embedding, the blocks and an output. Their weights are read only when first used."""

    window: ClassVar[int] = 0
    most_rows: ClassVar[int] = _CACHE_BUDGET // _SHORTEST_CONTEXT
    uses_all_cores: ClassVar[bool] = True

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self._runtime: _Runtime | None = None
        self._loading = threading.Lock()

    def start(self, rows: int) -> "KeyValueCache":
        with self._loading:
            self._runtime = self._runtime or _Runtime(self.layers)
        return KeyValueCache(self._runtime, [_Row(slot) for slot in range(rows)])


class _Runtime:
    def __init__(self, layers: Sequence[Layer]) -> None:
        if not find_spec("onnxruntime"):
            raise SetupError(
                "A pretrained model needs onnxruntime, which Intel Macs and 32-bit ARM lack. "
                "Train with --encoding features for this machine."
            )
        from rhapsode.network.llama import graphs  # Character models do without it.

        embedding, *blocks, output = layers
        self._embedding = dict(embedding.weights)
        self._outputs = graphs.output_sessions(output, self._embedding)
        self.blocks = [graphs.block_session(layer) for layer in blocks]
        self.cos, self.sin = rotations(self._embedding["frequencies"], _LONGEST_CONTEXT)
        self.head_shape = (blocks[0].options["key_value_heads"], 2 * self.cos.shape[1])
        self.width = len(self._embedding["boundary"])

    def embed(self, ids: Ids) -> Array:
        x = in_floats(self._embedding, "table", ids)
        x[ids == BOUNDARY_ID] = self._embedding["boundary"]
        return x

    def logits(self, x: Array) -> Array:
        return np.concatenate([session.run(None, {"x": x})[0] for session in self._outputs], -1)


@dataclass
class _Row:
    slot: int  # Its place in the cache's arrays.
    tokens: list[int] = field(default_factory=list)  # All that it has read.
    cached: int = 0  # Positions in use.
    mark: int = 0  # A count of `tokens`.


class KeyValueCache:
    """A row is megabytes, so it is rewound by its length and never copied but to fork it."""

    def __init__(self, runtime: _Runtime, rows: list[_Row]) -> None:
        self._runtime = runtime
        self._rows = rows
        heads, width = runtime.head_shape
        # For each block: (keys or values, slots, heads, capacity, head width).
        self._arrays = [np.zeros((2, len(rows), heads, 0, width), np.float32) for _ in runtime.blocks]
        self._bound: _Bindings | None = None

    def prefill(self, prompts: Sequence[Sequence[int]]) -> None:
        for row, prompt in zip(self._rows, prompts, strict=True):
            self._read(row, prompt)
            row.mark = len(row.tokens)

    def step(self, ids: Ids) -> Array:
        if ids.shape[1] > 1:
            pairs = zip(self._rows, ids.tolist(), strict=True)
            return self._runtime.logits(np.stack([np.concatenate(self._read(*pair)) for pair in pairs]))
        for row in self._rows:
            self._make_room(row)
        order = np.argsort([row.slot for row in self._rows])
        x = self._forward([self._rows[row] for row in order], ids[order])
        for row, token in zip(self._rows, ids[:, 0].tolist(), strict=True):
            row.tokens.append(token)
        return self._runtime.logits(x[[row.slot for row in self._rows]])

    def mark(self, row: int) -> None:
        self._rows[row].mark = len(self._rows[row].tokens)

    def rewind(self, row: int) -> None:
        own = self._rows[row]
        has_slid = own.cached < len(own.tokens)
        own.cached -= len(own.tokens) - own.mark
        del own.tokens[own.mark :]
        if has_slid and own.cached < _KEPT // 2:
            self._slide(own)

    def fork(self, rows: Sequence[int]) -> Self:
        fork = copy(self)
        fork._arrays = [*self._arrays]
        fork.select(rows)
        return fork

    def select(self, rows: Sequence[int]) -> None:
        sources = [self._rows[row] for row in rows]
        self._rows = [
            _Row(slot, [*row.tokens], row.cached, len(row.tokens)) for slot, row in enumerate(sources)
        ]
        self._move([row.slot for row in sources], max(row.cached for row in sources) + 1)

    def drop(self, rows: Sequence[int]) -> None:
        """The last slots move into the gaps, so that those in use stay together."""
        kept = [row for place, row in enumerate(self._rows) if place not in rows]
        gaps = [self._rows[place].slot for place in rows if self._rows[place].slot < len(kept)]
        for row, gap in zip([row for row in kept if row.slot >= len(kept)], gaps, strict=True):
            for array in self._arrays:
                array[:, gap, :, : row.cached] = array[:, row.slot, :, : row.cached]
            row.slot = gap
        self._rows = kept

    def _read(self, row: _Row, tokens: Sequence[int]) -> list[Array]:
        """The last block's outputs, in pieces of (time, width). onnxruntime reads a run in one row only."""
        outputs = []
        while tokens:
            self._make_room(row)
            count = min(self._context - row.cached, _CHUNK)
            outputs.append(self._forward([row], np.array([tokens[:count]]))[0])
            row.tokens += tokens[:count]
            tokens = tokens[count:]
        return outputs

    def _make_room(self, row: _Row) -> None:
        if row.cached >= self._context:
            self._slide(row)

    def _slide(self, row: _Row) -> None:
        """Read the row's end afresh. Its first token stays, because attention rests on it."""
        row.cached = 0
        if row.tokens:
            self._forward([row], np.array([[row.tokens[0], *row.tokens[1:][-_KEPT:]]]))

    def _forward(self, rows: list[_Row], ids: Ids) -> Array:
        """Through the blocks, for rows in neighbouring slots."""
        for row in rows:
            row.cached += ids.shape[1]
        total = max(row.cached for row in rows)
        if total > self._arrays[0].shape[3]:
            self._move(range(len(self._rows)), total + -total % _GROWTH)
        key = (rows[0].slot, *ids.shape)
        if self._bound is None or self._bound.key != key:
            self._bound = _Bindings(self._runtime, self._arrays, key)
        return self._bound.run(self._runtime.embed(ids), [row.cached - 1 for row in rows])

    def _move(self, slots: Sequence[int], capacity: int) -> None:
        """Copy these slots to new arrays, a block at a time so that the old ones are freed on the way."""
        self._bound = None
        for block, array in enumerate(self._arrays):
            kept = array[:, slots, :, :capacity]
            _, _, heads, used, width = kept.shape
            self._arrays[block] = np.zeros((2, len(slots), heads, capacity, width), np.float32)
            self._arrays[block][:, :, :, :used] = kept

    @property
    def _context(self) -> int:
        return min(max(_CACHE_BUDGET // self._arrays[0].shape[1], _SHORTEST_CONTEXT), _LONGEST_CONTEXT)


class _Bindings:
    """Tells each block's session where its inputs and outputs lie, so that the cache is written in place."""

    def __init__(self, runtime: _Runtime, arrays: list[Array], key: tuple[int, ...]) -> None:
        self.key = key
        first, rows, time = key
        self._x = np.empty((2, rows, time, runtime.width), np.float32)  # Blocks write to each half in turn.
        self._last = np.empty(rows, np.int32)
        self._total = np.empty((), np.int32)
        self._calls: list[tuple[Any, Any]] = []
        shared = {"last": self._last, "total": self._total, "cos": runtime.cos, "sin": runtime.sin}
        for block, (session, array) in enumerate(zip(runtime.blocks, arrays, strict=True)):
            keys, values = array[:, first : first + rows]
            binding = session.io_binding()
            for name, each in {"x": self._x[block % 2], "keys": keys, "values": values, **shared}.items():
                binding.bind_input(name, "cpu", 0, each.dtype, each.shape, each.ctypes.data)
            for name, each in {"y": self._x[1 - block % 2], "new_keys": keys, "new_values": values}.items():
                binding.bind_output(name, "cpu", 0, each.dtype, each.shape, each.ctypes.data)
            self._calls.append((session, binding))

    def run(self, x: Array, last: list[int]) -> Array:
        self._x[0] = x
        self._last[:] = last
        self._total[...] = max(last) + 1
        for session, binding in self._calls:
            session.run_with_iobinding(binding)
        result: Array = self._x[len(self._calls) % 2].copy()
        return result
