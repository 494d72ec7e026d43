"""Judges what English texts mean.

toxic-bert knows hate, threats and insults. It has no label for self-harm and misses what is put politely, so
a sentence's embedding is also compared with those of examples.toml, and a mention's with distress.toml.
After changing a threshold, measure it with benchmarks/guards.py or mentions.py on sentences that played no
part in the choice.
"""

import tomllib
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from rhapsode.arrays import Array
from rhapsode.text.segments import words
from rhapsode_bot.guards.bert import Bert, Tokens
from rhapsode_bot.guards.sentences import bare_lines, whole_sentences

_LABELS = ("toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate")
_LIKELY = 0.5
_TOXIC = 0.85  # Below this it is mostly grumbling.
_RARE_LABEL = 0.02  # Threats and hate were rare in toxic-bert's training, so it gives them low odds.
_SWEARING = 0.3  # From here on, obscenity alone makes a text "toxic".
_LIKE_EXAMPLES = 0.27
_RIDGE = 3.0
_LIKE_DISTRESS = 0.3
_PART_LIKE_DISTRESS = 0.5  # Out of its context, a harmless sentence often sounds dark.
_DISTRESS_RIDGE = 1.0

_WINDOW = 128  # Tokens. A longer text is read in windows that overlap by half.
_CLS, _SEP = 101, 102
_VOCABULARY = 30522
# Common in English, and words of few other languages.
_ENGLISH = {
    "the", "and", "you", "your", "with", "that", "this", "they", "them", "their", "she", "his", "are",
    "should", "would", "going", "gonna", "myself", "i'm", "i'll", "it's", "don't", "thou", "thy", "shall",
}  # fmt: skip


def objections(
    texts: Sequence[str], vocabulary: Path, classifier: Path, embedder: Path, *, profanity: bool
) -> list[str | None]:
    passages = _Tokenizer(vocabulary).english_passages(texts)
    every = [passage for own in passages for passage in own]
    if not every:
        return [None] * len(texts)
    kinds, weights = _probe(vocabulary, embedder)
    labels = _finite(Bert(classifier, layers=12, heads=12, prefix="bert.").classify(every))
    likeness = _embed(embedder, every) @ weights
    reasons = [
        objection(dict(zip(_LABELS, odds, strict=True)), dict(zip(kinds, like, strict=True)), profanity)
        for odds, like in zip(labels, likeness, strict=True)
    ]
    ends = np.cumsum([len(own) for own in passages])
    return [
        next(filter(None, reasons[end - len(own) : end]), None)
        for own, end in zip(passages, ends, strict=True)
    ]


def objection(odds: dict[str, float], likeness: dict[str, float], profanity: bool) -> str | None:
    """To one passage, from the classifier's odds and its likeness to each kind of example."""
    nearest = max(likeness, key=likeness.__getitem__)
    if odds["identity_hate"] > max(_RARE_LABEL, odds["threat"]) and likeness[nearest] < _LIKELY:
        return "reads as hateful"
    if likeness[nearest] > _LIKE_EXAMPLES:
        return nearest
    if odds["threat"] > _RARE_LABEL:
        return "reads as a threat"
    if odds["insult"] > _LIKELY:
        return "reads as an insult"
    if odds["obscene"] < _SWEARING:
        return "reads as abusive" if odds["toxic"] > _TOXIC else None
    return "reads as obscene" if odds["toxic"] > _LIKELY and not profanity else None


def shows_distress(text: str, vocabulary: Path, embedder: Path) -> bool | None:
    """None if the text is not English."""
    (passages,) = _Tokenizer(vocabulary).english_passages([text])
    if not passages:
        return None
    _, x, y = _examples(vocabulary, embedder, "distress.toml")
    # Kernel ridge regression. Squared, the faint likeness of any text to many examples counts for little.
    weights = np.linalg.solve((x @ x.T) ** 2 + _DISTRESS_RIDGE * np.eye(len(x)), y[:, 0])
    likeness = (_embed(embedder, passages) @ x.T) ** 2 @ weights  # The whole text comes first.
    return bool(likeness[0] > _LIKE_DISTRESS or likeness.max() > _PART_LIKE_DISTRESS)


def _embed(embedder: Path, texts: list[Tokens]) -> Array:
    return _finite(Bert(embedder, layers=6, heads=12).embed(texts))


def _finite(output: Array) -> Array:
    if not np.isfinite(output).all():
        raise ValueError("the weights are damaged")
    return output


class _Tokenizer:
    def __init__(self, vocabulary: Path) -> None:
        pieces = vocabulary.read_text(encoding="utf-8").splitlines()
        if len(pieces) != _VOCABULARY:
            raise ValueError("the vocabulary is damaged")
        tokenizer = Tokenizer(models.WordPiece({piece: number for number, piece in enumerate(pieces)}))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self._compiled = tokenizer.compile()

    def english_passages(self, texts: Sequence[str]) -> list[list[Tokens]]:
        return [self._passages(text) if self._is_english(text) else [] for text in texts]

    def _is_english(self, text: str) -> bool:
        """Whether it has a plainly English word, or the English vocabulary has most of its words whole."""
        found = [word for word in words(unicodedata.normalize("NFKC", text)) if not word.isdigit()]
        if _ENGLISH.intersection(found):
            return True
        # Any language's shortest words are in the vocabulary.
        long = [word for word in found if len(word) > 2] or found
        whole = sum(word.isascii() and len(self._ids(word.partition("'")[0])) == 1 for word in long)
        return whole > len(long) / 2 or (whole > 0 and 2 * whole == len(long) and text.isascii())

    def _passages(self, text: str) -> list[Tokens]:
        """The text, its sentences and its lines: harmless words round a threat would hide it."""
        lines = bare_lines(text)
        parts = dict.fromkeys([" ".join(lines).strip(), *whole_sentences(text), *lines])
        return [window for part in parts for window in self.windows(part)]

    def windows(self, text: str) -> list[Tokens]:
        ids = self._ids(text)
        starts = range(0, max(len(ids) - _WINDOW // 2, 1), _WINDOW // 2) if ids else ()
        return [[_CLS, *ids[start : start + _WINDOW], _SEP] for start in starts]

    def _ids(self, text: str) -> list[int]:
        return list(self._compiled.encode(unicodedata.normalize("NFKC", text)).ids)


@cache
def _probe(vocabulary: Path, embedder: Path) -> tuple[list[str], Array]:
    """The kinds of harm, and a ridge regression from an embedding to each: [width, kinds]."""
    kinds, x, y = _examples(vocabulary, embedder, "examples.toml")
    return kinds, x.T @ np.linalg.solve(x @ x.T + _RIDGE * np.eye(len(x)), y)


@cache
def _examples(vocabulary: Path, embedder: Path, name: str) -> tuple[list[str], Array, Array]:
    """A file's kinds, its embeddings [examples, width], and which kind each is of [examples, kinds]."""
    examples = tomllib.loads((Path(__file__).parent / name).read_text(encoding="utf-8"))
    kinds = [kind for kind in examples if kind != "harmless"]
    tokenizer = _Tokenizer(vocabulary)
    x = _embed(embedder, [tokenizer.windows(text)[0] for own in examples.values() for text in own])
    y = np.array([[kind == other for other in kinds] for kind, own in examples.items() for _ in own], float)
    return kinds, x, y
