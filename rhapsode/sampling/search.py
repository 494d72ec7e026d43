"""Drafts whole posts by sequential Monte Carlo.

A group of rows continues one prompt. Every word or so, each row is replaced by a copy of one of its group,
the more likely the more that one's promise has grown. So a good beginning is given many endings, and a bad
one takes no more of the network's time.
"""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, groupby
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from rhapsode.arrays import Array
from rhapsode.network.network import log_softmax, prefilled
from rhapsode.sampling import sampler
from rhapsode.sampling.constraints import TextConstraint
from rhapsode.sampling.generate import LanguageModel, in_batches, side_by_side
from rhapsode.sampling.options import SamplingOptions
from rhapsode.sampling.rng import Rng
from rhapsode.sampling.sampler import Action
from rhapsode.text.next_letters import followers
from rhapsode.text.segments import spoken_start

_CHARACTERS_A_ROUND = 6  # Between two resamplings.
# The first characters of a post are drawn hotter, or most posts would open with the same few words.
# At the usual temperature an opening then comes about as often as in the corpus.
_OPENING = 14
_OPENING_HEAT = 1 / SamplingOptions.temperature
_LEADS = np.array([4, 6], np.float32)  # Nats for a letter that the corpus has after one word, and after two.
_LEADING_TOKENS = 40
_LEAST_CAPITALS = 0.2  # Of openings. An author with fewer writes in small letters.
_OPEN_WORD = regex.compile(r"(?r)[\w'’]{1,20}")  # It matches at the end of a text.


class Draft(NamedTuple):
    text: str  # Without its prompt. If it is whole, it ends with what parts it from the next post.
    is_whole: bool  # The model ended the post. If not, the text was cut off at the greatest length.
    log_probs: Sequence[float] = ()  # As a `Sample`'s.


class Group(NamedTuple):
    """Rows that compete. Both functions get a text without its prompt."""

    prompt: str
    rows: int
    end_of_post: Callable[[str], int | None]
    promise: Callable[[str, float], float]  # From a text and its log-probability, the logarithm of a weight.
    opens_post: bool  # The prompt is no part of the post.


@dataclass(slots=True)
class _Row:
    group: int
    constraint: TextConstraint
    log_probs: list[float] = field(default_factory=list)  # Of each token.
    promise: float = 0.0  # At the last resampling.
    stopped: Action | None = None  # FINISH at the greatest length, or REWIND for what it may not write.

    def fork(self) -> "_Row":
        return _Row(self.group, self.constraint.fork(), self.log_probs.copy(), self.promise)


def search(
    model: LanguageModel,
    groups: Sequence[Group],
    options: SamplingOptions,
    is_late: Callable[[], bool] = lambda: False,
) -> list[list[Draft]]:
    """The drafts of each group, at most `options.length` long. One whose rows all copy has none.

    Once it `is_late`, only the first batch of groups is still drafted.
    """
    rng = Rng(options.seed)
    batches = in_batches(groups, model.network, max(group.rows for group in groups))

    def run(batch: Sequence[Group], rng: Rng) -> list[list[Draft]]:
        if batch is not batches[0] and is_late():
            return [[] for _ in batch]
        return _Search(model, options, batch, rng).run()

    searches = [(batch, Rng(rng.getrandbits(64))) for batch in batches]
    return list(chain.from_iterable(side_by_side(model.network, lambda each: run(*each), searches)))


