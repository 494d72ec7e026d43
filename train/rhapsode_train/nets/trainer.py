"""The Keras model with its optimiser: batches in, a NumPy network out."""

import warnings
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from rhapsode.arrays import Array, Ids
from rhapsode.encodings.pretrained import Pretrained
from rhapsode.network.kinds import network_of
from rhapsode.network.layers import Layer
from rhapsode.network.network import Network
from rhapsode.network.token_features import TOKEN_FEATURES
from rhapsode_train.batches import Batch
from rhapsode_train.nets.module import BuildContext
from rhapsode_train.nets.soap import Soap
from rhapsode_train.nets.stack import Stack
from rhapsode_train.plan import Plan
from rhapsode_train.settings import Settings


class Trainer:
    def __init__(self, plan: Plan, rng: np.random.Generator) -> None:
        keras.utils.set_random_seed(int(rng.integers(2**31)))
        self._layers = [Layer(layer.kind, dict(layer.options), layer.weights) for layer in plan.layers]
        self._window = plan.window
        self._merges_adapters = isinstance(plan.encoding, Pretrained)
        self.stack = Stack(self._layers, BuildContext(plan, rng))
        self._optimiser = _optimiser(plan.settings)
        self._optimiser.exclude_from_weight_decay(var_names=["bias", "nearness"])
        self._optimiser.build(self.stack.trainable_variables)
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        # Keras warns where it goes on without XLA: for cuDNN's LSTM, on Metal, or in deterministic mode.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self.stack.compile(self._optimiser, loss, jit_compile=True)
        self._featured = next(
            (
                Layer(layer.kind, layer.options, module.export())
                for layer, module in zip(self._layers, self.stack.modules, strict=True)
                if layer.kind in TOKEN_FEATURES
            ),
            None,
        )
        size = TOKEN_FEATURES[self._featured.kind].memory(self._featured) if self._featured else 0
        self._memory: Ids = np.zeros((plan.settings.batch_size, size), np.int64)
        self._steps = 0

    def train_step(self, batch: Batch, rate: float) -> float:
        """One step. Gives the loss, in nats a token."""
        self._optimiser.learning_rate = rate
        loss = float(self.stack.train_on_batch(self._inputs(batch), batch.targets))
        self._steps += 1
        if isinstance(self._optimiser, Soap):
            self._optimiser.after_step(self._steps)
        return loss

    def logits(self, batch: Batch) -> Array:
        """What Keras predicts, for holding the NumPy layers to."""
        return np.asarray(ops.convert_to_numpy(self.stack(self._inputs(batch))))

    def network(self) -> Network:
        pairs = zip(self._layers, self.stack.modules, strict=True)
        return network_of(
            [Layer(layer.kind, layer.options, module.export()) for layer, module in pairs], self._window
        )

    def parameters(self) -> list[int]:
        """How many numbers each layer learns."""
        return [
            sum(int(np.prod(each.shape)) for each in module.trainable_weights)
            for module in self.stack.modules
        ]

    def optimiser_state(self) -> dict[str, Array]:
        if self._merges_adapters:  # A resumed run has new ones.
            return {}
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
        token_features: Ids = np.zeros((len(batch.inputs), 1), np.int32)
        if self._featured:
            memory = self._memory * ~batch.fresh[:, None]
            token_features, self._memory = TOKEN_FEATURES[self._featured.kind].advance(
                self._featured, batch.inputs, memory
            )
        return batch.inputs, (~batch.fresh).astype(np.float32), token_features


def _optimiser(settings: Settings) -> Any:
    kind = Soap if settings.optimiser == "soap" else keras.optimizers.Adam
    return kind(
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay or None,
        clipvalue=settings.clip_each or None,
        global_clipnorm=None if settings.clip_each else 1.0,
    )
