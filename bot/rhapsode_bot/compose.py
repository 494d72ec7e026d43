"""From samples, or from a model, to finished posts."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rhapsode.console import say
from rhapsode.errors import UsageError
from rhapsode.text import DOCUMENT_BREAK, normalise
from rhapsode.units import spoken_words
from rhapsode_bot.guards import COPY, Guards
from rhapsode_bot.lengths import Limit
from rhapsode_bot.sieve import EMPTY, NOTHING_WHOLE, Candidate, NothingToPost, Sieve

if TYPE_CHECKING:
    from rhapsode.model import Model

__all__ = ["NothingToPost", "compose", "prune_samples"]

MOST_POSTS = 10_000
_SMALLEST_BATCH, _LARGEST_BATCH = 8, 128
_BARREN_ROUNDS = 3  # So many batches in a row with nothing new, and the model has no more to give.
_OPENING_WORDS = 5
_NAME_WORDS = 3


def prune_samples(samples: Iterable[str], limits: Sequence[Limit], guards: Guards) -> list[str]:
    """The best part of each sample that has one, in order. The others get a line on standard error."""
    sieve = Sieve(limits, guards)
    skipped = {number: reason for number, sample in enumerate(samples, 1) if (reason := sieve.prune(sample))}
    if not sieve.kept:
        raise NothingToPost(Counter(skipped.values()))
    for number, reason in skipped.items():
        say(f"Skipped sample {number}: it {reason}.")
    return [candidate.text for candidate in sieve.kept]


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
    sieve, reasons, seeds = (
        Sieve(limits, guards.knowing(model.fingerprints)),
        Counter[str](),
        random.Random(seed),
    )
    prompt = normalise(prompt).lstrip()
    opening = prompt if keep_prompt else ""
    length = _sample_length(limits)

    def draw(batch: int, invent_words: bool) -> None:
        samples = model.sample(
            prompt,
            count=batch,
            length=length,
            temperature=temperature,
            seed=seeds.getrandbits(32),
            rhyme=rhyme,
            syllables=syllables,
            invent_words=invent_words,
        )
        # Misspelling is how new names are made, but in anything longer it only disguises a copy.
        for sample in filter(_is_list, samples) if invent_words else samples:
            if rhyme or syllables:
                reason = sieve.take_whole((opening + sample).strip() if sample else "")
            else:
                reason = sieve.prune(_lead_in(model, prompt, opening) + sample, from_start=bool(opening))
                if reason == NOTHING_WHOLE and len(sample) < length / 2:
                    reason = EMPTY  # The sampler stops early where it finds no way on but to copy.
            if reason:
                reasons[COPY if reason == EMPTY else reason] += 1

    for invent_words in (False, True):
        barren = 0
        while barren < _BARREN_ROUNDS and (missing := count - len(_varied(sieve.kept, opening))) > 0:
            before = len(_varied(sieve.kept, opening))
            draw(min(max(2 * missing, _SMALLEST_BATCH << barren), _LARGEST_BATCH), invent_words)
            barren = barren + 1 if len(_varied(sieve.kept, opening)) == before else 0
            if invent_words and not sieve.kept and barren:
                break
        if len(sieve.kept) >= count:
            break
    if not sieve.kept:
        raise NothingToPost(reasons)
    best = _varied(sieve.kept, opening) + [candidate.text for candidate in sieve.kept]
    return list(dict.fromkeys(best))[:count]


def _sample_length(limits: Sequence[Limit]) -> int:
    """Characters: a full post and a little to choose from. A roomy server gets no more than most allow."""
    return max(200, round(1.25 * min([500, *(limit.size for limit in limits)])))


def _lead_in(model: "Model", prompt: str, opening: str) -> str:
    """What to put before a sample, so that the pruner can see whether it starts whole."""
    if prompt and not opening:
        return "\n" if prompt.endswith("\n") else " "
    return (DOCUMENT_BREAK if model.has_documents else "\n") + opening


def _is_list(sample: str) -> bool:
    return all(len(line.split()) <= _NAME_WORDS for line in sample.split("\n"))


def _varied(candidates: list[Candidate], opening: str) -> list[str]:
    """The best post for each way of starting, the best first."""
    skipped = len(spoken_words(opening))
    starts: dict[tuple[str, ...], str] = {}
    for text, _ in sorted(candidates, key=lambda candidate: candidate.rank, reverse=True):
        starts.setdefault(tuple(spoken_words(text)[skipped : skipped + _OPENING_WORDS]) or (text,), text)
    return list(starts.values())
