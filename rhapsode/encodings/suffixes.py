"""Which words of a corpus are another of its words with an English suffix."""

import re
from collections.abc import Iterator, Mapping

SUFFIXES = ("s", "ed", "ing", "er", "est", "eth", "ly", "ness", "less", "ful", "'s", "’s", "'d", "’d")

_SHORT_STEMS = ("be", "do", "go")
_DOUBLES = re.compile("[^aeiouy]*[aeiou][^aeiouwxy]")  # "hop" makes "hopping", so "hoping" is not its.
_TAKES_ES = ("s", "x", "z", "ch", "sh", "o")


def split(word: str, counts: Mapping[str, int]) -> tuple[str, str] | None:
    """The likeliest stem and suffix. A stem far rarer than the word is chance, as "moth" is in "mother"."""
    found = [
        (counts[stem], stem, suffix)
        for suffix in SUFFIXES
        if word.endswith(suffix)
        for stem in _stems(word.removesuffix(suffix), suffix)
        if (len(stem) > 2 or stem in _SHORT_STEMS) and 3 * counts.get(stem, 0) >= counts[word]
    ]
    return max(found)[1:] if found else None


def _stems(base: str, suffix: str) -> Iterator[str]:
    """What `base` may have been before the suffix changed its spelling."""
    if suffix == "s":
        yield from _singulars(base)
        return
    opens_with_vowel = suffix[0] in "ei"
    if not (opens_with_vowel and _DOUBLES.fullmatch(base)):
        yield base
    if opens_with_vowel or suffix[1:] == "d":
        if re.search("[aeiouy]", base):  # "thing" is not "the", nor "shed" "she".
            yield base + "e"
        if base[-2:-1] == base[-1:]:
            yield base[:-1]
    if base.endswith("i"):
        yield base[:-1] + "y"
    if base.endswith("y") and suffix == "ing":
        yield base[:-1] + "ie"


def _singulars(base: str) -> Iterator[str]:
    if not base.endswith(("s", "'", "’")):
        yield base
    if base.endswith("e") and base[:-1].endswith(_TAKES_ES):
        yield base[:-1]
    if base.endswith("ie"):
        yield base[:-2] + "y"
    if base.endswith("ve"):
        yield from (base[:-2] + "f", base[:-2] + "fe")
