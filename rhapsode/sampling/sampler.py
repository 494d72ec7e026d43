"""Draws tokens from a network for many rows at once. Only each row's constraint knows about text."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Protocol

import numpy as np

from rhapsode.arrays import Array, Ids
from rhapsode.network.network import State, log_softmax
from rhapsode.sampling.rng import Rng

_COLDEST = 1e-4  # Dividing by this leaves only the likeliest token, and nothing overflows.
_BLOCK = 64  # Tokens.
_UNLIKELY = 1e4  # Taken off a logit that top-p cuts: the token is drawn only if all others are refused.


class Action(Enum):
    REFUSE = auto()  # Offer another token.
    GO_ON = auto()
    MARK = auto()  # Go on, and mark this place.
    REWIND = auto()  # Go back to the mark, and to `constraint.last`.
    FINISH = auto()


GO_ON = Action.GO_ON  # Nearly every token's. Before Python 3.12, looking it up in the class is slow.


class Constraint(Protocol):
    temperature: float  # It changes only with an action other than GO_ON.

    @property
    def last(self) -> int:
        """The token for the network to read next."""

    @property
    def accepted(self) -> int:
        """How many tokens it holds after its prompt."""

    def offer(self, token: int) -> Action: ...

    def rewind(self) -> Action:
        """It has refused every token."""


def fill(
    constraints: Sequence[Constraint], state: State, banned: Ids, top_p: float, rng: Rng, *, scored: bool
) -> list[list[float]]:
    """Offer tokens to each constraint until it finishes. `state` has a row for each.

    Gives each one's log-probabilities, a token at a time, or empty lists unless `scored`.
    """
    results: list[list[float]] = [[] for _ in constraints]
    log_probs = list(results)  # Of the rows that are still going.
    tokens = np.array([constraint.last for constraint in constraints])
    temperatures = np.array([constraint.temperature for constraint in constraints], np.float32)
    while constraints:
        logits = state.step(tokens[:, None])[:, 0]
        logits[:, banned] = -np.inf
        scores = scale_logits(logits, temperatures, top_p)
        tokens = draw(scores, rng)
        finished = []
        for row, token in enumerate(tokens.tolist()):
            constraint = constraints[row]
            if (action := constraint.offer(token)) is GO_ON:
                continue
            if action is Action.REFUSE:
                action = offer_others(constraint, scores[row], rng)
            tokens[row], temperatures[row] = constraint.last, constraint.temperature
            if action is Action.MARK:
                state.mark(row)
            elif action is Action.REWIND:
                state.rewind(row)
            elif action is Action.FINISH:
                finished.append(row)
        if scored:
            _record(log_probs, constraints, log_softmax(logits)[np.arange(len(tokens)), tokens])
        if finished:
            going = [row for row in range(len(tokens)) if row not in finished]
            constraints, log_probs = [constraints[row] for row in going], [log_probs[row] for row in going]
            tokens, temperatures = tokens[going], temperatures[going]
            state.drop(finished)
    return results


def _record(log_probs: list[list[float]], constraints: Sequence[Constraint], latest: Array) -> None:
    for kept, constraint, value in zip(log_probs, constraints, latest.tolist(), strict=True):
        kept.append(value)
        del kept[constraint.accepted :]  # After a rewind.


def scale_logits(logits: Array, temperatures: Array, top_p: float) -> Array:
    """Log-probabilities (rows, vocabulary), each row shifted so that its best is 0."""
    scores: Array = logits - logits.max(1, keepdims=True)
    scores /= np.maximum(temperatures, _COLDEST)[:, None]
    if top_p < 1:
        ranked = np.sort(scores, 1)[:, ::-1]
        mass = np.exp(ranked).cumsum(1)
        last_kept = (mass < top_p * mass[:, -1:]).sum(1, keepdims=True)
        scores[scores < np.take_along_axis(ranked, last_kept, 1)] -= _UNLIKELY
    return scores


def draw(scores: Array, rng: Rng) -> Ids:
    """One token for each row."""
    weights, size = np.exp(scores), scores.shape[1]
    if size <= 4 * _BLOCK:
        return _pick(weights, rng)
    # A running total is slow, so draw a block of tokens first, and then one of that block.
    starts = np.arange(0, size, _BLOCK)
    chosen = starts[_pick(np.add.reduceat(weights, starts, 1), rng)]
    tokens = chosen[:, None] + np.arange(_BLOCK)
    inside = np.take_along_axis(weights, tokens % size, 1) * (tokens < size)
    drawn: Ids = chosen + _pick(inside, rng)
    return drawn


def _pick(weights: Array, rng: Rng) -> Ids:
    mass = weights.cumsum(1)
    picked: Ids = (mass >= rng.uniforms(len(mass))[:, None] * mass[:, -1:]).argmax(1)
    return picked


def in_random_order(scores: Array, rng: Rng) -> Iterator[int]:
    """One row's possible tokens, as if drawn one after another without being put back."""
    keys = scores + rng.gumbel(len(scores))
    while keys[token := int(keys.argmax())] > -np.inf:  # One of the first few nearly always serves.
        keys[token] = -np.inf
        yield token


def offer_others(constraint: Constraint, scores: Array, rng: Rng) -> Action:
    actions = map(constraint.offer, in_random_order(scores, rng))
    return next((action for action in actions if action is not Action.REFUSE), None) or constraint.rewind()
