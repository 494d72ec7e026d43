"""Keeps the best part of each sample, or says why it has none."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from rhapsode.console import say
from rhapsode.errors import RhapsodeError
from rhapsode.text.segments import ends_sentence, spoken_words
from rhapsode_bot.compose.ranking import Candidate
from rhapsode_bot.guards import COPY, REPEAT, Guards
from rhapsode_bot.guards.loops import stammers
from rhapsode_bot.lengths import Limit
from rhapsode_bot.pruner import SamplePart, best_part, is_balanced, is_stanza
from rhapsode_bot.repeats import repeat_key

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
_GOOD_SCORE = 120  # Scores are capped here, or the best posts would all be long and open with a mark.


class NothingToPost(RhapsodeError):
    """No candidate passed. `reasons` counts the samples that failed for each reason."""

    def __init__(self, reasons: Counter[str]) -> None:
        self.reasons = reasons
        tally = "; ".join(f"{count} × {reason}" for reason, count in reasons.most_common())
        commonest = max(reasons, key=reasons.__getitem__, default=NOTHING_WHOLE)
        advice = _ADVICE.get(commonest, "Draw more samples, or look at what the model was trained on.")
        super().__init__(f"Nothing to post: no sample of {reasons.total()} passed ({tally}). {advice}")


class CandidatePool:
    """The posts kept so far, no two alike. With a `prompt`, posts start where their samples do."""

    def __init__(self, limits: Sequence[Limit], guards: Guards, prompt: str = "") -> None:
        self.kept: list[Candidate] = []
        self._limits, self._guards, self._prompt = limits, guards, prompt
        self._keys: set[str] = set()

    def add_best_part(self, sample: str) -> str | None:
        """Keep the best part, or return why there is none: the first objection that the search met."""
        objections: list[str] = []

        def objection(text: str) -> str | None:
            if reason := self._objection(text):
                objections.append(reason)
            return reason

        search = partial(best_part, sample, self._limits, from_start=bool(self._prompt))
        part = search(objection)
        if part is None:
            return objections[0] if objections else NOTHING_WHOLE if sample.strip() else EMPTY
        if self._has_unknown_word(part.text) or (stammers(part.text) and not part.is_whole):
            other = search(lambda text: "is flawed" if self._is_flawed(text) else objection(text))
            part = other if other and other.is_finished >= part.is_finished else part
        self._keep(part)
        return None

    def add_whole(self, stanza: str) -> str | None:
        """Keep all of it or none: a stanza with a line left out no longer rhymes."""
        if not stanza:
            return EMPTY
        if not all(limit.fits(stanza) for limit in self._limits):
            return _LONG_STANZA
        reason = self._objection(stanza) if is_balanced(stanza) else "leaves a bracket or a quote open"
        if reason is None:
            self._keep(SamplePart(stanza, _GOOD_SCORE, is_whole=True, is_finished=ends_sentence(stanza)))
        return reason

    def _objection(self, text: str) -> str | None:
        return REPEAT if repeat_key(text) in self._keys else self._guards.objection(text)

    def _has_unknown_word(self, text: str) -> bool:
        fingerprints = self._guards.fingerprints
        return fingerprints is not None and bool(fingerprints.unknown_words(text))

    def _is_flawed(self, text: str) -> bool:
        """Whether a text has what is better avoided, though no guard refuses it."""
        return self._has_unknown_word(text) or stammers(text)

    def _keep(self, part: SamplePart) -> None:
        text = part.text
        self._keys.add(repeat_key(text))
        opening = tuple(spoken_words(text)[len(spoken_words(self._prompt)) :][:_OPENING_WORDS] or [text])
        score = _GOOD_SCORE if part.is_whole else min(part.score, _GOOD_SCORE)
        self.kept.append(
            Candidate(text, opening, part.is_finished, (not self._is_flawed(text), part.is_whole, score))
        )


def prune_samples(samples: Iterable[str], limits: Sequence[Limit], guards: Guards) -> list[str]:
    """The best part of each sample that has one, in order. The others get a line on standard error."""
    pool = CandidatePool(limits, guards)
    reasons = [
        pool.add_whole(each.strip()) if is_stanza(each) else pool.add_best_part(each) for each in samples
    ]
    if not pool.kept:
        raise NothingToPost(Counter(filter(None, reasons)))
    for number, reason in enumerate(reasons, 1):
        if reason:
            say(f"Skipped sample {number}: it {reason}.")
    return [candidate.text for candidate in pool.kept]
