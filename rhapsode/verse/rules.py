"""What the next line of a stanza must be, and what counts against it. Costs are in nats."""

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

from rhapsode.sampling.form import Form
from rhapsode.sampling.generate import LanguageModel
from rhapsode.text.ngrams import NgramCounts
from rhapsode.verse.lexicon import Lexicon, Rhyme, words_of

# A search for likely text finds repeated text, since what has been said once is likelier the next time.
_REPEATED_WORD = 3.0
_REPEATED_SMALL_WORD = 0.7
_REPEATED_PAIR = 2.5
_SAME_OPENING = 1.5
_OFF_BEAT = 1.5
_FURTHER_SYLLABLE = 1.2  # Long words are the cheapest way to fill a line, and make it prose.
# Unless it is held to the corpus's words and phrases, a base drifts to the English that it first learnt.
_NEW_PAIR = 1.0
_RARE = 3e-5  # Of the corpus's words. A rarer one costs the logarithm of how much rarer.
_COMMON = 2e-3  # A commoner one is likely anywhere, and says little.
_DULLNESS = 0.25  # For each nat of that.
_SMALL = 3  # Letters.
_NEVER_STRESSED = frozenset(("a", "an", "the"))


class Verse(NamedTuple):
    """A finished line."""

    text: str
    syllables: int

    @property
    def last_word(self) -> str:
        return words_of(self.text)[-1]


class LineRules:
    """For the line that follows `verses`."""

    def __init__(self, model: LanguageModel, lexicon: Lexicon, form: Form, verses: Sequence[Verse]) -> None:
        self._model = model
        self._lexicon = lexicon
        ngrams = model.fingerprints.ngrams if model.is_pretrained else None
        self._diction_cost = cache(partial(_diction_cost, ngrams)) if ngrams else None
        letter, *later = list(form.scheme[len(verses) :])
        lettered = list(zip(form.scheme, verses, strict=False))
        partners = [verse for own, verse in lettered if own == letter]
        self._partner_words = tuple(verse.last_word for verse in partners)
        self._other_rhymes = {lexicon.rhyme_of(verse.last_word) for own, verse in lettered if own != letter}
        self._before = "".join(f"{verse.text}\n" for verse in verses)
        earlier = [words_of(verse.text) for verse in verses]
        self._words = {word for line in earlier for word in line}
        self._pairs = {pair for line in earlier for pair in pairwise(line)}
        self._openings = [line[0] for line in earlier]
        self.counts = form.counts(len(verses), partners[0].syllables if partners else None)
        self.must_rhyme = bool(partners)
        self.rhymes_to_come = 0 if partners else later.count(letter)
        self.is_last = not later

    def rhymes(self, syllables: int, *, alone: bool) -> list[Rhyme]:
        """The words of this length that may end a line that must rhyme."""
        found = self._lexicon.rhymes(self._partner_words, alone=alone)
        return [rhyme for rhyme in found if rhyme.syllables == syllables]

    def may_end_on(self, word: str) -> bool:
        lexicon = self._lexicon
        if not lexicon.can_end(word) or lexicon.rhyme_of(word) in self._other_rhymes:
            return False
        return not self.rhymes_to_come or lexicon.can_be_rhymed(word)

    def names_a_stranger(self, text: str) -> bool:
        return self._model.rules.objects(self._before, text)

    def passes(self, text: str) -> bool:
        """The slower checks, for a finished line."""
        if self.rhymes_to_come and len(self._lexicon.rhymes((words_of(text)[-1],))) < self.rhymes_to_come:
            return False
        leak = self._model.fingerprints.first_leak(f"{self._before}{text}\n", len(self._before))
        return leak is None and not self._model.rules.objects(self._before, f"{text}\n")

    def cost(self, words: Sequence[str]) -> float:
        """Of a line's whole words so far."""
        if not words:
            return 0.0
        cost = _SAME_OPENING * self._openings.count(words[0]) + _OFF_BEAT * self._off_beats(words)
        for place, word in enumerate(words):
            if self._diction_cost:
                cost += self._diction_cost(words[place - 1] if place else "", word)
            cost += _FURTHER_SYLLABLE * (len(self._lexicon.stresses(word)) - 1)
            if word in self._words or word in words[:place]:
                cost += _REPEATED_WORD if len(word) > _SMALL else _REPEATED_SMALL_WORD
        pairs = list(pairwise(words))
        return cost + _REPEATED_PAIR * (len(pairs) - len(set(pairs) - self._pairs))

    def _off_beats(self, words: Sequence[str]) -> int:
        """Beats alternate back from the last syllable. Most words of one syllable can stand on or off one."""
        left = self.counts[-1]
        count = 0
        for word in words:
            stresses = self._lexicon.stresses(word)
            if len(stresses) > 1 and "1" in stresses:
                count += (left - stresses.index("1")) % 2 == 0
            elif word in _NEVER_STRESSED:
                count += left % 2
            left -= len(stresses)
        return count


def _diction_cost(ngrams: NgramCounts, before: str, word: str) -> float:
    is_new = bool(before) and not ngrams.run(before, word)
    share = (ngrams.run(word) + 1) / ngrams.run()
    dullness = math.log(max(share, _RARE) / _COMMON)
    return _NEW_PAIR * is_new + math.log(max(_RARE / share, 1)) + _DULLNESS * dullness
