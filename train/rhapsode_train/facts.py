"""What is noticed about a corpus, and stored with its model."""

import hashlib
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median

from rhapsode.errors import CorpusError
from rhapsode.record import CorpusFacts
from rhapsode.text import repetition
from rhapsode.text.post_shape import shape_of
from rhapsode.text.segments import verse_number, words

_LEAST_CHARACTERS = 500
_FEWEST_DOCUMENTS, _LONGEST_TYPICAL_DOCUMENT = 20, 20_000
_PASSAGE = 1024  # Characters: a sample's usual length.


def facts_of(texts: Sequence[str], kind: str) -> CorpusFacts:
    characters = sum(map(len, texts))
    if characters < _LEAST_CHARACTERS:
        raise CorpusError(
            f"The corpus has {characters:,} characters. Training needs at least {_LEAST_CHARACTERS:,}, "
            "and 100,000 or more for good text."
        )
    whole = "\n".join(texts)
    passages = [whole[at : at + _PASSAGE] for at in range(0, len(whole), max(_PASSAGE, len(whole) // 200))]
    lines = [[line for line in passage.split("\n") if line] for passage in passages]
    numbers = [pair for each in lines for pair in pairwise(map(verse_number, each[1:])) if all(pair)]
    in_sequence = sum(after == before + 1 for before, after in numbers if before)
    has_documents = len(texts) >= _FEWEST_DOCUMENTS and median(map(len, texts)) < _LONGEST_TYPICAL_DOCUMENT
    is_word_list = sum(len(words(passage)) for passage in passages) < 1.5 * sum(map(len, lines))
    shape = shape_of(texts, has_documents=has_documents, is_word_list=is_word_list)
    return CorpusFacts(
        kind=kind,
        characters=characters,
        documents=len(texts),
        digest=hashlib.sha256(whole.encode()).hexdigest(),
        has_documents=has_documents,
        counts_lines=in_sequence > 0.8 * len(numbers) > 0,
        is_word_list=is_word_list,
        repetition=fmean(map(repetition.ratio, passages)),
        pattern=repetition.pattern(passages[len(passages) // 2]),
        post_separator=shape.separator,
        post_lengths=shape.lengths,
    )
