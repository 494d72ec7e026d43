"""Draws tokens from a step function for many rows at once. Only each row's draft knows about text."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import Protocol

import numpy as np

from rhapsode.arrays import Array, Ids
from rhapsode.network.layers import State
from rhapsode.sampling.rng import Dice

Step = Callable[[Ids, State], tuple[Array, State]]

_COLDEST = 1e-4  # Dividing by this leaves only the likeliest token, and nothing overflows.
_BLOCK = 64  # Tokens.
_UNLIKELY = 1e4  # Taken off a logit that top-p cuts: the token is drawn only if a draft refuses all others.


class Verdict(Enum):
    REFUSE = auto()  # Offer another token.
    GO_ON = auto()
    SETTLE = auto()  # Go on, and remember this place.
    REWIND = auto()  # Go back to the place last remembered, and to `draft.last`.
    FINISH = auto()


GO_ON = Verdict.GO_ON  # Nearly every token's. Before Python 3.12, looking it up in the class is slow.


class Draft(Protocol):
    temperature: float  # It changes only with a verdict other than GO_ON.

    @property
    def last(self) -> int:
        """The token for the network to read next."""

    def offer(self, token: int) -> Verdict: ...

    def rewind(self) -> Verdict:
        """It has refused every token."""


def fill(drafts: Sequence[Draft], step: Step, state: State, banned: Ids, top_p: float, dice: Dice) -> None:
    """Offer tokens to each draft until it finishes. `state` has a row for each."""
    settled = [array.copy() for array in state]
    tokens = np.array([draft.last for draft in drafts])
    temperatures = np.array([draft.temperature for draft in drafts], np.float32)
    while drafts:
        logits, state = step(tokens[:, None], state)
        logits = logits[:, 0]
        logits[:, banned] = -np.inf
        scores = temper(logits, temperatures, top_p)
        tokens, finished = draw(scores, dice), []
        for row, token in enumerate(tokens.tolist()):
            if (verdict := drafts[row].offer(token)) is GO_ON:
                continue
            if verdict is Verdict.REFUSE:
                verdict = _offer_others(drafts[row], scores[row], dice)
            tokens[row], temperatures[row] = drafts[row].last, drafts[row].temperature
            if verdict is Verdict.SETTLE:
                _copy_row(row, state, settled)
            elif verdict is Verdict.REWIND:
                _copy_row(row, settled, state)
            elif verdict is Verdict.FINISH:
                finished.append(row)
        if finished:
            drafts = [draft for row, draft in enumerate(drafts) if row not in finished]
            tokens, temperatures = np.delete(tokens, finished), np.delete(temperatures, finished)
            state, settled = ([np.delete(array, finished, 0) for array in each] for each in (state, settled))


def temper(logits: Array, temperatures: Array, top_p: float) -> Array:
    """Log-probabilities (rows, vocabulary), each row shifted so that its best is 0."""
    scores: Array = logits - logits.max(1, keepdims=True)
    scores /= np.maximum(temperatures, _COLDEST)[:, None]
    if top_p < 1:
        ranked = np.sort(scores, 1)[:, ::-1]
        mass = np.exp(ranked).cumsum(1)
        last_kept = (mass < top_p * mass[:, -1:]).sum(1, keepdims=True)
        scores[scores < np.take_along_axis(ranked, last_kept, 1)] -= _UNLIKELY
    return scores


def draw(scores: Array, dice: Dice) -> Ids:
    """One token for each row."""
    weights, size = np.exp(scores), scores.shape[1]
    if size <= 4 * _BLOCK:
        return _pick(weights, dice)
    # A running total is slow, so draw a block of tokens first, and then one of that block.
    starts = np.arange(0, size, _BLOCK)
    chosen = starts[_pick(np.add.reduceat(weights, starts, 1), dice)]
    tokens = chosen[:, None] + np.arange(_BLOCK)
    inside = np.take_along_axis(weights, tokens % size, 1) * (tokens < size)
    drawn: Ids = chosen + _pick(inside, dice)
    return drawn


def _pick(weights: Array, dice: Dice) -> Ids:
    mass = weights.cumsum(1)
    picked: Ids = (mass >= dice.shares(len(mass))[:, None] * mass[:, -1:]).argmax(1)
    return picked


def in_random_order(scores: Array, dice: Dice) -> Iterator[int]:
    """One row's possible tokens, as if drawn one after another without being put back."""
    luck = scores + dice.gumbel(len(scores))
    while luck[token := int(luck.argmax())] > -np.inf:  # One of the first few nearly always serves.
        luck[token] = -np.inf
        yield token


def _offer_others(draft: Draft, scores: Array, dice: Dice) -> Verdict:
    verdicts = map(draft.offer, in_random_order(scores, dice))
    return next((verdict for verdict in verdicts if verdict is not Verdict.REFUSE), None) or draft.rewind()


def _copy_row(row: int, source: State, target: State) -> None:
    for origin, destination in zip(source, target, strict=True):
        destination[row] = origin[row]
