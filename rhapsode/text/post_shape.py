"""What one post's worth of a corpus is: a document, a line, a stanza or a sentence, and how long."""

from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from rhapsode.text.normalising import DOCUMENT_BREAK
from rhapsode.text.segments import STOP, Role, ends_sentence, role_of, verse_number

LINE, STANZA, SENTENCE = "\n", "\n\n", " "
_LONGEST_MEDIAN = 300  # Characters. A unit that is usually longer is no post.
_MOST_LINES = 5000  # Enough to judge by.


class PostShape(NamedTuple):
    separator: str  # DOCUMENT_BREAK, STANZA, LINE or SENTENCE.
    lengths: list[int]  # In characters: the least, each decile, and the greatest.

    @property
    def median(self) -> int:
        return self.lengths[5]


def shape_of(documents: Sequence[str], *, has_documents: bool, is_word_list: bool) -> PostShape:
    lines = [line for document in documents for line in document.split("\n") if line]
    lines = [line for line in lines[:: len(lines) // _MOST_LINES + 1] if role_of(line) is Role.TEXT] or [""]
    stand_alone = fmean(ends_sentence(line) or verse_number(line) is not None for line in lines) > 0.7
    choices = {
        DOCUMENT_BREAK: documents if has_documents else [],
        LINE: lines if stand_alone or is_word_list else [],
        STANZA: [stanza for document in documents for stanza in document.split(STANZA)],
    }
    for separator, units in choices.items():
        if units and median(map(len, units)) <= _LONGEST_MEDIAN:
            return PostShape(separator, _deciles(units))
    return PostShape(SENTENCE, _deciles(STOP.split(" ".join(documents)[:1_000_000])))


def _deciles(units: Sequence[str]) -> list[int]:
    lengths = sorted(map(len, units))
    return [lengths[round(tenth * (len(lengths) - 1) / 10)] for tenth in range(11)]
