"""One sample, with what the pruner and the guards make of it, for a person who is trying a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.compose.candidates import CandidatePool
from rhapsode_bot.compose.drawing import normalise_prompt, sample_and_prune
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
    model: "Model", limits: Sequence[Limit], guards: Guards, prompt: str, options: SamplingOptions
) -> Preview:
    """Prose in which the pruner finds no whole part shows a person little, so it is drawn again."""
    prompt = normalise_prompt(prompt)
    guards = guards.with_fingerprints(model.fingerprints)
    pool = CandidatePool(limits, guards)
    for _ in range(_MOST_DRAWS):
        # A prompt is outside a stanza's rhyme scheme, so it is shown above the stanza and not posted.
        (draw,) = sample_and_prune(model, pool, prompt, 1, options, keep_prompt=not options.form)
        if options.form:
            return Preview(f"{prompt.rstrip()}\n{draw.sample}".strip(), draw.sample, draw.objection)
        unguarded = part.text if (part := best_part(draw.sample, limits)) else ""
        if not draw.objection:
            because = guards.objection(unguarded)
            return Preview(
                draw.sample.strip(), pool.kept[0].text, None, unguarded if because else "", because
            )
        if unguarded:
            break
    return Preview(draw.sample.strip(), unguarded, draw.objection)
