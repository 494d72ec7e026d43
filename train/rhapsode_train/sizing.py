"""The default preset's settings, from the size of the corpus and the time given.

The constants were fitted on slices of the benchmark's training texts. They assume a nominal machine
rather than measure this one, so that one command makes the same network everywhere.
"""

import math
from dataclasses import dataclass

from rhapsode_train.settings import Settings

_CPU_FLOPS = 1e11  # What two laptop cores sustain in training.
_GPU_SPEED_UP = 30


@dataclass(frozen=True)
class Scale:
    characters: int
    seconds: float
    encoding: str
    gpu: bool = False
    passes: float | None = None  # Epochs, where they were asked for in place of a time.

    @property
    def compute(self) -> float:
        """The arithmetic on offer. Five minutes on two cores is 1."""
        return self.seconds / 300 * (_GPU_SPEED_UP if self.gpu else 1)

    @property
    def by_character(self) -> bool:
        return self.encoding in ("features", "onehot")

    @property
    def tokens(self) -> float:
        return self.characters / (1 if self.by_character else 3.3)

    def epochs(self, multiplications: float) -> float:
        """How often a network with this many multiplications a token gets through the corpus."""
        return self.passes or self.compute * 300 * _CPU_FLOPS / (6 * multiplications * self.tokens)


def multiple(value: float, of: int, low: int, high: int) -> int:
    return min(max(round(value / of) * of, low), high)


def default_settings(scale: Scale) -> Settings:
    # The lesser of the widths that suit the time and the amount of text.
    width = min(
        (368 if scale.by_character else 320) * scale.compute**0.27, 400 * (scale.characters / 1e6) ** 0.33
    )
    # Vectors for runs of characters are a large gain, but in a few epochs they learn the corpus by heart.
    grams = scale.encoding == "onehot" and scale.epochs(3 * width**2) < 4
    width = multiple(width * (0.9 if grams else 1), 16, 64, 1024)
    vocabulary, most_epochs = (0, 30) if scale.by_character else (_vocabulary(scale), 20)
    around = 20_000 if scale.by_character else token_width(width) * (5 * width + vocabulary)
    epochs = min(scale.epochs(3 * width**2 + around), scale.passes or most_epochs)
    context, batch_size = _batch(scale, epochs)
    rate = 0.0045 * min((416 / width) ** 0.5, 2)
    # Weights forget in about one epoch, which is what keeps a small corpus from being learnt by heart.
    memory = min(epochs, 1.1 if scale.by_character else 0.7) * scale.tokens / (batch_size * context)  # Steps.
    return Settings(
        cell="coupled",
        width=width,
        context=context,
        batch_size=batch_size,
        vocabulary=vocabulary,
        grams=grams,
        optimiser="soap" if scale.by_character else "adam",  # Most of a token model is its table.
        learning_rate=rate,
        weight_decay=min(1 / (rate * memory), 1.0),
        dropout=round(min(0.05 * math.log(epochs / 2.5), 0.2), 2) if epochs > 3.3 else 0.0,
        most_epochs=most_epochs,
    )


def token_width(width: int) -> int:
    """The width of a subword's or a word's vector."""
    return multiple(width * 0.4, 32, 64, 384)


def _batch(scale: Scale, epochs: float) -> tuple[int, int]:
    """Tokens a step and streams. Some thousands of steps are enough, and a tiny one is all overhead."""
    tokens = max(epochs * scale.tokens / 4000, 1024)
    context = 32 if scale.by_character and tokens > 1400 else 16
    streams = multiple(tokens / context, 32, 64, 256 if scale.gpu else 64)
    return context, max(1, min(streams, int(scale.tokens / context / 64)))


def _vocabulary(scale: Scale) -> int:
    """Large enough to cover much text in a step, small enough that each token is seen often."""
    if scale.encoding == "word":
        return 4096
    return multiple(min(scale.characters / 1000, 4096 * scale.compute**0.4), 128, 512, 8192)
