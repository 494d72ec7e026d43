"""One sample, with what the pruner and the guards make of it, for a person who is trying a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rhapsode.sampling.options import SamplingOptions
from rhapsode.text.normalising import DOCUMENT_BREAK
from rhapsode_bot.compose.candidates import CandidatePool
from rhapsode_bot.compose.samples import normalise_prompt, normalise_sample
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import Limit
from rhapsode_bot.pruner import best_part

if TYPE_CHECKING:
    from rhapsode.model import Model

_MOST_DRAWS = 3


@dataclass(frozen=True)
class Preview:
    sample: str  # With its prompt.
    part: str  # The best part, even if a guard objects to it. Empty if there is none.
    objection: str | None  # Why nothing can be posted, in words that follow "it".
    passed_over: str = ""  # A part that the pruner preferred, and that a guard stopped.
    passed_over_because: str | None = None


def make_preview(
    model: "Model",
    limits: Sequence[Limit],
    guards: Guards,
    prompt: str,
    options: SamplingOptions,
    on_text: Callable[[str], None] | None = None,
) -> Preview:
    """Prose in which the pruner finds no whole part shows a person little, so it is drawn again.

    `on_text` gets what follows the prompt, as it is written.
    """
    prompt = normalise_prompt(prompt)
    guards = guards.with_fingerprints(model.fingerprints)
    if options.form:
        # A prompt is outside a stanza's rhyme scheme, so it is shown above the stanza and not posted.
        stanza = normalise_sample(model.generate(prompt, 1, options)[0].text).strip()
        reason = CandidatePool(limits, guards).objection_to_whole(stanza, is_stanza=True)
        return Preview(f"{prompt.rstrip()}\n{stanza}".strip(), stanza, reason or guards.harms([stanza])[0])
    pool = CandidatePool(limits, guards, prompt)
    for _ in range(_MOST_DRAWS):
        (drawn,) = model.generate(prompt, 1, options, whole_word=True, on_text=on_text)
        sample = normalise_sample(_text_before(model, prompt) + prompt + model.gap_after(prompt) + drawn.text)
        unguarded = found.text if (found := best_part(sample, limits, pool.objection_to_prompt)) else ""
        ((part, reason),) = pool.harmless_parts([sample], knows_stanzas=False)
        if not reason:
            because = None if part == unguarded else guards.objection(unguarded) or pool.harms.get(unguarded)
            return Preview(sample.strip(), part, None, unguarded if because else "", because)
        if unguarded:
            break
    return Preview(sample.strip(), unguarded, reason)


def _text_before(model: "Model", prompt: str) -> str:
    """What to put before a sample, so that the pruner can see whether it starts whole."""
    if model.has_documents:
        return DOCUMENT_BREAK
    # Without a prompt the model starts at any line, which in verse may be the middle of a sentence.
    return "\n\n" if prompt else "\n"
