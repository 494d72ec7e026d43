"""Text to token ids and back."""

from rhapsode.encodings.base import Encoding
from rhapsode.encodings.characters import Characters
from rhapsode.encodings.pretrained import Pretrained
from rhapsode.encodings.subword import Subwords
from rhapsode.encodings.words import Words

# `features` and `onehot` cut text alike. They differ in the first layer of the network.
ENCODINGS: dict[str, type[Encoding]] = {
    "features": Characters,
    "onehot": Characters,
    "subword": Subwords,
    "word": Words,
    "pretrained": Pretrained,
}

__all__ = ["ENCODINGS", "Encoding"]
