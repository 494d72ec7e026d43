"""Rhapsode's own recurrent cell, with its gradient written out. The core has the same cell in NumPy.

Automatic differentiation adds to the kernel's gradient at every position, which is mostly memory traffic.
Here the backward loop only passes errors along, and the kernel's gradient is one large product at the end.
"""

from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from rhapsode.arrays import Array
from rhapsode.network.layers import Layer
from rhapsode_train.nets.dropout import HashDropout
from rhapsode_train.nets.module import BuildContext, Module, Tensor, inverse_rms, random_kernel, rms_norm


def input_scales(width: int) -> Array:
    """For `keep`, `new`, `show` and the state's scale. A tanh at half speed moves as a sigmoid does."""
    return np.repeat([0.5, 1.0, 0.5, 0.3], width)


class Coupled(Module):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out = width = layer.options["width"]
        kernel = random_kernel(context.rng, width, 3 * width, 0.5)
        self.add("recurrent", kernel, input_scales(width)[: 3 * width])
        self.drop = HashDropout(context.plan.settings.dropout)  # Of weights, the same for a whole batch.

    def forward(
        self, x: Tensor, state: list[Tensor], token_features: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        kernel = self.drop(self.weight("recurrent"), training=training)
        outputs, memory = run(ops.swapaxes(x, 0, 1), kernel, *state)
        return ops.swapaxes(outputs, 0, 1), [outputs[-1], memory]


class _Trace(NamedTuple):
    gates: Tensor  # (time, rows, 3 * width)
    hiddens: Tensor  # (1 + time, rows, width), from the state that came in
    memories: Tensor  # likewise


def _at(sequence: Tensor, position: Tensor) -> Tensor:
    return ops.slice(sequence, (position, 0, 0), (1, *sequence.shape[1:]))[0]


def _put(sequence: Tensor, position: Tensor, value: Tensor) -> Tensor:
    return ops.slice_update(sequence, (position, 0, 0), value[None])


@ops.custom_gradient  # type: ignore[untyped-decorator]
def run(x: Tensor, kernel: Tensor, hidden: Tensor, memory: Tensor) -> tuple[Any, Any]:
    """`x` is (time, rows, 4 * width). No gradient passes through the state, in or out."""
    trace = _forward(x, kernel, hidden, memory)

    def gradient(*upstream: Any) -> tuple[Tensor, ...]:
        errors = keras.tree.flatten(upstream)[0]
        return *_backward(x, kernel, trace, errors), ops.zeros_like(hidden), ops.zeros_like(memory)

    return (trace.hiddens[1:], trace.memories[-1]), gradient


def _forward(x: Tensor, kernel: Tensor, hidden: Tensor, memory: Tensor) -> _Trace:
    time, (rows, width) = x.shape[0], hidden.shape

    def step(position: Tensor, carried: Any) -> Any:
        hidden, memory, (all_gates, hiddens, memories) = carried
        now = _at(x, position)
        gates = ops.tanh(ops.matmul(hidden * now[:, 3 * width :], kernel) + now[:, : 3 * width])
        keep, new, show = ops.split(gates, 3, 1)
        memory = new + (1 + keep) / 2 * (memory - new)
        hidden = rms_norm((1 + show) * memory)
        after = position + 1
        kept = _put(all_gates, position, gates), _put(hiddens, after, hidden), _put(memories, after, memory)
        return hidden, memory, kept

    blank = ops.zeros((time + 1, rows, width))
    kept = ops.zeros((time, rows, 3 * width)), _put(blank, 0, hidden), _put(blank, 0, memory)
    return _Trace(*ops.fori_loop(0, time, step, (hidden, memory, kept))[2])


def _backward(x: Tensor, kernel: Tensor, trace: _Trace, errors: Tensor) -> tuple[Tensor, Tensor]:
    """The gradients of `x` and `kernel`. `d_` marks the gradient of the forward value of that name."""
    time, rows, width = errors.shape
    transposed = ops.transpose(kernel)

    def step(done: Tensor, carried: Any) -> Any:
        d_hidden, d_memory, all_d_gates, all_d_scaled = carried
        position = time - 1 - done
        keep, new, show = ops.split(_at(trace.gates, position), 3, 1)
        hidden, memory = _at(trace.hiddens, position + 1), _at(trace.memories, position + 1)
        d_hidden = d_hidden + _at(errors, position)
        d_shown = d_hidden - hidden * ops.mean(d_hidden * hidden, -1, keepdims=True)
        d_shown = d_shown * inverse_rms((1 + show) * memory)
        d_memory = d_memory + d_shown * (1 + show)
        d_keep = d_memory * (_at(trace.memories, position) - new) / 2 * (1 - keep * keep)
        d_new = d_memory * (1 - keep) / 2 * (1 - new * new)
        d_gates = ops.concatenate([d_keep, d_new, d_shown * memory * (1 - show * show)], 1)
        d_scaled = ops.matmul(d_gates, transposed)
        return (
            d_scaled * _at(x, position)[:, 3 * width :],
            d_memory * (1 + keep) / 2,
            _put(all_d_gates, position, d_gates),
            _put(all_d_scaled, position, d_scaled),
        )

    start = (
        ops.zeros((rows, width)),
        ops.zeros((rows, width)),
        ops.zeros_like(trace.gates),
        ops.zeros_like(errors),
    )
    *_, d_gates, d_scaled = ops.fori_loop(0, time, step, start)
    before = trace.hiddens[:-1]
    scaled = ops.reshape(before * x[..., 3 * width :], (-1, width))
    d_kernel = ops.matmul(ops.transpose(scaled), ops.reshape(d_gates, (-1, 3 * width)))
    return ops.concatenate([d_gates, d_scaled * before], -1), d_kernel
