"""One sample, with what the pruner and the guards make of it, for a person who is trying a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from rhapsode.text.normalising import normalise
from rhapsode_bot.compose import lead_in
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import Limit
from rhapsode_bot.pruner import best_part
from rhapsode_bot.compose.samples import tidy
from rhapsode_bot.compose.candidates import Sieve

if TYPE_CHECKING:
    from rhapsode.model import Model

_DRAWS = 3


@dataclass(frozen=True)
class Trial:
    sample: str  # With its prompt.
    part: str  # What would be posted; or what would have been, but for the objection. May be empty.
    objection: str | None  # Why nothing can be posted, in words that follow "it".
    passed_over: str = ""  # A part that the pruner preferred, and that a guard stopped.
    passed_over_because: str | None = None


def try_out(
    model: "Model",
    limits: Sequence[Limit],
    guards: Guards,
    *,
    prompt: str = "",
    length: int = 500,
    temperature: float = 0.7,
    rhyme: str = "",
    syllables: int = 0,
) -> Trial:
    """A sample in which the pruner finds nothing whole shows a person little, so it is drawn again."""
    prompt, guards = normalise(prompt).lstrip(), guards.knowing(model.fingerprints)
    draw = partial(model.sample, prompt, count=1, length=length, temperature=temperature)
    if rhyme or syllables:
        stanza = tidy(draw(rhyme=rhyme, syllables=syllables)[0]).strip()  # The prompt is outside its scheme.
        return Trial(f"{prompt.rstrip()}\n{stanza}".strip(), stanza, Sieve(limits, guards).take_whole(stanza))
    for _ in range(_DRAWS):
        trial = _prune(tidy(lead_in(model, prompt, prompt) + draw()[0]), limits, guards)
        if trial.part:
            break
    return trial


def _prune(sample: str, limits: Sequence[Limit], guards: Guards) -> Trial:
    sieve = Sieve(limits, guards)
    favourite = part.text if (part := best_part(sample, limits)) else ""
    if objection := sieve.prune(sample):
        return Trial(sample.strip(), favourite, objection)
    because = guards.objection(favourite)
    return Trial(sample.strip(), sieve.kept[0].text, None, favourite if because else "", because)
