"""The shape that a stanza is asked to have."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rhapsode.errors import UsageError

Syllables = int | Sequence[int]  # One count for every line, or one for each. 0 leaves it open.

MOST_LINES = 32
MOST_SYLLABLES = 24
MOST_OF_ONE_RHYME = 8
_USUAL_LINES = 4
_USUAL_COUNTS = range(7, 11)


@dataclass(frozen=True)
class Form:
    scheme: str  # A character for each line. Lines with the same one rhyme.
    syllables: tuple[int, ...]  # Of each line. 0 leaves it open.

    @classmethod
    def of(cls, rhyme: str, syllables: Syllables) -> "Form":
        if not re.fullmatch(f"[A-Za-z]{{0,{MOST_LINES}}}", rhyme):
            raise UsageError(
                f"{rhyme[:40]!r} is not a rhyme scheme. Give a letter for each of up to {MOST_LINES} lines, "
                "such as ABAB."
            )
        scheme = rhyme.upper()
        if max(map(scheme.count, scheme), default=0) > MOST_OF_ONE_RHYME:
            raise UsageError(f"{scheme} has over {MOST_OF_ONE_RHYME} lines on one rhyme. Use more letters.")
        counts = _for_each_line(syllables, len(scheme) or _USUAL_LINES)
        if scheme and len(counts) != len(scheme):
            raise UsageError(
                f"The rhyme scheme {scheme} and the syllables {format_syllables(counts)} differ in their "
                "number of lines. Give a count for each letter, or one number for them all."
            )
        return cls(scheme or "".join(chr(ord("A") + line) for line in range(len(counts))), counts)

    def counts(self, line: int, partner: int | None) -> range:
        """The syllables that a line may have. Left open, it is as long as the line that it rhymes with."""
        exact = self.syllables[line] or partner
        return range(exact, exact + 1) if exact else _USUAL_COUNTS


def parse_syllables(text: str) -> Syllables:
    """As a person types them: "8" or "5,7,5"."""
    if not re.fullmatch(r"\s*(?:-?[0-9]{1,9}\s*(?:,\s*-?[0-9]{1,9}\s*)*)?", text):
        raise UsageError(
            f"{text[:40]!r} is not a count of syllables. Give one number, such as 8, "
            "or one for each line, such as 5,7,5."
        )
    return tuple(map(int, text.split(","))) if "," in text else int(text.strip() or 0)


def format_syllables(syllables: Syllables) -> str:
    return ",".join(map(str, syllables)) if isinstance(syllables, Sequence) else str(syllables or "")


def _for_each_line(syllables: Syllables, lines: int) -> tuple[int, ...]:
    if not syllables:
        return (0,) * lines
    if isinstance(syllables, str):
        raise UsageError(f"The syllables {syllables[:40]!r} are text. Give numbers, such as 8 or (5, 7, 5).")
    counts = tuple(syllables) if isinstance(syllables, Sequence) else (syllables,) * lines
    if len(counts) > MOST_LINES:
        raise UsageError(f"A stanza cannot have {len(counts)} lines. Give up to {MOST_LINES} counts.")
    for count in counts:
        if count not in range(1, MOST_SYLLABLES + 1):
            raise UsageError(f"A line cannot have {count} syllables. Give from 1 to {MOST_SYLLABLES}.")
    return counts
