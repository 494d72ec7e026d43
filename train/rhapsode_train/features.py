"""The five numbers of a character: vowel, consonant, numeral, other, and upper case."""

import unicodedata
from bisect import bisect
from collections.abc import Sequence

import numpy as np

from rhapsode.arrays import Array

VOWEL, CONSONANT, NUMERAL, OTHER, UPPER = range(5)
# Without their accents. The last few of Latin and Cyrillic have none to take off.
_VOWELS = frozenset("aeiouy" + "æœøıəɛɔɨʉ" + "αεηιουω" + "аеиоуыэюя" + "єіәөүұѣѵѫѧ")


def class_of(character: str) -> int:
    if character.isnumeric():
        return NUMERAL
    if not character.isalpha():
        return OTHER
    small = character.lower()
    # Cyrillic short i and short u are built on vowels, but are consonants.
    is_vowel = small not in "йў" and unicodedata.normalize("NFD", small)[0] in _VOWELS
    return VOWEL if is_vowel else CONSONANT


def table(alphabet: Sequence[str], earlier: Array | None = None) -> Array:
    """(characters, 5). The unknown character, which is the empty string, is all zeros.

    `earlier` is the table of a model that knew the start of this alphabet. That model depends on its
    numbers, so they stay, and the new characters go in between.
    """
    known = 0 if earlier is None else len(earlier)
    numbers = np.zeros((len(alphabet), 5), np.float32)
    if earlier is not None:
        numbers[:known] = earlier
    for column in (VOWEL, CONSONANT, NUMERAL, OTHER):
        members = {
            row: each.lower() for row, each in enumerate(alphabet) if each and class_of(each) == column
        }
        fixed = {small: float(numbers[row, column]) for row, small in members.items() if row < known}
        values = _spread(sorted(set(members.values())), fixed)
        for row, small in members.items():
            numbers[row, column], numbers[row, UPPER] = values[small], alphabet[row] != small
    return numbers


def _spread(ranked: list[str], fixed: dict[str, float]) -> dict[str, float]:
    """(1 + rank) / size for each, or else even steps between the values that are fixed already."""
    if not fixed:
        return {small: (1 + rank) / len(ranked) for rank, small in enumerate(ranked)}
    anchors = sorted(fixed, key=fixed.__getitem__)
    ends = [0.0, *(fixed[small] for small in anchors), fixed[anchors[-1]] + 1]
    gaps: dict[int, list[str]] = {}
    for small in ranked:
        if small not in fixed:
            gaps.setdefault(bisect(anchors, small), []).append(small)
    values = dict(fixed)
    for gap, newcomers in gaps.items():
        steps = np.linspace(ends[gap], ends[gap + 1], len(newcomers) + 2)[1:-1]
        values.update(zip(newcomers, steps.tolist(), strict=True))
    return values
