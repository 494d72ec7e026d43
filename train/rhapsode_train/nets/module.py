"""What a Keras layer needs in order to stand for one of the model file's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np

from rhapsode.arrays import Array
from rhapsode.network.layers import EPSILON, Layer
from rhapsode_train.plan import Plan

Tensor = Any


@dataclass
class BuildContext:
    """What the layers of one network are built from."""

    plan: Plan
    rng: np.random.Generator
    modules: list["Module"] = field(default_factory=list)  # Those built so far.


class Module(keras.layers.Layer):  # type: ignore[misc]
    """Holds the weights of `layer` under their stored names. `width` is that of the input.

    A weight is its variable times a fixed scale. The optimiser moves every variable at much the same speed,
    so the scale sets how fast that weight learns.
    """

    def __init__(self, layer: Layer, width: int, context: BuildContext) -> None:
        super().__init__(autocast=False)
        self.options, self.width_out = layer.options, width
        self._named: dict[str, tuple[Any, Any]] = {}
        self.make(layer, width, context)
        self.built = True

    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        """Add the weights, and set `width_out` if it differs from the input's."""

    def forward(
        self, x: Tensor, state: list[Tensor], token_features: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        """`x` is (rows, time, width). Gives the output and the new state."""
        return self.apply(x, training), state

    def apply(self, x: Tensor, training: bool) -> Tensor:
        """All that a layer without state or token_features need define."""
        raise NotImplementedError

    def add(self, name: str, initial: Array, scale: Any = 1.0, *, trainable: bool = True) -> None:
        """`initial` is the variable's value, before the scale."""
        variable = self.add_weight(initial.shape, "zeros", trainable=trainable, name=name)
        variable.assign(initial.astype(np.float32))
        self.adopt(name, variable, scale)

    def adopt(self, name: str, variable: Any, scale: Any = 1.0) -> None:
        self._named[name] = (variable, np.asarray(scale, np.float32))

    def weight(self, name: str) -> Tensor:
        variable, scale = self._named[name]
        # The reshape only makes TensorFlow's gradient of a look-up dense, which is quicker than sparse.
        return keras.ops.reshape(variable * scale, variable.shape)

    def export(self) -> dict[str, Array]:
        return {name: keras.ops.convert_to_numpy(self.weight(name)) for name in self._named}

    def load(self, weights: Mapping[str, Array]) -> None:
        """Stored weights may be of a smaller vocabulary. They fill the start; new tokens stay as they are."""
        for name in weights.keys() & self._named.keys():
            (variable, scale), stored = self._named[name], weights[name]
            value = np.array(variable.numpy() * scale)
            value[tuple(map(slice, stored.shape))] = stored
            variable.assign(value / scale)


def random_kernel(rng: np.random.Generator, inputs: int, outputs: int, gain: float = 1.0) -> Array:
    return rng.normal(0, gain * inputs**-0.5, (inputs, outputs))


def rms_norm(x: Tensor) -> Tensor:
    return x * inverse_rms(x)


def inverse_rms(x: Tensor) -> Tensor:
    return keras.ops.rsqrt(keras.ops.mean(x * x, -1, keepdims=True) + EPSILON)
