"""How a sample is laid out: its units, which of them are cut off, and how it is punctuated."""

import enum
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import regex

from rhapsode.sampling.form import MOST_LINES
from rhapsode.text.normalising import DOCUMENT_BREAK
from rhapsode.text.segments import (
    STOP,
    Role,
    ends_sentence,
    first_letter,
    is_left_open,
    role_of,
    sentences,
    text_start,
    verse_number,
)
from rhapsode_bot.pruner.titles import role_in_place

_LINE = re.compile(r"\S(?:[^\n]*\S)?")  # Unlike regex, re agrees with str.strip on what is space.
_SHORT_FORM = regex.compile(r"\b(?!I\.|No\.)(?:\p{Lu}\p{Ll}{0,4}|\w\.\w)\.$")
# "Mr." and "U.S.", which have no vowel to be a word, but not "Art."
_NO_WORD = regex.compile(r"\b(?:[^AEIOU\P{Lu}][b-df-hj-np-tv-xz]{1,3}|\w\.\w)\.$")
_SEMICOLON = regex.compile(r"\w;\s")
_HEADS = 4  # Units looked through for the next verse, which may follow a heading and a mark.
LOST_NUMBER = -1  # Of a line among verses that does not open with a number.


class Gap(enum.IntEnum):
    """What parts a unit from its neighbour."""

    SPACE = 0
    LINE = 1
    STANZA = 2
    DOCUMENT = 3


class UnitEnding(enum.Enum):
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
    ending: UnitEnding = UnitEnding.BARE
    cut_off: bool = False

    @property
    def initial(self) -> str:
        return first_letter(self.text[text_start(self.text) :])


@dataclass(frozen=True)
class Style:
    cased: bool = False  # Sentences open with a capital. In some people's posts they do not.
    flowing: bool = False  # Sentences run over line ends, so a line without a stop ends inside one.
    has_commas: bool = False  # Many lines end with one, so a bare line end is no pause.
    unpunctuated: bool = False  # Most lines end with no punctuation, so the line is the unit.


def lay_out(sample: str) -> tuple[list[Unit], Style]:
    units = list(_units(sample))
    if not units:
        return [], Style()
    for unit, following in pairwise(units):
        unit.after = following.before
    units[-1].after = _gap(sample[units[-1].end :])
    _find_lost_numbers(units)
    _settle_ends(units)
    cased = _opens_with_capitals(units)
    for unit, following in pairwise(units):
        if cased and unit.after is Gap.LINE and following.text[0].islower() and _may_be_wrapped(unit):
            unit.ending = UnitEnding.OPEN
    style = _style(units, sample, cased)
    if style.flowing:
        _find_unfinished_documents(units)
    return units, style


def is_stanza(sample: str) -> bool:
    """Whether a sample is one finished stanza and no more, as `rhapsode sample --rhyme` prints them."""
    lines = sample.removeprefix("\n").split("\n")
    capitals = [first_letter(line).isupper() for line in lines]
    return (
        len(lines) <= MOST_LINES
        and all(line[:1].strip() and role_of(line) is Role.TEXT and not text_start(line) for line in lines)
        and capitals[0]
        and 2 * sum(capitals) > len(lines)  # Wrapped prose has few.
        and ends_sentence(lines[-1])
        and not all(map(ends_sentence, lines))
    )


def _units(sample: str) -> Iterator[Unit]:
    lines = list(_LINE.finditer(sample))
    ends, starts = [0, *(line.end() for line in lines)], [*(line.start() for line in lines), len(sample)]
    gaps = [_gap(sample[end:start]) for end, start in zip(ends, starts, strict=True)]
    has_small_letters = not sample.isupper()
    for index, found in enumerate(lines):
        line, offset, before, after = found[0], found.start(), gaps[index], gaps[index + 1]
        role, verse = role_of(line), verse_number(line)
        if role is Role.TEXT and has_small_letters and Gap.SPACE < after < Gap.DOCUMENT:
            opens = before >= Gap.STANZA
            following = lines[index + 1][0] if index + 1 < len(lines) else ""
            role = role_in_place(line, following, opens_stanza=opens, is_stanza=opens and after is Gap.STANZA)
        for start, end in sentences(line) if role is Role.TEXT else [(0, len(line))]:
            text = line[start:end].lstrip()  # To `regex`, and so to `sentences`, \x1f is no space.
            yield Unit(
                offset + end - len(text), offset + end, text, role, verse, before, ending=_ending(text)
            )
            before = Gap.SPACE


