"""Models that need no training: a table gives the odds of each character after the one before."""

from dataclasses import replace

import numpy as np

from rhapsode.encodings.characters import Characters
from rhapsode.model import Model
from rhapsode.network.layers import Layer
from rhapsode.network.network import Network
from rhapsode.record import Checkpoint, CorpusFacts, Training
from rhapsode.text.fingerprints import Fingerprints
from rhapsode.text.normalising import Cleaning


def chain(follows, corpus="nothing here", **facts):
    """`follows` maps a character to those that may come next, all equally likely."""
    encoding = Characters.learn("".join([*follows, *follows.values()]))
    size = len(encoding.pieces)
    logits = np.full((size, size), -30, np.float32)
    for before, after in follows.items():
        logits[encoding.ids[before], encoding.encode(after)] = 0
    layers = [
        Layer("one_hot", {"size": size}),
        Layer("output", {}, {"kernel": logits, "bias": np.zeros(size, np.float32)}),
    ]
    plain = CorpusFacts("prose", len(corpus), 1, "", False, False, False, 0.0, [])
    training = Training("default", "onehot", size * size, {}, [Checkpoint(1, 1, 1, 1, 1, 2)], 0, 1.0, False)
    return Model(
        encoding, Cleaning(), Network(layers), Fingerprints.of([corpus]), replace(plain, **facts), training
    )
