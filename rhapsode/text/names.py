"""The names in a text: its capitalised words, pairs of them, and its hashtags."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from rhapsode.text.segments import WORD, fold

_SEVERAL = 3  # Documents, or lines of a corpus that is one long text.
_TAGGED_WORD = regex.compile(rf"(?<!\w)#?(?:{WORD.pattern})", regex.V1)
_OPENS_SENTENCE = regex.compile(r"(?r)(?:^|(?<!\b(?:Mr|Mrs|Ms|Dr|St|Prof))[\n.!?…:\"“‘(*)]|\p{So})[\W_]*")
_CLITIC = regex.compile("'(?:s|m|d|ll|re|ve)$")


class Name(NamedTuple):
    key: str  # Folded, and without "'s".
    is_certain: bool  # A capital that opens a sentence may only be that.


def names_in(text: str, start: int = 0) -> Iterator[Name]:
    """Those that end after `start`."""
    before, before_end = "", 0
    for found in _TAGGED_WORD.finditer(text):
        word, key = found[0], _CLITIC.sub("", fold(found[0]))
        if key == "i" or (word[0] != "#" and word == word.lower()):
            before = ""
            continue
        opens = word[0] != "#" and bool(_OPENS_SENTENCE.match(text, 0, found.start()))
        if found.end() > start:
            yield Name(key, not opens)
            if before and text[before_end : found.start()] == " " and word[0] != "#":
                yield Name(f"{before} {key}", True)
        before, before_end = key if word[0] != "#" else "", found.end()


def common_names(documents: Sequence[str]) -> set[str]:
    """What a text may capitalise: the names that several documents have, and the words that are no names.

    The second kind, which are those written small somewhere, have a space before them.
    """
    units = documents if len(documents) >= 20 else [line for each in documents for line in each.split("\n")]
    counts: Counter[str] = Counter()
    small: set[str] = set()
    for unit in units:
        counts.update({name.key for name in names_in(unit)})
        small.update(unit.split())
    words = {_CLITIC.sub("", fold(word)) for chunk in small for word in WORD.findall(chunk) if word.islower()}
    return {key for key, count in counts.items() if count >= _SEVERAL} | {f" {word}" for word in words}
