"""Models that need no training: a table of which token follows which, counted from made-up verse."""

import random

import numpy as np

from rhapsode.encodings import ENCODINGS
from rhapsode.model import Model
from rhapsode.network.layers import Layer
from rhapsode.network.network import Network
from rhapsode.record import Checkpoint, CorpusFacts, Training
from rhapsode.text.fingerprints import Fingerprints
from rhapsode.text.normalising import BOUNDARY, Cleaning

_OPENINGS = ["And", "But", "Now", "When", "So", "Then", "Yet", "Here"]
_WHO = ["I", "you", "we", "they", "shepherds", "rivers", "children", "sailors"]
_DO = ["see", "love", "follow", "remember", "keep", "loved", "followed", "find", "carry", "carried"]
_HOW = ["", "", "cold", "silver", "quiet", "old", "golden", "running", "forgotten"]
_WHAT = (
    "night light sight delight height flight day way bay spray clay hay sea tree bee key knee snow foe crow "
    "glow bow rain plain chain pain grain lane hill mill will rill skill trees bees keys seas orange zorblat"
)


def poems(count=150):
    rng = random.Random(1)

    def line():
        words = [rng.choice(each) for each in (_OPENINGS, _WHO, _DO, ["the", "the", "my", "that"], _HOW)]
        more = rng.choice(["", "", "", " of it", " with you"])
        return " ".join(filter(None, words)) + f" {rng.choice(_WHAT.split())}{more}{rng.choice(',,.;!')}"

    def stanza():
        return "\n".join(line() for _ in range(4))

    return [f"SONG {number}\n\n{stanza()}\n\n{stanza()}" for number in range(count)]


def counted_model(texts, encoding="word", size=400, *, lower_case=False):
    cleaning = Cleaning(lower_case=lower_case)
    texts = [cleaning.apply(text) for text in texts]
    text = BOUNDARY.join([*texts, ""])
    learnt = ENCODINGS[encoding].learn(text, size)
    ids, tokens = learnt.encode(text).astype(int), len(learnt.pieces)
    counts = np.full((tokens, tokens), 1e-3, np.float32)
    np.add.at(counts, (np.roll(ids, 1), ids), 1)
    output = {"kernel": np.eye(tokens, dtype=np.float32), "bias": np.zeros(tokens, np.float32)}
    network = Network([Layer("embedding", {}, {"table": np.log(counts)}), Layer("output", {}, output)])
    facts = CorpusFacts("verse", len(text), len(texts), "", True, False, False, 0.0, [])
    training = Training("default", encoding, 0, {}, [Checkpoint(0, 0, 0, 0, 0, 0)], 0, 1.0, False)
    return Model(learnt, cleaning, network, Fingerprints.of(texts), facts, training)
