"""Samples a model and prunes each sample. Composing and the playground's preview both go through here."""

from typing import TYPE_CHECKING, NamedTuple

from rhapsode.sampling.options import SamplingOptions
from rhapsode.text.normalising import DOCUMENT_BREAK, normalise
from rhapsode_bot.compose.candidates import EMPTY, CandidatePool
from rhapsode_bot.compose.samples import normalise_sample

if TYPE_CHECKING:  # It brings NumPy, which pruning without a model does not need.
    from rhapsode.model import Model


class Draw(NamedTuple):
    continuation: str  # As the model wrote it.
    sample: str  # As it was pruned: normalised, and with the prompt if that is kept.
    objection: str | None  # Why the pool kept nothing of it, in words that follow "it".


def normalise_prompt(prompt: str) -> str:
    return normalise(prompt).lstrip()


def sample_and_prune(
    model: "Model",
    pool: CandidatePool,
    prompt: str,
    count: int,
    options: SamplingOptions,
    *,
    keep_prompt: bool,
) -> list[Draw]:
    """Draw `count` samples, and add the best part of each to `pool`. A stanza is added whole or not at all.

    `prompt` is normalised already. With `keep_prompt` it is a part of each sample.
    """
    opening = prompt if keep_prompt else ""

    def prune(text: str) -> Draw:
        if options.form:
            stanza = normalise_sample(opening + text).strip()
            return Draw(text, stanza, pool.add_whole(stanza) if text else EMPTY)
        sample = normalise_sample(_text_before(model, prompt, opening) + text)
        return Draw(text, sample, pool.add_best_part(sample))

    return [prune(sample.text) for sample in model.generate(prompt, count, options)]


def _text_before(model: "Model", prompt: str, opening: str) -> str:
    """What to put before a sample, so that the pruner can see whether it starts whole."""
    if prompt and not opening:
        return "\n" if prompt.endswith("\n") else " "
    if model.has_documents:
        return DOCUMENT_BREAK + opening
    # Without a prompt the model starts at any line, which in verse may be the middle of a sentence.
    return f"\n\n{opening}" if opening else "\n"
