"""Each layer as a small onnxruntime session, built from the model file's arrays.

NumPy has no 8-bit products. One session a layer lets each layer's arrays be freed before the next are read.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from rhapsode.arrays import Array
from rhapsode.network.layers import Layer
from rhapsode.network.llama.quantised import BLOCK

Session = Any
_MICROSOFT = "com.microsoft"  # The domain of onnxruntime's own operators.


class _Graph:
    def __init__(self, layer: Layer, weights: Mapping[str, Array]) -> None:
        self._epsilon = layer.options["epsilon"]
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def apply(self, operator: str, *inputs: str, outputs: tuple[str, ...] = (), **attributes: Any) -> str:
        """Add a node, and give the name of its first output."""
        outputs = outputs or (f"value{len(self._nodes)}",)
        self._nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs[0]

    def constant(self, array: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def floats(self, name: str) -> str:
        return self.constant(self._weights[name].astype(np.float32))

    def rms_norm(self, x: str, name: str) -> str:
        return self.apply(
            "SimplifiedLayerNormalization", x, self.floats(name), epsilon=self._epsilon, axis=-1
        )

    def project(self, x: str, name: str) -> str:
        matrix = self._weights[name]
        if matrix.dtype != np.uint8:
            return self.apply("MatMul", x, self.constant(matrix.astype(np.float32).T))
        return self.apply(
            "MatMulNBits",
            x,
            self.constant(matrix),
            self.floats(f"{name}_scales"),
            domain=_MICROSOFT,
            N=len(matrix),
            K=matrix[0].size,
            bits=8,
            block_size=BLOCK,
            accuracy_level=4,  # The input is put in 8 bits too, so that the products are of integers.
        )

    def session(self, floats: list[str], integers: list[str], outputs: list[str]) -> Session:
        def typed(names: list[str], kind: int) -> list[Any]:
            return [helper.make_tensor_value_info(name, kind, None) for name in names]

        inputs = typed(floats, TensorProto.FLOAT) + typed(integers, TensorProto.INT32)
        graph = helper.make_graph(
            self._nodes, "layer", inputs, typed(outputs, TensorProto.FLOAT), self._constants
        )
        versions = [helper.make_opsetid("", 21), helper.make_opsetid(_MICROSOFT, 1)]
        serialised = helper.make_model(graph, opset_imports=versions, ir_version=10).SerializeToString()
        session = onnxruntime.InferenceSession(serialised, _options(), providers=["CPUExecutionProvider"])
        session._model_bytes = None  # It keeps them only to start again on another provider.
        return session


def block_session(layer: Layer) -> Session:
    """x (rows, time, width) to y. The caches are (rows, key-value heads, capacity, head width).

    `last` is the position of each row's last new token, and `total` the greatest of those plus one.
    """
    graph = _Graph(layer, layer.weights)
    qkv = graph.project(graph.rms_norm("x", "attention_norm"), "qkv")
    attended = graph.apply(
        "GroupQueryAttention",
        *(qkv, "", "", "keys", "values", "last", "total", "cos", "sin"),
        outputs=("attended", "new_keys", "new_values"),
        domain=_MICROSOFT,
        num_heads=layer.options["heads"],
        kv_num_heads=layer.options["key_value_heads"],
        do_rotary=1,
    )
    x = graph.apply("Add", "x", graph.project(attended, "merge"))
    normed = graph.rms_norm(x, "mlp_norm")
    gate = graph.apply("QuickGelu", graph.project(normed, "gate"), domain=_MICROSOFT, alpha=1.0)  # SiLU.
    inner = graph.apply("Mul", gate, graph.project(normed, "up"))
    graph.apply("Add", x, graph.project(inner, "down"), outputs=("y",))
    return graph.session(
        ["x", "keys", "values", "cos", "sin"], ["last", "total"], ["y", "new_keys", "new_values"]
    )


def output_sessions(layer: Layer, embedding: Mapping[str, Array]) -> list[Session]:
    """x (rows, time, width) to logits, a slice of the vocabulary each, to keep the peak of memory low."""
    weights = {**embedding, **layer.weights}  # Without a table of its own it is tied to the embedding's.
    sessions = []
    for start in range(0, len(weights["bias"]), 1 << 13):
        by_token = {name: each[start : start + (1 << 13)] for name, each in weights.items()}
        graph = _Graph(layer, by_token | {"norm": weights["norm"]})
        logits = graph.project(graph.rms_norm("x", "norm"), "table")
        graph.apply("Add", logits, graph.floats("bias"), outputs=("logits",))
        sessions.append(graph.session(["x"], [], ["logits"]))
    return sessions


@cache
def _options() -> Any:
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(3)
    with suppress(Exception):  # The program that imports Rhapsode may have made the shared pool already.
        onnxruntime.set_global_thread_pool_sizes(0, 1)
    options = onnxruntime.SessionOptions()
    options.use_per_session_threads = False
    options.enable_cpu_mem_arena = False  # Each session would keep its own peak.
    options.enable_mem_pattern = False
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options
