"""Keras's own recurrent layers, and the transformer's block."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rhapsode.layers import Layer, attention_band
from rhapsode_train.nets.dropping import Dropping
from rhapsode_train.nets.part import Context, Part, Tensor, random_kernel, unit_length

_NAMES = ("kernel", "recurrent", "bias")


def _stock(cell: str, width: int, *, return_state: bool) -> Any:
    if cell == "gru":  # The form with one bias.
        return keras.layers.GRU(width, return_sequences=True, return_state=return_state, reset_after=False)
    kind = keras.layers.SimpleRNN if cell == "rnn" else keras.layers.LSTM
    return kind(width, return_sequences=True, return_state=return_state)


class Recurrent(Part):
    def make(self, layer: Layer, width: int, context: Context) -> None:
        self.width_out = layer.options["width"]
        self.stock = _stock(layer.kind, self.width_out, return_state=True)
        self.stock.build((None, None, width))
        for name, variable in zip(_NAMES, self.stock.weights, strict=True):
            self.adopt(name, variable)

    def forward(
        self, x: Tensor, state: list[Tensor], cues: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        y, *state = self.stock(x, initial_state=state)
        return y, state


class Bidirectional(Part):
    def make(self, layer: Layer, width: int, context: Context) -> None:
        self.width_out = 2 * layer.options["width"]
        one_way = _stock(layer.options["cell"], layer.options["width"], return_state=False)
        self.stock = keras.layers.Bidirectional(one_way)
        self.stock.build((None, None, width))
        for direction, each in (
            ("forward", self.stock.forward_layer),
            ("backward", self.stock.backward_layer),
        ):
            for name, variable in zip(_NAMES, each.weights, strict=True):
                self.adopt(f"{direction}_{name}", variable)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        return self.stock(x)


class Attention(Part):
    """Trained on the cache that it samples with, so that sampling never has to read a window again."""

    def make(self, layer: Layer, width: int, context: Context) -> None:
        rng, heads = context.rng, layer.options["heads"]
        self.add("attend", random_kernel(rng, width, 3 * width))
        self.add("merge", random_kernel(rng, width, width, 0.3))
        self.add("expand", random_kernel(rng, width, 2 * width))
        self.add("contract", random_kernel(rng, 2 * width, width, 0.3))
        # A learnt liking for each distance tells it the order. Heads start near- to far-sighted.
        slopes = 2.0 ** np.linspace(0, -5, heads)[:, None]
        self.add("nearness", -slopes * np.arange(layer.options["context"]) / 8, 8.0)
        self.drop = Dropping(context.settings.dropout)

    def forward(
        self, x: Tensor, state: list[Tensor], cues: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        rows, time, _ = x.shape
        mixed = ops.matmul(unit_length(x), self.weight("attend"))
        mixed = ops.transpose(ops.reshape(mixed, (rows, time, 3, self.options["heads"], -1)), (2, 0, 3, 1, 4))
        queries, *fresh = ops.unstack(mixed)  # each (rows, heads, time, head width)
        keys, values = (ops.concatenate(pair, 2) for pair in zip(state, fresh, strict=True))
        distance, visible = attention_band(time, self.options["context"])
        liking = ops.where(visible, ops.take(self.weight("nearness"), distance, 1), -1e9)
        scores = ops.matmul(queries, ops.swapaxes(keys, 2, 3)) * queries.shape[-1] ** -0.5 + liking
        attended = ops.reshape(ops.swapaxes(ops.matmul(ops.softmax(scores), values), 1, 2), x.shape)
        x = x + self.drop(ops.matmul(attended, self.weight("merge")), training=training)
        inner = ops.relu(ops.matmul(unit_length(x), self.weight("expand")))
        x = x + self.drop(ops.matmul(inner, self.weight("contract")), training=training)
        return x, [keys[:, :, time:], values[:, :, time:]]
