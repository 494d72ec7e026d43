"""Detects a model that is stuck repeating itself, while allowing a song's refrain."""

from collections import Counter
from itertools import groupby

import regex

from rhapsode.text.segments import Role, ends_sentence, role_of, text_start, words

_STUTTER = regex.compile(r"(\p{L}{1,3})\1{9}")
_STAMMER = regex.compile(r"(?i)\b(\p{L}++(?: \p{L}++)?) \1\b")
_SUNG_LINE = 14  # Words. A longer line is prose, as a numbered verse is, and prose has no refrains.
_LONGEST_PHRASE = 12


def is_looping(text: str) -> bool:
    prose: list[str] = []
    sung: list[tuple[str, ...]] = []
    for line in text.split("\n"):
        begin = text_start(line)
        found = words(line[begin:]) if role_of(line) is Role.TEXT else []
        if begin or len(found) > _SUNG_LINE:
            prose += found
        elif found:
            sung.append(tuple(found))
    return bool(_STUTTER.search(text)) or _prose_loops(prose) or _song_loops(sung)


def stammers(text: str) -> bool:
    """Whether a word or two come twice with no comma between. People write "had had", so it is no fault.

    Text without stops has no commas either, and there "row row row" is meant.
    """
    return ends_sentence(text) and bool(_STAMMER.search(text))


def _prose_loops(found: list[str]) -> bool:
    return _most_often(found, 4) >= 3 or _most_often(found, 8) >= 2 or _echoes(tuple(found), times=2)


def _song_loops(lines: list[tuple[str, ...]]) -> bool:
    """A line may be sung three times running, if over a third of all the lines are different."""
    if any(_echoes(line, times=3) for line in lines):
        return True
    running = max((len(list(same)) for _, same in groupby(lines)), default=0)
    return running > 3 or 0 < 3 * len(set(lines)) <= len(lines)


def _most_often(found: list[str], size: int) -> int:
    """How often the commonest phrase of this many words occurs."""
    return max(Counter(zip(*(found[at:] for at in range(size)), strict=False)).values(), default=0)


def _echoes(found: tuple[str, ...], times: int) -> bool:
    """Whether a phrase comes so many times running and fills six words: "Holy, holy, holy" does not."""
    for size in range(1, min(_LONGEST_PHRASE, len(found) // times) + 1):
        needed, streak = max(size * times, 6) - size, 0
        for word, earlier in zip(found[size:], found, strict=False):
            streak = streak + 1 if word == earlier else 0
            if streak >= needed:
                return True
    return False
