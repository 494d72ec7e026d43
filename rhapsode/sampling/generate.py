"""From prompts to samples: batches them, and gives each row its constraint."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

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

    def encode_prompt(self, prompt: str) -> Prompt:
        text = self.cleaning.apply(normalise(prompt[-20 * _PROMPT_TOKENS :]))
        if self.encoding.joins_plainly:
            unseen = self.encoding.unreadable(text)
            text = text.translate({ord(each): self._without_accents(each) for each in unseen})
        text = normalise(text).lstrip(" ")
        ids = self.encoding.encode(text.rstrip(" ")).tolist() if text else []
        return Prompt([self.opening, *ids][-_PROMPT_TOKENS:], text.endswith(" ") and " " in self.encoding.ids)

    @cached_property
    def unprintable(self) -> Ids:
        never = ("",) if self.has_documents else ("", BOUNDARY)
        return np.flatnonzero([piece in never for piece in self.encoding.pieces])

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
    on_text: Callable[[str], None] | None = None,
) -> list[Sample]:
    """One sample for each prompt."""
    invents = (options.invent_words or model.corpus.is_word_list) and not model.is_pretrained
    spells = model.encoding.joins_plainly and not invents
    each_of: Any = map if model.network.uses_all_cores else parallel_map
    encoded = {prompt: model.encode_prompt(prompt) for prompt in dict.fromkeys(prompts)}

    def sample_batch(batch: Sequence[str], rng: Rng) -> list[Sample]:
        constraints = [
            TextConstraint(model.rules, encoded[each], options, spells=spells, on_text=on_text)
            for each in batch
        ]
        state = prefilled(model.network, [encoded[each].ids[:-1] for each in batch])
        log_probs = sampler.fill(constraints, state, model.unprintable, options.top_p, rng, scored=scored)
        if recited(constraints) and not model.corpus.is_word_list:
            return [Sample("")] * len(batch)
        return list(map(TextConstraint.sample, constraints, log_probs))

    if (
        options.temperature == 0
    ):  # One prompt has one answer, even where a copy must be drawn again by chance.
        answers = each_of(lambda prompt: sample_batch([prompt], Rng(0))[0], list(encoded))
        answer_to = dict(zip(encoded, answers, strict=True))
        return [answer_to[prompt] for prompt in prompts]
    rng = Rng(options.seed)
    batches = [(batch, Rng(rng.getrandbits(64))) for batch in _in_batches(prompts, model.network)]
    return list(chain.from_iterable(each_of(lambda batch: sample_batch(*batch), batches)))


def _in_batches(prompts: Sequence[str], network: Network) -> list[Sequence[str]]:
    """The same on any machine, so that a seed gives the same samples. Two cores get equal shares."""
    shares = 1 if network.uses_all_cores or len(prompts) < 2 * _FEWEST_ROWS else 2
    count = shares * math.ceil(len(prompts) / (shares * network.most_rows))
    return [prompts[n * len(prompts) // count : (n + 1) * len(prompts) // count] for n in range(count)]
