"""Random numbers for sampling. NumPy's own would add a tenth to the memory of a process that posts."""

import random

import numpy as np

from rhapsode.arrays import Array


class Rng(random.Random):
    def uniforms(self, count: int) -> Array:
        """Uniform between 0 and 1, and never either."""
        bits = np.frombuffer(self.randbytes(4 * count), "<u4") >> 9  # As many as a float32 holds exactly.
        shares: Array = (bits.astype(np.float32) + 0.5) / 2**23
        return shares

    def gumbel(self, count: int) -> Array:
        """Add these to log-probabilities, and the largest is a fair draw."""
        noise: Array = -np.log(-np.log(self.uniforms(count)))
        return noise
