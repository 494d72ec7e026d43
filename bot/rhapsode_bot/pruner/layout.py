"""How a sample is laid out: its units, and how good a place each is for a post to start or to end."""

import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

import regex

from rhapsode.text import DOCUMENT_BREAK
from rhapsode.units import (
    STOP,
    WORD,
    Role,
    ends_sentence,
    first_letter,
    role_of,
    sentences,
    text_start,
    verse_number,
)
from rhapsode_bot.pruner.titles import role_in_place

_LINE = re.compile(r"\S(?:[^\n]*\S)?")  # Unlike regex, re agrees with str.strip on what is space.
_GOES_ON = regex.compile(r"(?r)(?:[,;:，、；：،؛—–-])[\p{Pe}\p{Pf}\p{Pi}\"']*$")
_SMILEY = regex.compile(r" [:;]-?[()]$")
_SHORT_FORM = regex.compile(r"\b(?!I\.|No\.)(?:\p{Lu}\p{Ll}{0,4}|\w\.\w)\.$")
_INITIAL = regex.compile(r"(?<!\S)(?!I)\p{Lu}\.$")
_CANNOT_OPEN = regex.compile(r"[,;:!?，、。\p{Pe}]|\.(?!\.\.)")
_SEMICOLON = regex.compile(r"\w;\s")
_SUBSTANCE = regex.compile(r"[\p{L}\p{So}]")
_LOST_NUMBER = -1  # Of a verse whose start was cut off.


class Gap(enum.IntEnum):
    """What parts a unit from its neighbour."""

    SPACE = 0
    LINE = 1
    STANZA = 2
    DOCUMENT = 3


class Ending(enum.Enum):
    STOP = enum.auto()  # The sentence is over.
    OPEN = enum.auto()  # It plainly goes on.
    BARE = enum.auto()  # Nothing tells, as in most lyrics.


@dataclass(slots=True)
class Unit:
    """A sentence, or as much of one as lies on one line; or a mark, a heading or a speaker's name."""

    start: int
    end: int
    text: str
    role: Role
    verse: int | None  # The number of its line.
    before: Gap
    after: Gap = Gap.SPACE
    ending: Ending = Ending.BARE
    cut_off: bool = False
    opens: float = 0.0  # Factors of a run's score. 0 rules the place out.
    closes: float = 0.0

    @property
    def initial(self) -> str:
        return first_letter(self.text[text_start(self.text) :])


@dataclass(frozen=True)
class Layout:
    units: list[Unit]
    unpunctuated: bool  # Most lines end with no punctuation, so the line is the unit.
    flowing: bool = False  # Sentences run over the ends of lines, and may run over the ends of stanzas.


def lay_out(sample: str) -> Layout:
    units = list(_units(sample))
    if not units:
        return Layout([], unpunctuated=False)
    for unit, following in pairwise(units):
        unit.after = following.before
    units[-1].after = _gap(sample[units[-1].end :])
    _settle_ends(units)

    cased = _opens_with_capitals(units)
    for unit, following in pairwise(units):
        if cased and unit.after is Gap.LINE and following.text[0].islower() and _may_be_wrapped(unit):
            unit.ending = Ending.OPEN
    line_ends = [unit for unit in units if unit.role is Role.TEXT and unit.after and not unit.cut_off]
    flowing = _is_flowing(line_ends, sample)
    unpunctuated = not flowing and 2 * sum(unit.ending is Ending.BARE for unit in line_ends) > len(line_ends)
    for previous, unit in zip([None, *units], units, strict=False):
        if not unit.cut_off:
            unit.opens = _opening(unit, previous, flowing, cased)
            unit.closes = _closing(unit, flowing, unpunctuated)
    return Layout(units, unpunctuated, flowing)


def _units(sample: str) -> Iterator[Unit]:
    position, has_small_letters = 0, not sample.isupper()
    for found, following in pairwise([*_LINE.finditer(sample), None]):
        assert found is not None
        line, offset = found[0], found.start()
        role, verse, before = role_of(line), verse_number(line), _gap(sample[position:offset])
        after = _gap(sample[found.end() : following.start() if following else None])
        if role is Role.TEXT and has_small_letters and Gap.SPACE < after < Gap.DOCUMENT:
            opens = before >= Gap.STANZA
            next_line = following[0] if following else ""
            role = role_in_place(line, next_line, opens_stanza=opens, is_stanza=opens and after is Gap.STANZA)
        for start, end in sentences(line) if role is Role.TEXT else [(0, len(line))]:
            text = line[start:end]
            yield Unit(offset + start, offset + end, text, role, verse, before, ending=_ending(text))
            before = Gap.SPACE
        position = found.end()


def _gap(space: str) -> Gap:
    return Gap(min(space.count("\n"), len(DOCUMENT_BREAK)))


def _ending(text: str) -> Ending:
    if ends_sentence(text):
        return Ending.STOP
    return Ending.OPEN if _GOES_ON.search(text[-8:]) and not _SMILEY.search(text[-4:]) else Ending.BARE


