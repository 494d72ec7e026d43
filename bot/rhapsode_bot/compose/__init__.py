"""From a model to finished posts: draws samples until the sieve has kept enough."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from rhapsode.errors import UsageError
from rhapsode.text.normalising import DOCUMENT_BREAK, normalise
from rhapsode_bot.guards import COPY, Guards
from rhapsode_bot.lengths import Limit
from rhapsode_bot.compose.samples import tidy
from rhapsode_bot.compose.candidates import EMPTY, NOTHING_WHOLE, NothingToPost, Sieve

if TYPE_CHECKING:
    from rhapsode.model import Model

__all__ = ["NothingToPost", "compose"]

MOST_POSTS = 10_000
_SMALLEST_BATCH, _LARGEST_BATCH = 8, 128
_BARREN_ROUNDS = 3  # So many batches in a row with nothing new, and the model has no more to give.
_SAMPLES_A_POST = 20


def compose(
    model: "Model",
    limits: Sequence[Limit],
    guards: Guards,
    *,
    count: int = 1,
    prompt: str = "",
    keep_prompt: bool = False,
    temperature: float = 0.7,
    rhyme: str = "",
    syllables: int = 0,
    seed: int | None = None,
) -> list[str]:
    """`count` posts, the best first; fewer only if the model has no more to give.

    The prompt only sets the model going, unless `keep_prompt` has each post open with it.
    """
    if not 1 <= count <= MOST_POSTS:
        raise UsageError(f"Cannot compose {count} posts. Ask for 1 to {MOST_POSTS:,}.")
    prompt = normalise(prompt).lstrip()
    opening = prompt if keep_prompt else ""
    length, seeds = _sample_length(limits), random.Random(seed)
    sieve = Sieve(limits, guards.knowing(model.fingerprints), opening)

    def sift(text: str) -> str | None:
        if rhyme or syllables:
            reason = sieve.take_whole(tidy(opening + text).strip()) if text else EMPTY
        else:
            reason = sieve.prune(tidy(lead_in(model, prompt, opening) + text))
        # The sampler stops early where it finds no way on but to copy.
        gave_up = reason == EMPTY or (reason == NOTHING_WHOLE and len(text) < length / 2)
        return COPY if gave_up else reason

    def draw(batch: int) -> list[str]:
        return model.sample(
            prompt,
            count=batch,
            length=length,
            temperature=temperature,
            seed=seeds.getrandbits(32),
            rhyme=rhyme,
            syllables=syllables,
        )

    # Stanzas are slow to write and come finished, so there is little to choose between them.
    reasons = _gather(draw, sift, sieve, count, choice=1 if rhyme or syllables else 2)
    if not sieve.kept:
        raise NothingToPost(reasons)
    return sieve.best(count)


def _gather(
    draw: Callable[[int], list[str]], sift: Callable[[str], str | None], sieve: Sieve, count: int, choice: int
) -> Counter[str]:
    """Sift `choice` samples a post, and more until `count` posts start differently or no more come.

    Returns why samples failed.
    """
    reasons: Counter[str] = Counter()
    openings = drawn = barren = 0
    while barren < _BARREN_ROUNDS and drawn < _SAMPLES_A_POST * count + _LARGEST_BATCH:
        wanted = max(choice * (count - openings), choice * count - drawn)
        if wanted <= 0:
            break
        batch = min(max(wanted, _SMALLEST_BATCH << barren), _LARGEST_BATCH)
        reasons.update(filter(None, map(sift, draw(batch))))
        drawn += batch
        before, openings = openings, sieve.openings()
        barren = barren + 1 if openings == before else 0
    return reasons


def _sample_length(limits: Sequence[Limit]) -> int:
    """Characters: a full post and a little to choose from. A roomy server gets no more than most allow."""
    return max(200, round(1.25 * min([500, *(limit.size for limit in limits)])))


def lead_in(model: "Model", prompt: str, opening: str) -> str:
    """What to put before a sample, so that the pruner can see whether it starts whole."""
    if prompt and not opening:
        return "\n" if prompt.endswith("\n") else " "
    if model.has_documents:
        return DOCUMENT_BREAK + opening
    # Left to itself the model starts some line, which in verse may be the middle of a sentence.
    return f"\n\n{opening}" if opening else "\n"
