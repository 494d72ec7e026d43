"""Finds the best part of a sample: the run of whole units that fits, reads best and meets no objection."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from rhapsode.units import Role
from rhapsode_bot.lengths import Limit
from rhapsode_bot.pruner.balance import is_balanced
from rhapsode_bot.pruner.layout import Ending, Gap, Layout, Unit, lay_out

Objection = Callable[[str], str | None]

# These two keep the work for each unit small, however short the units and however many runs are refused.
_ENDS = 12  # From each start, so many of the nearest ends are scored, and as many of the furthest.
_PATIENCE = 300  # After so many refusals, only the shortest run from each start is tried.


@dataclass(frozen=True)
class Part:
    text: str  # sample[start:end]
    start: int
    end: int
    score: float  # Its length in characters, times factors for how it opens and closes.
    is_document: bool
    is_finished: bool  # It ends with a sentence, a document, or a stanza that needs no stop.


class _Run(NamedTuple):
    is_document: bool
    score: float
    first: int
    last: int
    is_shortest: bool


def best_part(
    sample: str, limits: Sequence[Limit], objection: Objection = lambda _: None, *, from_start: bool = False
) -> Part | None:
    """The best part, or None if the sample holds nothing whole that fits and is acceptable.

    A unit that meets an objection by itself is taken to spoil every run it is in, so the search goes round
    it. With `from_start` only runs that begin with the sample's first unit are looked at.
    """
    layout, objection = lay_out(sample), cache(objection)
    units = layout.units
    runs = [run for run in _runs(layout, limits) if not (from_start and run.first)]
    runs.sort(key=lambda run: (run.is_document, run.score), reverse=True)
    spoilt, refusals = bytearray(len(units)), 0
    for run in runs:
        if any(spoilt[run.first : run.last + 1]) or (refusals > _PATIENCE and not run.is_shortest):
            continue
        start, end = units[run.first].start, units[run.last].end
        text = sample[start:end]
        if is_balanced(text) and all(limit.fits(text) for limit in limits):
            if objection(text) is None:
                return Part(text, start, end, run.score, run.is_document, _finishes(units[run.last], layout))
            for index in range(run.first, run.last + 1):
                spoilt[index] = units[index].role is Role.TEXT and objection(units[index].text) is not None
        refusals += 1
    return None


def _runs(layout: Layout, limits: Sequence[Limit]) -> Iterator[_Run]:
    units = layout.units
    reach = _reach(units, limits)
    ends = [index for index, unit in enumerate(units) if unit.closes]
    # Running totals, so that what lies inside a run is one subtraction.
    lines = list(accumulate(unit.before >= Gap.LINE for unit in units))
    stanzas = list(accumulate(unit.before >= Gap.STANZA and unit.role is not Role.MARK for unit in units))
    sections = list(accumulate((_starts_section(*pair) for pair in pairwise(units)), initial=0))
    for first, head in enumerate(units):
        if not head.opens:
            continue
        low, high = bisect_left(ends, first), bisect_right(ends, reach[first])
        near = min(high, low + _ENDS)
        for last in ends[low:near] + ends[max(near, high - _ENDS) : high]:
            tail = units[last]
            factor = head.opens * tail.closes * 0.4 ** (sections[last] - sections[first])
            if _splits_line(head, head.before, layout) or _splits_line(tail, tail.after, layout):
                if lines[first] != lines[last] and (
                    head.role is Role.TEXT or _line_count(units, first, last) > 1
                ):
                    continue
                factor *= 0.5
            if stanzas[first] != stanzas[last] and min(head.before, tail.after) < Gap.STANZA:
                factor *= 0.6 if head.role is not Role.TEXT else 0.4  # It takes only a part of some stanza.
            is_document = head.before is Gap.DOCUMENT and tail.after is Gap.DOCUMENT
            yield _Run(is_document, factor * (tail.end - head.start), first, last, last == ends[low])


def _finishes(tail: Unit, layout: Layout) -> bool:
    return tail.ending is Ending.STOP or tail.after >= (Gap.DOCUMENT if layout.flowing else Gap.STANZA)


def _line_count(units: list[Unit], first: int, last: int) -> int:
    return sum(unit.role is Role.TEXT and unit.before >= Gap.LINE for unit in units[first : last + 1])


def _splits_line(unit: Unit, gap: Gap, layout: Layout) -> bool:
    """Whether a cut at this gap divides a line that is itself the unit: a verse, or a line of a lyric."""
    return gap is Gap.SPACE and (unit.verse is not None or layout.unpunctuated)


def _starts_section(previous: Unit, unit: Unit) -> bool:
    return previous.role is Role.TEXT and unit.role in (Role.MARK, Role.HEADING)


def _reach(units: list[Unit], limits: Sequence[Limit]) -> list[int]:
    """For each unit, the last one that a run starting there can take in."""
    reach = list(range(len(units)))
    for index in reversed(range(len(units) - 1)):
        if _follows(units[index], units[index + 1]):
            reach[index] = reach[index + 1]
    gaps = [0, *(unit.start - previous.end for previous, unit in pairwise(units))]
    for limit in limits:
        room = limit.size - limit.measure("")
        sizes = [limit.count(unit.text) for unit in units]
        totals = list(accumulate(map(sum, zip(gaps, sizes, strict=False))))
        for index, size in enumerate(sizes):
            reach[index] = min(reach[index], bisect_right(totals, totals[index] - size + room) - 1)
    return reach


def _follows(previous: Unit, unit: Unit) -> bool:
    """Whether two neighbours may share a post: they are in one document, and verses count up from 1."""
    if unit.before is Gap.DOCUMENT:
        return False
    if previous.role is not Role.TEXT and previous.role is unit.role:
        return unit.role is Role.HEADING and previous.text.split()[0] != unit.text.split()[0]
    if unit.verse is None or unit.before is Gap.SPACE:
        return True
    if previous.role in (Role.MARK, Role.HEADING):
        return unit.verse == 1
    return previous.verse is None or unit.verse == previous.verse + 1
