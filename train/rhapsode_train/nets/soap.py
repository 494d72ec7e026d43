"""Adam in the eigenbasis of each kernel's inputs: one-sided SOAP (Vyas et al., 2024).

A layer's inputs are strongly correlated, so plain Adam spends its steps on a few directions. Turning the
gradient first costs two small products a step, and was worth more than the steps that it displaces.
"""

from typing import Any

import keras
import numpy as np
from keras import ops

from rhapsode.parallel import one_blas_thread
from rhapsode_train.nets.module import Tensor

_MOMENTUM, _MEMORY, _COVARIANCE_MEMORY = 0.85, 0.98, 0.95
_OBSERVE_EVERY, _TURN_EVERY = 4, 64  # Steps.
_KERNELS = "kernel", "recurrent", "recurrent_kernel"  # The last is what Keras's own cells call theirs.


class Soap(keras.optimizers.Optimizer):  # type: ignore[misc]
    def build(self, variables: Any) -> None:
        super().build(variables)
        self.means, self.squares = self.add_optimizer_variables(variables, ["mean", "square"])
        self.covariances: list[Any] = []
        self.bases: list[Any] = []
        self.turned: dict[int, int] = {}  # From a kernel's place among the variables to its basis's.
        for index, variable in enumerate(variables):
            if variable.name in _KERNELS:
                self.turned[index] = len(self.bases)
                square = (variable.shape[0],) * 2
                self.covariances.append(self.add_variable(square, "zeros"))
                self.bases.append(self.add_variable(square, "identity"))

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        gradient = ops.convert_to_tensor(gradient, sparse=False)
        if index not in self.turned:
            self.assign_sub(variable, learning_rate * self._adam(index, gradient))
            return
        self._observe(self.covariances[self.turned[index]], gradient)
        basis = ops.convert_to_tensor(self.bases[self.turned[index]])
        direction = self._adam(index, ops.matmul(ops.transpose(basis), gradient))
        self.assign_sub(variable, learning_rate * ops.matmul(basis, direction))

    def _adam(self, index: int, gradient: Tensor) -> Tensor:
        steps = ops.cast(self.iterations + 1, "float32")
        mean = _MOMENTUM * self.means[index] + (1 - _MOMENTUM) * gradient
        square = _MEMORY * self.squares[index] + (1 - _MEMORY) * gradient * gradient
        self.assign(self.means[index], mean)
        self.assign(self.squares[index], square)
        unbias = ops.sqrt(1 - ops.power(_MEMORY, steps)) / (1 - ops.power(_MOMENTUM, steps))
        return unbias * mean * ops.rsqrt(square + 1e-20)

    def _observe(self, covariance: Any, gradient: Tensor) -> None:
        old = ops.convert_to_tensor(covariance)
        new = ops.cond(
            ops.equal(self.iterations % _OBSERVE_EVERY, 0),
            lambda: _COVARIANCE_MEMORY * old + ops.matmul(gradient, ops.transpose(gradient)),
            lambda: old,
        )
        self.assign(covariance, new)

    def after_step(self, steps: int) -> None:
        """Now and then, and often at first, find the bases again and carry Adam's averages over to them."""
        if steps % _TURN_EVERY and steps not in (4, 8, 16, 32):
            return
        with one_blas_thread():
            for index, slot in self.turned.items():
                basis = np.linalg.eigh(np.nan_to_num(self.covariances[slot].numpy()))[1]
                change = basis.T @ self.bases[slot].numpy()
                self.means[index].assign(change @ self.means[index].numpy())
                self.squares[index].assign(change**2 @ self.squares[index].numpy())
                self.bases[slot].assign(basis)
