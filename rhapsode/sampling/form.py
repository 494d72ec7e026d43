"""The shape that a stanza is asked to have."""

import re
from dataclasses import dataclass

from rhapsode.errors import UsageError

MOST_LINES, MOST_SYLLABLES, MOST_OF_ONE_RHYME = 32, 24, 8
_UNRHYMED = "ABCD"
_USUAL_COUNTS = range(7, 11)


@dataclass(frozen=True)
class Form:
    scheme: str  # A capital for each line. Lines with the same one rhyme.
    syllables: int  # 0 leaves it open.

    @classmethod
    def of(cls, rhyme: str, syllables: int) -> "Form":
        scheme = rhyme.upper() or _UNRHYMED
        if not re.fullmatch(f"[A-Za-z]{{0,{MOST_LINES}}}", rhyme):
            raise UsageError(
                f"{rhyme[:40]!r} is not a rhyme scheme. Give a letter for each of up to {MOST_LINES} lines, "
                "such as ABAB."
            )
        if max(map(scheme.count, scheme)) > MOST_OF_ONE_RHYME:
            raise UsageError(f"{scheme} has over {MOST_OF_ONE_RHYME} lines on one rhyme. Use more letters.")
        if not 0 <= syllables <= MOST_SYLLABLES:
            raise UsageError(f"A line cannot have {syllables} syllables. Give from 1 to {MOST_SYLLABLES}.")
        return cls(scheme, syllables)

    def counts(self, partner: int | None) -> range:
        """The syllables that a line may have. Left open, it is as long as the line that it rhymes with."""
        exact = self.syllables or partner
        return range(exact, exact + 1) if exact else _USUAL_COUNTS
