"""`rhapsode sample`."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import rhapsode
from rhapsode.console import emit, say
from rhapsode.sampling.form import Syllables, parse_syllables
from rhapsode.sampling.options import SamplingOptions, check_seconds, in_turn

if TYPE_CHECKING:
    from rhapsode.model import Model

SyllablesOption = Annotated[
    Syllables,
    Parameter(
        n_tokens=1,
        converter=lambda _, tokens: parse_syllables(tokens[-1].value),
        help="Syllables in every line of a stanza, such as 8, or in each, such as 5,7,5.",
    ),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SampleOptions(SamplingOptions):
    syllables: SyllablesOption = 0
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


def continuations(
    model: "Model", prompts: Sequence[str], count: int, options: SampleOptions, seconds: float = 0
) -> list[str]:
    """Samples of the prompts in turn, with a note on whatever a person would wonder at.

    Given `seconds`, they are chosen a post at a time.
    """
    prompts = in_turn(prompts, count)
    check_seconds(seconds)
    shown = [prompt if options.with_seed else "" for prompt in prompts]
    chooses = seconds and options.temperature and not options.form
    if chooses:
        texts = model.passages(prompts, options, seconds, with_prompt=options.with_seed)
    else:
        samples = model.generate(prompts, count, options)
        texts = [
            each + model.gap_after(each) + sample.text for each, sample in zip(shown, samples, strict=True)
        ]
    if unknown := model.unreadable("\n".join(dict.fromkeys(prompts))):
        say(f"The model has never seen {' '.join(unknown[:12])}, and read the prompt as nearly as it could.")
    short = sum(len(text) - len(each) < options.length for each, text in zip(shown, texts, strict=True))
    if chooses and model.is_pretrained:  # Each is one post, however long.
        if empty := texts.count(""):
            say(f"{empty} of {count} samples are empty: no whole post fitted. Try a greater --length.")
    elif short and not options.form:
        say(f"{short} of {count} samples ended early: the model kept copying its corpus. Give it more text.")
    return texts


def _typed_prompts() -> Iterator[str]:
    say("Type a prompt and press Enter. Ctrl-D ends.")
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        yield line.rstrip("\r\n")
