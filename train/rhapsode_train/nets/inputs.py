"""The layers that turn tokens into numbers."""

from collections.abc import Mapping

import numpy as np
from keras import ops

from rhapsode.arrays import Array
from rhapsode.network.layers import Layer
from rhapsode_train import features
from rhapsode_train.nets.module import BuildContext, Module, Tensor

TABLE_SCALE = 4.0  # A row is seen in few batches, so it must move further in each.


class Features(Module):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out = 5
        table = features.table(context.plan.encoding.pieces, layer.weights.get("table"))
        self.add("table", table, trainable=False)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        return ops.take(self.weight("table"), x, 0)


class Sine(Module):
    """Fixed random waves, each about as short as the gap between neighbours in a class."""

    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out = layer.options["width"]
        numbers = context.modules[-1].export()["table"]
        frequency = np.array([[len(np.unique(column))] for column in numbers.T])
        self.add("kernel", frequency * context.rng.normal(size=(width, self.width_out)), trainable=False)
        self.add("bias", context.rng.uniform(0, 2 * np.pi, self.width_out), trainable=False)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        # Not a matrix product, which a GPU would round too coarsely for the phase.
        return ops.sin(ops.sum(x[..., None] * self.weight("kernel"), -2) + self.weight("bias"))


class OneHot(Module):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out = layer.options["size"] = len(context.plan.encoding.pieces)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        return ops.one_hot(x, self.width_out)


class Embedding(Module):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out = layer.options["width"]
        shape = (len(context.plan.encoding.pieces), self.width_out)
        table = context.rng.normal(0, 1 / TABLE_SCALE, shape)
        self.add("table", table, TABLE_SCALE, trainable=not context.plan.settings.freeze_vectors)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        return ops.take(self.weight("table"), x, 0)


class Grams(Module):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        table = np.zeros((layer.options["buckets"], width))
        self.add("table", table, TABLE_SCALE, trainable=context.plan.settings.grams)

    def forward(
        self, x: Tensor, state: list[Tensor], token_features: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        return x + ops.sum(ops.take(self.weight("table"), token_features, 0), -2), state


class JoinedOneHot(Module):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out, self.size = layer.options["width"], len(context.plan.encoding.pieces)
        shape = (context.plan.settings.context * self.size, self.width_out)
        self.add("table", context.rng.normal(0, 0.05, shape), TABLE_SCALE)
        self.add("bias", np.zeros(self.width_out))
        self.window = context.plan.settings.context

    def load(self, weights: Mapping[str, Array]) -> None:
        """The table has a block for each place in the window, and new tokens go at the end of every block."""
        if weights:
            blocks = weights["table"].reshape(self.window, -1, self.width_out)
            grown = np.pad(blocks, [(0, 0), (0, self.size - blocks.shape[1]), (0, 0)])
            super().load({**weights, "table": grown.reshape(-1, self.width_out)})

    def apply(self, x: Tensor, training: bool) -> Tensor:
        rows = ops.take(self.weight("table"), x + np.arange(x.shape[1], dtype=np.int32) * self.size, 0)
        return ops.relu(ops.sum(rows, 1, keepdims=True) + self.weight("bias"))
