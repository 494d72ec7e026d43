"""A trained model, and the Python API: sample it, score it."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from itertools import chain, cycle, islice

import numpy as np

from rhapsode import evaluator
from rhapsode.arrays import Ids
from rhapsode.cores import one_blas_thread, side_by_side
from rhapsode.encodings import Encoding
from rhapsode.encodings.base import BOUNDARY_ID
from rhapsode.errors import UsageError
from rhapsode.network.layers import State
from rhapsode.network.network import Network
from rhapsode.record import CorpusFacts, Training
from rhapsode.sampling import sampler
from rhapsode.sampling.constraints import Rules, TextDraft, recited
from rhapsode.sampling.form import Form
from rhapsode.sampling.options import SamplingOptions, check_count
from rhapsode.sampling.rng import Dice
from rhapsode.sampling.sample import Sample
from rhapsode.text.fingerprints import Fingerprints
from rhapsode.text.normalising import BOUNDARY, Cleaning, normalise
from rhapsode.verse import stanzas

_FEWEST_ROWS, _MOST_ROWS = 12, 256  # Samples in a batch, when there are several batches.
_SEED_TOKENS = 128  # Only the end of a long seed is read: a small network remembers no more.


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    cleaning: Cleaning
    network: Network
    fingerprints: Fingerprints
    corpus: CorpusFacts
    training: Training

    @property
    def has_documents(self) -> bool:
        return self.corpus.has_documents

    def sample(
        self,
        prompt: str | Sequence[str] = "",
        count: int = 1,
        length: int = 1024,
        temperature: float = 0.7,
        top_p: float = 1.0,
        seed: int | None = None,
        rhyme: str = "",
        syllables: int = 0,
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

    def generate(self, prompt: str | Sequence[str], count: int, options: SamplingOptions) -> list[Sample]:
        return [Sample(text) for text in self._texts(prompt, count, **asdict(options))]

    def _texts(
        self,
        prompt: str | Sequence[str],
        count: int,
        length: int,
        temperature: float,
        top_p: float,
        seed: int | None,
        rhyme: str,
        syllables: int,
        invent_words: bool,
    ) -> list[str]:
        check_count(count)
        prompts = list(islice(cycle([prompt] if isinstance(prompt, str) else prompt or [""]), count))
        if rhyme or syllables:
            with one_blas_thread():
                return stanzas.write(self, prompts, Form.of(rhyme, syllables), temperature, top_p, seed)
        spells = self.encoding.joins_plainly and not (invent_words or self.corpus.is_word_list)
        seeds = {prompt: self.read(prompt) for prompt in dict.fromkeys(prompts)}
        draft = partial(TextDraft, self._rules, length=length, temperature=temperature, spells=spells)

        def write(batch: list[str], dice: Dice) -> list[str]:
            drafts = [draft(ids, spaced=spaced) for ids, spaced in map(seeds.__getitem__, batch)]
            state = self.primed([seeds[prompt][0][:-1] for prompt in batch])
            sampler.fill(drafts, self.network.step, state, self.unprintable, top_p, dice)
            if recited(drafts) and not self.corpus.is_word_list:
                return [""] * len(drafts)
            return [each.text() for each in drafts]

        if temperature == 0:  # One prompt has one answer, even where a copy must be drawn again by chance.
            answers = side_by_side(lambda prompt: write([prompt], Dice(0))[0], list(seeds))
            answer_to = dict(zip(seeds, answers, strict=True))
            return [answer_to[prompt] for prompt in prompts]
        dice = Dice(seed)
        batches = [(batch, Dice(dice.getrandbits(64))) for batch in _in_batches(prompts)]
        return list(chain.from_iterable(side_by_side(lambda batch: write(*batch), batches)))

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

    def read(self, prompt: str) -> tuple[list[int], bool]:
        """A prompt's tokens, after the opening one, and whether a space follows them."""
        text = self.cleaning.apply(normalise(prompt[-20 * _SEED_TOKENS :]))
        if self.encoding.joins_plainly:
            text = text.translate(
                {ord(each): self._stand_in(each) for each in self.encoding.unreadable(text)}
            )
        text = normalise(text).lstrip(" ")
        ids = self.encoding.encode(text.rstrip(" ")).tolist() if text else []
        return [self.opening, *ids][-_SEED_TOKENS:], text.endswith(" ") and " " in self.encoding.ids

    def primed(self, seeds: Sequence[Sequence[int]]) -> State:
        """The network's state after each of these runs of tokens."""
        distinct = sorted(set(map(tuple, seeds)), key=len, reverse=True)
        state, longest = self.network.start(len(distinct)), len(distinct[0])
        for left in range(longest, 0, -1):  # All end together, so the longer ones start sooner.
            ids = np.array([[seed[-left]] for seed in distinct if len(seed) >= left])
            _, moved = self.network.step(ids, [array[: len(ids)] for array in state])
            for array, new in zip(state, moved, strict=True):
                array[: len(ids)] = new
        rows = [distinct.index(tuple(seed)) for seed in seeds]
        return [array[rows] for array in state]

    @property
    def opening(self) -> int:
        return opening_token(self.encoding, self.has_documents)

    @cached_property
    def unprintable(self) -> Ids:
        never = ("",) if self.has_documents else ("", BOUNDARY)
        return np.flatnonzero([piece in never for piece in self.encoding.pieces])

    @cached_property
    def _rules(self) -> Rules:
        return Rules(self.encoding, self.fingerprints, counts=self.corpus.counts_lines)

    def _stand_in(self, character: str) -> str:
        """The same letter without its accents, or nothing."""
        return "".join(part for part in unicodedata.normalize("NFKD", character) if part in self.encoding.ids)


def join(documents: Sequence[str], has_documents: bool) -> str:
    """Documents as the one text that a network reads."""
    return (BOUNDARY if has_documents else "\n\n").join(documents)


def opening_token(encoding: Encoding, has_documents: bool) -> int:
    """What comes before a text: the start of a document, or else of a line."""
    return BOUNDARY_ID if has_documents else encoding.ids["\n"]


def _in_batches(prompts: list[str]) -> list[list[str]]:
    """An even number of batches, the same on any machine so that a seed gives the same samples."""
    count = 1 if len(prompts) < 2 * _FEWEST_ROWS else 2 * math.ceil(len(prompts) / (2 * _MOST_ROWS))
    return [prompts[n * len(prompts) // count : (n + 1) * len(prompts) // count] for n in range(count)]
