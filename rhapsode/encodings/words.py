"""One token a word or punctuation mark. A text comes back exactly, but for the words that are unknown.

A word's piece opens with a space, which is dropped after a line end, an opening bracket or a hyphen. A word
too rare for a token of its own may still be a commoner one with a capital or a suffix.
"""

import math
import re
import sys
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import regex

from rhapsode.arrays import Ids
from rhapsode.encodings import suffixes
from rhapsode.encodings.base import BOUNDARY_ID, Encoding
from rhapsode.text.normalising import BOUNDARY
from rhapsode.text.segments import UNSPACED, WORD

_OWN = [BOUNDARY, "", "\n", " ", "<title>", "<no space>", "<capital>", "<capitals>"]
UNKNOWN, NEWLINE, SPACE, TITLE, NO_SPACE, CAPITAL, CAPITALS = range(1, len(_OWN))
_WHOLE_SHARE = 8  # One part in this many of the vocabulary goes to the commonest words just as they stand.

_TITLE_MARK = "\x01"  # Normalised text has no control characters.
_TITLED = re.compile(f"(?:^|(?<={BOUNDARY}))(?=[^\n{BOUNDARY}]{{1,80}}\n\n)")
_CHUNK = re.compile(f" ?[^ \n{BOUNDARY}{_TITLE_MARK}]+|.", re.DOTALL)
_LEXEME = regex.compile(rf"( ?)({WORD.pattern}|-+|\.+|\X)", regex.V1)
_TIGHT = re.compile(r""" [(\[{"'“‘„‚«¿¡#@$£*_]|-+|[—–/]""")  # Marks that the next word follows closely.
_OPENING = regex.compile(rf"(?:^|[\n{BOUNDARY}]|[.?!]['\"’”)]* )['\"‘“„(]*\K\p{{Ll}}")
_LONE_CAPITAL = regex.compile(r"(?<![\w'’])(?:i(?!\w)|o(?![\w'’]))")


