"""`train-rnn.py --predict`. It lives here because its prompts are read like any corpus."""

import random
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import rhapsode
from rhapsode.commands import SampleOptions, continuations
from rhapsode.console import emit
from rhapsode.text.segments import WORD
from rhapsode_corpora import read

if TYPE_CHECKING:
    from rhapsode.model import Model

_SECONDS = 10.0


def predict(
    model: Path,
    source: Annotated[str, Parameter(name="SEEDS")],
    /,
    *,
    count: int = 31,
    options: SampleOptions | None = None,
    seconds: float = _SECONDS,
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
    seconds
        About how long to spend on choosing what the samples say; 0 takes whatever comes.
    """
    loaded, options = rhapsode.load(model), options or SampleOptions()
    prompts = [line for text in read([source]).texts for line in text.split("\n") if line]
    if len(prompts) > count > 0:
        prompts = random.Random(options.seed).sample(prompts, count)
    if options.with_seed:
        prompts = [_without_copy(loaded, prompt) for prompt in prompts]
    emit(continuations(loaded, prompts, count, options, seconds), nul=True)


def _without_copy(model: "Model", seed: str) -> str:
    """A seed that is printed may be posted, so of one from the corpus only the first few words are used."""
    if model.rules.is_original(seed):
        return seed
    kept = ""
    for word in WORD.finditer(seed):
        if not model.rules.is_original(seed[: word.end()]):
            break
        kept = seed[: word.end()]
    return kept
