"""The layers that turn tokens into numbers."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from rhapsode.arrays import Array, Ids
from rhapsode.layers import Layer
from rhapsode_train import features
from rhapsode_train.nets.part import Context, Part, Tensor

_TABLE_SCALE = 4.0  # A row is seen in few batches, so it must move further in each.


class Features(Part):
    def make(self, layer: Layer, width: int, context: Context) -> None:
        self.width_out = 5
        self.add(
            "table", features.table(context.encoding.pieces, layer.weights.get("table")), trainable=False
        )

    def apply(self, x: Tensor, training: bool) -> Tensor:
        return ops.take(self.weight("table"), x, 0)


class Sine(Part):
    """Fixed random waves, each about as short as the gap between neighbours in a class."""

    def make(self, layer: Layer, width: int, context: Context) -> None:
        self.width_out = layer.options["width"]
        numbers = context.parts[-1].export()["table"]
        frequency = np.array([[len(np.unique(column))] for column in numbers.T])
        self.add("kernel", frequency * context.rng.normal(size=(width, self.width_out)), trainable=False)
        self.add("bias", context.rng.uniform(0, 2 * np.pi, self.width_out), trainable=False)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        # Not a matrix product, which a GPU would round too coarsely for the phase.
        return ops.sin(ops.sum(x[..., None] * self.weight("kernel"), -2) + self.weight("bias"))


class OneHot(Part):
    def make(self, layer: Layer, width: int, context: Context) -> None:
        self.width_out = layer.options["size"] = len(context.encoding.pieces)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        return ops.one_hot(x, self.width_out)


class Embedding(Part):
    """If `spelt`, tokens that look alike share part of their vectors, so that a rare one learns from the rest."""

    def make(self, layer: Layer, width: int, context: Context) -> None:
        self.width_out, pieces = layer.options["width"], context.encoding.pieces
        self.traits = _traits(pieces) if layer.options.get("spelt") else None
        spread = (1.0 if self.traits is None else 0.5) / _TABLE_SCALE
        self.add("table", context.rng.normal(0, spread, (len(pieces), self.width_out)), _TABLE_SCALE)
        if self.traits is not None:
            # A stored table has the shared parts added in already.
            spread = 0.0 if layer.weights else spread / 2
            shape = (self.traits.max() + 1, self.width_out)
            self.add("shared_table", context.rng.normal(0, spread, shape), _TABLE_SCALE)

    def table(self) -> Tensor:
        if self.traits is None:
            return self.weight("table")
        return self.weight("table") + ops.sum(ops.take(self.weight("shared_table"), self.traits, 0), 1)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        return ops.take(self.table(), x, 0)

    def export(self) -> dict[str, Array]:
        return {"table": ops.convert_to_numpy(self.table())}


def _traits(pieces: Sequence[str]) -> Ids:
    """(tokens, 7): a number for each token's letters, its beginnings, its endings, and its space and case."""
    numbers: dict[object, int] = {}
    rows = []
    for piece in pieces:
        bare = piece.lstrip(" ")
        small, shape = bare.lower(), (bare != piece, bare[:1].isupper(), bare.isupper())
        traits = (small, small[:1], small[:3], piece[-1:], piece[-2:], piece[-3:], shape)
        rows.append([numbers.setdefault(trait, len(numbers)) for trait in enumerate(traits)])
    return np.array(rows, np.int32)


class Grams(Part):
    def make(self, layer: Layer, width: int, context: Context) -> None:
        self.add("table", np.zeros((layer.options["buckets"], width)), _TABLE_SCALE)

    def forward(
        self, x: Tensor, state: list[Tensor], cues: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        return x + ops.sum(ops.take(self.weight("table"), cues, 0), -2), state


class JoinedOneHot(Part):
    def make(self, layer: Layer, width: int, context: Context) -> None:
        self.width_out, self.size = layer.options["width"], len(context.encoding.pieces)
        shape = (context.settings.context * self.size, self.width_out)
        self.add("table", context.rng.normal(0, 0.05, shape), _TABLE_SCALE)
        self.add("bias", np.zeros(self.width_out))

    def apply(self, x: Tensor, training: bool) -> Tensor:
        rows = ops.take(self.weight("table"), x + np.arange(x.shape[1], dtype=np.int32) * self.size, 0)
        return ops.relu(ops.sum(rows, 1, keepdims=True) + self.weight("bias"))
