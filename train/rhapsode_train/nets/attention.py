"""The transformer's block."""

import numpy as np
from keras import ops

from rhapsode.network.layers import Layer, attention_band
from rhapsode_train.nets.dropout import HashDropout
from rhapsode_train.nets.module import BuildContext, Module, Tensor, random_kernel, rms_norm


class Attention(Module):
    """Trained on the cache that it samples with, so that sampling never has to read a window again."""

    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        rng, heads = context.rng, layer.options["heads"]
        self.add("attend", random_kernel(rng, width, 3 * width))
        self.add("merge", random_kernel(rng, width, width, 0.3))
        self.add("expand", random_kernel(rng, width, 2 * width))
        self.add("contract", random_kernel(rng, 2 * width, width, 0.3))
        # A learnt relative position bias. It starts steep in the first head and gentle in the last.
        slopes = 2.0 ** np.linspace(0, -5, heads)[:, None]
        self.add("nearness", -slopes * np.arange(layer.options["context"]) / 8, 8.0)
        self.drop = HashDropout(context.plan.settings.dropout)

    def forward(
        self, x: Tensor, state: list[Tensor], token_features: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        rows, time, _ = x.shape
        mixed = ops.matmul(rms_norm(x), self.weight("attend"))
        mixed = ops.transpose(ops.reshape(mixed, (rows, time, 3, self.options["heads"], -1)), (2, 0, 3, 1, 4))
        queries, *fresh = ops.unstack(mixed)  # each (rows, heads, time, head width)
        keys, values = (ops.concatenate(pair, 2) for pair in zip(state, fresh, strict=True))
        distance, visible = attention_band(time, self.options["context"])
        position_bias = ops.where(visible, ops.take(self.weight("nearness"), distance, 1), -1e9)
        scores = ops.matmul(queries, ops.swapaxes(keys, 2, 3)) * queries.shape[-1] ** -0.5 + position_bias
        attended = ops.reshape(ops.swapaxes(ops.matmul(ops.softmax(scores), values), 1, 2), x.shape)
        x = x + self.drop(ops.matmul(attended, self.weight("merge")), training=training)
        inner = ops.relu(ops.matmul(rms_norm(x), self.weight("expand")))
        x = x + self.drop(ops.matmul(inner, self.weight("contract")), training=training)
        return x, [keys[:, :, time:], values[:, :, time:]]
