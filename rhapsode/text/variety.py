"""Remembers how posts opened and what they said, since the safest post is the same every time."""

import math
from collections import Counter
from collections.abc import Iterable

from rhapsode.text.segments import spoken_words

_OPENING = 3  # Words.
_PHRASE = 4

_Words = tuple[str, ...]


class Variety:
    def __init__(self, prompt: str = "", posts: Iterable[str] = ()) -> None:
        """What the prompt says is the owner's choice, so it is not counted."""
        self._skipped = len(spoken_words(prompt))
        self._openings: Counter[_Words] = Counter()
        self._phrases: Counter[_Words] = Counter()
        for post in posts:
            self.add(post)

    def add(self, post: str) -> None:
        opening, phrases = self._parts(post)
        self._openings[opening] += 1
        self._phrases.update(phrases)

    def term(self, post: str) -> float:
        """What to add to a post's score: at most 0, and it only falls as posts are added."""
        opening, phrases = self._parts(post)
        worn = math.fsum(math.log1p(self._phrases[phrase]) for phrase in phrases) / max(len(phrases), 1)
        return self._term_of(opening) - 5 * worn

    def opening_term(self, beginning: str) -> float:
        """The part of `term` that a post's first words settle."""
        return self._term_of(tuple(self._words(beginning)[:_OPENING])) if self._openings else 0.0

    def _term_of(self, opening: _Words) -> float:
        return -6 * math.log1p(self._openings[opening])

    def _words(self, post: str) -> list[str]:
        return spoken_words(post)[self._skipped :]

    def _parts(self, post: str) -> tuple[_Words, set[_Words]]:
        found = self._words(post)
        return tuple(found[:_OPENING]), set(zip(*(found[at:] for at in range(_PHRASE)), strict=False))
