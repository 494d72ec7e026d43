"""Finds listed words in a text as whole words, seen through case, accents and spacing."""

import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import regex

from rhapsode.text.segments import words

# Accents and invisible characters. The vowel signs of Indic scripts are letters of the word, and stay.
_IGNORED = regex.compile(r"[\u0300-\u036f\ufe0f\p{Cf}]")
_STROKED = str.maketrans("łøđħı’'", "lodhi  ")
_INSIDE_WORD = regex.compile(r"(?<=\p{L})[-.*_·](?=\p{L})")
_SPELT_OUT = regex.compile(r"(?: \S(?= )){2,}")


class FoldedText(NamedTuple):
    """A text, folded once to be searched for any number of word lists."""

    folded: str
    spaced: str  # Its words with a space either side, and again with "b-ad" read as one word if it has such.
    spelt: str  # What single letters in a row spell.

    @classmethod
    def of(cls, text: str) -> Self:
        folded = _fold(text)
        spaced = "\n".join(map(_spaced, {folded, _INSIDE_WORD.sub("", folded)}))
        return cls(folded, spaced, " ".join(run.replace(" ", "") for run in _SPELT_OUT.findall(spaced)))


class WordList:
    """Words and phrases. A final * stands for any ending."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._phrases: list[str] = []
        self._signs: list[str] = []  # Entries with no word in them, such as emoji.
        for entry in filter(None, (_fold(entry).strip() for entry in entries)):
            phrase = f" {entry} " if entry.isascii() and entry.isalpha() else _spaced(entry)
            if phrase.isspace():
                self._signs.append(entry)
            else:
                self._phrases.append(phrase.rstrip() if entry.endswith("*") else phrase)
        self._squeezed = [phrase.replace(" ", "") for phrase in self._phrases]

    def find(self, folded_text: FoldedText) -> str | None:
        """A listed word or phrase that the text holds, folded."""
        spaced = folded_text.spaced
        if phrase := next(filter(spaced.__contains__, self._phrases), None):
            start = spaced.index(phrase)
            return spaced[start : spaced.index(" ", start + len(phrase.rstrip()))].strip()
        if sign := next(filter(folded_text.folded.__contains__, self._signs), None):
            return sign
        return (
            next(filter(folded_text.spelt.__contains__, self._squeezed), None) if folded_text.spelt else None
        )


@cache
def built_in(name: str) -> WordList:
    """One of the lists in wordlists/, in every language that it has. wordlists/README.md has the format."""
    entries = []
    for path in sorted((Path(__file__).parent / "wordlists").glob(f"{name}.*.txt")):
        for entry in regex.sub("#.*", "", path.read_text(encoding="utf-8")).replace("\n", ",").split(","):
            stem, *endings = entry.strip().split("/")
            entries += [stem.removesuffix("-") + ending for ending in endings]
            if not stem.endswith("-"):
                entries.append(stem)
    return WordList(entries)


def _fold(text: str) -> str:
    if not text.isascii():
        text = _IGNORED.sub("", unicodedata.normalize("NFKD", text))
    return text.casefold().translate(_STROKED)


def _spaced(folded: str) -> str:
    return f" {' '.join(words(folded))} "
