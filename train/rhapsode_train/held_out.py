"""Which of a corpus is kept from the model, to judge it by."""

import re
import zlib
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from rhapsode.record import MOST_HELD_OUT, CorpusFacts

_HELD_OUT_SHARE = 0.05


class Split(NamedTuple):
    training: list[str]
    held_out: list[str]


def split(texts: Sequence[str], facts: CorpusFacts, share: float, most: int = MOST_HELD_OUT) -> Split:
    """Hold out text from across the corpus: whole documents if it has them, or else runs of lines."""
    wanted = share * facts.characters or min(_HELD_OUT_SHARE * facts.characters, most)
    if facts.has_documents:
        # A resumed model of format 1, which has no lengths, must hold out what it did before.
        return _hold_out(texts, wanted, by_hash=bool(facts.post_lengths))
    size = max(20, min(1000, int(wanted / 8)))
    # To the end of a line if one comes soon, or else of a word, or else anywhere.
    blocks = re.findall(rf"(?s).{{1,{size}}}(?:[^\n]{{0,{size}}}\n+|\S{{0,20}} )?", "\n\n".join(texts))
    parts = _hold_out(blocks, wanted, by_hash=False)
    return Split(["".join(parts.training)], ["".join(parts.held_out)])


def _hold_out(parts: Sequence[str], wanted: float, *, by_hash: bool) -> Split:
    """About `wanted` characters. A part that alone would be most of that is always learnt.

    They are evenly spaced, or else chosen by hash: then a corpus that grows holds out the same documents
    again, and its old and new models can be compared on text that neither has learnt.
    """
    longest = max(wanted / 2, min(map(len, parts)))
    short = [n for n, part in enumerate(parts) if len(part) <= longest]
    count = max(1, min(round(wanted / fmean(len(parts[n]) for n in short)), len(parts) // 2, len(short)))
    if by_hash:
        held = set(sorted(short, key=lambda n: zlib.crc32(parts[n].encode()))[:count])
    else:
        held = {short[int((n + 0.5) * len(short) / count)] for n in range(count)}
    return Split([part for n, part in enumerate(parts) if n not in held], [parts[n] for n in sorted(held)])
