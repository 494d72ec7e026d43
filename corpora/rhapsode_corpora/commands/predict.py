"""`train-rnn.py --predict`. It lives here because its prompts are read like any corpus."""

import random
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rhapsode
from rhapsode.commands import SampleOptions, continuations
from rhapsode.console import emit
from rhapsode_corpora import read


def predict(
    model: Path,
    source: Annotated[str, Parameter(name="SEEDS")],
    /,
    *,
    count: int = 31,
    options: SampleOptions | None = None,
) -> None:
    """Continue seeds, and end each sample with NUL.

    Parameters
    ----------
    model
        The model file.
    source
        A file, folder or built-in corpus. Each line is a seed.
    count
        How many samples.
    """
    loaded, options = rhapsode.load(model), options or SampleOptions()
    prompts = [line for text in read([source]).texts for line in text.split("\n") if line]
    if len(prompts) > count > 0:
        prompts = random.Random(options.seed).sample(prompts, count)
    emit(continuations(loaded, prompts, count, options), nul=True)
