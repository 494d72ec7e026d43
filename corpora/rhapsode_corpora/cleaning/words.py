"""Finds given words in a text: those of `--exclude`, and the names of the other people in a chat."""

import unicodedata
from collections.abc import Callable, Iterable

import regex

from rhapsode.text.normalising import normalise
from rhapsode_corpora.cleaning.gaps import HOLE, NAME_GAP

# A letter of a script that parts its words with spaces. Korean joins its particles to a name.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Hangul}"
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = regex.compile(rf"{_LETTER}+")
_UNSPACED_NAME = regex.compile(rf"[{_UNSPACED}]{{2,}}")
_ACCENTS = regex.compile(r"[\u0300-\u036f]")
# What a name ends in as a plural, or in the cases of the Slavic languages.
_ENDING = regex.compile(r"(?<=...)(?:ovi|[eo]m|[aeiouy]{1,2}|s|[ое][ми]|[аеиоуыюя])$")
_OPENS_A_CLAUSE = regex.compile(r" \p{Ll}|\w")
# Parts of a contact's name that name nobody, and names that in small letters are everyday English words.
_FUNCTION_WORDS = "the and of from at in on to my me you it is not no new old mr mrs ms dr de la van von"
_PLACEHOLDERS = "unknown deleted account facebook instagram user"
_NO_NAMES = frozenset(f"{_FUNCTION_WORDS} {_PLACEHOLDERS}".split())
_EVERYDAY_WORDS = "will may can do so an he man love work home house hope bill mark day long good"
_ALSO_WORDS = frozenset(_EVERYDAY_WORDS.split())


def holds_any(words: Iterable[str]) -> Callable[[str], object]:
    """A test for any of these words or phrases, whole and in any letter case."""
    patterns = []
    for word in words:
        parts = normalise(word).split()
        start = f"(?<!{_LETTER})" if parts and _WORD.match(parts[0]) else ""
        end = f"(?!{_LETTER})" if parts and _WORD.match(parts[-1][-1]) else ""
        patterns.append(start + r"\s+".join(map(regex.escape, parts)) + end)
    return regex.compile("|".join(patterns), regex.IGNORECASE | regex.FULLCASE).search


def name_remover(people: Iterable[str]) -> Callable[[str], str]:
    """Puts a gap in place of each part of these people's names, however it is capitalised or accented."""
    everyone = normalise(" ".join(people))
    words = [*_WORD.findall(everyone), *_WORD.findall(regex.sub(r"\d", " ", everyone))]
    names = {_folded(word) for word in words if len(word) > 1 and not word.isdigit()} - _NO_NAMES
    stems = (names | {_ENDING.sub("", name) for name in names}) - _NO_NAMES
    unspaced = _UNSPACED_NAME.findall(everyone)

    def replacement(found: regex.Match[str]) -> str:
        word = found[0]
        folded = _folded(word)
        if word[0].isupper():
            stem = _ENDING.sub("", folded)
            is_name = folded in names or (stem != folded and stem in stems)
        else:
            is_name = folded in names and folded not in _ALSO_WORDS
        if not is_name:
            return word
        # Only a name that marks set off, as in "Thanks, Ann!", leaves a whole sentence behind.
        follows_a_word = found.string[max(0, found.start() - 2) : found.start()].strip().isalnum()
        return HOLE if follows_a_word or _OPENS_A_CLAUSE.match(found.string, found.end()) else NAME_GAP

    def remove(text: str) -> str:
        for name in unspaced:
            text = text.replace(name, HOLE)
        return _WORD.sub(replacement, text)

    return remove


def _folded(word: str) -> str:
    return (word if word.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", word))).casefold()
