"""From a request and a corpus to everything that a run needs. Nothing here imports Keras."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rhapsode.arrays import Array, Ids
from rhapsode.console import say
from rhapsode.encodings import ENCODINGS, Encoding
from rhapsode.encodings.pretrained import Pretrained
from rhapsode.encodings.words import Words
from rhapsode.errors import UsageError
from rhapsode.model import join
from rhapsode.network.layers import Layer
from rhapsode.record import CorpusFacts
from rhapsode.sampling.generate import opening_token
from rhapsode_train import batches, vectors
from rhapsode_train.held_out import split
from rhapsode_train.request import Request
from rhapsode_train.settings import Settings
from rhapsode_train.sizing import Scale

# Gentle and brief: a model sized for a large corpus soon learns a small one by heart.
_TUNING_RATE, _TUNING_DECAY, _TUNING_EPOCHS = 0.5, 0.1, 4
_RUN = 512  # Characters, about, that a stream reads before it jumps.


@dataclass(frozen=True)
class Plan:
    settings: Settings
    encoding: Encoding
    layers: list[Layer]
    window: int
    ids: Ids  # The text that is learnt.
    characters: int  # How many those tokens spell.
    opening: int  # The token that a sample starts from.
    held_out: list[str]

    @cached_property
    def frequencies(self) -> Array:
        """(vocabulary,) each token's share of the text."""
        chunks = np.array_split(self.ids, len(self.ids) // 1_000_000 + 1)  # bincount widens them to 8 bytes.
        counts: Array = np.sum([np.bincount(each, minlength=len(self.encoding.pieces)) for each in chunks], 0)
        return (counts + 0.1) / len(self.ids)

    def steps(self, epochs: float) -> int:
        tokens_a_step = self.settings.batch_size * (1 if self.window else self.settings.context)
        return math.ceil(epochs * len(self.ids) / tokens_a_step)

    def bits_a_character(self, nats_a_token: float) -> float:
        return nats_a_token * len(self.ids) / self.characters / math.log(2)

    def batches(self, rng: np.random.Generator) -> Iterator[batches.Batch]:
        rows, context = self.settings.batch_size, self.settings.context
        if self.window:
            return batches.windows(self.ids, rows, context, rng)
        if isinstance(self.encoding, Pretrained):
            return batches.documents(self.ids, rows, context, self.opening, rng)
        run = max(2, min(_RUN, len(self.ids) // rows) // context) if self.settings.stateful else 1
        return batches.streams(self.ids, rows, context, run, self.opening, rng)


def make_plan(request: Request, texts: Sequence[str], facts: CorpusFacts, *, gpu: bool = False) -> Plan:
    scale = Scale(facts.characters, request.seconds, request.encoding_name, gpu, request.epochs)
    settings = _settings(request, scale)
    training, held_out = split(texts, facts, settings.held_out, settings.most_held_out)
    text = join([*training, ""], facts.has_documents)
    encoding = _encoding(request, settings, text, join(held_out, facts.has_documents))
    return Plan(
        settings=settings,
        encoding=encoding,
        layers=_layers(request, settings, encoding),
        window=settings.context if request.preset.windowed and not settings.stateful else 0,
        ids=encoding.encode(text),
        characters=len(text),
        opening=opening_token(encoding, facts.has_documents),
        held_out=held_out,
    )


def _settings(request: Request, scale: Scale) -> Settings:
    """The preset's, then those of the model to go on from, then the user's."""
    settings = request.preset.settings(scale)
    if request.start:
        stored: dict[str, Any] = request.start.training.settings
        kept = {each.name for each in fields(Settings)} if request.resume else request.fixed_settings
        settings = replace(settings, **{name: stored[name] for name in kept & stored.keys()})
        if not (request.resume or request.start.is_pretrained):
            rate, decay = _TUNING_RATE * stored["learning_rate"], min(settings.weight_decay, _TUNING_DECAY)
            settings = replace(settings, learning_rate=rate, weight_decay=decay, most_epochs=_TUNING_EPOCHS)
    settings = replace(settings, **request.overrides.given())
    if request.preset.takes("heads", request.encoding_name) and settings.width % settings.heads:
        raise UsageError(
            f"A width of {settings.width} cannot be shared by {settings.heads} heads. Change one."
        )
    return settings


def _encoding(request: Request, settings: Settings, text: str, held_out: str) -> Encoding:
    """An alphabet takes in the held-out text too. Words do not, or that text would be no fair test."""
    if request.start:
        known = request.start.encoding
        return (
            known if request.resume else known.extended(text if isinstance(known, Words) else text + held_out)
        )
    if request.base:
        return request.base.encoding.extended(text + held_out)
    encoding = ENCODINGS[request.encoding_name].learn(text, settings.vocabulary)
    if isinstance(encoding, Words):
        return replace(encoding, restores_capitals=request.cleaning.lower_case)
    return encoding.extended(held_out)


def _layers(request: Request, settings: Settings, encoding: Encoding) -> list[Layer]:
    if request.start:
        return list(request.start.network.layers)
    if request.base:
        return request.base.layers
    layers = request.preset.layers(settings, request.encoding_name)
    if settings.vectors:
        table, found = vectors.table(Path(settings.vectors), encoding.pieces)
        width = table.shape[1]
        say(f"{settings.vectors} has vectors of {width} numbers for {found:,} of the {len(table):,} tokens.")
        layers[0] = Layer("embedding", {"width": width}, {"table": table})
    return layers
