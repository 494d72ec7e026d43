"""Ranked drafts of posts: what the search is asked for, and how much of it some seconds will buy."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

from rhapsode.sampling.generate import LanguageModel, generate
from rhapsode.sampling.options import SamplingOptions
from rhapsode.sampling.ranking import Ranker, Terms
from rhapsode.sampling.search import Draft, Group, search
from rhapsode.text.ngrams import NgramCounts
from rhapsode.text.normalising import DOCUMENT_BREAK
from rhapsode.text.post_shape import ENOUGH, SENTENCE, STANZA, PostShape, shape_of
from rhapsode.text.segments import WORD, ends_sentence
from rhapsode.text.variety import Variety

_GROUP = 48  # Rows that compete. Larger groups find a better post each, and smaller ones more posts.
# One core of a nominal laptop. Nothing is timed, so that a seed gives the same posts on any machine.
SECONDS_A_TOKEN = 18e-6  # Spent outside the network.
_SECONDS_A_PARAMETER = 2e-11  # For one token. A pretrained base's 8-bit products take half.
_SHORT_PROMPT = 20  # Characters.
_OWN_SAMPLES = SamplingOptions(length=600, temperature=0.9, seed=0)


class Ranked(NamedTuple):
    text: str  # With its opening. A whole post has no space round it.
    draft: Draft
    terms: Terms

    @property
    def is_whole(self) -> bool:
        return self.draft.is_whole

    @property
    def score(self) -> float:
        return sum(self.terms.values())


class Start(NamedTuple):
    context: str = ""  # What the model reads first. It ends where a post begins.
    opening: str = ""  # What the post opens with.
    may_end: bool = False  # The opening alone may be the post.


@dataclass(frozen=True)
class Drafter:
    model: LanguageModel
    shape: PostShape
    ranker: Ranker
    seconds_a_token: float

    @classmethod
    def of(cls, model: LanguageModel, parameters: int) -> Self:
        counts, shape = _corpus_of(model)
        # A base writes good phrases that no small corpus has, and a list of names has no phrases.
        trusts_phrases = bool(model.fingerprints.ngrams) and not (
            model.is_pretrained or model.corpus.is_word_list
        )
        # Only a network that is led along the corpus's phrases must be kept from following one to its end.
        has_run = None if model.letters is None else model.fingerprints.has_run
        low, high, _ = _deciles(model)
        least = min(ENOUGH, shape.lengths[5])  # A corpus's very short posts are mostly "Ay, my lord."
        lengths = (max(shape.lengths[low], least), max(shape.lengths[high], least))
        ranker = Ranker(
            counts, lengths, trusts_phrases=trusts_phrases, is_fluent=model.is_pretrained, has_run=has_run
        )
        work = parameters * max(model.network.window, 1) / (2 if model.is_pretrained else 1)
        return cls(model, shape, ranker, SECONDS_A_TOKEN + _SECONDS_A_PARAMETER * work)

    @property
    def usual_length(self) -> int:
        """Characters after which a draft is given up."""
        return max(self.shape.lengths[_deciles(self.model)[2]], 2 * ENOUGH)

    def rows_in(self, seconds: float, length: int) -> int:
        """How many drafts of this length one core writes in so many seconds."""
        return int(seconds / self.seconds_a_token * self.model.characters_a_token / length)

    def start(self, prompt: str, *, keep: bool) -> Start:
        """A post that opens with the prompt, or else one that follows it."""
        if keep or not prompt:
            return Start("", prompt + self.model.gap_after(prompt))
        prompt = prompt.rstrip()
        # After the end of a document, a model forgets it.
        separator = SENTENCE if self.shape.separator == DOCUMENT_BREAK else self.shape.separator
        return Start(prompt + ("" if ends_sentence(prompt) else ".") + separator)

    def draft(
        self,
        starts: Sequence[Start],
        rows: int,
        options: SamplingOptions,
        posts: int = 1,
        is_late: Callable[[], bool] = lambda: False,
        variety: Variety | None = None,
    ) -> list[list[Ranked]]:
        """For each start, what so many rows find, in no order. `options.length` is the greatest.

        The drafts of one group mostly open alike, so there are two groups for each of the `posts` wanted.
        The search turns away from the openings that `variety` knows, or it would find them again each time.
        """
        shares = (
            rows if self.model.is_pretrained else max(math.ceil(rows / _GROUP), min(2 * posts, rows // 4))
        )
        variety = variety or Variety()
        groups = [self._group(start, rows // shares, variety) for start in starts for _ in range(shares)]
        found = iter(search(self.model, groups, options, is_late))
        return [
            [self.rank(start.opening, draft) for drafts in islice(found, shares) for draft in drafts]
            for start in starts
        ]

    def rank(self, opening: str, draft: Draft) -> Ranked:
        text = opening + draft.text
        post = text.strip()
        log_probs = [*[0.0] * len(opening), *draft.log_probs][len(text) - len(text.lstrip()) :]
        terms = self.ranker.judge(post, log_probs if draft.log_probs else ())
        # A long prompt must leave the model as much to say as a short one.
        terms["length"] = self.ranker.length_term(len(post) - max(len(opening) - _SHORT_PROMPT, 0))
        return Ranked(post if draft.is_whole else text, draft, terms)

    def rank_stanza(self, stanza: str) -> Ranked:
        """Its form has set its length."""
        return Ranked(stanza.strip(), Draft(stanza, is_whole=True), self.ranker.judge(stanza.strip(), ()))

    def cut(self, ranked: Ranked, part: str, opening: str) -> Ranked:
        """The draft's first part, as a post of its own."""
        if not ranked.text.lstrip().startswith(part):  # The pruner has mended its spaces.
            return self.rank("", Draft(part, is_whole=True))
        end = ranked.text.index(part) + len(part) - len(opening)
        return self.rank(opening, Draft(ranked.draft.text[:end], True, ranked.draft.log_probs[:end]))

    def _group(self, start: Start, rows: int, variety: Variety) -> Group:
        context, opening, may_end = start
        if not context and self.shape.separator != DOCUMENT_BREAK:  # As if another post had just ended.
            context = "." + self.shape.separator.replace(SENTENCE, STANZA)

        def end_of_post(text: str) -> int | None:
            said = 0 if may_end else found.end() if (found := WORD.search(text)) else len(text)
            end = self.shape.end_of_post(opening + text, len(opening) + said * bool(opening))
            return None if end is None else end - len(opening)

        def promise(text: str, log_prob: float) -> float:
            return self.ranker.promise(opening + text, log_prob, variety.opening_term(opening + text))

        return Group(context + opening, rows, end_of_post, promise, opens_post=not opening)


def _deciles(model: LanguageModel) -> tuple[int, int, int]:
    """Of the corpus's lengths: between which two a post is best, and at which a draft is given up.

    A model trained from nothing seldom makes sense for long. A base does, and its short posts say nothing.
    """
    return (3, 8, 9) if model.is_pretrained else (1, 3, 6)


def _corpus_of(model: LanguageModel) -> tuple[NgramCounts, PostShape]:
    """Where the file is too old to hold these, the model's own text stands in for its corpus."""
    counts, facts = model.fingerprints.ngrams, model.corpus
    if counts and facts.post_lengths:
        return counts, PostShape(facts.post_separator, facts.post_lengths)
    samples = generate(model, [""] * 32, _OWN_SAMPLES, scored=False)
    documents = [document for sample in samples for document in sample.text.split(DOCUMENT_BREAK)]
    shape = shape_of(documents, has_documents=facts.has_documents, is_word_list=facts.is_word_list)
    return NgramCounts.of(documents), shape
