"""The sentences of a post, for the guards that judge one at a time."""

from itertools import pairwise

from rhapsode.text.segments import sentences, text_start


def bare_lines(text: str) -> list[str]:
    """Without their verse numbers."""
    return [line[text_start(line) :].strip() for line in text.split("\n")]


def whole_sentences(text: str) -> list[str]:
    """Whole, though they run over the ends of lines and verses."""
    flat = " ".join(bare_lines(text)).strip()
    starts = [start for start, _ in sentences(flat)]
    return [flat[start:end].strip() for start, end in pairwise([*starts, len(flat)])]
