"""One NumPy step for each kind of layer. A test holds each to the Keras layer that trained it.

Everything that flows between layers is (rows, time, width), and every state starts as zeros.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rhapsode.arrays import Array, Ids

EPSILON = 1e-3  # Under the root of every normalisation.
Carry = list[Array]  # The arrays that layers carry from one token to the next, each (rows, ...).


@dataclass(frozen=True)
class Layer:
    kind: str
    options: dict[str, Any] = field(default_factory=dict)
    weights: Mapping[str, Array] = field(default_factory=dict)


def project(x: Array, kernel: Array) -> Array:
    """`x @ kernel` as one matrix product. Left to itself, NumPy would make a small one for each row."""
    product: Array = x.reshape(-1, x.shape[-1]) @ kernel
    return product.reshape(*x.shape[:-1], -1)


def _sigmoid(x: Array) -> Array:
    result: Array = 0.5 * np.tanh(0.5 * x) + 0.5  # Unlike the usual form, this cannot overflow.
    return result


def _rms_norm(x: Array) -> Array:
    """Scaled to a root mean square of one."""
    result: Array = x / np.sqrt(np.vecdot(x, x) / x.shape[-1] + EPSILON)[..., None]
    return result


# Layers that treat each position alone.


def _lookup(layer: Layer, ids: Ids) -> Array:
    return layer.weights["table"][ids]


def _one_hot(layer: Layer, ids: Ids) -> Array:
    result: Array = (ids[..., None] == np.arange(layer.options["size"])).astype(np.float32)
    return result


def _sine(layer: Layer, x: Array) -> Array:
    result: Array = np.sin(_dense(layer, x))
    return result


def _dense(layer: Layer, x: Array) -> Array:
    y = project(x, layer.weights["kernel"])
    y += layer.weights["bias"]
    return np.maximum(y, 0, out=y) if layer.options.get("activation") == "relu" else y


POINTWISE: dict[str, Callable[[Layer, Array], Array]] = {
    "features": _lookup,
    "embedding": _lookup,
    "spelt_embedding": _lookup,
    "one_hot": _one_hot,
    "sine": _sine,
    "dense": _dense,
    "output": _dense,
    "norm": lambda layer, x: _rms_norm(x),
    "dropout": lambda layer, x: x,
}


# Recurrent cells: (one position's projected input, recurrent kernel, state) -> state, output first.


def _rnn(x: Array, kernel: Array, state: Carry) -> Carry:
    return [np.tanh(x + state[0] @ kernel)]


def _gru(x: Array, kernel: Array, state: Carry) -> Carry:
    [hidden], width = state, len(kernel)
    gates = _sigmoid(x[:, : 2 * width] + hidden @ kernel[:, : 2 * width])
    update, reset = gates[:, :width], gates[:, width:]
    new = np.tanh(x[:, 2 * width :] + (reset * hidden) @ kernel[:, 2 * width :])
    return [new + update * (hidden - new)]


def _lstm(x: Array, kernel: Array, state: Carry) -> Carry:
    (hidden, memory), width = state, len(kernel)
    z = x + hidden @ kernel
    gates, new = _sigmoid(z[:, : 2 * width]), np.tanh(z[:, 2 * width : 3 * width])
    memory = gates[:, width:] * memory + gates[:, :width] * new
    return [_sigmoid(z[:, 3 * width :]) * np.tanh(memory), memory]


def _coupled(x: Array, kernel: Array, state: Carry) -> Carry:
    """Rhapsode's own cell: an LSTM with one gate for forgetting and storing, whose input scales its state.

    `x` is (rows, 4 * width): the gates `keep`, `new` and `show`, then the scale. Most of the time spent on
    sampling is spent here, so it works in place, on whole blocks, and with exp, which is quicker than tanh.
    """
    (hidden, memory), width = state, len(kernel)
    given = x.reshape(-1, 4, width).swapaxes(0, 1)
    z = (hidden * given[3]) @ kernel.reshape(width, 3, width).swapaxes(0, 1)  # (gate, rows, width)
    z += given[:3]
    z *= -2
    with np.errstate(over="ignore"):  # Infinity gives the right limit.
        np.exp(z, out=z)
    z += 1
    keep, new, show = np.divide(2, z, out=z)  # Each is 1 + tanh of its gate.
    new -= 1
    memory = memory - new
    memory *= keep
    memory *= 0.5
    memory += new
    show *= memory
    return [_rms_norm(show), memory]


_CELLS = {"rnn": _rnn, "gru": _gru, "lstm": _lstm, "coupled": _coupled}


def _scan(cell: str, x: Array, kernel: Array, state: Carry) -> tuple[Array, Carry]:
    outputs = []
    for position in range(x.shape[1]):
        state = _CELLS[cell](x[:, position], kernel, state)
        outputs.append(state[0])
    return (np.stack(outputs, 1) if len(outputs) > 1 else outputs[0][:, None]), state


def _recurrent(layer: Layer, x: Array, state: Carry) -> tuple[Array, Carry]:
    if layer.kind != "coupled":  # That one's input comes projected, so that it can come from a table.
        x = _dense(layer, x)
    return _scan(layer.kind, x, layer.weights["recurrent"], state)


def _attention(layer: Layer, x: Array, state: Carry) -> tuple[Array, Carry]:
    """A transformer block that looks `context` positions back. Its state is the cache of keys and values."""
    weights, heads, (rows, time, _) = layer.weights, layer.options["heads"], x.shape
    mixed = project(_rms_norm(x), weights["attend"]).reshape(rows, time, 3, heads, -1)
    queries, *fresh = mixed.transpose(2, 0, 3, 1, 4)  # each (rows, heads, time, head width)
    keys, values = (np.concatenate(pair, 2) for pair in zip(state, fresh, strict=True))
    distance, visible = attention_band(time, layer.options["context"])
    scores = queries @ keys.swapaxes(2, 3) * queries.shape[-1] ** -0.5 + weights["nearness"][:, distance]
    scores = np.where(visible, scores, -np.inf)
    scores = np.exp(scores - scores.max(-1, keepdims=True))
    attended = scores / scores.sum(-1, keepdims=True) @ values
    x = x + project(attended.swapaxes(1, 2).reshape(x.shape), weights["merge"])
    x = x + project(np.maximum(project(_rms_norm(x), weights["expand"]), 0), weights["contract"])
    return x, [keys[:, :, time:], values[:, :, time:]]


def attention_band(time: int, context: int) -> tuple[Ids, Array]:
    """How far each query is from each key, and whether it may see it. Both (time, context - 1 + time)."""
    distance = np.arange(time)[:, None] + context - 1 - np.arange(context - 1 + time)
    return distance.clip(0, context - 1), (distance >= 0) & (distance < context)


STATEFUL: dict[str, Callable[[Layer, Array, Carry], tuple[Array, Carry]]] = {
    **dict.fromkeys(_CELLS, _recurrent),
    "attention": _attention,
}


def state_shapes(layer: Layer) -> list[tuple[int, ...]]:
    """The shapes of one row's state."""
    options = layer.options
    if layer.kind == "attention":
        return [(options["heads"], options["context"] - 1, options["width"] // options["heads"])] * 2
    if layer.kind in _CELLS:
        return [(options["width"],)] * (1 if layer.kind in ("rnn", "gru") else 2)
    return []


# Layers that read a whole window of the past, and so start afresh for each prediction.


def _bidirectional(layer: Layer, x: Array) -> Array:
    def read(direction: str, x: Array) -> Array:
        weights = {name: layer.weights[f"{direction}_{name}"] for name in ("kernel", "recurrent", "bias")}
        cell = Layer(layer.options["cell"], layer.options, weights)
        state = [np.zeros((len(x), *shape), np.float32) for shape in state_shapes(cell)]
        return _recurrent(cell, x, state)[0]

    return np.concatenate([read("forward", x), read("backward", x[:, ::-1])[:, ::-1]], -1)


def _joined_one_hot(layer: Layer, ids: Ids) -> Array:
    """A dense layer over a window of one-hot tokens, which comes to one row of its kernel for each."""
    kernel, window = layer.weights["table"], ids.shape[1]
    total = kernel[ids + np.arange(window) * (len(kernel) // window)].sum(1, keepdims=True)
    result: Array = np.maximum(total + layer.weights["bias"], 0)
    return result


WINDOWED: dict[str, Callable[[Layer, Array], Array]] = {
    "bidirectional": _bidirectional,
    "joined_one_hot": _joined_one_hot,
    "flatten": lambda layer, x: x.reshape(len(x), 1, -1),
    "last": lambda layer, x: x[:, -1:],
}
