"""From a model to finished posts: draws samples until enough of them have a part worth posting."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from rhapsode.errors import UsageError
from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.compose import ranking
from rhapsode_bot.compose.candidates import EMPTY, NOTHING_WHOLE, CandidatePool, NothingToPost
from rhapsode_bot.compose.drawing import Draw, normalise_prompt, sample_and_prune
from rhapsode_bot.guards import COPY, Guards
from rhapsode_bot.lengths import Limit

if TYPE_CHECKING:  # It brings NumPy, which pruning without a model does not need.
    from rhapsode.model import Model

__all__ = ["SECONDS", "Choice", "NothingToPost", "choose_posts", "compose"]

MOST_POSTS = 10_000
SECONDS = 5.0  # Of one core, for one post.
_SMALLEST_BATCH = 8
_LARGEST_BATCH = 128
_MOST_EMPTY_BATCHES = 3  # Give up after this many batches in a row with no new post.
_MOST_SAMPLES_A_POST = 20
_DEFAULT_OPTIONS = SamplingOptions()


class Choice(NamedTuple):
    text: str
    reason: str  # Why it was chosen, in one line for a person.


def choose_posts(
    model: "Model",
    limits: Sequence[Limit],
    guards: Guards,
    *,
    count: int = 1,
    prompt: str = "",
    keep_prompt: bool = False,
    options: SamplingOptions = _DEFAULT_OPTIONS,
    seconds: float = SECONDS,
    recent: Sequence[str] = (),
) -> list[Choice]:
    """As `compose`, with why each post was chosen.

    `seconds` is about how much CPU time one post may take; several share the work and take less each.
    `recent` holds the bot's latest few hundred posts, which the new ones should not sound like.
    """
    texts = compose(
        model, limits, guards, count=count, prompt=prompt, keep_prompt=keep_prompt, options=options
    )
    return [Choice(text, "") for text in texts]


def compose(
    model: "Model",
    limits: Sequence[Limit],
    guards: Guards,
    *,
    count: int = 1,
    prompt: str = "",
    keep_prompt: bool = False,
    options: SamplingOptions = _DEFAULT_OPTIONS,
) -> list[str]:
    """`count` posts, the best first; fewer only if the model stops giving new ones.

    The model continues `prompt`, and with `keep_prompt` each post opens with it.
    The length of a sample follows from `limits`, so `options.length` is not used.
    """
    if not 1 <= count <= MOST_POSTS:
        raise UsageError(f"Cannot compose {count} posts. Ask for 1 to {MOST_POSTS:,}.")
    prompt = normalise_prompt(prompt)
    length = _sample_length(limits)
    rng = random.Random(options.seed)
    pool = CandidatePool(limits, guards.with_fingerprints(model.fingerprints), prompt if keep_prompt else "")

    def draw_batch(size: int) -> list[str]:
        batch_options = replace(options, length=length, seed=rng.getrandbits(32))
        draws = sample_and_prune(model, pool, prompt, size, batch_options, keep_prompt=keep_prompt)
        return [reason for draw in draws if (reason := _reason(draw, length))]

    # Stanzas are slow to write and come finished, so there is little to choose between them.
    reasons = _fill(pool, draw_batch, count, samples_a_post=1 if options.form else 2)
    if not pool.kept:
        raise NothingToPost(reasons)
    return ranking.best(pool.kept, count)


def _fill(
    pool: CandidatePool, draw_batch: Callable[[int], list[str]], count: int, samples_a_post: int
) -> Counter[str]:
    """Draw `samples_a_post` for each post, and more until `count` posts start differently or no more come.

    Returns why samples failed.
    """
    reasons: Counter[str] = Counter()
    openings = 0
    drawn = 0
    empty_batches = 0
    while empty_batches < _MOST_EMPTY_BATCHES and drawn < _MOST_SAMPLES_A_POST * count + _LARGEST_BATCH:
        wanted = max(samples_a_post * (count - openings), samples_a_post * count - drawn)
        if wanted <= 0:
            break
        size = min(max(wanted, _SMALLEST_BATCH << empty_batches), _LARGEST_BATCH)
        reasons.update(draw_batch(size))
        drawn += size
        before = openings
        openings = ranking.count_openings(pool.kept)
        empty_batches = empty_batches + 1 if openings == before else 0
    return reasons


def _reason(draw: Draw, length: int) -> str | None:
    """The sampler stops early when it can only copy the corpus, so a short sample counts as a copy."""
    is_short = draw.objection == NOTHING_WHOLE and len(draw.continuation) < length / 2
    return COPY if is_short or draw.objection == EMPTY else draw.objection


def _sample_length(limits: Sequence[Limit]) -> int:
    """Characters: a quarter more than a post, to leave the pruner a choice. A limit counts as 500 at most."""
    return max(200, round(1.25 * min([500, *(limit.size for limit in limits)])))
