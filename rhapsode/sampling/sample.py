"""What sampling returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    text: str  # Without its prompt.
