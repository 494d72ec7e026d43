"""From prompts to samples: batches them, and gives each row its constraint."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rhapsode.arrays import Ids
from rhapsode.encodings import Encoding
from rhapsode.encodings.base import BOUNDARY_ID
from rhapsode.encodings.pretrained import Pretrained
from rhapsode.network.network import Network, prefilled
from rhapsode.parallel import parallel_map
from rhapsode.record import CorpusFacts
from rhapsode.sampling import sampler
from rhapsode.sampling.constraints import Prompt, Rules, TextConstraint, recited
from rhapsode.sampling.options import SamplingOptions
from rhapsode.sampling.pretrained_rules import PretrainedRules
from rhapsode.sampling.rng import Rng
from rhapsode.sampling.sample import Sample
from rhapsode.text.fingerprints import Fingerprints
from rhapsode.text.normalising import BOUNDARY, Cleaning, normalise
from rhapsode.text.segments import UNSPACED

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_ROWS = 12  # Samples in a batch that has a core to itself.
_PROMPT_TOKENS = 128  # Only the end of a long prompt is read.


@dataclass(frozen=True)
class LanguageModel:
    """All of a model that sampling needs."""

    encoding: Encoding
    cleaning: Cleaning
    network: Network
    fingerprints: Fingerprints
    corpus: CorpusFacts

    @property
    def has_documents(self) -> bool:
        return self.corpus.has_documents

    @property
    def is_pretrained(self) -> bool:
        return isinstance(self.encoding, Pretrained)

    @property
    def opening(self) -> int:
        return opening_token(self.encoding, self.has_documents)

    def encode_prompt(self, prompt: str, *, whole_word: bool = False) -> Prompt:
        """With `whole_word`, "My cat" cannot go on as "My caterpillar"."""
        text = self.cleaning.apply(normalise(prompt[-20 * _PROMPT_TOKENS :]))
        if self.encoding.joins_plainly:
            unseen = self.encoding.unreadable(text)
            text = text.translate({ord(each): self._without_accents(each) for each in unseen})
        text = normalise(text).lstrip(" ")
        ids = self.encoding.encode(text.rstrip(" ")).tolist() if text else []
        spaced = text.endswith(" ") and " " in self.encoding.ids
        is_spelt = self.encoding.joins_plainly and text[-1:].isalnum() and not UNSPACED.match(text[-1])
        whole_word = whole_word and is_spelt and not self.corpus.is_word_list
        return Prompt([self.opening, *ids][-_PROMPT_TOKENS:], spaced, whole_word)

    def gap_after(self, prompt: str) -> str:
        """What to print between a prompt and its continuation, where the model could not read its end."""
        if not prompt[-1:].strip():
            return ""
        read = self.encode_prompt(prompt)
        return " " if read.spaced else "\n" if len(read.ids) == 1 else ""

    def constraint(
        self, prompt: Prompt, options: SamplingOptions, on_text: Callable[[str], None] | None = None
    ) -> TextConstraint:
        invents = (options.invent_words or self.corpus.is_word_list) and not self.is_pretrained
        spells = self.encoding.joins_plainly and not invents
        return TextConstraint(self.rules, prompt, options, spells=spells, on_text=on_text)

    @cached_property
    def characters_a_token(self) -> float:
        """Roughly."""
        return 1 if max(map(len, self.encoding.pieces)) == 1 else 3.5

    @cached_property
    def unprintable(self) -> Ids:
        never = ("",) if self.has_documents else ("", BOUNDARY)
        return np.flatnonzero([piece in never for piece in self.encoding.pieces])

    @cached_property
    def tokens_by_case(self) -> tuple[Ids, Ids]:
        """Those that begin with a small letter, and those that begin with a capital."""
        initials = [piece.lstrip(" ")[:1] for piece in self.encoding.pieces]
        return np.flatnonzero(list(map(str.islower, initials))), np.flatnonzero(
            list(map(str.isupper, initials))
        )

    @cached_property
    def letters(self) -> NDArray[np.uint32] | None:
        """Each token's code point in lower case, where the corpus's next letters can lead the network."""
        if self.characters_a_token > 1 or not len(self.fingerprints.letters) or self.corpus.is_word_list:
            return None
        pieces = (piece.replace(BOUNDARY, "\n").lower() for piece in self.encoding.pieces)
        return np.array([ord(piece[:1] or "\0") for piece in pieces], np.uint32)

    @cached_property
    def rules(self) -> Rules:
        if isinstance(self.encoding, Pretrained):
            return PretrainedRules(self.encoding, self.fingerprints, self.corpus)
        return Rules(self.encoding, self.fingerprints, counts=self.corpus.counts_lines)

    def _without_accents(self, character: str) -> str:
        """The parts of it that the model knows, which may be none."""
        return "".join(part for part in unicodedata.normalize("NFKD", character) if part in self.encoding.ids)


def opening_token(encoding: Encoding, has_documents: bool) -> int:
    """What comes before a text: the start of a document, or else of a line."""
    return BOUNDARY_ID if has_documents else encoding.ids["\n"]


def generate(
    model: LanguageModel,
    prompts: Sequence[str],
    options: SamplingOptions,
    *,
    scored: bool,
    whole_word: bool = False,
    on_text: Callable[[str], None] | None = None,
) -> list[Sample]:
    """One sample for each prompt."""
    encoded = {
        prompt: model.encode_prompt(prompt, whole_word=whole_word) for prompt in dict.fromkeys(prompts)
    }

    def sample_batch(batch: Sequence[str], rng: Rng) -> list[Sample]:
        constraints = [model.constraint(encoded[each], options, on_text) for each in batch]
        state = prefilled(model.network, [encoded[each].ids[:-1] for each in batch])
        log_probs = sampler.fill(constraints, state, model.unprintable, options.top_p, rng, scored=scored)
        if recited(constraints) and not model.corpus.is_word_list:
            return [Sample("")] * len(batch)
        return list(map(TextConstraint.sample, constraints, log_probs))

    # One prompt has one answer, even where a copy must be drawn again by chance.
    if options.temperature == 0:
        answers = side_by_side(model.network, lambda prompt: sample_batch([prompt], Rng(0))[0], list(encoded))
        answer_to = dict(zip(encoded, answers, strict=True))
        return [answer_to[prompt] for prompt in prompts]
    rng = Rng(options.seed)
    batches = [(batch, Rng(rng.getrandbits(64))) for batch in in_batches(prompts, model.network)]
    return list(chain.from_iterable(side_by_side(model.network, lambda batch: sample_batch(*batch), batches)))


def side_by_side(network: Network, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterable[Result]:
    """On every core, unless the network already uses them all."""
    return map(work, items) if network.uses_all_cores else parallel_map(work, items)


def in_batches(items: Sequence[Item], network: Network, rows_each: int = 1) -> list[Sequence[Item]]:
    """The same on any machine, so that a seed gives the same samples. Two cores get equal shares."""
    rows = len(items) * rows_each
    shares = 1 if network.uses_all_cores or rows < 2 * _FEWEST_ROWS else 2
    count = min(shares * math.ceil(rows / (shares * network.most_rows)), len(items))
    return [items[n * len(items) // count : (n + 1) * len(items) // count] for n in range(count)]
