"""Ranked drafts of posts: what the search is asked for, and how much of it some seconds will buy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from rhapsode.sampling.generate import LanguageModel, generate
from rhapsode.sampling.options import SamplingOptions
from rhapsode.sampling.ranking import Ranker, Terms
from rhapsode.sampling.search import Draft, Group, search
from rhapsode.text.ngrams import NgramCounts
from rhapsode.text.normalising import DOCUMENT_BREAK
from rhapsode.text.post_shape import ENOUGH, PostShape, shape_of

_GROUP = 48  # Rows that compete. Larger groups find a better post each, and smaller ones more posts.
# One core of a nominal laptop. Nothing is timed, so that a seed gives the same posts on any machine.
SECONDS_A_TOKEN = 14e-6  # Spent outside the network.
_SECONDS_A_PARAMETER = 2e-11  # For one token. A pretrained base's 8-bit products take half.
_OWN_SAMPLES = SamplingOptions(length=600, temperature=0.9, seed=0)


class Ranked(NamedTuple):
    text: str  # With the opening that was asked for. A whole post has no space round it.
    draft: Draft
    terms: Terms

    @property
    def score(self) -> float:
        return sum(self.terms.values())


class Start(NamedTuple):
    context: str  # Text that the model reads first. It is empty, or ends where a post begins.
    opening: str = ""  # What the post opens with.


@dataclass(frozen=True)
class Drafter:
    model: LanguageModel
    ranker: Ranker
    seconds_a_token: float

    @classmethod
    def of(cls, model: LanguageModel, parameters: int) -> "Drafter":
        work = parameters * max(model.network.window, 1) / (2 if model.is_pretrained else 1)
        return cls(model, _ranker(model), SECONDS_A_TOKEN + _SECONDS_A_PARAMETER * work)

    @property
    def shape(self) -> PostShape:
        return self.ranker.shape

    @property
    def usual_length(self) -> int:
        """Characters after which a draft is given up. Sense seldom lasts through a corpus's longer posts."""
        return max(self.shape.lengths[9 if self.model.is_pretrained else 7], 2 * ENOUGH)

    def rows_in(self, seconds: float, length: int) -> int:
        """How many drafts of this length one core writes in so many seconds."""
        return int(seconds / self.seconds_a_token * self.model.characters_a_token / length)

    def draft(self, starts: Sequence[Start], rows: int, options: SamplingOptions) -> list[list[Ranked]]:
        """For each start, what so many rows find, in no order. `options.length` is the greatest."""
        shares = rows if self.model.is_pretrained else math.ceil(rows / _GROUP)
        groups = [self._group(start, rows // shares) for start in starts for _ in range(shares)]
        found = search(self.model, groups, options)
        return [
            [self.rank(start.opening, draft) for drafts in found[n * shares : (n + 1) * shares] for draft in drafts]
            for n, start in enumerate(starts)
        ]

    def rank(self, opening: str, draft: Draft) -> Ranked:
        opening += self.model.gap_after(opening)
        text = opening + draft.text
        post = text.strip()
        log_probs = [*[0.0] * len(opening), *draft.log_probs][len(text) - len(text.lstrip()) :]
        terms = self.ranker.judge(post, log_probs if draft.log_probs else ())
        return Ranked(post if draft.is_whole else text, draft, terms)

    def _group(self, start: Start, rows: int) -> Group:
        context, opening = start
        if not context and self.shape.separator != DOCUMENT_BREAK:
            context = "." + self.shape.separator.replace(" ", "\n\n")  # As if another post had just ended.
        return Group(
            context + opening,
            rows,
            partial(_end_of_post, self.shape, opening),
            lambda text, log_prob: self.ranker.promise(opening + text, log_prob),
            opens_post=not opening,
        )


def _end_of_post(shape: PostShape, opening: str, text: str) -> int | None:
    end = shape.end_of_post(opening + text, len(opening))
    return None if end is None else end - len(opening)


def _ranker(model: LanguageModel) -> Ranker:
    counts, facts = model.fingerprints.ngrams, model.corpus
    if counts and facts.post_lengths:
        # A base writes good phrases that no small corpus has, and a list of names has no phrases.
        trusts_phrases = not (model.is_pretrained or facts.is_word_list)
        return Ranker(counts, PostShape(facts.post_separator, facts.post_lengths), trusts_phrases=trusts_phrases)
    # Format 1 stores neither, so the model's own text stands in for its corpus.
    samples = generate(model, [""] * 32, _OWN_SAMPLES, scored=False)
    documents = [document for sample in samples for document in sample.text.split(DOCUMENT_BREAK)]
    shape = shape_of(documents, has_documents=facts.has_documents, is_word_list=facts.is_word_list)
    return Ranker(NgramCounts.of(documents), shape, trusts_phrases=False)