@dataclass(frozen=True)
class Words(Encoding):
    forms: dict[str, dict[str, str]]  # The corpus's own spellings: forms["ing"]["run"] is "running".
    letters: dict[str, int]  # How often each character occurs in unknown words; "" counts their ends.
    restores_capitals: bool = False  # For a model whose corpus was put in small letters.
    joins_plainly: ClassVar[bool] = False

    @classmethod
    def learn(cls, text: str, size: int) -> Self:
        counts = _count(text)
        learnt = cls(_OWN, {}, {})._grown(counts, size - len(_OWN))
        unknown = [piece for piece in counts if not learnt._tokens(piece)]
        # A small corpus has next to no unknown words, so there all its words show how one is spelt.
        spelt = [piece.lstrip(" ") for piece in (unknown if len(unknown) > 100 else counts)]
        return replace(learnt, letters={**Counter("".join(spelt)), "": len(spelt) + 1})

    def extended(self, text: str) -> Self:
        """Grown by a quarter at most, with the commonest words of `text` that it cannot write."""
        new = {piece: count for piece, count in _count(text).items() if count > 1 and not self._tokens(piece)}
        return self._grown(new, len(self.pieces) // 4)

    def encode(self, text: str) -> Ids:
        ids = array("i")
        for tokens, _ in self._read(text):
            ids.extend(tokens)
        return np.asarray(ids, np.int32)

    def decode(self, ids: Sequence[int]) -> str:
        parts: list[str] = []
        previous, in_title = BOUNDARY_ID, False
        case = worn = 0  # The case token that waits for its word, and that of the last word.
        for token in ids:
            piece = self.pieces[token]
            if token in (CAPITAL, CAPITALS):
                case = token
                continue
            in_title = token == TITLE or (in_title and token != NEWLINE)
            if token in self.suffix_of:
                if word := self.joined(previous, token):
                    parts[-1] = self._cased(word, parts[-1].startswith(" "), worn)
            elif token not in (TITLE, NO_SPACE):
                worn = CAPITAL if in_title and self.restores_capitals else case
                spaced = token == SPACE or (piece.startswith(" ") and previous not in self._tight)
                parts.append(self._cased(piece.lstrip(" "), spaced, worn))
            previous, case = token, 0
        text = "".join(parts)
        return with_capitals(text, english=" the" in self.ids) if self.restores_capitals else text

    def follows(self, previous: int, token: int, *, after_prompt: bool = False) -> bool:
        if previous in (CAPITAL, CAPITALS):
            return self.pieces[token][1:2].islower() and self.pieces[token][0] == " "
        if token in self.suffix_of:
            return not after_prompt and bool(self.joined(previous, token))
        if token == TITLE:
            return previous == BOUNDARY_ID
        if token == NO_SPACE:  # It would run two words into one that the corpus does not have.
            return previous not in self._tight and not _is_word(self.pieces[previous].lstrip(" ="))
        if previous == SPACE:
            return token not in (SPACE, NEWLINE, BOUNDARY_ID)
        return True

    def joined(self, stem: int, suffix: int) -> str:
        """The word that these two tokens make, or nothing if the corpus has no such word."""
        before, _, word = self.pieces[stem].partition(" ")
        return "" if before else self.forms[self.suffix_of[suffix]].get(word, "")

    def spelling_bits(self, text: str) -> float:
        """A bit for the space before each unknown word, then its letters and its end by their frequency."""
        total = sum(self.letters.values()) + 1  # The one more is the escape to any other character.
        unseen = 1 / (sys.maxunicode + 1)
        return sum(
            1 + sum(math.log2(total / self.letters.get(letter, unseen)) for letter in [*word, ""])
            for _, unknown in self._read(text)
            for word in unknown
        )

    def unreadable(self, text: str) -> list[str]:
        return list(dict.fromkeys(word for _, unknown in self._read(text) for word in unknown))

    @cached_property
    def suffix_of(self) -> dict[int, str]:
        return {self.ids[f"={suffix}"]: suffix for suffix in self.forms}

    @cached_property
    def _tight(self) -> set[int]:
        marks = (token for token, piece in enumerate(self.pieces) if _TIGHT.fullmatch(piece))
        return {BOUNDARY_ID, NEWLINE, SPACE, TITLE, NO_SPACE, *marks}

    @cached_property
    def _written(self) -> dict[str, tuple[int, ...]]:
        """The tokens of each piece, and of each word that has a suffix."""
        split = {
            f" {word}": (self.ids[f" {stem}"], token)
            for token, suffix in self.suffix_of.items()
            for stem, word in self.forms[suffix].items()
        }
        return split | {piece: (token,) for piece, token in self.ids.items()}

    @staticmethod
    def _cased(word: str, spaced: bool, case: int) -> str:
        return " " * spaced + (word.upper() if case == CAPITALS else _capital(word) if case else word)

    def _tokens(self, piece: str) -> tuple[int, ...]:
        """Nothing if the piece is unknown."""
        if piece in self._written:
            return self._written[piece]
        case, small = _case_of(piece)
        return (case, *self._written[small]) if case and small in self._written else ()

    def _read(self, text: str) -> Iterator[tuple[list[int], list[str]]]:
        """For each run of text between spaces, its tokens and its unknown words."""
        known: dict[tuple[str, bool], tuple[list[int], list[str]]] = {}
        tight = True
        for found in _CHUNK.finditer(_TITLED.sub(_TITLE_MARK, text)):
            key = (found[0], tight)
            if (read := known.get(key)) is None:
                read = known[key] = self._read_chunk(*key)
            tight = read[0][-1] in self._tight
            yield read

    def _read_chunk(self, chunk: str, tight: bool) -> tuple[list[int], list[str]]:
        if chunk in (BOUNDARY, "\n", " ", _TITLE_MARK):
            return [self.ids.get(chunk, TITLE)], []
        ids, unknown = [], []
        for gap, lexeme in _LEXEME.findall(chunk):
            piece = _piece(lexeme, bool(gap) or tight)
            tokens = self._tokens(piece)
            if not tokens:
                unknown.append(lexeme)
            elif bool(gap) != (piece.startswith(" ") and not tight):
                ids.append(SPACE if gap else NO_SPACE)
            ids += tokens or [UNKNOWN]
            tight = ids[-1] in self._tight
        return ids, unknown

    def _grown(self, counts: Mapping[str, int], room: int) -> Self:
        """With up to `room` more tokens: those that the pieces so counted need most often."""
        whole = {piece for piece, _ in Counter(counts).most_common(room // _WHOLE_SHARE)}
        folded: Counter[str] = Counter()
        for piece, count in counts.items():
            small = _case_of(piece)[1]
            folded[small if small in counts and piece not in whole else piece] += count
        splits = _splits(folded, whole)
        needs: Counter[str] = Counter()
        for piece, count in folded.items():
            stem, suffix = splits.get(piece, ("", ""))
            for each in (f" {stem}", f"={suffix}") if stem else (piece,):
                needs[each] += count
        new = [piece for piece, _ in needs.most_common() if piece not in self.ids][:room]
        known, forms = {*self.pieces, *new}, {suffix: dict(each) for suffix, each in self.forms.items()}
        forms |= {piece[1:]: {} for piece in new if piece[0] == "=" and piece[1:] in suffixes.SUFFIXES}
        for piece, (stem, suffix) in splits.items():
            if f" {stem}" in known and suffix in forms:
                forms[suffix].setdefault(stem, piece[1:])
        return replace(self, pieces=[*self.pieces, *new], forms=forms)


def with_capitals(text: str, *, english: bool = True) -> str:
    """Text in small letters, with a capital to each line and sentence, and to "I" and "O"."""
    text = _OPENING.sub(lambda found: _capital(found[0]), text)
    return _LONE_CAPITAL.sub(lambda found: found[0].upper(), text) if english else text


def _count(text: str) -> Counter[str]:
    """How often the text has each piece, before any is split."""
    counts: Counter[str] = Counter()
    for chunk, count in Counter(found[0] for found in _CHUNK.finditer(text)).items():
        tight = True
        for _, lexeme in _LEXEME.findall(chunk.strip(f" \n{BOUNDARY}")):
            piece = _piece(lexeme, tight)
            counts[piece] += count
            tight = bool(_TIGHT.fullmatch(piece))
    return counts


def _splits(counts: Counter[str], whole: set[str]) -> dict[str, tuple[str, str]]:
    """The stem and suffix of each piece that has them. Of two spellings, the commoner gets the pair."""
    words = {piece[1:]: count for piece, count in counts.most_common() if piece.startswith(" ")}
    taken: dict[tuple[str, str], str] = {}
    for word in words:
        if f" {word}" not in whole and (pair := suffixes.split(word, words)):
            taken.setdefault(pair, f" {word}")
    return {piece: pair for pair, piece in taken.items()}


def _piece(lexeme: str, spaced: bool) -> str:
    """A mark differs by whether it stands apart, as an opening quote does. A Chinese character never does."""
    return " " + lexeme if _is_word(lexeme) or (spaced and not UNSPACED.match(lexeme)) else lexeme


def _is_word(lexeme: str) -> bool:
    return lexeme[:1].isalnum() and not UNSPACED.match(lexeme)


def _capital(word: str) -> str:
    return word[:1].upper() + word[1:]


def _case_of(piece: str) -> tuple[int, str]:
    """The token that makes this piece from its small letters, and those; or else 0 and the piece itself."""
    small = piece.lower()
    if small != piece and piece[1:] == _capital(small[1:]):
        return CAPITAL, small
    return (CAPITALS, small) if small != piece == small.upper() else (0, piece)
