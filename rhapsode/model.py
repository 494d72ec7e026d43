"""A trained model, and the Python API: sample it, score it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from rhapsode import evaluator
from rhapsode.errors import UsageError
from rhapsode.record import Training
from rhapsode.sampling.form import Syllables
from rhapsode.sampling.generate import LanguageModel, generate
from rhapsode.sampling.options import SamplingOptions, in_turn
from rhapsode.sampling.passages import write_passages
from rhapsode.sampling.posts import Drafter
from rhapsode.sampling.sample import Sample
from rhapsode.text.normalising import BOUNDARY, normalise
from rhapsode.verse.stanzas import generate_stanzas


@dataclass(frozen=True)
class Model(LanguageModel):
    training: Training

    @cached_property
    def drafter(self) -> Drafter:
        return Drafter.of(self, self.training.size)

    def sample(
        self,
        prompt: str | Sequence[str] = "",
        count: int = 1,
        length: int = SamplingOptions.length,
        temperature: float = SamplingOptions.temperature,
        top_p: float = SamplingOptions.top_p,
        seed: int | None = None,
        rhyme: str = "",
        syllables: Syllables = 0,
        invent_words: bool = False,
    ) -> list[str]:
        """`count` continuations of `length` characters. Several prompts are taken in turn.

        A sentence or line that copies the corpus is drawn again; a sample that can only copy ends early.
        Words are spelt as in the corpus, unless `invent_words`.
        With `rhyme` or `syllables`, each sample is one whole stanza instead, whatever `length` is.
        """
        options = SamplingOptions(
            length=length,
            temperature=temperature,
            top_p=top_p,
            seed=seed,
            rhyme=rhyme,
            syllables=syllables,
            invent_words=invent_words,
        )
        return [sample.text for sample in self.generate(prompt, count, options)]

    def generate(
        self,
        prompt: str | Sequence[str],
        count: int,
        options: SamplingOptions,
        *,
        scored: bool = False,
        whole_word: bool = False,
        on_text: Callable[[str], None] | None = None,
    ) -> list[Sample]:
        """As `sample`. If `scored`, free text comes with its log-probabilities, at a small cost.

        With `whole_word` no sample lengthens its prompt's last word.
        `on_text` gets a sample's text so far, each time another sentence or line of it has passed the checks.
        """
        prompts = in_turn([prompt] if isinstance(prompt, str) else prompt, count)
        if options.form:
            return list(map(Sample, generate_stanzas(self, prompts, options.form, options)))
        return generate(self, prompts, options, scored=scored, whole_word=whole_word, on_text=on_text)

    def passages(
        self, prompts: Sequence[str], options: SamplingOptions, seconds: float, *, with_prompt: bool = False
    ) -> list[str]:
        """A sample for each prompt, chosen a post at a time in about so many seconds on two cores."""
        # The search holds the interpreter's lock for much of its time. A base's products do not.
        cores = 1.6 if self.network.uses_all_cores else 1
        return write_passages(self.drafter, prompts, options, cores * seconds, with_prompt=with_prompt)

    def score(self, documents: str | Sequence[str]) -> evaluator.Score:
        """How well the model predicts a text, once that is cleaned as its corpus was."""
        texts = [documents] if isinstance(documents, str) else documents
        text = join([self.cleaning.apply(normalise(text)) for text in texts], self.has_documents)
        if not text.strip():
            raise UsageError(
                "There is no text to score. Give some that the model's cleaning leaves standing."
            )
        return evaluator.score(self.network, self.encoding, text, self.opening)

    def unreadable(self, prompt: str) -> list[str]:
        """The characters or words of a prompt that the model has never seen."""
        return self.encoding.unreadable(self.cleaning.apply(normalise(prompt)))


def join(documents: Sequence[str], has_documents: bool) -> str:
    """Documents as the one text that a network reads."""
    return (BOUNDARY if has_documents else "\n\n").join(documents)
