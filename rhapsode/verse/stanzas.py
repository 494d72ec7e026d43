"""Stanzas in a given rhyme scheme and length of line, from any English word or subword model."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rhapsode.encodings.words import with_capitals
from rhapsode.errors import ModelError
from rhapsode.network.network import State, prefilled
from rhapsode.parallel import one_blas_thread
from rhapsode.sampling.form import Form
from rhapsode.sampling.generate import LanguageModel
from rhapsode.sampling.options import SamplingOptions
from rhapsode.sampling.rng import Rng
from rhapsode.verse.lexicon import Lexicon, words_of
from rhapsode.verse.lines import Line, LineSearch

_STANZA_BREAK = ".\n\n"  # What a model reads before a stanza. At the start of a poem it would write a title.
_COLDEST, _HOTTEST = 0.3, 2.0  # A search needs openings that differ, and that are mostly words.
_WARMING = 0.15  # After each failure.
_TRIES_A_LINE, _TRIES_A_STANZA = 3, 8
_SHORTLIST = 6  # Lines whose last words are looked up for how many rhymes they leave.
_RICH = 6.0  # Rhymes enough for each line that needs one.
# Nats against a line, for each of these faults.
_REPEATED_WORD, _OFF_BEAT, _USED_BEFORE = 1.5, 1.0, 3.0
_CANNOT_END = frozenset(
    "a an and as at but for from her his i if in its my nor o of oh or our than that the their thy to unto "  # noqa: SIM905
    "upon very we what when which while who whom whose with your "
    # These have two sounds, and a reader may not choose the dictionary's: "tears" would rhyme with "bears".
    "bass bow bows close lead live lives read sow tear tears use wind winds wound".split()
)


class _Verse(NamedTuple):
    text: str
    letter: str
    syllables: int

    @property
    def last_word(self) -> str:
        return words_of(self.text)[-1]


def generate_stanzas(
    model: LanguageModel, prompts: Sequence[str], form: Form, options: SamplingOptions
) -> list[str]:
    """A different stanza after each prompt. It opens with a line end if the prompt lacks one."""
    lines = LineSearch(model, Lexicon(model), options.top_p, Rng(options.seed if options.temperature else 0))
    search = _StanzaSearch(lines, form, min(max(options.temperature, _COLDEST), _HOTTEST))
    with one_blas_thread():
        return [("\n" if each[-1:] not in ("", "\n") else "") + search.stanza(each) for each in prompts]


@dataclass(frozen=True)
class _StanzaSearch:
    search: LineSearch
    form: Form
    temperature: float
    written: set[str] = field(default_factory=set)  # Stanzas and their lines.

    def stanza(self, prompt: str) -> str:
        model = self.search.model
        before = prompt.rstrip() + "\n" if prompt.strip() else _STANZA_BREAK
        state = prefilled(model.network, [model.encode_prompt(before).ids[:-1]])
        for failures in range(_TRIES_A_STANZA):
            lines = [verse.text for verse in self._attempt(state, self.temperature + _WARMING * failures)]
            text = "\n".join(lines)
            if lines and text not in self.written and not model.fingerprints.copied(text):
                self.written.update([text, *lines])
                return with_capitals(text) if model.cleaning.lower_case else text
        raise ModelError(
            "The model found no new stanza of that form. Ask for fewer stanzas or an easier form, "
            "or train it on more verse."
        )

    def _attempt(self, state: State, temperature: float) -> list[_Verse]:
        """Nothing if it comes to a line that cannot be written."""
        verses: list[_Verse] = []
        state = state.fork([0])
        for letter in self.form.scheme:
            tries = (self._line(state, verses, temperature + _WARMING * n) for n in range(_TRIES_A_LINE))
            if not (line := next(filter(None, tries), None)):
                return []
            verses.append(_Verse(self._text(line), letter, line.syllables))
            state.prefill([(line.ids[-1], *line.ids[:-1])])  # The line end before it, but not its own.
        return verses

    def _line(self, state: State, verses: list[_Verse], temperature: float) -> Line | None:
        letter, *later = list(self.form.scheme[len(verses) :])
        partners = [verse for verse in verses if verse.letter == letter]
        counts = self.form.counts(len(verses), partners[0].syllables if partners else None)
        rhymes = None
        if partners:
            rhymes = self.search.lexicon.rhymes([each.last_word for each in partners], alone=counts[0] == 1)
            rhymes = [rhyme for rhyme in rhymes if rhyme.syllables < max(counts[0], 2)]
        lines = self.search.candidates(state, counts, rhymes, temperature, is_last=not later)
        noise = self.search.rng.gumbel(len(lines)) * temperature / 2
        scores = [
            line.weight + each - self._penalty(line, verses) for line, each in zip(lines, noise, strict=True)
        ]
        needed = 0 if partners else later.count(letter)
        shortlist: list[tuple[float, int]] = []
        for place in np.argsort(scores)[::-1].tolist():
            if self._may_follow(lines[place], verses, letter, needed):
                shortlist.append((scores[place] + self._rhyme_bonus(lines[place], needed), place))
            if len(shortlist) == (_SHORTLIST if needed else 1):
                break
        return lines[max(shortlist)[1]] if shortlist else None

    def _may_follow(self, line: Line, verses: list[_Verse], letter: str, needed: int) -> bool:
        """`needed` lines are still to rhyme with it."""
        lexicon, text = self.search.lexicon, self._text(line)
        last = words_of(text)[-1]
        others = {self._rhyme(verse.last_word) for verse in verses if verse.letter != letter}
        if last in _CANNOT_END or self._rhyme(last) in others:
            return False
        if needed and sum(each.word not in _CANNOT_END for each in lexicon.rhymes([last])) < needed:
            return False
        so_far = "".join(f"{verse.text}\n" for verse in verses)
        return self.search.model.fingerprints.first_leak(f"{so_far}{text}\n", len(so_far)) is None

    def _rhyme_bonus(self, line: Line, needed: int) -> float:
        """A word with many rhymes leaves the later lines free to make sense."""
        if not needed:
            return 0.0
        richness = self.search.lexicon.richness(words_of(self._text(line))[-1])
        return needed * math.log(min(richness, _RICH * needed))

    def _penalty(self, line: Line, verses: list[_Verse]) -> float:
        text = self._text(line)
        words = words_of(text)
        earlier = [words_of(verse.text) for verse in verses]
        # Small words may come again in another line, though not to open two lines running.
        counts = Counter(words) + Counter({word for each in earlier for word in each if len(word) > 3})
        opens_alike = bool(earlier) and earlier[-1][0] == words[0]
        repeats = sum(counts[word] - 1 for word in set(words)) + opens_alike
        return (
            _REPEATED_WORD * repeats
            + _OFF_BEAT * self._off_beats(words)
            + _USED_BEFORE * (text in self.written)
        )

    def _off_beats(self, words: list[str]) -> int:
        """Long words whose stress falls between the beats, which alternate back from the line's last."""
        stresses = [sound.stresses for sound in map(self.search.lexicon.sound, words) if sound]
        last = stresses.pop().rstrip("0")
        marks = "".join(each if len(each) > 1 else "0" for each in stresses) + last
        return marks[-2::-2].count("1")

    def _rhyme(self, word: str) -> str:
        sound = self.search.lexicon.sound(word)
        return sound.rhyme if sound else ""

    def _text(self, line: Line) -> str:
        return self.search.lexicon.spelt(line.ids[:-1])
