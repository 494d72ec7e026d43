"""The words that a model may put in a stanza, how they sound, and the tokens that spell them."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from rhapsode.arrays import Array, Ids
from rhapsode.encodings.characters import Characters
from rhapsode.encodings.words import CAPITAL, Words
from rhapsode.errors import ModelError
from rhapsode.sampling.generate import LanguageModel
from rhapsode.text.segments import fold
from rhapsode.verse.sounds import Sound, dictionary

STOPS = ".!?"
MARKS = f"{STOPS},;:"
# Quotes and brackets would be left open, and hyphens and dashes make a word's end a matter of opinion.
_PIECE = re.compile(f" ?[A-Za-z'’]*[{MARKS}]?|\n")
_LINE = re.compile(f"(?:[A-Za-z][A-Za-z']*[{MARKS}]? )*(?:[A-Za-z][A-Za-z']*[{MARKS}]?)?")
_WORD = re.compile("[A-Za-z']+")
_SAID_AS_SPELT = re.compile("[aio]|(?=.*[aeiouy])[a-z][a-z']*[a-z]")  # Not "b" or "st", which it lists too.
_COMMONEST = 200  # Tokens. In English, "the" is among them.
_ENGLISH = ("and", "of", "to", "you", "with", "that", "is", "it", "in", "my")
_A_WORD = "a"  # To stand before a word, which is then cut as it would be inside a line.
_CANNOT_END = frozenset(
    "a an and as at but for from her his i if in its my nor o of oh or our than that the their thy to unto "  # noqa: SIM905
    "upon very we what when which while who whom whose with your he she they i'm i'll i've i'd it's "
    "could would should shall must though although because whether into every such "
    # These have two sounds, and a reader may not choose the dictionary's: "tears" would rhyme with "bears".
    "bass bow bows close lead live lives read sow tear tears use wind winds wound".split()
)


class Progress(NamedTuple):
    """A line so far."""

    text: str = ""  # As it is printed.
    words: tuple[str, ...] = ()  # Folded, and without a last one that is not yet a word.
    syllables: int = 0  # Of those.
    is_whole: bool = False  # It does not break off in a word, or just before one.
    ends_on_name: bool = False


class Rhyme(NamedTuple):
    word: str
    syllables: int
    tokens: tuple[int, ...]


class Lexicon:
    def __init__(self, model: LanguageModel) -> None:
        if why := _why_not_verse(model):
            raise ModelError(f"{why} Make one with 'rhapsode train verse poetry'.")
        self._model = model
        self._encoding = model.encoding
        self._dictionary = dictionary()
        self._before = len(self._encoding.encode(_A_WORD))
        # In verse, the model knows where a line ends. In prose it is asked only where a clause does.
        self.breaks_lines = model.corpus.kind in ("verse", "lyrics")
        self.line_end = self._encoding.ids["\n"]
        pieces = self._encoding.pieces
        allowed = np.array([bool(piece and _PIECE.fullmatch(piece)) for piece in pieces])
        if isinstance(self._encoding, Words):
            allowed[[CAPITAL, *self._encoding.suffix_of]] = True
        self.tokens = np.flatnonzero(allowed)
        self.tokens_within_words = np.array([token for token in self.tokens if pieces[token][0] != " "])
        self._sound = lru_cache(1 << 14)(self._sound_of)
        self._is_spelt = lru_cache(1 << 14)(self._is_spelt_so)
        self._rhyming = lru_cache(1 << 10)(self._words_that_rhyme)
        self.rhymes = lru_cache(1 << 10)(self._rhymes)
        self.closing_marks = lru_cache(self._closing_marks)

    def progress(self, ids: Sequence[int]) -> Progress | None:
        """None if these tokens hold, or are bound to hold, something that is not a word of a line."""
        text = self._encoding.decode(ids).replace("’", "'").removeprefix("\n").removeprefix(" ")
        if not _LINE.fullmatch(text) or text[1:2].isupper():  # Capitals open a title.
            return None
        spelt = _WORD.findall(text)
        # A token that is no text, such as a word model's capital, waits for its word.
        is_whole = bool(spelt) and text[-1] != " " and self._encoding.follows(ids[-1], self.line_end)
        if text[-1:] not in f" {MARKS}" and not self._is_spelt(spelt[-1]):
            last = spelt.pop()
            is_whole = False
            if not (self._dictionary.begins(last.lower()) and self._model.fingerprints.begins_word(last)):
                return None
        if not all(map(self._is_spelt, spelt)):
            return None
        words = tuple(map(str.lower, spelt))
        syllables = sum(len(self.stresses(word)) for word in words)
        ends_on_name = is_whole and spelt[-1][0].isupper()
        return Progress(text[:1].upper() + text[1:], words, syllables, is_whole, ends_on_name)

    def follows(self, previous: int, token: int, *, opens: bool) -> bool:
        """If it `opens` a line, the token must not be the end of a word."""
        pieces = self._encoding.pieces
        is_glued = pieces[token][0].isalpha() and pieces[previous][-1:] in MARKS
        return self._encoding.follows(previous, token) and not (opens and is_glued)

    def has_letters(self, token: int) -> bool:
        return any(map(str.isalpha, self._encoding.pieces[token]))

    def ends_line(self, token: int) -> bool:
        return self._encoding.pieces[token].endswith("\n")

    def needs_line_end(self, token: int) -> bool:
        """After a line's last token."""
        return self.breaks_lines and not self.ends_line(token)

    def stresses(self, word: str) -> str:
        sound = self._sound(word)
        return sound.stresses if sound else ""

    def rhyme_of(self, word: str) -> str:
        sound = self._sound(word)
        return sound.rhyme if sound else ""

    def can_end(self, word: str) -> bool:
        return word not in _CANNOT_END

    def can_be_rhymed(self, word: str) -> bool:
        return self.stresses(word).rstrip("0").endswith("1")  # Whether "moonlight" rhymes is disputed.

    def chances_of_rhyme(self, weights: Array) -> Callable[[str], float]:
        """For a word, the share of the tokens' `weights` that other words with its rhyme have."""
        tokens_of, ids = self._tokens_by_rhyme, self._encoding.ids
        total = float(weights.sum()) or 1.0

        def chance(word: str) -> float:
            own = weights[ids[f" {word}"]] if f" {word}" in ids else 0.0
            return float(weights[tokens_of.get(self.rhyme_of(word), [])].sum() - own) / total

        return chance

    @cached_property
    def _tokens_by_rhyme(self) -> dict[str, Ids]:
        """Those that are a whole word."""
        found: dict[str, list[int]] = {}
        for token in self.tokens.tolist():
            space, word = self._encoding.pieces[token][0], self._encoding.pieces[token][1:]
            if space == " " and self.can_be_rhymed(word) and self.can_end(word):
                found.setdefault(self.rhyme_of(word), []).append(token)
        return {rhyme: np.array(tokens) for rhyme, tokens in found.items()}

    def _closing_marks(self, *, is_last: bool) -> list[int]:
        """The tokens that may end a line. Without a stop, the pipe would take a stanza for cut off."""
        ids = self._encoding.ids
        marks = [mark + end for mark in (STOPS if is_last else MARKS) for end in ("", "\n")]
        found = [ids[mark] for mark in marks if mark in ids]
        return found + [self.line_end] * (not found or (self.breaks_lines and not is_last))

    def _rhymes(self, words: tuple[str, ...], *, alone: bool = False) -> list[Rhyme]:
        """What rhymes with these words and is none of them over again, as "sea" or "foresee" is "see".

        Its tokens are those after a space or, if it stands `alone`, those at the start of a line.
        """
        sounds = [sound for sound in map(self._sound, words) if sound]
        return [
            rhyme
            for rhyme, sound in self._rhyming(sounds[0].rhyme, alone)
            if not any(_echoes(sound, other) for other in sounds)
        ]

    def _sound_of(self, word: str) -> Sound | None:
        listed = self._dictionary.listed(word) if _SAID_AS_SPELT.fullmatch(word) else None
        is_known = self._model.fingerprints.knows_word(word) or self._base_knows(word)
        return listed if listed and listed.syllables and is_known else None

    def _is_spelt_so(self, word: str) -> bool:
        """Whether it is a word, with its capitals where the corpus has them."""
        small = word.lower()
        as_base = word in (small, small.capitalize()) and self._base_knows(small)
        return bool(self._sound(small)) and (as_base or self._model.fingerprints.begins_word(f"{word} "))

    def _base_knows(self, word: str) -> bool:
        """The dictionary is full of surnames, but a base has a token for every common word."""
        return self._model.is_pretrained and f" {word}" in self._encoding.ids

    def _words_that_rhyme(self, rhyme: str, alone: bool) -> list[tuple[Rhyme, Sound]]:
        found = []
        for word in filter(self.can_end, self._dictionary.rhyming(rhyme)):
            if (sound := self._sound(word)) and (tokens := self._tokens(word, alone)):
                found.append((Rhyme(word, sound.syllables, tokens), sound))
        return found

    def _tokens(self, word: str, alone: bool) -> tuple[int, ...]:
        """How the model writes a word; nothing if it cannot."""
        capital = self._model.cleaning.apply(word.capitalize())
        text = capital if alone else f"{_A_WORD} {word if self._is_spelt(word) else capital}"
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
