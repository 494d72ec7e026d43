"""A list of layers as one Keras model."""

from collections.abc import Sequence

import keras
from keras import ops

from rhapsode.network.layers import POINTWISE, Layer, state_shapes
from rhapsode_train.nets import feedforward, inputs, llama, recurrent, verse
from rhapsode_train.nets.attention import Attention
from rhapsode_train.nets.coupled import Coupled
from rhapsode_train.nets.module import BuildContext, Module, Tensor
from rhapsode_train.nets.spelt import SpeltEmbedding

_MODULES: dict[str, type[Module]] = {
    "features": inputs.Features,
    "sine": inputs.Sine,
    "one_hot": inputs.OneHot,
    "embedding": inputs.Embedding,
    "spelt_embedding": SpeltEmbedding,
    "grams": inputs.Grams,
    "joined_one_hot": inputs.JoinedOneHot,
    "dense": feedforward.Dense,
    "output": feedforward.Output,
    "dropout": feedforward.Dropout,
    "norm": feedforward.Norm,
    "flatten": feedforward.Flatten,
    "last": feedforward.Last,
    "coupled": Coupled,
    **dict.fromkeys(("rnn", "gru", "lstm"), recurrent.Recurrent),
    "bidirectional": recurrent.Bidirectional,
    "attention": Attention,
    "llama_embedding": llama.LlamaEmbedding,
    "llama_block": llama.LlamaBlock,
    "llama_output": llama.LlamaOutput,
    "listen": verse.Listen,
    "favour": verse.Favour,
}


class Stack(keras.Model):  # type: ignore[misc]
    """The modules one after another, with each row's state carried from one batch to the next."""

    def __init__(self, layers: Sequence[Layer], context: BuildContext) -> None:
        super().__init__()
        width, settings = 0, context.plan.settings
        for layer in layers:
            module = _MODULES[layer.kind](layer, width, context)
            module.load(layer.weights)
            context.modules.append(module)
            width = module.width_out
        self.modules = list(context.modules)
        self.carried = [
            [
                self.add_weight((settings.batch_size, *shape), "zeros", trainable=False)
                for shape in state_shapes(layer)
            ]
            for layer in layers
        ]
        # With few tokens and many positions, it is cheaper to run the first layers once for each token.
        self.size = len(context.plan.encoding.pieces)
        self.tabulated = next(
            n for n, layer in enumerate(layers) if layer.kind not in POINTWISE.keys() - {"dropout"}
        )
        if 2 * self.size > settings.batch_size * settings.context:
            self.tabulated = 0
        self.built = True

    def call(self, batch: tuple[Tensor, Tensor, Tensor], training: bool = False) -> Tensor:
        x, goes_on, token_features = batch
        if self.tabulated:
            table = ops.arange(self.size)
            for module in self.modules[: self.tabulated]:
                table = module.apply(table, training)
            x = ops.take(table, x, 0)
        for module, variables in list(zip(self.modules, self.carried, strict=True))[self.tabulated :]:
            state = [each * ops.reshape(goes_on, (-1,) + (1,) * (len(each.shape) - 1)) for each in variables]
            x, state = module.forward(x, state, token_features, training)
            for variable, value in zip(variables, state, strict=True):
                variable.assign(ops.stop_gradient(value))
        return x
