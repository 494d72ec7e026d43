"""What one post's worth of a corpus is: a document, a line, a stanza or a sentence, and how long."""

import re
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from rhapsode.text.normalising import DOCUMENT_BREAK
from rhapsode.text.segments import STOP, Role, ends_sentence, is_left_open, role_of, sentences, verse_number

LINE, STANZA, SENTENCE = "\n", "\n\n", " "
ENOUGH = 60  # Characters. Sentences or lines are gathered into a post until it is this long.
_LONGEST_MEDIAN = 300  # Characters. A unit that is usually longer is no post.
_MOST_LINES = 5000  # Enough to judge by.
_LINE_END = re.compile(r"(?m)^(.+)(\n+)")


class PostShape(NamedTuple):
    separator: str  # DOCUMENT_BREAK, STANZA, LINE or SENTENCE.
    lengths: list[int]  # In characters: the least, each decile, and the greatest.

    def end_of_post(self, text: str, start: int = 0) -> int | None:
        """Where the next post begins, in a text that opens with a post; None if that is not yet over.

        No post ends before `start`.
        """
        if self.separator == SENTENCE and (end := _end_of_sentences(text, max(start, ENOUGH))):
            return end
        for found in _LINE_END.finditer(text) if LINE in text else ():
            line, gap = found.groups()
            if found.end() > start and (gap == DOCUMENT_BREAK or self._closes(line, gap, found.end())):
                return found.end()
        return None

    def _closes(self, line: str, gap: str, length: int) -> bool:
        if len(gap) < len(self.separator):
            return False
        if role_of(line) is not Role.TEXT:
            return gap != LINE  # A mark or a name opens what is right below it, and otherwise stands alone.
        return (
            ends_sentence(line) and length > ENOUGH if self.separator == SENTENCE else not is_left_open(line)
        )


def _end_of_sentences(text: str, least: int) -> int | None:
    """Only the word after a stop shows that it closed a sentence, and not "Mr."."""
    if not STOP.search(text, least):
        return None
    line = text.rfind(LINE) + 1
    return next((line + at for at, _ in sentences(text[line:].rstrip())[1:] if line + at > least), None)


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
