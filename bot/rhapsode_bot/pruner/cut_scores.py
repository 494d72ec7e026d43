"""Where a post may open, go on and close.

`opening` and `closing` give factors of a run's score, and 0 rules the place out.
"""

import regex

from rhapsode.text.segments import WORD, Role
from rhapsode_bot.pruner.layout import LOST_NUMBER, Gap, Style, Unit, UnitEnding

_STANZA_EDGE, _INSIDE_LINE = 1.3, 0.85
DOUBTFUL = 0.2  # Nothing shows that the sentence before is over, so a post opens here as a last resort.

_CANNOT_OPEN = regex.compile(r"[,;:!?，、。\p{Pe}]|\.(?!\.\.| \.)")
_INITIAL = regex.compile(r"(?<!\S)(?!I)\p{Lu}\.$")
_SUBSTANCE = regex.compile(r"[\p{L}\p{So}]")
_INTERRUPTED = ("—", "–", "--")


def opening(previous: Unit | None, unit: Unit, style: Style) -> float:
    if unit.cut_off or _CANNOT_OPEN.match(unit.text):
        return 0.0
    edge = _STANZA_EDGE if unit.before >= Gap.STANZA else 1.0
    if unit.role is not Role.TEXT:
        return edge if WORD.search(unit.text) else 0.0  # Not "* * *".
    if unit.before is Gap.DOCUMENT:
        return edge
    goes_on = style.cased and unit.initial.islower()
    if goes_on and (unit.before is Gap.SPACE or unit.verse is not None or style.flowing):
        return 0.0
    if unit.before is Gap.SPACE:
        return _INSIDE_LINE
    if unit.verse is not None:
        return _opening_verse(previous, unit, edge)
    if style.flowing:
        return _opening_in_flow(previous, unit, edge)
    return _opening_line(previous, unit, edge) * (0.5 if goes_on else 1.0)


def closing(unit: Unit, style: Style) -> float:
    if unit.cut_off or unit.role is not Role.TEXT or not _SUBSTANCE.search(unit.text):
        return 0.0
    if unit.ending is UnitEnding.OPEN or (unit.after is Gap.SPACE and _INITIAL.search(unit.text[-3:])):
        return 0.0
    if unit.ending is UnitEnding.STOP:
        return {Gap.SPACE: _INSIDE_LINE, Gap.LINE: 1.0}.get(unit.after, _STANZA_EDGE)
    if unit.verse is not None and not style.unpunctuated:
        return 0.0
    if style.flowing:
        return 0.3 if unit.after is Gap.DOCUMENT else 0.0
    if unit.after is Gap.LINE:
        return 0.0 if style.has_commas else 0.5
    return _STANZA_EDGE


def joins(previous: Unit, unit: Unit, style: Style) -> bool:
    """Whether two neighbours may share a post."""
    if unit.before in (Gap.SPACE, Gap.DOCUMENT):
        return unit.before is Gap.SPACE
    if previous.role is not Role.TEXT and previous.role is unit.role:  # Only "Book 2" and then "Chapter 1".
        return unit.role is Role.HEADING and previous.text.split()[0] != unit.text.split()[0]
    if _CANNOT_OPEN.match(unit.text) or (previous.role is Role.TEXT and _is_break(previous, unit, style)):
        return False
    if unit.verse is None:
        return True
    if previous.role in (Role.MARK, Role.HEADING):
        return unit.verse == 1
    return previous.verse is None or unit.verse == previous.verse + 1


def _opening_verse(previous: Unit | None, unit: Unit, edge: float) -> float:
    """A verse may take up the last one's sentence and still stand alone."""
    if unit.verse == LOST_NUMBER:
        return 0.0
    if _is_over(previous) or unit.before is Gap.STANZA:
        return edge
    return 0.0 if unit.initial.islower() else 0.9


def _opening_in_flow(previous: Unit | None, unit: Unit, edge: float) -> float:
    """Each line of verse has a capital, so only what comes before it shows that it opens a sentence."""
    if previous is None:
        return edge if unit.before is Gap.STANZA else DOUBTFUL
    if _is_over(previous):
        return edge
    is_unclear = previous.ending is UnitEnding.BARE and (previous.cut_off or unit.before is Gap.STANZA)
    return DOUBTFUL if is_unclear else 0.0


def _opening_line(previous: Unit | None, unit: Unit, edge: float) -> float:
    if previous is None or _is_over(previous) or unit.before is Gap.STANZA:
        return edge
    if previous.ending is UnitEnding.OPEN:
        return DOUBTFUL
    return 0.7 if previous.cut_off else 0.6


def _is_over(previous: Unit | None) -> bool:
    return previous is None or previous.role is not Role.TEXT or previous.ending is UnitEnding.STOP


def _is_break(previous: Unit, unit: Unit, style: Style) -> bool:
    """Whether half a sentence is missing between a line of text and the next."""
    if unit.role is not Role.TEXT:  # A speaker may be interrupted, but with a dash.
        return (
            style.flowing
            and previous.ending is not UnitEnding.STOP
            and not previous.text.endswith(_INTERRUPTED)
        )
    # A small letter may follow "!" or "?", and a short form, whose line is then taken to go on.
    after_stop = previous.ending is UnitEnding.STOP and previous.text.endswith(".")
    return after_stop and style.cased and unit.initial.islower() and (style.flowing or unit.verse is not None)
