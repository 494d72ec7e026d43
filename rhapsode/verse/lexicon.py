"""The words that a model may put in a stanza: those that both its corpus and the dictionary have."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rhapsode.encodings.characters import Characters
from rhapsode.encodings.words import CAPITAL, Words
from rhapsode.errors import ModelError
from rhapsode.sampling.generate import LanguageModel
from rhapsode.text.segments import fold
from rhapsode.verse.sounds import Sound, dictionary

STOPS, PAUSES = ".!?", ",;:"
# Quotes and brackets would be left open, and hyphens and dashes make a word's end a matter of opinion.
_PIECE = re.compile(f" ?[A-Za-z'’]*[{STOPS}{PAUSES}]?")
_LINE = re.compile(f"(?:[A-Za-z][A-Za-z']*[{STOPS}{PAUSES}]? )*(?:[A-Za-z][A-Za-z']*[{STOPS}{PAUSES}]?)?")
_WORD = re.compile("[A-Za-z']+")
_SAID_AS_SPELT = re.compile("[aio]|(?=.*[aeiouy])[a-z][a-z']*[a-z]")  # Not "b" or "st", which it lists too.
_COMMONEST = 200  # Tokens. In English, "the" is among them.
_ENGLISH = ("and", "of", "to", "you", "with", "that", "is", "it", "in", "my")
_A_WORD = "a"  # To stand before a word, which is then cut as it would be inside a line.
_RARER = 0.2  # A word is so much less of a likely rhyme for each further token that it takes.


class Progress(NamedTuple):
    """The syllables of a line so far."""

    finished: int  # Without the word that it breaks off in.
    whole: int | None  # With it, or None if that is not yet a word.


class Rhyme(NamedTuple):
    word: str
    syllables: int
    tokens: tuple[int, ...]


class Lexicon:
    def __init__(self, model: LanguageModel) -> None:
        if why := _why_not_verse(model):
            raise ModelError(f"{why} Make one with 'rhapsode train verse poetry --encoding subword'.")
        self._encoding, self._fingerprints = model.encoding, model.fingerprints
        self._dictionary, self._cleaning = dictionary(), model.cleaning
        allowed = np.array([bool(piece and _PIECE.fullmatch(piece)) for piece in self._encoding.pieces])
        if isinstance(self._encoding, Words):
            allowed[[CAPITAL, *self._encoding.suffix_of]] = True
        self.banned = np.flatnonzero(~allowed)  # Inside a line.
        self.sound = lru_cache(1 << 14)(self._sound)
        self._before = len(self._encoding.encode(_A_WORD))
        self._rhyming = lru_cache(1 << 10)(self._words_that_rhyme)

    def spelt(self, ids: Sequence[int]) -> str:
        return self._encoding.decode(ids).replace("’", "'")

    def progress(self, line: str) -> Progress | None:
        """None if the line holds, or is bound to hold, something that is not such a word."""
        if not _LINE.fullmatch(line):
            return None
        words = _WORD.findall(line.lower())
        last = words.pop() if line[-1:] not in f" {STOPS}{PAUSES}" else ""
        sounds = [sound for sound in map(self.sound, words) if sound]
        if len(sounds) < len(words) or (words and line[1:2].isupper()):  # Capitals open a title.
            return None
        finished = sum(sound.syllables for sound in sounds)
        if not last:
            return Progress(finished, None if line.endswith(" ") else finished)
        if sound := self.sound(last):
            return Progress(finished, finished + sound.syllables)
        may_become_one = self._dictionary.begins(last) and self._fingerprints.begins_word(last.capitalize())
        return Progress(finished, None) if may_become_one else None

    def rhymes(self, words: Sequence[str], *, alone: bool = False) -> list[Rhyme]:
        """What rhymes with these words and is none of them over again, as "sea" or "foresee" is "see".

        Its tokens are those after a space or, if it stands `alone`, those at the start of a line.
        """
        sounds = [sound for sound in map(self.sound, words) if sound]
        if not sounds[0].stresses.rstrip("0").endswith("1"):  # Whether "moonlight" rhymes is disputed.
            return []
        return [
            rhyme
            for rhyme, sound in self._rhyming(sounds[0].rhyme, alone)
            if not any(_echoes(sound, other) for other in sounds)
        ]

    def richness(self, word: str) -> float:
        """About how many common words rhyme with this one."""
        return sum(_RARER ** (len(rhyme.tokens) - 1) for rhyme in self.rhymes([word]))

    def _sound(self, word: str) -> Sound | None:
        listed = self._dictionary.listed(word) if _SAID_AS_SPELT.fullmatch(word) else None
        return listed if listed and listed.syllables and self._fingerprints.knows_word(word) else None

    def _words_that_rhyme(self, rhyme: str, alone: bool) -> list[tuple[Rhyme, Sound]]:
        found = []
        for word in self._dictionary.rhyming(rhyme):
            if (sound := self.sound(word)) and (tokens := self._tokens(word, alone)):
                found.append((Rhyme(word, sound.syllables, tokens), sound))
        return found

    def _tokens(self, word: str, alone: bool) -> tuple[int, ...]:
        """How the model writes a word; nothing if it cannot."""
        capital = self._cleaning.apply(word.capitalize())
        is_name = f" {capital}" in self._encoding.ids and f" {word}" not in self._encoding.ids
        text = capital if alone else f"{_A_WORD} {capital if is_name else word}"
        tokens = self._encoding.encode(text)[0 if alone else self._before :].tolist()
        return tuple(tokens) if all(map(self._encoding.pieces.__getitem__, tokens)) else ()


def words_of(line: str) -> list[str]:
    return _WORD.findall(fold(line))


def _echoes(one: Sound, other: Sound) -> bool:
    """Whether one word ends in the whole of the other. "eye" and "sky" rhyme all the same."""
    short, long = sorted((one.phones, other.phones), key=len)
    return short == long or (long[-len(short) :] == short and not short[0][-1].isdigit())


def can_rhyme(model: LanguageModel) -> bool:
    return not _why_not_verse(model)


def _why_not_verse(model: LanguageModel) -> str:
    """Why this model cannot write stanzas, or nothing."""
    if isinstance(model.encoding, Characters):
        return "Rhyme and syllables need a word or subword model, and this one writes letter by letter."
    common = [piece for piece in model.encoding.pieces if piece.startswith(" ")][:_COMMONEST]
    if " the" not in common or sum(map(model.fingerprints.knows_word, _ENGLISH)) < 3:
        return "Rhyme and syllables need a model of English, and this one is not."
    return ""
