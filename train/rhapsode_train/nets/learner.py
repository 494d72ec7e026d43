"""A list of layers as a Keras model with its optimiser: batches in, a NumPy network out."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rhapsode.arrays import Array, Ids
from rhapsode.cues import CUED
from rhapsode.layers import POINTWISE, Layer, state_shapes
from rhapsode.network import Network
from rhapsode_train.batches import Batch
from rhapsode_train.nets import inputs, plain, recurrent, verse
from rhapsode_train.nets.coupled import Coupled
from rhapsode_train.nets.part import Context, Part, Tensor
from rhapsode_train.nets.soap import Soap
from rhapsode_train.nets.spelt import SpeltEmbedding
from rhapsode_train.settings import Settings

_PARTS: dict[str, type[Part]] = {
    "features": inputs.Features,
    "sine": inputs.Sine,
    "one_hot": inputs.OneHot,
    "embedding": inputs.Embedding,
    "spelt_embedding": SpeltEmbedding,
    "grams": inputs.Grams,
    "joined_one_hot": inputs.JoinedOneHot,
    "dense": plain.Dense,
    "output": plain.Output,
    "dropout": plain.Dropout,
    "norm": plain.Norm,
    "flatten": plain.Flatten,
    "last": plain.Last,
    "coupled": Coupled,
    **dict.fromkeys(("rnn", "gru", "lstm"), recurrent.Recurrent),
    "bidirectional": recurrent.Bidirectional,
    "attention": recurrent.Attention,
    "listen": verse.Listen,
    "favour": verse.Favour,
}


class Stack(keras.Model):  # type: ignore[misc]
    """The parts one after another, with each row's state carried from one batch to the next."""

    def __init__(self, layers: Sequence[Layer], context: Context) -> None:
        super().__init__()
        width, settings = 0, context.settings
        for layer in layers:
            part = _PARTS[layer.kind](layer, width, context)
            part.load(layer.weights)
            context.parts.append(part)
            width = part.width_out
        self.parts = list(context.parts)
        self.carried = [
            [
                self.add_weight((settings.batch_size, *shape), "zeros", trainable=False)
                for shape in state_shapes(layer)
            ]
            for layer in layers
        ]
        # With few tokens and many positions, it is cheaper to run the first layers once for each token.
        self.size = len(context.encoding.pieces)
        self.tabulated = next(
            n for n, layer in enumerate(layers) if layer.kind not in POINTWISE.keys() - {"dropout"}
        )
        if 2 * self.size > settings.batch_size * settings.context:
            self.tabulated = 0
        self.built = True

    def call(self, batch: tuple[Tensor, Tensor, Tensor], training: bool = False) -> Tensor:
        x, goes_on, cues = batch
        if self.tabulated:
            table = ops.arange(self.size)
            for part in self.parts[: self.tabulated]:
                table = part.apply(table, training)
            x = ops.take(table, x, 0)
        for part, variables in list(zip(self.parts, self.carried, strict=True))[self.tabulated :]:
            state = [each * ops.reshape(goes_on, (-1,) + (1,) * (len(each.shape) - 1)) for each in variables]
            x, state = part.forward(x, state, cues, training)
            for variable, value in zip(variables, state, strict=True):
                variable.assign(ops.stop_gradient(value))
        return x


class Learner:
    def __init__(self, layers: Sequence[Layer], window: int, context: Context) -> None:
        keras.utils.set_random_seed(int(context.rng.integers(2**31)))
        self._layers = [Layer(layer.kind, dict(layer.options), layer.weights) for layer in layers]
        self._window, self._stack = window, Stack(self._layers, context)
        self._optimiser = _optimiser(context.settings)
        self._optimiser.exclude_from_weight_decay(var_names=["bias", "nearness"])
        self._optimiser.build(self._stack.trainable_variables)
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        self._stack.compile(self._optimiser, loss, jit_compile=True)
        self._cued = next((layer for layer in self.network().layers if layer.kind in CUED), None)
        size = CUED[self._cued.kind].memory(self._cued) if self._cued else 0
        self._memory: Ids = np.zeros((context.settings.batch_size, size), np.int64)
        self.steps = 0

    def learn(self, batch: Batch, rate: float) -> float:
        """One step. Gives the loss, in nats a token."""
        self._optimiser.learning_rate = rate
        loss = float(self._stack.train_on_batch(self._inputs(batch), batch.targets))
        self.steps += 1
        if isinstance(self._optimiser, Soap):
            self._optimiser.after_step(self.steps)
        return loss

    def logits(self, batch: Batch) -> Array:
        """What Keras predicts, for holding the NumPy layers to."""
        return np.asarray(ops.convert_to_numpy(self._stack(self._inputs(batch))))

    def network(self) -> Network:
        pairs = zip(self._layers, self._stack.parts, strict=True)
        return Network(
            [Layer(layer.kind, layer.options, part.export()) for layer, part in pairs], self._window
        )

    def parameters(self) -> list[int]:
        """How many numbers each layer learns."""
        return [
            sum(int(np.prod(each.shape)) for each in part.trainable_weights) for part in self._stack.parts
        ]

    def optimiser_state(self) -> dict[str, Array]:
        return {
            str(index): np.array(variable.numpy()) for index, variable in enumerate(self._optimiser.variables)
        }

    def restore_optimiser(self, state: Mapping[str, Array]) -> bool:
        """False if the state is of another optimiser, which then simply starts afresh."""
        variables = self._optimiser.variables
        stored = [state[str(index)] for index in range(len(state))]
        if [each.shape for each in stored] != [tuple(each.shape) for each in variables]:
            return False
        self._optimiser.set_weights(stored)
        return True

    def _inputs(self, batch: Batch) -> tuple[Array, Array, Array]:
        cues: Ids = np.zeros((len(batch.inputs), 1), np.int32)
        if self._cued:
            memory = self._memory * ~batch.fresh[:, None]
            cues, self._memory = CUED[self._cued.kind].advance(self._cued, batch.inputs, memory)
        return batch.inputs, (~batch.fresh).astype(np.float32), cues


def _optimiser(settings: Settings) -> Any:
    kind = Soap if settings.optimiser == "soap" else keras.optimizers.Adam
    return kind(
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay or None,
        clipvalue=settings.clip_each or None,
        global_clipnorm=None if settings.clip_each else 1.0,
    )
