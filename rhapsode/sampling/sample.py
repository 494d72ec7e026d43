"""What sampling returns."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    text: str  # Without its prompt.
    # One for each character, or none if they were not asked for. A token's log-probability, at temperature 1
    # and before any steering, stands at its last character. So the sum of a slice is that of its text.
    log_probs: Sequence[float] = ()
