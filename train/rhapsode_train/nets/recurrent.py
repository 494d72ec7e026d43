"""Keras's own recurrent layers."""

from typing import Any

import keras

from rhapsode.network.layers import Layer
from rhapsode_train.nets.module import BuildContext, Module, Tensor

_NAMES = ("kernel", "recurrent", "bias")


def _stock(cell: str, width: int, *, return_state: bool) -> Any:
    if cell == "gru":  # The form with one bias.
        return keras.layers.GRU(width, return_sequences=True, return_state=return_state, reset_after=False)
    kind = keras.layers.SimpleRNN if cell == "rnn" else keras.layers.LSTM
    return kind(width, return_sequences=True, return_state=return_state)


class Recurrent(Module):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out = layer.options["width"]
        self.stock = _stock(layer.kind, self.width_out, return_state=True)
        self.stock.build((None, None, width))
        for name, variable in zip(_NAMES, self.stock.weights, strict=True):
            self.adopt(name, variable)

    def forward(
        self, x: Tensor, state: list[Tensor], token_features: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        y, *state = self.stock(x, initial_state=state)
        return y, state


class Bidirectional(Module):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out = 2 * layer.options["width"]
        one_way = _stock(layer.options["cell"], layer.options["width"], return_state=False)
        self.stock = keras.layers.Bidirectional(one_way)
        self.stock.build((None, None, width))
        directions = {"forward": self.stock.forward_layer, "backward": self.stock.backward_layer}
        for direction, each in directions.items():
            for name, variable in zip(_NAMES, each.weights, strict=True):
                self.adopt(f"{direction}_{name}", variable)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        return self.stock(x)
