"""Which network runs a list of layers."""

from collections.abc import Sequence

from rhapsode.network import sequential
from rhapsode.network.layers import Layer
from rhapsode.network.llama import network as llama
from rhapsode.network.network import Network

KINDS = sequential.KINDS | llama.KINDS


def network_of(layers: Sequence[Layer], window: int) -> Network:
    return llama.Llama(layers) if layers[0].kind in llama.KINDS else sequential.Sequential(layers, window)
