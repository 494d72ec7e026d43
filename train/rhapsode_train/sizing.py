"""The default preset's settings, from the size of the corpus and the time given.

The constants were fitted on slices of the benchmark's training texts. They assume a nominal machine rather than
measure this one, so that one command makes the same network everywhere.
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

    @property
    def effort(self) -> float:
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
        return self.effort * 300 * _CPU_FLOPS / (6 * multiplications * self.tokens)


def multiple(value: float, of: int, low: int, high: int) -> int:
    return min(max(round(value / of) * of, low), high)


def default_settings(scale: Scale) -> Settings:
    megabytes = scale.characters / 1e6
    fullest = {"features": 416, "onehot": 352}.get(scale.encoding, 320)
    width = multiple(min(fullest * scale.effort**0.33, 400 * megabytes**0.33), 16, 64, 1024)
    vocabulary = 0 if scale.by_character else _vocabulary(scale)
    most_epochs = 30 if scale.by_character else 20
    inputs = 0 if scale.encoding == "features" else 128 * (4 * width + vocabulary)
    epochs = min(scale.epochs(3 * width**2 + inputs + 20_000), most_epochs)
    # Many steps matter more than large ones, until there are some thousands.
    tokens_a_step = epochs * scale.tokens / 4000
    context = 32 if scale.by_character and tokens_a_step > 700 else 16
    batch_size = multiple(tokens_a_step / context, 16, 32, 256 if scale.gpu else 64)
    batch_size = max(1, min(batch_size, int(scale.tokens / context / 16)))
    rate = 0.0045 * min((416 / width) ** 0.5, 1.8)
    steps_an_epoch = scale.tokens / (batch_size * context)
    return Settings(
        cell="coupled",
        width=width,
        context=context,
        batch_size=batch_size,
        vocabulary=vocabulary,
        optimiser="soap",
        learning_rate=rate,
        # Weights forget in about one epoch, which is what keeps a small corpus from being learnt by heart.
        weight_decay=min(1 / (rate * steps_an_epoch * min(epochs, 1.1)), 1.0),
        dropout=round(max(0.0, 0.055 * math.log(epochs / 2.5)), 2),
        most_epochs=most_epochs,
    )


def _vocabulary(scale: Scale) -> int:
    """Large enough to cover much text in a step, small enough that each token is seen often."""
    if scale.encoding == "word":
        return 4096
    return multiple(min(scale.characters / 1000, 4096 * scale.effort**0.4), 128, 256, 8192)
