"""Which texts make sense, as far as the model and the corpus's counts can tell. No rule knows a language.

A score is a sum of named terms. Their weights began as a logistic regression on 280 model-labelled drafts
from Tiny Shakespeare, so one point is about a factor of e in the odds that a post can be published.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, groupby, pairwise, starmap

from rhapsode.text.fingerprints import SHORT_RUN
from rhapsode.text.ngrams import MARKS, ORDER, START, STOPS, Clause, NgramCounts, clauses, tokens
from rhapsode.text.segments import WORD, spoken_start

Terms = dict[str, float]

# For a token, by the longest run that ends in it and that the corpus has: from none at all up to ORDER.
_UNFAMILIAR = (6.0, 5.0, 2.4, 0.5, 0.0)
_FUNCTION_WORD = 5.0  # Nats. A word that surprises less than this may come twice.
_STEM = 5  # Letters. Words that share so many first ones count as the same.
_RAREST = 9.0  # Nats. A rarer word earns no more, or a list of names would win.
_USUAL_SIZE = 16  # Tokens. It stands in for the size of a post that is not yet over.
_FREE_RUN = 8  # Words. A longer run of the corpus's is on its way to being a copy.
_BORROWED = 0.7
_SHARPNESS = 3.0  # How hard the search follows the score.


class Ranker:
    """A post is best between `lengths`. Without `trusts_phrases`, `counts` tell only a word's frequency.

    A model that `is_fluent` seldom errs in a word, but may lose the thread at each unlikely turn.
    """

    def __init__(
        self,
        counts: NgramCounts,
        lengths: tuple[int, int],
        *,
        trusts_phrases: bool,
        is_fluent: bool = False,
        has_run: Callable[[Sequence[str]], bool] | None = None,
    ) -> None:
        self._has_run = has_run and lru_cache(1 << 12)(has_run)
        self._lengths = lengths
        self._counts = counts
        self._trusts_phrases = trusts_phrases
        self._is_fluent = is_fluent
        self._surprise = lru_cache(1 << 12)(self._surprise_of)
        self._unfamiliar = lru_cache(1 << 13)(self._unfamiliarity_of)
        self._affinity = lru_cache(1 << 14)(self._affinity_of)
        self._clause = lru_cache(1 << 11)(self._fit_of_clause)
        self._wording = lru_cache(1 << 9)(self._wording_of)

    def promise(self, text: str, log_prob: float, variety: float) -> float:
        """The logarithm of a weight for the beginning of a post."""
        surprise, terms = self._wording(text, _USUAL_SIZE)
        return _SHARPNESS * (_sense(log_prob, surprise, _USUAL_SIZE) + sum(terms.values()) + variety)

    def judge(self, post: str, log_probs: Sequence[float]) -> Terms:
        """`log_probs` has one for each character, and then those of what ended the post. It may be empty."""
        start = spoken_start(post)  # Any speaker or verse number is as good as another.
        size = max(len(tokens(post[start:])), 1)
        surprise, terms = self._wording(f"{post[start:]}\n", size)
        if not log_probs:
            return dict(terms)
        each_word = (sum(log_probs[slice(*word.span())]) for word in WORD.finditer(post, start))
        return {
            "sense": _sense(sum(log_probs[start:]), surprise, size),
            "worst word": 0.15 * min(each_word, default=0),
            "ending": 0.4 * sum(log_probs[len(post) - 1 :]),
            **({"likelihood": 0.1 * sum(log_probs[start:])} if self._is_fluent else {}),
            **terms,
        }

    def length_term(self, length: int) -> float:
        shortest, longest, length = (max(each, 1) for each in (*self._lengths, length))
        return -6 * max(math.log(shortest / length), 0) - 2 * max(math.log(length / longest), 0)

    def _wording_of(self, text: str, size: int) -> tuple[float, Terms]:
        """The nats that the text costs by word frequencies alone, and the terms that need no network."""
        found = tokens(text)
        terms = {"repeats": -1.5 * self._repeats(found)}
        if self._trusts_phrases:
            padded = ["", *START, *found]
            runs = zip(*(padded[at:] for at in range(ORDER)), strict=False)
            pairs = (pair for sentence in _sentences(found) for pair in combinations(sentence, 2))
            terms["phrases"] = -4 * sum(map(self._unfamiliar, runs)) / size
            terms["company"] = sum(starmap(self._affinity, pairs)) / size
            terms["clauses"] = sum(map(self._clause, clauses(text)))
        if self._has_run:
            terms["borrowed"] = -_BORROWED * max(_longest_run(found, self._has_run) - _FREE_RUN, 0)
        return sum(map(self._surprise, found)), terms

    def _surprise_of(self, token: str) -> float:
        return min(math.log((self._counts.run() + 1) / (self._counts.run(token) + 0.5)), _RAREST)

    def _repeats(self, found: list[str]) -> int:
        """Words that carry meaning and pairs of any words that come again, and stammers: "the the"."""
        words = [token for token in found if token[0].isalnum()]
        stems = [word[:_STEM] for word in words if self._surprise(word) > _FUNCTION_WORD]
        repeatable = [*pairwise(words), *stems]
        return len(repeatable) - len(set(repeatable)) + sum(starmap(str.__eq__, pairwise(found)))

    def _unfamiliarity_of(self, run: tuple[str, ...]) -> float:
        run = run if run[0] else run[1:]
        known = next((size for size in range(len(run), 0, -1) if self._counts.run(*run[-size:])), 0)
        return _UNFAMILIAR[known] if known < len(run) else 0.0

    def _affinity_of(self, first: str, second: str) -> float:
        """Words that seldom share a sentence, such as "thou" and "your", show a shift of speaker or tense."""
        together = self._counts.together
        if not (chance := together(first) * together(second)):
            return 0.0
        evidence = _evidence(together(first, second), chance / together())
        return 0.3 * evidence + 2.3 * min(evidence + 0.3, 0)

    def _fit_of_clause(self, clause: Clause) -> float:
        """Whether clauses that open so close with this mark, and go on with this word. Each is a risk."""
        if not clause.mark:
            return 0.0
        run = self._counts.run
        opened, closed, followed = self._counts.clause(clause)
        fit = 0.25 * _evidence(closed, opened * run(clause.mark) / (sum(map(run, MARKS)) + 1))
        if clause.following:
            by_chance = closed * run(clause.mark, clause.following) / (run(clause.mark) + 1)
            fit += 0.15 * _evidence(followed, by_chance)
        return min(fit, 0.2) - 0.3


def _sense(log_prob: float, surprise: float, size: int) -> float:
    """How much better than word frequencies the model predicts the text. Bare likelihood favours the dull."""
    return 1.5 * (log_prob + surprise) / size


def _evidence(observed: float, expected: float) -> float:
    """The logarithm of their ratio, and near 0 where both are too small to tell."""
    return math.log((observed + 0.7) / (expected + 0.7))


def _longest_run(found: list[str], has_run: Callable[[Sequence[str]], bool]) -> int:
    """Of words that the corpus has in a row; 0 if that is under SHORT_RUN."""
    words = [token for token in found if token[0].isalnum()]
    known = map(has_run, zip(*(words[at:] for at in range(SHORT_RUN)), strict=False))
    return max((len(list(same)) + SHORT_RUN - 1 for is_known, same in groupby(known) if is_known), default=0)


def _sentences(found: list[str]) -> Iterator[dict[str, None]]:
    """The distinct tokens of each, in order."""
    ends = [at + 1 for at, token in enumerate(found) if token in STOPS]
    return (dict.fromkeys(found[start:end]) for start, end in pairwise([0, *ends, len(found)]))
