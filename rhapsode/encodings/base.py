"""What every encoding offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

from rhapsode.arrays import Ids

BOUNDARY_ID = 0  # Zero, so that a memory of zeros reads as the start of a document.


@dataclass(frozen=True)
class Encoding(ABC):
    """A vocabulary. Its fields are plain data, and go into the model file as they are."""

    pieces: list[str]  # The text of each token. An empty one, such as the unknown token, is never sampled.
    joins_plainly: ClassVar[bool] = True  # Whether a text is just its pieces end to end.

    @classmethod
    def learn(cls, text: str, size: int) -> Self:
        """A vocabulary for this text, of about `size` tokens where there is a choice."""
        raise NotImplementedError

    @abstractmethod
    def encode(self, text: str) -> Ids: ...

    def decode(self, ids: Sequence[int]) -> str:
        return "".join(map(self.pieces.__getitem__, ids))

    def follows(self, previous: int, token: int, *, after_prompt: bool = False) -> bool:
        """Whether a sample may have `token` next. The end of a prompt is printed already, and stays."""
        return True

    def extended(self, text: str) -> Self:
        """This vocabulary, with tokens added at its end for what it lacks of `text`."""
        return replace(self, pieces=[*self.pieces, *sorted(set(text) - set(self.pieces))])

    def spelling_bits(self, text: str) -> float:
        """What it costs to spell out whatever the unknown tokens of `text` stand for."""
        return 0.0

    def unreadable(self, text: str) -> list[str]:
        """What `text` holds that the model has never seen, each once."""
        return [character for character in dict.fromkeys(text) if character not in self.ids]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {piece: token for token, piece in enumerate(self.pieces) if piece}
