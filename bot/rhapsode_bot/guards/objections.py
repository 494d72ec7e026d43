"""The guards, in the order in which they object."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Self

from rhapsode.text import secrets
from rhapsode.text.normalising import normalise
from rhapsode_bot.guards import harm
from rhapsode_bot.guards.loops import is_looping
from rhapsode_bot.guards.sentences import whole_sentences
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
        self._always = [
            ("holds a slur", built_in("slurs")),
            ("holds abuse or a threat", built_in("abuse")),
            ("holds a banned word", WordList(banned_words)),
        ]
        self._for_generated = [*self._always, ("speaks of violence or self-harm", built_in("harm"))]
        if not profanity:
            self._for_generated.append(("holds an obscenity", built_in("obscene")))
        self._is_repeat = is_repeat

    def with_fingerprints(self, fingerprints: "Fingerprints") -> Self:
        """The same guards, which also refuse copies of this corpus."""
        guards = copy(self)
        guards.fingerprints = fingerprints
        return guards

    def with_repeats(self, is_repeat: Callable[[str], bool]) -> Self:
        """The same guards, which also refuse these repeats."""
        guards, known = copy(self), self._is_repeat
        guards._is_repeat = lambda text: is_repeat(text) or bool(known and known(text))
        return guards

    def objection(self, text: str) -> str | None:
        """Why the text must not be posted, in words that follow "it"; None if it may be."""
        if not (normalised := normalise(text).strip()):
            return "is empty"
        if reason := next((reason for reason, find in _ENTITIES if find(text)), None):
            return reason
        if found := secrets.find(normalised):
            return f"holds {found[0].kind}"
        if reason := _listed(text, self._for_generated):
            return reason
        if self.fingerprints is not None and self.fingerprints.copied(text):
            return COPY
        if is_looping(text):
            return "loops on a phrase"
        return REPEAT if self._is_repeat and self._is_repeat(text) else None

    def harms(self, texts: Sequence[str]) -> list[str | None]:
        """An objection to the meaning of each text, or None. It is slow: ask only of texts about to leave."""
        return harm.harms(texts, profanity=self._profanity)

    def objection_to_words(self, text: str) -> str | None:
        """The word lists that hold for a person's own text too."""
        return _listed(text, self._always)


def _listed(text: str, lists: list[tuple[str, WordList]]) -> str | None:
    folded_text = FoldedText.of(text)
    for reason, words in lists:
        if word := words.find(folded_text):
            return f'{reason} ("{word}")'
    if _hostile_words(folded_text):
        for sentence in whole_sentences(text):
            if pair := _hostile_words(FoldedText.of(sentence)):
                return f"joins a people or faith with violence or contempt ({pair})"
    return None


def _hostile_words(folded_text: FoldedText) -> str | None:
    people = built_in("peoples").find(folded_text)
    hostile = people and built_in("hostile").find(folded_text)
    return f'"{people}", "{hostile}"' if hostile else None
