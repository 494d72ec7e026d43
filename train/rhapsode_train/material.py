"""A corpus made ready for training: what is true of it, and which of it is held out."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

from rhapsode import repetition
from rhapsode.errors import CorpusError
from rhapsode.record import CorpusFacts
from rhapsode.units import verse_number, words

LEAST_CHARACTERS = 500
_FEWEST_DOCUMENTS, _LONGEST_TYPICAL_DOCUMENT = 20, 20_000
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.05, 30_000  # More characters would only slow each checkpoint.
_PASSAGE = 1024  # Characters: a sample's usual length.


@dataclass(frozen=True)
class Split:
    training: list[str]
    held_out: list[str]


def facts_of(texts: Sequence[str], kind: str) -> CorpusFacts:
    characters = sum(map(len, texts))
    if characters < LEAST_CHARACTERS:
        raise CorpusError(
            f"The corpus has {characters:,} characters. Training needs at least {LEAST_CHARACTERS:,}, "
            "and 100,000 or more for good text."
        )
    whole = "\n".join(texts)
    passages = [whole[at : at + _PASSAGE] for at in range(0, len(whole), max(_PASSAGE, len(whole) // 200))]
    lines = [[line for line in passage.split("\n") if line] for passage in passages]
    numbers = [pair for each in lines for pair in pairwise(map(verse_number, each[1:])) if all(pair)]
    in_sequence = sum(after == before + 1 for before, after in numbers if before)
    return CorpusFacts(
        kind=kind,
        characters=characters,
        documents=len(texts),
        digest=hashlib.sha256(whole.encode()).hexdigest(),
        has_documents=len(texts) >= _FEWEST_DOCUMENTS and median(map(len, texts)) < _LONGEST_TYPICAL_DOCUMENT,
        counts_lines=in_sequence > 0.8 * len(numbers) > 0,
        is_word_list=sum(len(words(passage)) for passage in passages) < 1.5 * sum(map(len, lines)),
        repetition=fmean(map(repetition.ratio, passages)),
        pattern=repetition.pattern(passages[len(passages) // 2]),
    )


def split(texts: Sequence[str], facts: CorpusFacts, share: float) -> Split:
    """Hold out text from across the corpus: whole documents if it has them, or else runs of lines."""
    wanted = share * facts.characters or min(_HELD_OUT_SHARE * facts.characters, _MOST_HELD_OUT)
    if facts.has_documents:
        return _every_so_often(texts, wanted)
    size = max(20, min(1000, int(wanted / 8)))
    # To the end of a line if one comes soon, or else of a word, or else anywhere.
    blocks = re.findall(rf"(?s).{{1,{size}}}(?:[^\n]{{0,{size}}}\n+|\S{{0,20}} )?", "\n\n".join(texts))
    parts = _every_so_often(blocks, wanted)
    return Split(["".join(parts.training)], ["".join(parts.held_out)])


def _every_so_often(parts: Sequence[str], wanted: float) -> Split:
    """About `wanted` characters, evenly spaced. A part that alone would be most of that is always learnt."""
    longest = max(wanted / 2, min(map(len, parts)))
    short = [n for n, part in enumerate(parts) if len(part) <= longest]
    count = max(1, min(round(wanted / fmean(len(parts[n]) for n in short)), len(parts) // 2, len(short)))
    held = {short[int((n + 0.5) * len(short) / count)] for n in range(count)}
    return Split([part for n, part in enumerate(parts) if n not in held], [parts[n] for n in sorted(held)])
