"""The layers without a state."""

from collections.abc import Callable

import numpy as np
from keras import ops

from rhapsode.arrays import Array
from rhapsode.network.layers import Layer
from rhapsode_train.nets.coupled import input_scales
from rhapsode_train.nets.dropout import HashDropout
from rhapsode_train.nets.module import BuildContext, Module, Tensor, random_kernel, rms_norm


class Dense(Module):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out = layer.options["width"]
        kernel, bias = random_kernel(context.rng, width, self.width_out), np.zeros(self.width_out)
        scale = np.ones(self.width_out)
        if layer.options.get("gates"):  # The input of a coupled cell, whose last quarter starts as all ones.
            scale, scaling = input_scales(self.width_out // 4), slice(self.width_out // 4 * 3, None)
            kernel[:, scaling], bias[scaling] = 0, 1
        self.add("kernel", kernel, scale)
        self.add("bias", bias, scale)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        y = ops.matmul(x, self.weight("kernel")) + self.weight("bias")
        return ops.relu(y) if self.options.get("activation") == "relu" else y


class Output(Module):
    """The logits. If `tied`, the kernel is the embedding's table, which halves what there is to learn."""

    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out = len(context.plan.frequencies)
        self.add("bias", np.log(context.plan.frequencies))  # The first guess is how common each token is.
        if layer.options.get("tied"):
            embedding = context.modules[0]
            self.kernel: Callable[[], Tensor] = lambda: ops.transpose(embedding.weight("table")) * width**-0.5
        else:
            self.add("kernel", random_kernel(context.rng, width, self.width_out, 0.1))
            self.kernel = lambda: self.weight("kernel")

    def apply(self, x: Tensor, training: bool) -> Tensor:
        return ops.matmul(x, self.kernel()) + self.weight("bias")

    def export(self) -> dict[str, Array]:
        return super().export() | {"kernel": ops.convert_to_numpy(self.kernel())}


class Dropout(Module):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.drop = HashDropout(min(layer.options["share"] * context.plan.settings.dropout, 0.9))

    def apply(self, x: Tensor, training: bool) -> Tensor:
        return self.drop(x, training=training)


class Norm(Module):
    def apply(self, x: Tensor, training: bool) -> Tensor:
        return rms_norm(x)


class Flatten(Module):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out = width * context.plan.settings.context

    def apply(self, x: Tensor, training: bool) -> Tensor:
        return ops.reshape(x, (-1, 1, self.width_out))


class Last(Module):
    def apply(self, x: Tensor, training: bool) -> Tensor:
        return x[:, -1:]
