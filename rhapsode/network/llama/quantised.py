"""Matrices in 8 bits, with a scale for each block of a row.

Among a layer's weights, NAME is (outputs, blocks, BLOCK) as uint8 and NAME_scales is (outputs, blocks).
A matrix without scales is plain (outputs, inputs) floats, as it comes from a base.
"""

from collections.abc import Mapping

import numpy as np

from rhapsode.arrays import Array, Ids

BLOCK = 32
_ZERO = 128


def quantised(name: str, matrix: Array) -> dict[str, Array]:
    """`matrix` is (outputs, inputs), and its inputs are a multiple of BLOCK."""
    blocks = matrix.astype(np.float32).reshape(len(matrix), -1, BLOCK)
    # Rounded up, so that no value is pushed past 127 by the scale's own rounding.
    scales = np.nextafter((np.abs(blocks).max(-1) / 127).astype(np.float16), np.float16(np.inf))
    blocks /= scales.astype(np.float32)[..., None]
    blocks += _ZERO + 0.5
    return {name: blocks.astype(np.uint8), f"{name}_scales": scales}


def in_floats(weights: Mapping[str, Array], name: str, rows: Ids | slice = slice(None)) -> Array:
    """Those rows of a matrix, as float32."""
    values = weights[name][rows].astype(np.float32)
    if f"{name}_scales" not in weights:
        return values
    values -= _ZERO
    values *= weights[f"{name}_scales"][rows].astype(np.float32)[..., None]
    return values.reshape(*values.shape[:-2], -1)
