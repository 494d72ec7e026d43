"""What text is made of: words, sentences, and lines that are marks or headings rather than text.

The pruner cuts only where `STOP` matches or a line ends, and the copy check looks at every such place.
That is why a sample that passed the one cannot be cut into a copy by the other.
"""

import enum
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

import regex
import sentencex

from rhapsode.text.smileys import SMILEY

Span = tuple[int, int]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_SPELT = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]*+"
UNSPACED = regex.compile(f"[{_UNSPACED}]")
# Letters and digits, with apostrophes inside. In a script without spaces each character is a word.
WORD = regex.compile(rf"{_SPELT}(?:['’]{_SPELT})*|[\p{{L}}\p{{N}}]\p{{M}}*", regex.V1)
_ASCII_WORD = re.compile("[a-z0-9]+(?:'[a-z0-9]+)*")  # The same on folded ASCII, in a quarter of the time.

# Where a sentence may end: a stop, what closes round it, any emoji, and the space before the next.
STOP = regex.compile(
    r"[。！？｡]++[\p{Pe}\p{Pf}]*+\s*"
    r"|(?<![\p{STerm}…])[\p{STerm}…]++(?:[\p{Pe}\p{Pf}\p{Pi}\"'_*]| »(?!\w))*+"
    r"(?: ?[\p{So}\p{Sk}\u200d\ufe0f]++)*+(?:\s+|$)"
)
_GOES_ON = regex.compile(r"(?r)(?:[,;:，、；：،؛—–-])[\p{Pe}\p{Pf}\p{Pi}\"']*$")
# "12. ", "12) " and "3:12 ", or a bare number before a capital.
VERSE_NUMBER = regex.compile(r"(?:\d{1,3}:(\d{1,3})\.?|(\d{1,3})(?:[.)]|(?= \p{Lu}))) +(?=\S)")

_NUMBER = r"(?:\d{1,4}|[IVXL]{1,8})"
_MARK = regex.compile(rf"\({_NUMBER}\)|{_NUMBER}\.?|\[[^\[\]]{{1,24}}\]|[-*_=~#—•· ]{{3,}}")
# A heading has too few words to hide a copied run, and no closing punctuation after its title.
_HEADING = regex.compile(
    rf"\p{{Lu}}\p{{L}}+ {_NUMBER}\.?: [\p{{Lu}}\d]\S*(?: \S+){{0,4}}(?<=[\w)])"
    rf"|(?i:book|chapter|part|act|scene|canto|psalm|sonnet|kniha|kapitola|žalm) {_NUMBER}\.?"
    r"|第.{1,6}[章回卷]"
)
_SPEAKER = regex.compile(r"\p{Lu}[\p{L}']*(?: (?:of|\p{Lu}[\p{L}']*)){0,3}:")

_WINDOW = 2000  # Characters.
# Letters that give a language away, so that its abbreviations are known. English is the fallback.
_LANGUAGES = [
    ("cs", regex.compile("[ěřůščžý]")),
    ("pl", regex.compile("[łąężś]")),
    ("de", regex.compile("[äöüß]")),
    ("es", regex.compile("[ñ¿¡]")),
    ("ru", regex.compile("[а-я]")),
]


class Role(enum.Enum):
    TEXT = enum.auto()
    MARK = enum.auto()  # (7), IV., [Chorus], * * *
    HEADING = enum.auto()  # Book 9: Samuel
    SPEAKER = enum.auto()  # ROMEO:


def role_of(line: str) -> Role:
    """What a stripped line is there for."""
    if _MARK.fullmatch(line):
        return Role.MARK
    if _HEADING.fullmatch(line):
        return Role.HEADING
    return Role.SPEAKER if _SPEAKER.fullmatch(line) else Role.TEXT


def verse_number(line: str) -> int | None:
    found = VERSE_NUMBER.match(line)
    return int(found[1] or found[2]) if found else None


def text_start(line: str) -> int:
    """The offset of what follows a line's verse number."""
    found = VERSE_NUMBER.match(line)
    return found.end() if found else 0


def spoken_start(text: str) -> int:
    """The offset of what follows the marks, headings, speaker's name and verse number that open a text."""
    offset = 0
    *lines, line = text.split("\n")
    for each in lines:
        if each and role_of(each) is Role.TEXT:
            return offset + text_start(each)
        offset += len(each) + 1
    return offset + text_start(line)


def fold(text: str) -> str:
    """The form in which words are compared."""
    return text.casefold().replace("’", "'")


def words(text: str) -> list[str]:
    """The words of a text, folded."""
    folded = fold(text)
    return (_ASCII_WORD if folded.isascii() else WORD).findall(folded)


def spoken_words(text: str) -> list[str]:
    """The words of a text without its marks, headings and verse numbers."""
    lines = (line for line in text.split("\n") if role_of(line) is Role.TEXT)
    return [word for line in lines for word in words(line[text_start(line) :])]


def first_letter(text: str) -> str:
    """The first letter or digit, or nothing."""
    found = WORD.search(text)
    return found[0][0] if found else ""


def ends_sentence(text: str) -> bool:
    return any(stop.end() == len(text) for stop in STOP.finditer(text, max(0, len(text) - 40)))


def is_left_open(text: str) -> bool:
    """Whether it ends on a comma, a colon, a dash or the like, and that is no part of a smiley."""
    smileys = SMILEY.finditer(text, max(0, len(text) - 10))
    return bool(_GOES_ON.search(text[-8:])) and all(found.end() < len(text) for found in smileys)


def sentences(line: str) -> list[Span]:
    """The sentences of a stripped line. A verse number belongs to the first."""
    begin = text_start(line)
    stops = [stop for stop in STOP.finditer(line, begin) if stop.end() < len(line)]
    if not stops:
        return [(0, len(line))]
    ends = [*_sentence_ends(line, begin), len(line)]
    spans, start = [], 0
    for stop in stops:
        # sentencex may take the quote mark that opens the next sentence, hence the one character of slack.
        agreed = ends[bisect_left(ends, stop.start() + 1)] <= stop.end() + 1
        if agreed and not _runs_on(line, max(start, begin), stop.end()):
            spans.append((start, stop.start() + len(stop[0].rstrip())))
            start = stop.end()
    return [*spans, (start, len(line))]


def _sentence_ends(line: str, position: int) -> Iterator[int]:
    """Where sentencex ends sentences. It gets a window at a time, being quadratic on Chinese."""
    language = next((code for code, letters in _LANGUAGES if letters.search(line)), "en")
    while position < len(line):
        window = line[position : position + _WINDOW]
        ends = list(accumulate(map(len, sentencex.segment(language, window)[:-1]), initial=position))[1:]
        yield from ends
        position = ends[-1] if ends and len(window) == _WINDOW else position + _WINDOW


def _runs_on(line: str, start: int, stop: int) -> bool:
    """Where sentences open with a capital, a small letter goes on with the last: "Is it I? said he."."""
    return first_letter(line[start : start + 8]).isupper() and first_letter(line[stop : stop + 8]).islower()
