"""How to sample: one value for the commands, the config, the web page and the Python API."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from rhapsode.errors import UsageError
from rhapsode.sampling.form import Form, Syllables

MOST_SAMPLES = 100_000
LONGEST_SAMPLE = 1_000_000
HIGHEST_TEMPERATURE = 1000
MOST_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class SamplingOptions:
    """Checked when it is made. The fields' docstrings are the commands' help."""

    length: int = 1024
    """Characters in each sample."""
    temperature: float = 0.7
    """0 always takes the likeliest; above 1 is wild."""
    top_p: float = 1.0
    """Draw only from the likeliest tokens that together have this share."""
    seed: int | None = None
    """The same number gives the same samples."""
    rhyme: str = ""
    """Write one stanza in this scheme, such as ABAB."""
    syllables: Syllables = 0
    """Syllables in every line of that stanza, or in each."""
    invent_words: bool = False
    """Allow words that the corpus does not have."""

    def __post_init__(self) -> None:
        if not 1 <= self.length <= LONGEST_SAMPLE:
            raise UsageError(
                f"The length is {self.length}. Give one from 1 to {LONGEST_SAMPLE:,} characters."
            )
        if not (math.isfinite(self.temperature) and 0 <= self.temperature <= HIGHEST_TEMPERATURE):
            raise UsageError(
                f"The temperature is {self.temperature:g}. "
                f"Give one from 0 to {HIGHEST_TEMPERATURE}; 0.7 is usual."
            )
        if not 0 < self.top_p <= 1:
            raise UsageError(f"Top-p is {self.top_p:g}. Give a share above 0 and at most 1.")
        if self.seed is not None and self.seed < 0:
            raise UsageError(f"The seed is {self.seed}. Give a whole number from 0 up.")
        Form.of(self.rhyme, self.syllables)

    @property
    def form(self) -> Form | None:
        """The stanza that is asked for, if one is."""
        return Form.of(self.rhyme, self.syllables) if self.rhyme or self.syllables else None


def in_turn(prompts: Sequence[str], count: int) -> list[str]:
    """A prompt for each of `count` samples."""
    if not 1 <= count <= MOST_SAMPLES:
        raise UsageError(f"The count is {count}. Give one from 1 to {MOST_SAMPLES:,}.")
    return list(islice(cycle(prompts or [""]), count))


def check_seconds(seconds: float) -> None:
    if not 0 <= seconds <= MOST_SECONDS:
        raise UsageError(f"Cannot spend {seconds:g} seconds on choosing. Give from 0 to {MOST_SECONDS:,}.")