def _gap(space: str) -> Gap:
    return Gap(min(space.count("\n"), len(DOCUMENT_BREAK)))


def _ending(text: str) -> UnitEnding:
    if ends_sentence(text):
        return UnitEnding.STOP
    return UnitEnding.OPEN if is_left_open(text) else UnitEnding.BARE


def _find_lost_numbers(units: list[Unit]) -> None:
    """A line among numbered verses that has no number, and ends no verse's sentence, has lost its start."""
    starts = [index for index, unit in enumerate(units) if unit.before or not index]
    for start, end in pairwise(starts):
        head, previous = units[start], units[start - 1] if start else None
        if head.role is not Role.TEXT or head.verse is not None or head.before > Gap.LINE:
            continue
        is_apart = previous is None or (previous.verse is not None and previous.ending is UnitEnding.STOP)
        following = next((unit for unit in units[end : end + _HEADS] if unit.role is Role.TEXT), None)
        if is_apart and following and following.verse is not None:
            for unit in units[start:end]:
                unit.verse = LOST_NUMBER


def _settle_ends(units: list[Unit]) -> None:
    """The first and last units are cut off, unless they are plainly whole."""
    first, last = units[0], units[-1]
    if _begins_whole(units):
        first.before = max(first.before, Gap.LINE)
    else:
        first.cut_off = True
    if _ends_whole(last):
        last.after = max(last.after, Gap.LINE)
    else:
        last.cut_off = True


def _find_unfinished_documents(units: list[Unit]) -> None:
    """A post may end without a stop, but not a poem whose lines end with commas."""
    commas = 0
    for unit in units:
        commas = (0 if unit.before is Gap.DOCUMENT else commas) + (unit.ending is UnitEnding.OPEN)
        if unit.after is Gap.DOCUMENT and unit.ending is UnitEnding.BARE and commas > 1:
            unit.ending = UnitEnding.OPEN


def _begins_whole(units: list[Unit]) -> bool:
    first = units[0]
    if first.before or first.role is not Role.TEXT:
        return True
    if first.start:
        return False  # What begins with a space goes on from something.
    if first.verse is not None:
        return first.verse != LOST_NUMBER and not first.initial.islower()
    if first.initial.isupper():
        return True
    # A script without capitals gives no sign, unless one finished sentence is all there is.
    return (
        len(units) == 1
        and first.ending is UnitEnding.STOP
        and first.initial.isalpha()
        and not first.initial.islower()
    )


def _ends_whole(last: Unit) -> bool:
    return bool(last.after) or (last.ending is UnitEnding.STOP and not _NO_WORD.search(last.text[-12:]))


def _opens_with_capitals(units: list[Unit]) -> bool:
    if any(unit.verse and unit.initial.isupper() for unit in units):
        return True
    initials = [unit.initial for previous, unit in pairwise(units) if previous.ending is UnitEnding.STOP]
    if not units[0].cut_off:
        initials.append(units[0].initial)
    return sum(map(str.isupper, initials)) > sum(map(str.islower, initials))


def _may_be_wrapped(unit: Unit) -> bool:
    return unit.ending is UnitEnding.BARE or bool(_SHORT_FORM.search(unit.text[-12:]))


def _style(units: list[Unit], sample: str, cased: bool) -> Style:
    line_ends = [unit for unit in units if unit.role is Role.TEXT and unit.after and not unit.cut_off]
    endings = Counter(unit.ending for unit in line_ends)
    signs = sum(unit.ending is not UnitEnding.BARE or unit.before is Gap.SPACE for unit in line_ends)
    # Lyrics have a stray comma or question mark, but only fully punctuated text has semicolons.
    punctuated = _SEMICOLON.search(sample) or (3 * signs >= len(line_ends) and STOP.search(sample))
    is_play = any(unit.role is Role.SPEAKER for unit in units)
    flowing = bool(punctuated and (endings[UnitEnding.OPEN] or is_play))
    return Style(
        cased,
        flowing,
        has_commas=endings[UnitEnding.OPEN] >= max(2, len(line_ends) / 3),
        unpunctuated=not flowing and 2 * endings[UnitEnding.BARE] > len(line_ends),
    )
