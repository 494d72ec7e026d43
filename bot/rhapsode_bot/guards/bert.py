"""BERT in NumPy. It reads each matrix from the file when it needs it, so the model is never in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from safetensors import safe_open

from rhapsode.arrays import Array
from rhapsode.parallel import one_blas_thread

Tokens = list[int]  # One text, from [CLS] to [SEP]: 512 at most.

_BLOCK = 2**18  # Weights copied from the file at once. The allocator would keep the room of a whole matrix.
_BATCH = 256  # Tokens that go through together. More would read the file less often, and take more memory.


@dataclass(frozen=True)
class Bert:
    path: Path  # A safetensors file, with the names that the transformers library gives.
    layers: int
    heads: int
    prefix: str = ""

    def classify(self, texts: list[Tokens]) -> Array:
        """The probability of each label: [texts, labels]. The labels do not exclude one another."""
        first = self._pooled(texts, lambda states: states[0].copy())
        logits = self._dense("classifier", np.tanh(self._dense(f"{self.prefix}pooler.dense", first)))
        probabilities: Array = 0.5 + 0.5 * np.tanh(logits / 2)
        return probabilities

    def embed(self, texts: list[Tokens]) -> Array:
        """The mean of each text's states, at length 1: [texts, width]."""
        means = self._pooled(texts, lambda states: states.mean(axis=0))
        embeddings: Array = means / np.linalg.norm(means, axis=1, keepdims=True)
        return embeddings

    def _pooled(self, texts: list[Tokens], pool: Callable[[Array], Array]) -> Array:
        with one_blas_thread():
            return np.stack([pool(states) for batch in _batches(texts) for states in self._encode(batch)])

    def _encode(self, texts: list[Tokens]) -> list[Array]:
        """The texts lie end to end with no padding, and only attention needs to know where each one is."""
        rows = [slice(*ends) for ends in pairwise(accumulate(map(len, texts), initial=0))]
        x = self._embeddings(texts)  # [tokens, width]
        for number in range(self.layers):
            layer = f"{self.prefix}encoder.layer.{number}"
            q, k, v = (self._dense(f"{layer}.attention.self.{name}", x) for name in ("query", "key", "value"))
            attended = np.concatenate([_attention(q[row], k[row], v[row], self.heads) for row in rows])
            x = self._add_and_norm(f"{layer}.attention.output", attended, x)
            x = self._add_and_norm(f"{layer}.output", _gelu(self._dense(f"{layer}.intermediate.dense", x)), x)
        return [x[row] for row in rows]

    def _embeddings(self, texts: list[Tokens]) -> Array:
        name = f"{self.prefix}embeddings"
        x = np.concatenate([self._rows(f"{name}.word_embeddings.weight", text) for text in texts])
        positions = self._read(f"{name}.position_embeddings.weight")
        x += np.concatenate([positions[: len(text)] for text in texts])
        x += self._read(f"{name}.token_type_embeddings.weight")[0]
        return self._norm(f"{name}.LayerNorm", x)

    def _add_and_norm(self, name: str, x: Array, residual: Array) -> Array:
        return self._norm(f"{name}.LayerNorm", self._dense(f"{name}.dense", x) + residual)

    def _dense(self, name: str, x: Array) -> Array:
        y: Array = np.tile(self._read(f"{name}.bias"), (len(x), 1))
        step = _BLOCK // x.shape[1]
        with safe_open(self.path, "np") as file:
            weight = file.get_slice(f"{name}.weight")  # [outputs, inputs]
            for start in range(0, y.shape[1], step):
                block = slice(start, min(start + step, y.shape[1]))
                y[:, block] += x @ weight[block].T
        return y

    def _norm(self, name: str, x: Array) -> Array:
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-12)
        y: Array = x * self._read(f"{name}.weight") + self._read(f"{name}.bias")
        return y

    def _read(self, name: str) -> Array:
        # Opened anew each time, since what has been read of an open file stays in the process's memory.
        with safe_open(self.path, "np") as file:
            tensor: Array = file.get_tensor(name)
        return tensor

    def _rows(self, name: str, ids: Tokens) -> Array:
        with safe_open(self.path, "np") as file:
            table = file.get_slice(name)
            return np.concatenate([table[row : row + 1] for row in ids])


def _batches(texts: list[Tokens]) -> Iterator[list[Tokens]]:
    batch: list[Tokens] = []
    for text in texts:
        if batch and sum(map(len, batch)) + len(text) > _BATCH:
            yield batch
            batch = []
        batch.append(text)
    yield batch


def _attention(q: Array, k: Array, v: Array, heads: int) -> Array:
    time, width = q.shape
    q, k, v = (x.reshape(time, heads, -1).swapaxes(0, 1) for x in (q, k, v))  # [heads, time, width / heads]
    scores = q @ k.swapaxes(1, 2) * (width / heads) ** -0.5
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    attended: Array = weights @ v / weights.sum(axis=2, keepdims=True)
    return attended.swapaxes(0, 1).reshape(time, width)


def _gelu(x: Array) -> Array:
    """In place, a few rows at a time. NumPy has no erf, and this form is within 0.0005 of the one with it."""
    for start in range(0, len(x), 32):
        part = x[start : start + 32]
        part *= 0.5 + 0.5 * np.tanh(0.7978846 * part * (1 + 0.044715 * part * part))
    return x
