"""The bard preset's two layers. `rhapsode.network.verse_features` has them in NumPy."""

import numpy as np
from keras import ops

from rhapsode.arrays import Array
from rhapsode.encodings.words import Words
from rhapsode.network import verse_features
from rhapsode.network.layers import Layer
from rhapsode.verse.sounds import CONSONANTS, VOWELS
from rhapsode.verse.tables import sound_tables
from rhapsode_train.nets.module import BuildContext, Module, Tensor, random_kernel


class _VerseFeatures(Module):
    """Has the sound tables, which are not learnt, and a learnt row for each value of each feature."""

    def add_tables(self, layer: Layer, width: int, spread: float, context: BuildContext) -> None:
        assert isinstance(context.plan.encoding, Words)
        self.tables, self.reach = sound_tables(context.plan.encoding), layer.options["rhyme_lines"]
        with_tables = Layer(layer.kind, layer.options, self.tables)
        nothing = np.zeros((1, verse_features.memory_size(layer)), np.int64)
        token_features, _ = verse_features.advance(with_tables, nothing[:, :1], nothing)
        count = verse_features.parts(token_features, self.reach)[2].shape[-1]
        self.add("table", context.rng.normal(0, spread * count**-0.5, (count * verse_features.VALUES, width)))

    def embedded(self, rows: Tensor) -> Tensor:
        return ops.sum(ops.take(self.weight("table"), rows, 0), -2)

    def export(self) -> dict[str, Array]:
        return super().export() | self.tables


class Listen(_VerseFeatures):
    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        self.add_tables(layer, width, 0.0, context)

    def forward(
        self, x: Tensor, state: list[Tensor], token_features: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        return x + self.embedded(verse_features.parts(token_features, self.reach)[2]), state


class Favour(_VerseFeatures):
    """A token's key and its vector as a line's end share a part with all that end in much the same sound."""

    def make(self, layer: Layer, width: int, context: BuildContext) -> None:
        rng, inner, key_width = context.rng, layer.options["width"], layer.options["key_width"]
        self.add_tables(layer, inner, 1.0, context)
        self.splits, tokens = verse_features.gate_splits(layer), self.tables["sounds"][:width]
        self.rhymes = tokens[:, verse_features.RHYME]
        self.near = tokens[:, verse_features.VOWEL] * len(CONSONANTS) + tokens[:, verse_features.CONSONANT]
        lengths = tokens[:, verse_features.SYLLABLES].clip(1, verse_features.LONGEST) - 1
        self.lengths = np.eye(verse_features.LONGEST, dtype=np.float32)[:, lengths]
        self.add("kernel", random_kernel(rng, inner, inner, 1.4))
        self.add("bias", np.zeros(inner))
        self.add("gates", np.zeros((inner, self.splits[-1] + verse_features.LONGEST)))
        self.add("keys", np.zeros((width, key_width)))
        self.add("ends", np.zeros((width, key_width)))
        # Stored tables have the shared part added in already.
        spread = 0.0 if layer.weights else key_width**-0.5
        self.add("shared", rng.normal(0, spread, (len(VOWELS) * len(CONSONANTS), key_width)))

    def vectors(self, name: str) -> Tensor:
        return self.weight(name) + ops.take(self.weight("shared"), self.near, 0)

    def forward(
        self, x: Tensor, state: list[Tensor], token_features: Tensor, training: bool
    ) -> tuple[Tensor, list[Tensor]]:
        sought, stems, rows = verse_features.parts(token_features, self.reach)
        hidden = ops.relu(self.embedded(rows))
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
