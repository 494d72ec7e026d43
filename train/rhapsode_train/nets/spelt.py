"""An embedding in which tokens that look alike share parts, so that a rare one learns from the rest."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from rhapsode.arrays import Array, Ids
from rhapsode.network.layers import Layer
from rhapsode_train.nets.inputs import TABLE_SCALE, Embedding
from rhapsode_train.nets.module import BuildContext, Tensor


class SpeltEmbedding(Embedding):
    """The shared parts are added in before the table is stored, so sampling sees a plain embedding."""

    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.width_out, self.traits = layer.options["width"], _traits(context.plan.encoding.pieces)
        own, shared = (len(self.traits), self.width_out), (self.traits.max() + 1, self.width_out)
        self.add("table", context.rng.normal(0, 0.5 / TABLE_SCALE, own), TABLE_SCALE)
        spread = 0 if layer.weights else 0.25 / TABLE_SCALE  # A stored table has the shared parts in it.
        self.add("shared", context.rng.normal(0, spread, shared), TABLE_SCALE)

    def weight(self, name: str) -> Tensor:
        return super().weight(name) + ops.sum(ops.take(super().weight("shared"), self.traits, 0), 1)

    def export(self) -> dict[str, Array]:
        return {"table": ops.convert_to_numpy(self.weight("table"))}


def _traits(pieces: Sequence[str]) -> Ids:
    """(tokens, 7): a number for each token's letters, its beginnings, its endings, and its space and case."""
    numbers: dict[object, int] = {}
    rows = []
    for piece in pieces:
        bare = piece.lstrip(" ")
        small, shape = bare.lower(), (bare != piece, bare[:1].isupper(), bare.isupper())
        traits = (small, small[:1], small[:3], piece[-1:], piece[-2:], piece[-3:], shape)
        rows.append([numbers.setdefault(trait, len(numbers)) for trait in enumerate(traits)])
    return np.array(rows, np.int32)