class _Search:
    def __init__(
        self, model: LanguageModel, options: SamplingOptions, groups: Sequence[Group], rng: Rng
    ) -> None:
        self._model = model
        self._options = options
        self._groups = groups
        self._rng = rng
        self._drafts: list[dict[str, Draft]] = [{} for _ in groups]
        self._ended = [0] * len(groups)  # Rows of each group that have reached the end of a post.
        self._rows: list[_Row] = []
        ids = []
        for number, group in enumerate(groups):
            prompt = model.encode_prompt(group.prompt, whole_word=True)
            first = _Row(number, model.constraint(prompt, options))
            self._rows += [first.fork() for _ in range(group.rows)]
            ids += [prompt.ids[:-1]] * group.rows
        self._state = prefilled(model.network, ids)

    def run(self) -> list[list[Draft]]:
        steps = math.ceil(_CHARACTERS_A_ROUND / self._model.characters_a_token)
        while self._rows:
            for _ in range(1 if self._model.is_pretrained else steps):
                self._step()
            self._resample()
        return [list(drafts.values()) for drafts in self._drafts]

    def _step(self) -> None:
        rows = self._rows
        logits = self._state.step(np.array([[row.constraint.last] for row in rows]))[:, 0]
        logits[:, self._model.unprintable] = -np.inf
        scores = sampler.scale_logits(logits, self._temperatures(), self._options.top_p)
        if self._model.letters is not None:
            self._lead(scores, self._model.letters)
        if not rows[0].log_probs:
            self._prefer_capitals(scores)
        tokens = sampler.draw(scores, self._rng).tolist()
        for place, row in enumerate(rows):
            if row.stopped or (action := row.constraint.offer(tokens[place])) is sampler.GO_ON:
                continue
            if action is Action.REFUSE:
                action = sampler.offer_others(row.constraint, scores[place], self._rng)
                tokens[place] = row.constraint.last
            if action in (Action.FINISH, Action.REWIND):
                row.stopped = action
        drawn = log_softmax(logits)[np.arange(len(rows)), tokens].tolist()
        for row, log_prob in zip(rows, drawn, strict=True):
            row.log_probs.append(log_prob)

    def _temperatures(self) -> Array:
        temperature = self._options.temperature
        steps = len(self._rows[0].log_probs)
        # A base has so many tokens that heat inside a word invents one.
        is_early = steps * self._model.characters_a_token < (1 if self._model.is_pretrained else _OPENING)
        hot = max(temperature, min(temperature * _OPENING_HEAT, 1)) if is_early else temperature
        each = [hot if group.opens_post else temperature for group in self._groups]
        return np.array([each[row.group] for row in self._rows], np.float32)

    def _lead(self, scores: Array, letters: NDArray[np.uint32]) -> None:
        texts = [row.constraint.tail(_LEADING_TOKENS) for row in self._rows]
        scores += np.tensordot(_LEADS, followers(self._model.fingerprints.letters, texts, letters), 1)
        scores -= scores.max(1, keepdims=True)

    def _prefer_capitals(self, scores: Array) -> None:
        """Where an author opens some posts with a capital, the others are mostly replies and fragments."""
        small, capital = self._model.tokens_by_case
        weights = np.exp(scores)
        uses_capitals = weights[:, capital].sum(1) > _LEAST_CAPITALS * weights.sum(1)
        opens_post = np.array([self._groups[row.group].opens_post for row in self._rows])
        scores[np.ix_(uses_capitals & opens_post, small)] = -np.inf
        scores -= scores.max(1, keepdims=True)

    def _resample(self) -> None:
        going = [
            (place, text) for place, row in enumerate(self._rows) if (text := self._goes_on(row)) is not None
        ]
        if self._model.is_pretrained:  # A row's state is megabytes, so each goes its own way.
            kept = [place for place, _ in going]
            self._state.drop([place for place in range(len(self._rows)) if place not in kept])
            self._rows = [self._rows[place] for place in kept]
            return
        parents: list[int] = []
        for number, members in groupby(going, lambda each: self._rows[each[0]].group):
            group = self._groups[number]
            if self._ended[number] < group.rows:
                places, texts = zip(*members, strict=True)
                gains = list(map(self._gain, places, texts))
                parents += [places[at] for at in _systematic(gains, group.rows, self._rng)]
        # A parent's copies are neighbours, and the first of them can be the parent itself.
        self._rows = [
            self._rows[place].fork() if place == before else self._rows[place]
            for before, place in zip([-1, *parents], parents, strict=False)
        ]
        if parents:
            self._state.select(parents)

    def _gain(self, place: int, text: str) -> float:
        """In promise, since the last resampling. A word that may yet go on is left for the next."""
        row = self._rows[place]
        group = self._groups[row.group]
        start = spoken_start(text) if group.opens_post else 0
        end = found.start() if (found := _OPEN_WORD.match(text)) else len(text)
        log_prob = sum(row.log_probs[row.constraint.tokens_inside(start, len(text) - end)])
        promise = group.promise(text[start:end], log_prob)
        gain = promise - row.promise
        row.promise = promise
        return gain

    def _goes_on(self, row: _Row) -> str | None:
        """The row's text, or None if it has stopped or its post is over. Then its draft is kept."""
        if row.stopped is Action.REWIND:
            return None
        text = row.constraint.text()
        end = self._groups[row.group].end_of_post(text)
        if end is None and not row.stopped:
            return text
        self._ended[row.group] += 1
        if (text := text[:end]) not in self._drafts[row.group]:
            log_probs = row.constraint.sample(row.log_probs[: row.constraint.accepted]).log_probs
            self._drafts[row.group][text] = Draft(text, end is not None, log_probs[: len(text)])
        return None


def _systematic(log_weights: Sequence[float], count: int, rng: Rng) -> list[int]:
    """`count` places in order, each within one of as often as its weight asks."""
    best = max(log_weights)
    totals = list(accumulate(math.exp(each - best) for each in log_weights))
    offset = rng.random()
    return [bisect(totals, (offset + n) / count * totals[-1], hi=len(totals) - 1) for n in range(count)]
