"""The run of whole units that fits, reads best and meets no objection."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from rhapsode.text.post_shape import ENOUGH
from rhapsode.text.segments import Role
from rhapsode_bot.lengths import Limit
from rhapsode_bot.pruner.balance import is_balanced
from rhapsode_bot.pruner.cut_scores import DOUBTFUL, closing, joins, opening
from rhapsode_bot.pruner.layout import Gap, Style, Unit, UnitEnding, lay_out

Objection = Callable[[str], str | None]

# These two keep the work for each unit small, however short the units and however many runs are refused.
_ENDS = 12  # From each start, so many of the nearest ends are scored, and as many of the furthest.
_MOST_REFUSALS = 300  # After so many refusals, only the shortest run from each start is tried.


@dataclass(frozen=True)
class SamplePart:
    text: str
    is_whole: bool  # A whole document, or all of the sample.
    is_finished: bool  # Both its ends are plainly the ends of a sentence, a stanza or a document.


class _Run(NamedTuple):
    is_whole: bool
    score: float  # Its length up to ENOUGH, times factors for how it opens and closes.
    first: int
    last: int
    is_shortest: bool
    opens: float


def best_part(
    sample: str, limits: Sequence[Limit], objection: Objection = lambda _: None, *, from_start: bool = False
) -> SamplePart | None:
    """The best part, or None if the sample holds nothing whole that fits and is acceptable.

    A unit that meets an objection by itself is taken to spoil every run it is in, so the search goes round
    it. With `from_start` only runs that begin with the sample's first unit are looked at.
    """
    units, style = lay_out(sample)
    objection = cache(objection)
    runs = [run for run in _runs(units, style, limits) if not (from_start and run.first)]
    # Sense seldom lasts, so of equals the one with the fewest units of text wins, and then the first.
    texts = list(accumulate((unit.role is Role.TEXT for unit in units), initial=0))
    runs.sort(key=lambda run: (not run.is_whole, -run.score, _size(run, texts), run.first))
    refused_units, refusals = bytearray(len(units)), 0
    for run in runs:
        if any(refused_units[run.first : run.last + 1]) or (
            refusals > _MOST_REFUSALS and not run.is_shortest
        ):
            continue
        text = sample[units[run.first].start : units[run.last].end]
        if is_balanced(text) and all(limit.fits(text) for limit in limits):
            if objection(text) is None:
                return SamplePart(text, run.is_whole, _is_finished(run, units))
            for index in range(run.first, run.last + 1):
                refused_units[index] = (
                    units[index].role is Role.TEXT and objection(units[index].text) is not None
                )
        refusals += 1
    return None


def _size(run: _Run, texts: list[int]) -> int:
    return 0 if run.is_whole else texts[run.last + 1] - texts[run.first]


def _runs(units: list[Unit], style: Style, limits: Sequence[Limit]) -> Iterator[_Run]:
    reach = _reach(units, style, limits)
    closes = [closing(unit, style) for unit in units]
    ends = [index for index, factor in enumerate(closes) if factor]
    shape = _Shape(units, style)
    for first, head in enumerate(units):
        if not (opens := opening(units[first - 1] if first else None, head, style)):
            continue
        low, high = bisect_left(ends, first), bisect_right(ends, reach[first])
        near = min(high, low + _ENDS)
        for last in ends[low:near] + ends[max(near, high - _ENDS) : high]:
            tail = units[last]
            is_whole = min(head.before, tail.after) is Gap.DOCUMENT or last - first + 1 == len(units)
            if score := opens * closes[last] * shape.factor(first, last) * min(tail.end - head.start, ENOUGH):
                yield _Run(is_whole, score, first, last, is_shortest=last == ends[low], opens=opens)


class _Shape:
    """Judges a run by the lines, stanzas and sections that it crosses."""

    def __init__(self, units: list[Unit], style: Style) -> None:
        self._units, self._style = units, style
        # Running totals, so that what lies inside a run is one subtraction.
        self._lines = list(accumulate(unit.before >= Gap.LINE for unit in units))
        self._stanzas = list(
            accumulate(unit.before >= Gap.STANZA and unit.role is not Role.MARK for unit in units)
        )
        self._sections = list(accumulate((_starts_section(*pair) for pair in pairwise(units)), initial=0))

    def factor(self, first: int, last: int) -> float:
        head, tail = self._units[first], self._units[last]
        factor = 0.4 ** (self._sections[last] - self._sections[first])
        if self._splits_line(head, head.before) or self._splits_line(tail, tail.after):
            factor *= 0.5 if self._is_one_line(first, last) else 0.0
        if self._stanzas[first] != self._stanzas[last] and min(head.before, tail.after) < Gap.STANZA:
            factor *= 0.4 if head.role is Role.TEXT else 0.6  # It takes only a part of some stanza.
        return factor

    def _splits_line(self, unit: Unit, gap: Gap) -> bool:
        """Whether a cut at this gap divides a line that is itself the unit: a verse, or a line of a lyric."""
        return gap is Gap.SPACE and (unit.verse is not None or self._style.unpunctuated)

    def _is_one_line(self, first: int, last: int) -> bool:
        """A mark or heading in front does not count."""
        while self._units[first].role is not Role.TEXT:
            first += 1
        return self._lines[first] == self._lines[last]


def _is_finished(run: _Run, units: list[Unit]) -> bool:
    """A stanza or a document needs no stop, unless its lines end with commas."""
    taken = units[run.first : run.last + 1]
    needs_stop = taken[-1].after is Gap.LINE or any(unit.ending is UnitEnding.OPEN for unit in taken)
    return run.opens > DOUBTFUL and (taken[-1].ending is UnitEnding.STOP or not needs_stop)


def _starts_section(previous: Unit, unit: Unit) -> bool:
    return previous.role is Role.TEXT and unit.role in (Role.MARK, Role.HEADING)


def _reach(units: list[Unit], style: Style, limits: Sequence[Limit]) -> list[int]:
    """For each unit, the last one that a run starting there can take in."""
    reach = list(range(len(units)))
    for index in reversed(range(len(units) - 1)):
        if joins(units[index], units[index + 1], style):
            reach[index] = reach[index + 1]
    gaps = [0, *(unit.start - previous.end for previous, unit in pairwise(units))]
    for limit in limits:
        room = limit.size - limit.measure("")
        sizes = [limit.count(unit.text) for unit in units]
        totals = list(accumulate(map(sum, zip(gaps, sizes, strict=False))))
        for index, size in enumerate(sizes):
            reach[index] = min(reach[index], bisect_right(totals, totals[index] - size + room) - 1)
    return reach
