"""`rhapsode sample`."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import rhapsode
from rhapsode.console import emit, say

if TYPE_CHECKING:
    from rhapsode.model import Model


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SampleOptions:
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
    syllables: int = 0
    """Syllables in each line of that stanza."""
    invent_words: bool = False
    """Allow words that the corpus does not have."""
    with_seed: bool = False
    """Print the prompt before its continuation."""


def sample(
    model: Path,
    /,
    *,
    prompt: Annotated[str, Parameter(allow_leading_hyphen=True)] = "",
    count: int = 1,
    options: SampleOptions | None = None,
    interactive: bool = False,
    nul: Annotated[bool, Parameter(name="-0")] = False,
) -> None:
    """Print raw text from a model.

    Parameters
    ----------
    model
        The model file.
    prompt
        Text to continue.
    count
        How many samples.
    interactive
        Read prompts from the console, a line each, until Ctrl-D.
    nul
        End each sample with NUL.
    """
    loaded, options = rhapsode.load(model), options or SampleOptions()
    if interactive:
        options = replace(options, with_seed=True)
    for each in _typed_prompts() if interactive else [prompt]:
        emit(continuations(loaded, [each], count, options), nul=nul)


def continuations(model: "Model", prompts: Sequence[str], count: int, options: SampleOptions) -> list[str]:
    """Samples of the prompts in turn, with a note on whatever a person would wonder at."""
    settings = asdict(options)
    with_seed = settings.pop("with_seed")
    samples = model.sample(prompts, count, **settings)
    if unknown := model.unreadable("\n".join(prompts)):
        say(f"The model has never seen {' '.join(unknown[:12])}, and read the seed as nearly as it could.")
    if not (options.rhyme or options.syllables) and (short := sum(len(s) < options.length for s in samples)):
        say(f"{short} of {count} samples ended early: the model kept copying its corpus. Give it more text.")
    return [prompt + text for prompt, text in zip(cycle(prompts), samples)] if with_seed else samples


def _typed_prompts() -> Iterator[str]:
    say("Type a seed and press Enter. Ctrl-D ends.")
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        yield line.rstrip("\r\n")
