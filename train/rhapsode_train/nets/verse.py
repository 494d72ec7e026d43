"""The bard preset's two layers. `rhapsode.network.verse_features` has them in NumPy."""

import numpy as np
from keras import ops

from rhapsode.arrays import Array
from rhapsode.encodings.words import Words
from rhapsode.network import verse_features as features
from rhapsode.network.layers import Layer
from rhapsode.verse.sounds import CONSONANTS, VOWELS
from rhapsode.verse.tables import sound_tables
from rhapsode_train.nets.part import Context, Part, Tensor, random_kernel


class _Hearing(Part):
    """Has the sound tables, which are not learnt, and a learnt row for each value of each feature."""

    def hear(self, layer: Layer, width: int, spread: float, context: Context) -> None:
        assert isinstance(context.encoding, Words)
        self.tables, self.reach = sound_tables(context.encoding), layer.options["rhyme_lines"]
        heard = Layer(layer.kind, layer.options, self.tables)
        nothing = np.zeros((1, features.memory_size(layer)), np.int64)
        cues, _ = features.advance(heard, nothing[:, :1], nothing)
        count = features.parts(cues, self.reach)[2].shape[-1]
        self.add("table", context.rng.normal(0, spread * count**-0.5, (count * features.VALUES, width)))

    def heard(self, rows: Tensor) -> Tensor:
        return ops.sum(ops.take(self.weight("table"), rows, 0), -2)

    def export(self) -> dict[str, Array]:
        return super().export() | self.tables


class Listen(_Hearing):
    def make(self, layer: Layer, width: int, context: Context) -> None:
        self.hear(layer, width, 0.0, context)

    def forward(
        self, x: Tensor, state: list[Tensor], cues: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        return x + self.heard(features.parts(cues, self.reach)[2]), state


class Favour(_Hearing):
    """A token's key and its vector as a line's end share a part with all that end in much the same sound."""

    def make(self, layer: Layer, width: int, context: Context) -> None:
        rng, inner, key_width = context.rng, layer.options["width"], layer.options["key_width"]
        self.hear(layer, inner, 1.0, context)
        self.splits, tokens = features.gate_splits(layer), self.tables["sounds"][:width]
        self.rhymes = tokens[:, features.RHYME]
        self.near = tokens[:, features.VOWEL] * len(CONSONANTS) + tokens[:, features.CONSONANT]
        lengths = tokens[:, features.SYLLABLES].clip(1, features.LONGEST) - 1
        self.lengths = np.eye(features.LONGEST, dtype=np.float32)[:, lengths]
        self.add("kernel", random_kernel(rng, inner, inner, 1.4))
        self.add("bias", np.zeros(inner))
        self.add("gates", np.zeros((inner, self.splits[-1] + features.LONGEST)))
        self.add("keys", np.zeros((width, key_width)))
        self.add("ends", np.zeros((width, key_width)))
        # Stored tables have the shared part added in already.
        spread = 0.0 if layer.weights else key_width**-0.5
        self.add("shared", rng.normal(0, spread, (len(VOWELS) * len(CONSONANTS), key_width)))

    def vectors(self, name: str) -> Tensor:
        return self.weight(name) + ops.take(self.weight("shared"), self.near, 0)

    def forward(
        self, x: Tensor, state: list[Tensor], cues: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        sought, stems, rows = features.parts(cues, self.reach)
        hidden = ops.relu(self.heard(rows))
        hidden = ops.relu(ops.matmul(hidden, self.weight("kernel")) + self.weight("bias"))
        query, recall, bonus, fit = ops.split(ops.matmul(hidden, self.weight("gates")), self.splits, -1)
        query = query + ops.sum(recall[..., None] * ops.take(self.vectors("ends"), stems, 0), -2)
        rhyming = sum(
            ops.where(ops.equal(sought[..., n, None], self.rhymes), bonus[..., n, None], 0.0)
            for n in range(sought.shape[-1])
        )
        fits = 1 + ops.matmul(fit, self.lengths)
        return x + ops.matmul(query, ops.transpose(self.vectors("keys"))) + rhyming * fits, state

    def export(self) -> dict[str, Array]:
        stored = {name: each for name, each in super().export().items() if name != "shared"}
        return stored | {name: ops.convert_to_numpy(self.vectors(name)) for name in ("keys", "ends")}
