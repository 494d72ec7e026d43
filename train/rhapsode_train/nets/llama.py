"""A pretrained base in Keras. Its weights are frozen, and its blocks learn low-rank adapters (LoRA)."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from keras import ops

from rhapsode.arrays import Array
from rhapsode.encodings.base import BOUNDARY_ID
from rhapsode.network.layers import Layer
from rhapsode.network.llama.network import rotations
from rhapsode.network.llama.quantised import in_floats, quantised
from rhapsode_train.nets import HAS_GPU
from rhapsode_train.nets.module import BuildContext, Module, Tensor

_MATRICES = ("qkv", "merge", "gate", "up", "down")
_UP_SCALE = 4.0  # An adapter's second factor starts at zero, and learns this much faster (LoRA+).
_BIAS_SCALE = 20.0


def product_type() -> str:
    """bfloat16 is quicker only where the processor has instructions for it."""
    flags = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    return "bfloat16" if HAS_GPU or "avx512_bf16" in flags else "float32"


class _Frozen(Module):
    """Reads the base's weights from their source whenever it needs them whole, to keep no second copy."""

    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self._source = _Source(layer.weights)
        self._product_type = product_type()
        self._frozen: dict[str, Any] = {}
        self.add_weights(layer.weights, context)

    def add_weights(self, weights: Mapping[str, Array], context: BuildContext) -> None:
        raise NotImplementedError

    def load(self, weights: Mapping[str, Array]) -> None:
        """`add_weights` has read them."""

    def freeze(self, name: str, value: Array, dtype: str = "") -> None:
        dtype = dtype or (self._product_type if value.ndim == 2 else "float32")
        self._frozen[name] = self.add_weight(value.shape, "zeros", dtype, trainable=False, autocast=False)
        self._frozen[name].assign(value)

    def product(self, x: Tensor, matrix: Tensor) -> Tensor:
        return ops.cast(
            ops.matmul(ops.cast(x, self._product_type), ops.cast(matrix, self._product_type)), "float32"
        )

    def rms_norm(self, x: Tensor, name: str) -> Tensor:
        return (
            x * ops.rsqrt(ops.mean(x * x, -1, keepdims=True) + self.options["epsilon"]) * self._frozen[name]
        )

    def export(self) -> dict[str, Array]:
        return dict(self._source.stored)


class _Source:
    """In a class of its own because Keras would copy a mapping, to look for variables in it."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights

    @cached_property
    def stored(self) -> dict[str, Array]:
        """As the model file has them."""
        stored: dict[str, Array] = {}
        for name, array in self.weights.items():
            if (
                array.dtype in (np.uint8, np.float16)
                and f"{name.removesuffix('_scales')}_scales" in self.weights
            ):
                stored[name] = array
            else:
                stored |= quantised(name, array) if array.ndim == 2 else {name: array.astype(np.float32)}
        return stored


class LlamaEmbedding(_Frozen):
    def add_weights(self, weights: Mapping[str, Array], context: BuildContext) -> None:
        self.freeze("table", in_floats(weights, "table"), "bfloat16")
        self.freeze("boundary", weights["boundary"])
        self.width_out = len(weights["boundary"])
        self.frequencies = weights["frequencies"]

    def apply(self, x: Tensor, training: bool) -> Tensor:
        rows = ops.cast(ops.take(self._frozen["table"], x, 0), "float32")
        return ops.where(ops.equal(x, BOUNDARY_ID)[..., None], self._frozen["boundary"], rows)


class LlamaBlock(_Frozen):
    def add_weights(self, weights: Mapping[str, Array], context: BuildContext) -> None:
        settings = context.plan.settings
        blocks_above = len(context.plan.layers) - 2 - len(context.modules)
        # No gradient need pass through the blocks below the lowest adapter, which halves their cost.
        self._is_adapted = blocks_above < settings.layers
        self._frequencies = context.modules[0].frequencies
        for name in ("attention_norm", "mlp_norm"):
            self.freeze(name, in_floats(weights, name))
        for name in _MATRICES:
            kernel = in_floats(weights, name).T
            self.freeze(name, kernel)
            if self._is_adapted:
                inputs, outputs = kernel.shape
                self.add(f"{name}_down", context.rng.normal(0, inputs**-0.5, (inputs, settings.width)))
                self.add(f"{name}_up", np.zeros((settings.width, outputs)), _UP_SCALE)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        x = x + self._project(self._attend(self._project(self.rms_norm(x, "attention_norm"), "qkv")), "merge")
        normed = self.rms_norm(x, "mlp_norm")
        return x + self._project(
            ops.silu(self._project(normed, "gate")) * self._project(normed, "up"), "down"
        )

    def _project(self, x: Tensor, name: str) -> Tensor:
        flat = ops.reshape(x, (-1, x.shape[-1]))
        y = self.product(flat, self._frozen[name])
        if self._is_adapted:
            y = y + self.product(self.product(flat, self.weight(f"{name}_down")), self.weight(f"{name}_up"))
        return ops.reshape(y, (*x.shape[:-1], -1))

    def _attend(self, qkv: Tensor) -> Tensor:
        rows, time, _ = qkv.shape
        heads, groups = self.options["heads"], self.options["key_value_heads"]
        qkv = ops.swapaxes(ops.reshape(qkv, (rows, time, heads + 2 * groups, -1)), 1, 2)
        cos, sin = rotations(self._frequencies, time)
        first, second = ops.split(qkv[:, : heads + groups], 2, -1)
        rotated = ops.concatenate([first * cos - second * sin, second * cos + first * sin], -1)
        # The heads that share a key and a value lie end to end: (rows, groups, shared * time, head width).
        queries = ops.reshape(rotated[:, :heads], (rows, groups, -1, qkv.shape[-1]))
        scores = ops.matmul(queries, ops.swapaxes(rotated[:, heads:], 2, 3)) * qkv.shape[-1] ** -0.5
        future = np.tile(np.triu(np.full((time, time), -1e9, np.float32), 1), (heads // groups, 1))
        attended = ops.matmul(ops.softmax(scores + future), qkv[:, heads + groups :])
        return ops.reshape(
            ops.swapaxes(ops.reshape(attended, (rows, heads, time, -1)), 1, 2), (rows, time, -1)
        )

    def export(self) -> dict[str, Array]:
        if not self._is_adapted:
            return super().export()
        weights, adapters = self._source.weights, Module.export(self)
        stored = {name: in_floats(weights, name) for name in ("attention_norm", "mlp_norm")}
        for name in _MATRICES:
            stored |= quantised(
                name, in_floats(weights, name) + adapters[f"{name}_up"].T @ adapters[f"{name}_down"].T
            )
        return stored


class LlamaOutput(_Frozen):
    """Its bias learns how much more or less often than the web the corpus has each token."""

    def add_weights(self, weights: Mapping[str, Array], context: BuildContext) -> None:
        self.freeze("norm", in_floats(weights, "norm"))
        self.freeze(
            "table", in_floats(weights if "table" in weights else context.plan.layers[0].weights, "table").T
        )
        self.add("bias", weights["bias"] / _BIAS_SCALE, _BIAS_SCALE)

    def apply(self, x: Tensor, training: bool) -> Tensor:
        flat = ops.reshape(self.rms_norm(x, "norm"), (-1, x.shape[-1]))
        return ops.reshape(
            self.product(flat, self._frozen["table"]) + self.weight("bias"), (*x.shape[:-1], -1)
        )

    def export(self) -> dict[str, Array]:
        return super().export() | Module.export(self)
