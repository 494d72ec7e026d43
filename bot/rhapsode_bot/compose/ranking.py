"""Which of the candidates make the best posts."""

from collections.abc import Sequence
from typing import NamedTuple


class Candidate(NamedTuple):
    text: str
    opening: tuple[str, ...]  # Its first words after the prompt.
    is_finished: bool
    merit: tuple[bool, bool, float]  # Has no flaw; is a whole document or sample; the pruner's score.


def count_openings(candidates: Sequence[Candidate]) -> int:
    """In how many ways the candidates start. Once some are finished, only those count."""
    finished = [candidate for candidate in candidates if candidate.is_finished]
    return len({candidate.opening for candidate in finished or candidates})


def best(candidates: Sequence[Candidate], count: int) -> list[str]:
    """The best posts, taking a second that starts in the same way only when there are too few."""
    ranked = sorted(candidates, key=lambda candidate: (candidate.is_finished, candidate.merit), reverse=True)
    varied: dict[tuple[str, ...], Candidate] = {}
    for candidate in ranked:
        varied.setdefault(candidate.opening, candidate)
    return [candidate.text for candidate in dict.fromkeys([*varied.values(), *ranked])][:count]
