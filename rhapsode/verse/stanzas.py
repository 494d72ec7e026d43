"""Stanzas in a given rhyme scheme and length of line, from any English model of words or subwords."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rhapsode.encodings.words import with_capitals
from rhapsode.errors import ModelError
from rhapsode.network.network import State, prefilled
from rhapsode.parallel import one_blas_thread
from rhapsode.sampling.form import Form
from rhapsode.sampling.generate import LanguageModel
from rhapsode.sampling.options import SamplingOptions
from rhapsode.sampling.rng import Rng
from rhapsode.verse.lexicon import Lexicon
from rhapsode.verse.lines import Line, LineSearch, Start
from rhapsode.verse.openings import draw_openings
from rhapsode.verse.rules import LineRules, Verse

_OPENINGS = 8  # In prose there is one, because the few words that lead on safely would always win.
_LONG_LINE = 5  # Syllables. Two tokens of such a line are left to chance, or stanzas would open alike.
_KEPT = 10  # Stanzas that go on from one line to the next.
_HOTTEST = 2.0
_NOISE = 0.7  # Nats for each degree of temperature.
_WARMING = 0.4  # After each failure.
_TRIES_A_LINE = 2
_TRIES_A_STANZA = 6


def generate_stanzas(
    model: LanguageModel, prompts: Sequence[str], form: Form, options: SamplingOptions
) -> list[str]:
    """A different stanza after each prompt. It opens with a line end if the prompt lacks one."""
    rng = Rng(options.seed if options.temperature else 0)
    search = _StanzaSearch(model, Lexicon(model), form, min(options.temperature, _HOTTEST), rng)
    with one_blas_thread():
        return [("\n" if each[-1:] not in ("", "\n") else "") + search.stanza(each) for each in prompts]


@dataclass(frozen=True)
class _StanzaSearch:
    model: LanguageModel
    lexicon: Lexicon
    form: Form
    temperature: float
    rng: Rng
    written: set[str] = field(default_factory=set)  # Stanzas and their lines.

    def stanza(self, prompt: str) -> str:
        for failures in range(_TRIES_A_STANZA):
            for verses in self._attempt(prompt, self.temperature + _WARMING * failures):
                lines = [verse.text for verse in verses]
                text = "\n".join(lines)
                if text not in self.written and not self.model.fingerprints.copied(text):
                    self.written.update([text, *lines])
                    return with_capitals(text) if self.model.cleaning.lower_case else text
        raise ModelError(
            "The model found no new stanza of that form. Ask for fewer stanzas or an easier form, "
            "or train it on more verse."
        )

    def _attempt(self, prompt: str, temperature: float) -> list[list[Verse]]:
        """Stanzas, best first. Empty if it comes to a line that cannot be written."""
        tokens = 2 if self._rules([]).counts[0] >= _LONG_LINE else 1
        openings = draw_openings(self.model, self.lexicon, prompt, tokens, self.rng)
        del openings[_OPENINGS if self.lexicon.breaks_lines else 1 :]
        if not openings:
            return []
        state = prefilled(self.model.network, [each.context[:-1] for each in openings])
        stanzas: list[list[Verse]] = [[] for _ in openings]
        starts = [Start(self._rules([]), 0.0, each.context[-1], each.ids) for each in openings]
        while lines := self._next_lines(state, starts, temperature):
            stanzas = [
                [*stanzas[line.start], Verse(line.progress.text, line.progress.syllables)] for line in lines
            ]
            if len(stanzas[0]) == len(self.form.scheme):
                return stanzas
            state.select([line.start for line in lines])
            state.prefill([(starts[line.start].last, *line.ids[:-1]) for line in lines])
            starts = [
                Start(self._rules(verses), line.score, line.ids[-1])
                for verses, line in zip(stanzas, lines, strict=True)
            ]
        return []

    def _next_lines(self, state: State, starts: list[Start], temperature: float) -> list[Line]:
        """The best few. They end on different words, so that there are several rhymes to try."""
        best: dict[str, Line] = {}
        for failures in range(_TRIES_A_LINE):
            noise = _NOISE * (temperature + _WARMING * failures)
            lines = LineSearch(self.model, self.lexicon, starts, noise, self.rng).run(state)
            for line in sorted(lines, key=lambda line: line.progress.text in self.written):
                best.setdefault(line.progress.words[-1], line)
            if best:
                break
        return list(best.values())[:_KEPT]

    def _rules(self, verses: list[Verse]) -> LineRules:
        return LineRules(self.model, self.lexicon, self.form, verses)
