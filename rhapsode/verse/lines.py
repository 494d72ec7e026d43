"""A beam search for the next line of several stanzas at once.

A line is scored by the model's own probabilities, which are never scaled up for what the form forbids. So a
line that needs a forced rhyme, or starts or stops where the corpus would not, loses to one that does not.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from rhapsode.arrays import Array, Ids
from rhapsode.network.network import State, log_softmax
from rhapsode.sampling import sampler
from rhapsode.sampling.generate import LanguageModel
from rhapsode.sampling.rng import Rng
from rhapsode.verse.lexicon import Lexicon, Progress
from rhapsode.verse.rules import LineRules

_MOST_ROWS = 24
_STANZAS_AT_ONCE = 5  # For a line that must rhyme.
_CHILDREN = 4  # Of each row, when the beam is full.
_TOKENS_TRIED = 48  # After each row.
_TOKENS_A_SYLLABLE = 6  # At most, so that a model that only spells cannot go on for ever.
_SHARE_OF_ONE_STANZA = 1 / 3  # Of the rows. Which stanza's rhyme will come easily is not known until the end.
# In nats.
_FURTHER_TOKEN = 2.5  # A guess at what each token of a rhyme after its first will cost.
_SURPRISE = 6.0  # One word out of place spoils a stanza, so what a token costs beyond this counts twice.
_SURPRISING_RHYME = 3.0
_HOPELESS = 8.0  # Behind the best finished line.
_RICH = 0.02  # The chance of a rhyme, where a line ends, that leaves the later line free to make sense.
_POOR = 1e-5
_RUN_ON = 2.0  # A line of verse that ends without a mark may have stopped in the middle of a phrase.
_ENDING = 2.0  # How many times the chance that a line ends here counts. It shows that the clause is whole.


class Start(NamedTuple):
    """A stanza so far, as the search needs it."""

    rules: LineRules
    score: float
    last: int  # The token that its row of the state has yet to read.
    plan: tuple[int, ...] = ()  # Tokens that the line must open with, at no cost.


class Line(NamedTuple):
    start: int  # Which stanza it continues.
    row: int  # The row of the state that has read all of it but its last token.
    ids: tuple[int, ...]
    progress: Progress
    log_prob: float
    score: float  # Of the whole stanza, with what the rules count against it.
    plan: tuple[int, ...] = ()  # The tokens that come next.
    is_closing: bool = False  # Its last word is chosen.


class LineSearch:
    def __init__(
        self, model: LanguageModel, lexicon: Lexicon, starts: Sequence[Start], noise: float, rng: Rng
    ) -> None:
        self._encoding = model.encoding
        self._width = min(model.network.most_rows, _MOST_ROWS)
        self._lexicon = lexicon
        self._starts = starts
        self._noise = noise
        self._rng = rng
        self._finished: list[Line] = []
        self._first_word: list[int] = []  # Its first token, once drawn. All the stanzas share it.
        self._rate = 0.0  # Nats a syllable, by which lines of different lengths are compared.
        self._chance_of_rhyme: Callable[[str], float] = lambda word: _RICH
        self._endings = np.zeros(len(model.encoding.pieces), np.float32)  # Summed chances, near a line's end.

    def run(self, state: State) -> list[Line]:
        """Whole lines, best first. `state` has a row for each start, and is left as it is."""
        lines = [
            Line(row, row, (), Progress(), 0.0, start.score, start.plan)
            for row, start in enumerate(self._starts)
        ]
        beams = math.ceil(len(lines) / _STANZAS_AT_ONCE) if self._starts[0].rules.must_rhyme else 1
        for beam in range(beams):
            self._search(state, lines[beam::beams])
        return sorted(self._finished, key=self._merit, reverse=True)

    def _search(self, state: State, lines: list[Line]) -> None:
        longest = max(start.rules.counts[-1] for start in self._starts)
        state = state.fork([line.row for line in lines])
        for _ in range(_TOKENS_A_SYLLABLE * longest + 2):
            expected = log_softmax(state.step(np.array([[self._last(line)] for line in lines]))[:, 0])
            self._observe(lines, expected)
            children = max(_CHILDREN, 2 * self._width // len(lines))
            grown: list[Line] = []
            for row, line in enumerate(lines):
                self._finish(line, expected[row])
                grown += self._grown(line._replace(row=row), expected[row], children)
            if not (lines := self._chosen(grown)):
                return
            state.select([line.row for line in lines])

    def _observe(self, lines: list[Line], expected: Array) -> None:
        if syllables := sum(line.progress.syllables for line in lines if not line.is_closing):
            self._rate = -sum(line.log_prob for line in lines if not line.is_closing) / syllables
        if self._starts[0].rules.rhymes_to_come:
            near = [row for row, line in enumerate(lines) if 0 < self._room(line) <= 3]
            self._endings += np.exp(expected[near]).sum(0)
            self._chance_of_rhyme = self._lexicon.chances_of_rhyme(self._endings)

    def _grown(self, line: Line, expected: Array, count: int) -> list[Line]:
        """The likeliest ways to go on by one token."""
        rules = self._starts[line.start].rules
        if line.plan:
            gain = float(expected[line.plan[0]]) + _FURTHER_TOKEN if rules.must_rhyme else 0.0
            return list(filter(None, [self._child(line, line.plan, gain, is_rhyme=rules.must_rhyme)]))
        if line.is_closing and rules.must_rhyme:
            return []
        tokens = self._next_tokens(line, expected)
        if len(tokens) > _TOKENS_TRIED:
            tokens = tokens[np.argpartition(expected[tokens], -_TOKENS_TRIED)[-_TOKENS_TRIED:]]
        order = np.argsort(-expected[tokens] - self._noise * self._rng.gumbel(len(tokens)))
        tried = (self._child(line, (token,), float(expected[token])) for token in tokens[order].tolist())
        if rules.rhymes_to_come and self._room(line) == 1:
            count *= 3  # The likeliest last word may be hard to rhyme.
        return [*islice(filter(None, tried), count), *islice(self._rhymed(line, expected), count)]

    def _next_tokens(self, line: Line, expected: Array) -> Ids:
        lexicon = self._lexicon
        if not line.ids and lexicon.needs_line_end(self._last(line)):
            return np.array([lexicon.line_end])
        if not line.ids and not lexicon.breaks_lines:
            self._first_word = self._first_word or self._draw_first_word(line, expected)
            return np.array([lexicon.line_end, *self._first_word])
        has_room = self._room(line) > self._starts[line.start].rules.must_rhyme or not line.progress.words
        return lexicon.tokens if has_room else lexicon.tokens_within_words

    def _draw_first_word(self, line: Line, expected: Array) -> list[int]:
        """Left to choose in prose, the search opens every line with the few words that lead on safely."""
        tokens = self._lexicon.tokens
        order = map(tokens.item, islice(sampler.in_random_order(expected[tokens], self._rng), _TOKENS_TRIED))
        words = filter(self._lexicon.has_letters, order)
        return list(islice((token for token in words if self._child(line, (token,), 0.0)), 1))

    def _rhymed(self, line: Line, expected: Array) -> Iterator[Line]:
        """The line with each rhyme that it has just the room for, likeliest first."""
        rules = self._starts[line.start].rules
        is_empty = not line.progress.text and not self._lexicon.needs_line_end(self._last(line))
        if not rules.must_rhyme or not (line.progress.is_whole or (is_empty and self._room(line) == 1)):
            return
        rhymes = rules.rhymes(self._room(line), alone=self._lexicon.ends_line(self._last(line)))
        gains = [float(expected[each.tokens[0]]) - _FURTHER_TOKEN * (len(each.tokens) - 1) for each in rhymes]
        for gain, rhyme in sorted(zip(gains, rhymes, strict=True), reverse=True):
            if child := self._child(line, rhyme.tokens, gain, is_rhyme=True):
                yield child

    def _child(
        self, line: Line, tokens: tuple[int, ...], gain: float, *, is_rhyme: bool = False
    ) -> Line | None:
        """With the first of `tokens`, and the others planned. None if the rules forbid it."""
        rules = self._starts[line.start].rules
        if not self._lexicon.follows(self._last(line), tokens[0], opens=not line.ids):
            return None
        progress = self._lexicon.progress((*line.ids, *tokens))
        if progress is None or (progress.ends_on_name and rules.names_a_stranger(progress.text)):
            return None
        room = rules.counts[-1] - progress.syllables
        is_closing = room == 0 and progress.is_whole
        if room < (not progress.is_whole and not is_rhyme) or (is_rhyme and not is_closing):
            return None
        if is_closing and not (is_rhyme == rules.must_rhyme and self._may_end(progress, rules)):
            return None
        log_prob = line.log_prob + min(gain, 2 * gain + (_SURPRISING_RHYME if is_rhyme else _SURPRISE))
        score = self._starts[line.start].score + log_prob - rules.cost(progress.words)
        if is_closing:
            score -= self._cost_to_rhyme(progress, rules)
        ids = (*line.ids, tokens[0])
        return Line(line.start, line.row, ids, progress, log_prob, score, tokens[1:], is_closing)

    def _finish(self, line: Line, expected: Array) -> None:
        """Keep the line as it stands, with a mark of the model's choice, if it may end here."""
        rules = self._starts[line.start].rules
        if (
            line.plan
            or line.progress.syllables not in rules.counts
            or not self._may_end(line.progress, rules)
        ):
            return
        marks = self._lexicon.closing_marks(is_last=rules.is_last)
        chances = expected[marks] - _RUN_ON * np.equal(marks, self._lexicon.line_end)
        mark = marks[int(np.argmax(chances + self._noise * self._rng.gumbel(len(marks))))]
        score = line.score + _ENDING * float(np.logaddexp.reduce(chances))
        if not line.is_closing:
            score -= self._cost_to_rhyme(line.progress, rules)
        text = line.progress.text + self._encoding.pieces[mark].strip()
        if rules.passes(text):
            progress = line.progress._replace(text=text)
            self._finished.append(line._replace(ids=(*line.ids, mark), progress=progress, score=score))

    def _chosen(self, grown: list[Line]) -> list[Line]:
        """Lines that have paid for their last word have rows of their own, or the others would take all."""
        least = max(map(self._merit, self._finished), default=-np.inf) - _HOPELESS
        grown = [line for line in grown if self._merit(line) > least]
        keys = np.array(list(map(self._merit, grown))) + self._noise * self._rng.gumbel(len(grown))
        ranked = [grown[place] for place in np.argsort(-keys).tolist()]
        closing = [line for line in ranked if line.is_closing]
        going = self._spread([line for line in ranked if not line.is_closing])
        closing = closing[: max(self._width // 3, self._width * 2 // 3 - len(going))]
        return [*closing, *going][: self._width]

    def _spread(self, ranked: list[Line]) -> list[Line]:
        """The same lines, with those past their stanza's share moved to the end."""
        seen: Counter[int] = Counter()

        def is_past_share(line: Line) -> bool:
            seen[line.start] += 1
            return seen[line.start] > _SHARE_OF_ONE_STANZA * self._width

        return sorted(ranked, key=is_past_share)

    def _may_end(self, progress: Progress, rules: LineRules) -> bool:
        return progress.is_whole and progress.text[-1].isalpha() and rules.may_end_on(progress.words[-1])

    def _cost_to_rhyme(self, progress: Progress, rules: LineRules) -> float:
        if not rules.rhymes_to_come:
            return 0.0
        chance = np.clip(self._chance_of_rhyme(progress.words[-1]), _POOR, _RICH)
        return rules.rhymes_to_come * float(np.log(_RICH / chance))

    def _merit(self, line: Line) -> float:
        return line.score + self._rate * line.progress.syllables

    def _room(self, line: Line) -> int:
        return self._starts[line.start].rules.counts[-1] - line.progress.syllables

    def _last(self, line: Line) -> int:
        return line.ids[-1] if line.ids else self._starts[line.start].last
