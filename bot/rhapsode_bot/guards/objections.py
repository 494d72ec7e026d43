"""The guards, in the order in which they object."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from itertools import pairwise
from typing import TYPE_CHECKING, Self

from rhapsode.text import secrets
from rhapsode.text.normalising import normalise
from rhapsode.text.segments import sentences, text_start
from rhapsode_bot.guards import harm
from rhapsode_bot.guards.loops import is_looping
from rhapsode_bot.guards.word_list import FoldedText, WordList, built_in
from rhapsode_bot.lengths.entities import cashtags, hashtags, links, mentions

if TYPE_CHECKING:  # It brings NumPy, which pruning without a model does not need.
    from rhapsode.text.fingerprints import Fingerprints

COPY = "copies the corpus"
REPEAT = "repeats an earlier post"

_ENTITIES: list[tuple[str, Callable[[str], object]]] = [
    ("mentions someone", mentions),
    ("forms a hashtag", hashtags),
    ("forms a cashtag", cashtags),
    ("forms a link", links),
]


class Guards:
    """Without `fingerprints` copies are not looked for, and without `is_repeat` repeats are not."""

    def __init__(
        self,
        banned_words: Iterable[str] = (),
        fingerprints: "Fingerprints | None" = None,
        is_repeat: Callable[[str], bool] | None = None,
        *,
        profanity: bool = False,
    ) -> None:
        self.fingerprints = fingerprints
        self._profanity = profanity
        self._banned = WordList(banned_words)
        self._is_repeat = is_repeat

    def with_fingerprints(self, fingerprints: "Fingerprints") -> Self:
        """The same guards, which also refuse copies of this corpus."""
        guards = copy(self)
        guards.fingerprints = fingerprints
        return guards

    def objection(self, text: str) -> str | None:
        """Why the text must not be posted, in words that follow "it"; None if it may be."""
        if not normalise(text).strip():
            return "is empty"
        if reason := next((reason for reason, find in _ENTITIES if find(text)), None):
            return reason
        if found := secrets.find(text):
            return f"holds {found[0].kind}"
        if reason := self.objection_to_words(text):
            return reason
        if not self._profanity and built_in("obscene").occurs_in(FoldedText.of(text)):
            return "holds an obscenity"
        if self.fingerprints is not None and self.fingerprints.copied(text):
            return COPY
        if is_looping(text):
            return "loops on a phrase"
        return REPEAT if self._is_repeat and self._is_repeat(text) else None

    def harms(self, texts: Sequence[str]) -> list[str | None]:
        """An objection to the meaning of each text, or None. It is slow: ask only of texts about to leave."""
        return harm.harms(texts, profanity=self._profanity)

    def objection_to_words(self, text: str) -> str | None:
        """The word lists alone, which hold for a person's own text too."""
        folded_text = FoldedText.of(text)
        if built_in("slurs").occurs_in(folded_text):
            return "holds a slur"
        if built_in("abuse").occurs_in(folded_text):
            return "holds abuse or a threat"
        if self._banned.occurs_in(folded_text):
            return "holds a banned word"
        if _is_hostile(folded_text) and any(
            _is_hostile(FoldedText.of(sentence)) for sentence in _sentences(text)
        ):
            return "joins a people or faith with violence or contempt"
        return None


def _is_hostile(folded_text: FoldedText) -> bool:
    return built_in("peoples").occurs_in(folded_text) and built_in("hostile").occurs_in(folded_text)


def _sentences(text: str) -> list[str]:
    """Whole sentences, though they run over the ends of lines and verses."""
    flat = " ".join(line[text_start(line) :] for line in text.split("\n")).strip()
    starts = [start for start, _ in sentences(flat)]
    return [flat[start:end] for start, end in pairwise([*starts, len(flat)])]
