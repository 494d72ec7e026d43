"""Remembers how posts opened and what they said, since the safest post is the same every time."""

import math
from collections import Counter
from collections.abc import Iterable

from rhapsode.text.segments import spoken_words

_OPENING = 3  # Words.
_PHRASE = 4
_CLOSING = 2

_Words = tuple[str, ...]


class Variety:
    def __init__(self, prompt: str = "", posts: Iterable[str] = (), *, counts_closings: bool = False) -> None:
        """What the prompt says is the owner's choice, so it is not counted.

        Posts that are ranked by likelihood need `counts_closings`, or most end alike: "and so to bed".
        """
        self._skipped = len(spoken_words(prompt))
        self._counts_closings = counts_closings
        self._openings: Counter[_Words] = Counter()
        self._phrases: Counter[_Words] = Counter()
        self._closings: Counter[_Words] = Counter()
        for post in posts:
            self.add(post)

    def add(self, post: str) -> None:
        words = self._words(post)
        self._openings[words[:_OPENING]] += 1
        self._phrases.update(_phrases(words))
        if self._counts_closings:
            self._closings[words[-_CLOSING:]] += 1

    def term(self, post: str) -> float:
        """What to add to a post's score: at most 0, and it only falls as posts are added."""
        words = self._words(post)
        phrases = _phrases(words)
        worn = math.fsum(math.log1p(self._phrases[phrase]) for phrase in phrases) / max(len(phrases), 1)
        return self._opening_term(words) - 5 * worn - 2 * math.log1p(self._closings[words[-_CLOSING:]])

    def opening_term(self, beginning: str) -> float:
        """The part of `term` that a post's first words settle."""
        return self._opening_term(self._words(beginning)) if self._openings else 0.0

    def _opening_term(self, words: _Words) -> float:
        return -6 * math.log1p(self._openings[words[:_OPENING]])

    def _words(self, post: str) -> _Words:
        return tuple(spoken_words(post)[self._skipped :])


def _phrases(words: _Words) -> set[_Words]:
    return set(zip(*(words[at:] for at in range(_PHRASE)), strict=False))
