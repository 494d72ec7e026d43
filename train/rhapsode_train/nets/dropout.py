"""Dropout whose mask is a hash. On a CPU, XLA's random numbers took as long as the rest of a step."""

import math

import keras
from keras import ops

from rhapsode_train.nets.module import Tensor

_MULTIPLIERS = 747_796_405, 277_803_737, 1_597_334_677  # The products wrap round, as they are meant to.


class HashDropout(keras.layers.Layer):  # type: ignore[misc]
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate, self.seeds = rate, keras.random.SeedGenerator()

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        if not (training and self.rate):
            return x
        if (size := math.prod(x.shape)) >= 2**31:
            raise MemoryError("Too many numbers for 32-bit places: 8 GB for each copy of one layer's output.")
        start = keras.random.randint((), 0, 2**30, seed=self.seeds)
        noise = ops.arange(size, dtype="int32") + start
        for odd in _MULTIPLIERS:
            noise = ops.bitwise_xor(noise, ops.bitwise_right_shift(noise, 15)) * odd
        kept = ops.reshape(noise >= int((self.rate - 0.5) * 2**32), x.shape)
        return ops.where(kept, x * (1 / (1 - self.rate)), 0.0)
