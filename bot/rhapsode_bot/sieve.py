"""Keeps the best part of each sample, or says why it has none."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rhapsode.errors import RhapsodeError
from rhapsode.units import spoken_words
from rhapsode_bot.guards import COPY, REPEAT, Guards, repeat_key
from rhapsode_bot.guards.loops import stammers
from rhapsode_bot.lengths import Limit
from rhapsode_bot.pruner import Objection, Part, best_part

NOTHING_WHOLE = "has no whole part that fits"
EMPTY = "is empty, as when a model can only copy its corpus"
_LONG_STANZA = "is a stanza over the limit"
_ADVICE = {
    COPY: "The model is copying: train it on more text or for less time, or raise the temperature.",
    EMPTY: "If the model is copying, train it on more text or for less time.",
    REPEAT: "Draw new samples, with another seed or a higher temperature.",
    NOTHING_WHOLE: "Allow longer posts or samples, raise the temperature, or train the model for longer.",
    _LONG_STANZA: "Ask for fewer lines or syllables.",
}

_OPENING_WORDS = 5
_GOOD_SCORE = 120  # Above this no post is preferred, or all would be long and open with a chapter mark.


class NothingToPost(RhapsodeError):
    """No candidate passed. `reasons` counts the samples that failed for each reason."""

    def __init__(self, reasons: Counter[str]) -> None:
        self.reasons = reasons
        tally = "; ".join(f"{count} × {reason}" for reason, count in reasons.most_common())
        commonest = max(reasons, key=reasons.__getitem__, default=NOTHING_WHOLE)
        advice = _ADVICE.get(commonest, "Draw more samples, or look at what the model was trained on.")
        super().__init__(f"Nothing to post: no sample of {reasons.total()} passed ({tally}). {advice}")


class Candidate(NamedTuple):
    text: str
    opening: tuple[str, ...]
    rank: tuple[bool, bool, bool, float]  # Finished; unflawed; a whole document; its score.


class Sieve:
    """What has been kept so far, no two alike. With a `prompt`, posts start where their samples do."""

    def __init__(self, limits: Sequence[Limit], guards: Guards, prompt: str = "") -> None:
        self.kept: list[Candidate] = []
        self._limits, self._guards, self._prompt = limits, guards, prompt
        self._keys: set[str] = set()
        self._openings: set[tuple[str, ...]] = set()

    @property
    def openings(self) -> int:
        """In how many ways the kept posts start."""
        return len(self._openings)

    def best(self, count: int) -> list[str]:
        """The best posts, taking a second that starts in the same way only when there are too few."""
        ranked = sorted(self.kept, key=lambda candidate: candidate.rank, reverse=True)
        varied: dict[tuple[str, ...], Candidate] = {}
        for candidate in ranked:
            varied.setdefault(candidate.opening, candidate)
        return [candidate.text for candidate in dict.fromkeys([*varied.values(), *ranked])][:count]

    def prune(self, sample: str) -> str | None:
        """Keep the best part, or say why there is none: the objection to the part that would have been it."""
        met: list[str] = []

        def objection(text: str) -> str | None:
            if reason := self._objection(text):
                met.append(reason)
            return reason

        def search(test: Objection) -> Part | None:
            return best_part(sample, self._limits, test, from_start=bool(self._prompt))

        part = search(objection)
        if part is None:
            return met[0] if met else NOTHING_WHOLE if sample.strip() else EMPTY
        if self._is_flawed(part.text):
            part = search(lambda text: "is flawed" if self._is_flawed(text) else objection(text)) or part
        self._keep(part)
        return None

    def take_whole(self, stanza: str) -> str | None:
        """Keep all of it or none: a stanza with a line left out no longer rhymes."""
        if not all(limit.fits(stanza) for limit in self._limits):
            return _LONG_STANZA
        reason = self._objection(stanza) if stanza else EMPTY
        if reason is None:
            self._keep(Part(stanza, 0, len(stanza), _GOOD_SCORE, is_document=True, is_finished=True))
        return reason

    def _objection(self, text: str) -> str | None:
        return REPEAT if repeat_key(text) in self._keys else self._guards.objection(text)

    def _is_flawed(self, text: str) -> bool:
        """Whether a model's text has what is better avoided: an invented word, or a stammer."""
        fingerprints = self._guards.fingerprints
        return fingerprints is not None and (bool(fingerprints.unknown_words(text)) or stammers(text))

    def _keep(self, part: Part) -> None:
        text = part.text
        self._keys.add(repeat_key(text))
        worth = _GOOD_SCORE if part.is_document else min(part.score, _GOOD_SCORE)
        opening = tuple(spoken_words(text)[len(spoken_words(self._prompt)) :][:_OPENING_WORDS] or [text])
        self._openings.add(opening)
        rank = (part.is_finished, not self._is_flawed(text), part.is_document, worth)
        self.kept.append(Candidate(text, opening, rank))
