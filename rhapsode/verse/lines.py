"""Candidates for one line of a stanza.

The model writes many openings freely. Wherever one has just the room left for a rhyme, each rhyme is tried
after it, and the line is weighed by how readily the model would have written that word and then ended it.
So no word is forced on a line that was not going its way.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rhapsode.arrays import Array
from rhapsode.network.network import State, log_softmax
from rhapsode.sampling import sampler
from rhapsode.sampling.generate import LanguageModel
from rhapsode.sampling.rng import Rng
from rhapsode.verse.lexicon import PAUSES, STOPS, Lexicon, Progress, Rhyme

_OPENINGS, _FINALISTS = 48, 40
_REDRAWS = 12  # Of one token, before an opening is given up.
_TOKENS_A_SYLLABLE = 6  # At most, so that a model that only spells cannot go on for ever.
_FLUENCY = 0.15  # How much an opening's own likelihood counts. It was drawn by that likelihood already.
_FURTHER_TOKEN = 2.5  # Nats: a guess at what each token of a rhyme after its first will cost.
_MARK_TEMPERATURE = 0.6  # For the punctuation that ends a line.
_NO_STOP = 4.0  # Nats against a last line that the model would have ended without a stop.


@dataclass(frozen=True)
class Line:
    ids: tuple[int, ...] = ()
    syllables: int = 0
    weight: float = 0.0  # Nats.
    expects: Array | None = None  # The log-probabilities of the next token, if the line may go on.


@dataclass(frozen=True)
class LineSearch:
    model: LanguageModel
    lexicon: Lexicon
    top_p: float
    rng: Rng

    def candidates(
        self,
        state: State,
        counts: range,
        rhymes: Sequence[Rhyme] | None,
        temperature: float,
        *,
        is_last: bool,
    ) -> list[Line]:
        """Whole lines to follow `state`, which has read the line before but for its line end."""
        lengths = {0} if rhymes is None else {rhyme.syllables for rhyme in rhymes}
        wanted = {count - length for count in counts for length in lengths if length <= count}
        openings = list(self._openings(state, wanted, temperature)) if wanted else []
        if rhymes is None:
            plans = [(line, ()) for line in openings if self.lexicon.spelt(line.ids)[-1].isalpha()]
            return self._finished(state, plans, is_last)
        return self._finished(state, self._likeliest(openings, rhymes, counts), is_last)

    def _openings(self, state: State, wanted: set[int], temperature: float) -> Iterator[Line]:
        """Each different run of whole words with one of the `wanted` counts of syllables."""
        newline, most = self._newline, max(wanted)
        state = state.fork([0] * _OPENINGS)
        growing, seen = [(Line(), Progress(0, 0))] * _OPENINGS, set()
        for _ in range(_TOKENS_A_SYLLABLE * most + 1):
            expected = _step(state, [(newline, *line.ids)[-1] for line, _ in growing])
            for row, (line, progress) in enumerate(growing):
                if progress.whole in wanted and line.ids not in seen:
                    seen.add(line.ids)
                    yield replace(line, expects=expected[row].copy())
            grown = list(self._grown([line for line, _ in growing], expected, temperature))
            growing = [each for each in grown if each and _has_room(each[1], most)]
            if not growing:
                return
            state.drop([row for row, each in enumerate(grown) if not (each and _has_room(each[1], most))])

    def _grown(
        self, lines: list[Line], expected: Array, temperature: float
    ) -> Iterator[tuple[Line, Progress] | None]:
        """Each line with one more token, or None for one that finds no way on."""
        allowed = expected.copy()
        allowed[:, self.lexicon.banned] = -np.inf
        scores = sampler.scale_logits(allowed, np.full(len(lines), temperature, np.float32), self.top_p)
        # A line that the model wanted to end here would be padded out.
        goes_on = np.log1p(-np.exp(expected[:, self._newline]).clip(max=0.999))
        tokens = sampler.draw(scores, self.rng).tolist()
        for row, (line, token) in enumerate(zip(lines, tokens, strict=True)):
            for _ in range(_REDRAWS):
                if progress := self._progress(line, token):
                    weight = line.weight + goes_on[row] + _FLUENCY * expected[row, token]
                    yield Line((*line.ids, token), progress.whole or 0, float(weight)), progress
                    break
                scores[row, token] = np.finfo(np.float32).min
                token = int(sampler.draw(scores[[row]] - scores[row].max(), self.rng)[0])
            else:
                yield None

    def _progress(self, line: Line, token: int) -> Progress | None:
        encoding = self.model.encoding
        if not encoding.follows((self._newline, *line.ids)[-1], token):
            return None
        progress = self.lexicon.progress(self.lexicon.spelt((*line.ids, token)))
        # After a token that is no text, such as a word model's capital, the line cannot simply end.
        is_open = not encoding.follows(token, self._newline)
        return Progress(progress.whole or progress.finished, None) if progress and is_open else progress

    def _likeliest(
        self, openings: list[Line], rhymes: Sequence[Rhyme], counts: range
    ) -> list[tuple[Line, tuple[int, ...]]]:
        """The pairs of an opening and a rhyme that are worth scoring in full."""
        if not openings:
            return []
        firsts = [rhyme.tokens[0] for rhyme in rhymes]
        scores = np.array(
            [line.weight + line.expects[firsts] for line in openings if line.expects is not None]
        )
        scores -= [_FURTHER_TOKEN * (len(rhyme.tokens) - 1) for rhyme in rhymes]
        totals = np.add.outer([line.syllables for line in openings], [rhyme.syllables for rhyme in rhymes])
        scores[~np.isin(totals, counts)] = -np.inf
        best = np.argsort(-scores, None)[: min(_FINALISTS, np.isfinite(scores).sum())]
        return [
            (replace(openings[row], syllables=int(totals[row, column])), rhymes[column].tokens)
            for row, column in zip(*np.unravel_index(best, scores.shape), strict=True)
        ]

    def _finished(
        self, state: State, plans: Sequence[tuple[Line, tuple[int, ...]]], is_last: bool
    ) -> list[Line]:
        """Each opening with the tokens planned for it, and then punctuation of the model's choice."""
        if not plans:
            return []
        state = state.fork([0] * len(plans))
        state.prefill([(self._newline, *line.ids) for line, _ in plans])
        done = []
        while True:
            moved = [self._advanced(line, rest, is_last) for line, rest in plans]
            ended = [row for row, (line, _) in enumerate(moved) if line.ids[-1] == self._newline]
            done += [moved[row][0] for row in ended]
            if not (moved := [each for row, each in enumerate(moved) if row not in ended]):
                return done
            state.drop(ended)
            expected = _step(state, [line.ids[-1] for line, _ in moved])
            plans = [(replace(line, expects=expected[row]), rest) for row, (line, rest) in enumerate(moved)]

    def _advanced(self, line: Line, rest: tuple[int, ...], is_last: bool) -> tuple[Line, tuple[int, ...]]:
        assert line.expects is not None
        if rest:
            token, rest, gain = rest[0], rest[1:], line.expects[rest[0]]
        else:
            ids = self.model.encoding.ids
            marks = [self._newline, *(ids[each] for each in STOPS + PAUSES * (not is_last) if each in ids)]
            chances = line.expects[marks]
            chances[0] -= _NO_STOP * is_last
            rest, gain = (self._newline,), np.logaddexp.reduce(chances)
            if is_last and len(marks) > 1:  # Without a stop, the pipe would take the stanza for cut off.
                chances[0] = -np.inf
            token = marks[sampler.draw((chances - chances.max())[None] / _MARK_TEMPERATURE, self.rng)[0]]
        return replace(line, ids=(*line.ids, token), weight=line.weight + float(gain)), rest

    @property
    def _newline(self) -> int:
        return self.model.encoding.ids["\n"]


def _step(state: State, tokens: list[int]) -> Array:
    """The log-probabilities (rows, vocabulary) of what follows these tokens."""
    return log_softmax(state.step(np.array(tokens)[:, None])[:, 0])


def _has_room(progress: Progress, most: int) -> bool:
    """A line that is full may still take a comma, but not another word."""
    return progress.finished < most or progress.whole == most
