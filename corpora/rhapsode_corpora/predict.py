"""`train-rnn.py --predict`. It lives here because its seeds are read like any corpus."""

import random
from pathlib import Path

import rhapsode
from rhapsode.commands import SampleOptions, continuations
from rhapsode.console import emit
from rhapsode_corpora import read


def predict(model: Path, seeds: str, /, *, count: int = 31, options: SampleOptions | None = None) -> None:
    """Continue seeds, and end each sample with NUL.

    Parameters
    ----------
    model
        The model file.
    seeds
        A file, folder or built-in corpus. Each line is a seed.
    count
        How many samples.
    """
    loaded, options = rhapsode.load(model), options or SampleOptions()
    lines = [line for text in read([seeds]).texts for line in text.split("\n") if line]
    if len(lines) > count > 0:
        lines = random.Random(options.seed).sample(lines, count)
    emit(continuations(loaded, lines, count, options), nul=True)
