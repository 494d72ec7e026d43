"""Layers with a second input: whole numbers worked out from the tokens so far.

Training and sampling both get those cues here. Only the arithmetic on them is written again in Keras.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rhapsode.arrays import Array, Ids
from rhapsode.network import verse_features as features
from rhapsode.network.layers import Layer


@dataclass(frozen=True)
class Cued:
    memory: Callable[[Layer], int]  # How many numbers a row carries from one call to the next.
    # (layer, ids (rows, time), memory (rows, size)) -> cues (rows, time, count), memory
    advance: Callable[[Layer, Ids, Ids], tuple[Ids, Ids]]
    apply: Callable[[Layer, Array, Ids], Array]  # (layer, x, cues) -> x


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


CUED = {
    "grams": Cued(lambda layer: int(layer.options["longest"]) - 1, _hash_grams, _add_grams),
    "listen": Cued(features.memory_size, features.advance, features.listen),
    "favour": Cued(features.memory_size, features.advance, features.favour),
}