def _settle_ends(units: list[Unit]) -> None:
    """The first and last units are cut off, unless they are plainly whole."""
    first, last = units[0], units[-1]
    if not first.before and first.role is Role.TEXT and first.verse is None and _is_numbered(units):
        for unit in takewhile(lambda unit: not unit.before, units):
            unit.verse = _LOST_NUMBER
    if _begins_whole(units):
        first.before = max(first.before, Gap.LINE)
    else:
        first.cut_off = True
    if _ends_whole(last):
        last.after = max(last.after, Gap.LINE)
    else:
        last.cut_off = True


def _begins_whole(units: list[Unit]) -> bool:
    first = units[0]
    if first.before or first.role is not Role.TEXT:
        return True
    if first.start:
        return False  # What begins with a space goes on from something.
    if first.verse is not None:
        return first.verse != _LOST_NUMBER and not first.initial.islower()
    if first.initial.isupper():
        word = WORD.search(first.text)
        return (
            not word or len(word[0]) == 1 or not word[0].isupper() or first.text.isupper()
        )  # Not "RD said".
    # A script without capitals gives no sign, unless one finished sentence is all there is.
    return (
        len(units) == 1
        and first.ending is Ending.STOP
        and first.initial.isalpha()
        and not first.initial.islower()
    )


def _ends_whole(last: Unit) -> bool:
    if last.after:
        return True
    # "Mr." is known by whether a name could follow it. So would "me." and "no." be, but for their case.
    short_form = _SHORT_FORM.search(last.text[-12:])
    abbreviated = short_form and len(sentences(f"For {short_form[0]} Zed")) == 1
    return last.ending is Ending.STOP and not abbreviated


def _is_numbered(units: list[Unit]) -> bool:
    """Whether the first line of text that begins within the sample is a numbered verse."""
    return next((unit.verse for unit in units if unit.before and unit.role is Role.TEXT), None) is not None


def _opens_with_capitals(units: list[Unit]) -> bool:
    """Whether a small letter means the middle of a sentence. In some people's posts it does not."""
    initials = [unit.initial for previous, unit in pairwise(units) if previous.ending is Ending.STOP]
    if not units[0].cut_off:
        initials.append(units[0].initial)
    return sum(map(str.isupper, initials)) > sum(map(str.islower, initials))


def _may_be_wrapped(unit: Unit) -> bool:
    return unit.ending is Ending.BARE or bool(_SHORT_FORM.search(unit.text[-12:]))


def _is_flowing(line_ends: list[Unit], sample: str) -> bool:
    """Whether sentences run over line ends, so that a line without a stop ends in the middle of one."""
    if not any(unit.ending is Ending.OPEN for unit in line_ends):
        return False
    signs = sum(unit.ending is not Ending.BARE or unit.before is Gap.SPACE for unit in line_ends)
    # Lyrics have a stray comma or question mark, but only fully punctuated text has semicolons.
    return bool(_SEMICOLON.search(sample) or (3 * signs >= len(line_ends) and STOP.search(sample)))


def _opening(unit: Unit, previous: Unit | None, flowing: bool, cased: bool) -> float:
    edge = 1.3 if unit.before >= Gap.STANZA else 1.0
    if unit.role is not Role.TEXT:
        if not WORD.search(unit.text):
            return 0.0  # A rule between sections.
        return edge * {Role.HEADING: 2.1, Role.MARK: 1.6, Role.SPEAKER: 1.2}[unit.role]
    if _CANNOT_OPEN.match(unit.text):
        return 0.0
    if previous is None or previous.role is not Role.TEXT or unit.before is Gap.DOCUMENT:
        return edge
    if unit.before is Gap.SPACE:
        return 0.0 if cased and unit.initial.islower() else 0.85
    small = 0.5 if cased and unit.initial.islower() else 1.0
    if previous.ending is Ending.STOP:
        return edge * small
    if unit.before is Gap.STANZA:
        return (0.5 if flowing and previous.ending is Ending.OPEN else edge) * small
    if unit.verse is not None:  # A verse may take up the last one's sentence and still stand alone.
        return 0.0 if unit.initial.islower() else 0.9
    if previous.cut_off and previous.ending is Ending.BARE:
        return 0.7 * small
    return 0.0 if flowing else (0.6 if previous.ending is Ending.BARE else 0.3) * small


def _closing(unit: Unit, flowing: bool, unpunctuated: bool) -> float:
    if unit.role is not Role.TEXT or not _SUBSTANCE.search(unit.text):
        return 0.0
    if unit.after is Gap.SPACE and _INITIAL.search(unit.text[-3:]):
        return 0.0
    if unit.ending is Ending.STOP:
        return {Gap.SPACE: 0.85, Gap.LINE: 1.0}.get(unit.after, 1.3)
    if unit.ending is Ending.OPEN:
        is_lyric = not flowing and unit.verse is None
        return {Gap.LINE: 0.25, Gap.STANZA: 0.5}.get(unit.after, 0.0) if is_lyric else 0.0
    if unit.verse is not None and not unpunctuated:
        return 0.0
    if unit.after is Gap.LINE:
        return 0.0 if flowing else 0.5
    return 0.3 if flowing else 1.3
