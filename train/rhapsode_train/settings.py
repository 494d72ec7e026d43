"""The numbers of one training run, and the options that change them."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from rhapsode.errors import UsageError
from rhapsode.record import MOST_HELD_OUT

Cell = Literal["coupled", "rnn", "gru", "lstm"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A preset gives these for a corpus and a time, and the options override them."""

    width: int
    context: int  # Tokens in a window, or in one step of a stream.
    batch_size: int
    learning_rate: float
    cell: Cell = "lstm"
    layers: int = 1
    heads: int = 4
    stateful: bool = True
    dropout: float = 0.0
    vocabulary: int = 0
    warmup: int = 50  # Steps.
    held_out: float = 0.0  # A share of the corpus. 0 leaves it to the corpus's size.
    keep_last: bool = False
    rhyme_lines: int = 3
    metre_lines: int = 3
    vectors: str = ""
    freeze_vectors: bool = False
    # No option changes these.
    optimiser: Literal["adam", "soap"] = "adam"
    grams: bool = False  # Learn a vector for each short run of characters.
    weight_decay: float = 0.0
    clip_each: float = 0.0  # Clip each gradient to this. With 0 their joint length is clipped to 1.
    evaluations: int = 12  # In a whole run, if they are cheap enough.
    most_held_out: int = MOST_HELD_OUT
    most_epochs: float = 40.0  # Past this there is no more to learn, whatever time is left.


_RANGES: dict[str, tuple[float, float]] = {
    "width": (4, 4096),
    "layers": (1, 24),
    "heads": (1, 64),
    "context": (2, 1024),
    "dropout": (0, 0.9),
    "vocabulary": (64, 65_000),
    "batch_size": (1, 4096),
    "learning_rate": (1e-7, math.inf),
    "warmup": (0, 1_000_000),
    "held_out": (0.001, 0.5),
    "rhyme_lines": (1, 8),
    "metre_lines": (1, 8),
}


@Parameter(name="*", group="Changing the preset")
@dataclass(frozen=True, kw_only=True)
class Overrides:
    """What the user asks for in place of the preset's choice.

    Parameters
    ----------
    cell
        The recurrent cell.
    width
        Units in a layer, or the rank of a base's adapters.
    layers
        How many recurrent or attention layers, or how many of a base's get adapters.
    heads
        Attention heads.
    context
        Tokens in a window, or that a gradient reaches back.
    stateful
        Carry the state from one batch to the next.
    dropout
        The share of units dropped while training.
    vocabulary
        Tokens of a word or subword vocabulary.
    batch_size
        Streams or windows in a batch.
    learning_rate
        The highest rate. It falls to zero by the end.
    warmup
        Steps over which the rate rises.
    held_out
        The share of the corpus kept for judging the model.
    keep_last
        Keep the last model rather than the best.
    rhyme_lines
        Earlier lines whose rhymes the bard preset sees.
    metre_lines
        Lines, the current one included, whose syllables the bard preset sees.
    vectors
        Start from these word vectors, in GloVe's text format.
    freeze_vectors
        Do not train the word vectors.
    """

    cell: Cell | None = None
    width: int | None = None
    layers: int | None = None
    heads: int | None = None
    context: int | None = None
    stateful: Annotated[bool | None, Parameter(negative="--stateless")] = None
    dropout: float | None = None
    vocabulary: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    warmup: int | None = None
    held_out: float | None = None
    keep_last: bool | None = None
    rhyme_lines: int | None = None
    metre_lines: int | None = None
    vectors: Path | None = None
    freeze_vectors: bool | None = None

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            low, high = _RANGES.get(name, (None, None))
            if low is not None and not (low <= value <= high and math.isfinite(value)):
                limits = f"from {low:g} to {high:g}" if high != math.inf else f"of {low:g} or more"
                raise UsageError(f"{flag(name)} is {value:g}. Give a number {limits}.")
        if self.freeze_vectors and not self.vectors:
            raise UsageError("--freeze-vectors has nothing to freeze. Add --vectors FILE.")

    def given(self) -> dict[str, Any]:
        values = {name: value for name, value in asdict(self).items() if value is not None}
        return {name: str(value) if isinstance(value, Path) else value for name, value in values.items()}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
