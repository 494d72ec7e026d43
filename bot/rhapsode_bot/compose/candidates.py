"""Says which part of a sample may be posted, or why none may."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rhapsode.console import say
from rhapsode.errors import RhapsodeError
from rhapsode.text.segments import Role, is_left_open, role_of, verse_number, words
from rhapsode_bot.guards import COPY, REPEAT, Guards
from rhapsode_bot.guards.loops import stammers
from rhapsode_bot.lengths import Limit
from rhapsode_bot.pruner import best_part, is_balanced, is_stanza
from rhapsode_bot.repeats import repeat_key

NOTHING_WHOLE = "has no whole part that fits"
EMPTY = "is empty, as when a model can only copy its corpus"
_LONG_STANZA = "is a stanza over the limit"
_ONLY_PROMPT = "adds nothing to its prompt"
_ADVICE = {
    COPY: "The model is copying: train it on more text or for less time, or raise the temperature.",
    EMPTY: "If the model is copying, train it on more text or for less time.",
    REPEAT: "Draw new samples, with another seed or a higher temperature.",
    NOTHING_WHOLE: "Allow longer posts or samples, raise the temperature, or train the model for longer.",
    _LONG_STANZA: "Ask for fewer lines or syllables.",
}
_HARM_ROUNDS = 3  # A sample whose best parts were so often harmful is given up.


class NothingToPost(RhapsodeError):
    """No candidate passed. `reasons` counts the samples that failed for each reason."""

    def __init__(self, reasons: Counter[str]) -> None:
        self.reasons = reasons
        tally = "; ".join(f"{count} × {reason}" for reason, count in reasons.most_common())
        commonest = max(reasons, key=reasons.__getitem__, default=NOTHING_WHOLE)
        advice = _ADVICE.get(commonest, "Draw more samples, or look at what the model was trained on.")
        super().__init__(f"Nothing to post: no sample of {reasons.total()} passed ({tally}). {advice}")


class Outcome(NamedTuple):
    part: str
    objection: str | None = None  # Why there is no part, in words that follow "it".


class CandidatePool:
    """The posts kept so far, no two alike. None of them is only the `prompt`, or a piece of it."""

    def __init__(self, limits: Sequence[Limit], guards: Guards, prompt: str = "") -> None:
        self.harms: dict[str, str] = {}  # Texts that the slow guard has refused, and why.
        self._limits = limits
        self._guards = guards
        self._prompt = " ".join(words(prompt))
        self._keys: set[str] = set()

    def keep(self, post: str) -> None:
        self._keys.add(repeat_key(post))

    def objection_to_prompt(self, text: str) -> str | None:
        return _ONLY_PROMPT if self._prompt and f" {' '.join(words(text))} " in f" {self._prompt} " else None

    def objection_to_whole(self, text: str, *, is_stanza: bool) -> str | None:
        """To a text that must not be cut: a stanza with a line left out no longer rhymes."""
        if not text:
            return EMPTY
        if not all(limit.fits(text) for limit in self._limits):
            return _LONG_STANZA if is_stanza else NOTHING_WHOLE
        if not is_stanza and not _is_well_formed(text):
            return NOTHING_WHOLE
        return self._objection(text) if is_balanced(text) else "leaves a bracket or a quote open"

    def best_part(self, sample: str, *, from_start: bool = False) -> Outcome:
        """Where there is none, the objection is the first that the search met."""
        objections: list[str] = []

        def objection(text: str) -> str | None:
            if reason := self._objection(text):
                objections.append(reason)
            return reason

        def or_flaw(text: str) -> str | None:
            return "is flawed" if self._has_unknown_word(text) or stammers(text) else objection(text)

        part = best_part(sample, self._limits, objection, from_start=from_start)
        if part is None:
            return Outcome("", objections[0] if objections else NOTHING_WHOLE if sample.strip() else EMPTY)
        if self._has_unknown_word(part.text) or (stammers(part.text) and not part.is_whole):
            other = best_part(sample, self._limits, or_flaw, from_start=from_start)
            part = other if other and other.is_finished >= part.is_finished else part
        return Outcome(part.text)

    def harmless_parts(self, samples: Sequence[str], *, knows_stanzas: bool = True) -> list[Outcome]:
        """Keep the best part of each sample. The slow guard reads only those, and then the next best."""
        outcomes = [Outcome("")] * len(samples)
        doubtful: Sequence[int] = range(len(samples))
        for _ in range(_HARM_ROUNDS):
            for at in doubtful:
                outcomes[at] = self._keep_part(samples[at], knows_stanzas and is_stanza(samples[at]))
            doubtful = [at for at in doubtful if outcomes[at].part]
            for at, harm in zip(
                doubtful, self._guards.harms([outcomes[at].part for at in doubtful]), strict=True
            ):
                if harm:
                    self.harms[outcomes[at].part] = harm
                    outcomes[at] = Outcome("", harm)
            doubtful = [at for at in doubtful if outcomes[at].objection]
        return outcomes

    def _keep_part(self, sample: str, is_stanza: bool) -> Outcome:
        if is_stanza:
            reason = self.objection_to_whole(sample.strip(), is_stanza=True)
            outcome = Outcome("" if reason else sample.strip(), reason)
        else:
            outcome = self.best_part(sample)
        if outcome.part:
            self.keep(outcome.part)
        return outcome

    def _objection(self, text: str) -> str | None:
        harm = next((harm for other, harm in self.harms.items() if text in other or other in text), None)
        is_repeat = repeat_key(text) in self._keys
        return (
            harm or self.objection_to_prompt(text) or (REPEAT if is_repeat else self._guards.objection(text))
        )

    def _has_unknown_word(self, text: str) -> bool:
        fingerprints = self._guards.fingerprints
        return fingerprints is not None and bool(fingerprints.unknown_words(text))


def _is_well_formed(post: str) -> bool:
    """It closes with text that does not plainly go on, and a verse below a mark or heading is the first."""
    lines = post.split("\n")
    if is_left_open(post) or role_of(lines[-1]) is not Role.TEXT:
        return False
    first = next(line for line in lines if line and role_of(line) is Role.TEXT)
    return first is lines[0] or verse_number(first) in (None, 1)


def prune_samples(samples: Iterable[str], limits: Sequence[Limit], guards: Guards) -> list[str]:
    """The best part of each sample that has one, in order. The others get a line on standard error."""
    outcomes = CandidatePool(limits, guards).harmless_parts(list(samples))
    if not any(part for part, _ in outcomes):
        raise NothingToPost(Counter(reason for _, reason in outcomes if reason))
    for number, (_, reason) in enumerate(outcomes, 1):
        if reason:
            say(f"Skipped sample {number}: it {reason}.")
    return [part for part, _ in outcomes if part]
