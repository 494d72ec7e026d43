"""Layers with a second input: whole numbers worked out from the tokens so far.

Training and sampling both get them here. Only the arithmetic on them is written again in Keras.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rhapsode.arrays import Array, Ids
from rhapsode.network import verse_features
from rhapsode.network.layers import Layer


@dataclass(frozen=True)
class TokenFeature:
    memory: Callable[[Layer], int]  # How many numbers a row carries from one call to the next.
    # (layer, ids (rows, time), memory (rows, size)) -> token_features (rows, time, count), memory
    advance: Callable[[Layer, Ids, Ids], tuple[Ids, Ids]]
    apply: Callable[[Layer, Array, Ids], Array]  # (layer, x, token_features) -> x


def _hash_grams(layer: Layer, ids: Ids, memory: Ids) -> tuple[Ids, Ids]:
    """The bucket of the last two tokens, of the last three, and so on."""
    time, reach = ids.shape[1], memory.shape[1]
    seen = np.concatenate([memory, ids], 1).astype(np.int64)
    hashed, buckets = seen[:, reach:], []
    for back in range(1, reach + 1):
        earlier = seen[:, reach - back : reach - back + time]
        hashed = (hashed * 1_000_003 + earlier + back * 7919) % (2**31 - 1)
        buckets.append(hashed)
    return (np.stack(buckets, -1) % layer.options["buckets"]).astype(np.int32), seen[:, time:]


def _add_grams(layer: Layer, x: Array, buckets: Ids) -> Array:
    result: Array = x + layer.weights["table"].take(buckets.transpose(2, 0, 1), 0).sum(0)
    return result


TOKEN_FEATURES = {
    "grams": TokenFeature(lambda layer: int(layer.options["longest"]) - 1, _hash_grams, _add_grams),
    "listen": TokenFeature(verse_features.memory_size, verse_features.advance, verse_features.listen),
    "favour": TokenFeature(verse_features.memory_size, verse_features.advance, verse_features.favour),
}
