"""A hard-wrapped book as blocks of lines, each known by its shape alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from statistics import fmean

from rhapsode.text.normalising import normalise


class Shape(Enum):
    HEADING = auto()  # in capitals
    NUMBER = auto()  # of a stanza, a part or a poem
    LINE = auto()  # a single line, which may be a title, verse or prose
    VERSE = auto()
    PROSE = auto()
    LIST = auto()  # contents, an index, a cast, variant readings


@dataclass
class Block:
    lines: list[str]
    gap: int  # blank lines before it
    shape: Shape

    @property
    def size(self) -> int:
        return sum(map(len, self.lines))

    def unwrapped(self) -> str:
        return ("\n" if self.shape in (Shape.VERSE, Shape.LIST) else " ").join(self.lines)

    def as_prose(self) -> str:
        """In a book of prose, full lines were wrapped even when each opens with a capital."""
        is_full = all(len(line) > WRAP for line in self.lines[:-1])
        return " ".join(self.lines) if is_full and self.shape is Shape.VERSE else self.unwrapped()


WRAP = 58  # Books are wrapped at 60 to 80 columns, so a shorter line was ended on purpose.
_ASIDE = re.compile(
    r"^ *\[(?:Footnote|Illustration|Sidenote|Picture|Transcriber|Note)|(?:\A\n?|(?<=\n\n)) *\[", re.M | re.I
)
_IN_ASIDE = re.compile(r"[\[\]]|\n\n\n\n|\n *(?=\[Footnote)")
_TITLE_LINES = 4
_ASIDE_CHARS, _ASIDE_DEPTH = 20_000, 6  # Past either, a bracket counts as never closed.
_CAPTION = re.compile(r"\[Illustration: ([^\[\]]{1,300})\]\s+\1")
_BLOCK = re.compile(r"(\n*)((?:[^\n]+\n)+)")
_LINE_NUMBER = re.compile(r"(?<=\S)(?: {2,}_?| _)\d{1,5}\.?$")
_REFERENCE = re.compile(
    r"\[(?:\d+[a-z]?|[ivxlc]+\.?|[A-Za-z*])\]|\[\d+:\d+\]|\{\d+[a-z]?\}|(?<=\S)\(\d+\)|(?<=\S)[*°]+$"
)
_NUMBER = re.compile(r"[(\[]?(?:\d{1,4}(?:\.\d+)?|[IVXLC]{1,9}|[ivxlc]{1,9}(?=\.))[.)\]]*")
_STANZA_NUMBER = re.compile(r"^( *)(\d{1,2}\.? +)(?=[^\d\s])")
_OPENS_LOWER = re.compile(r"[\W_]*([^\W\d_])")
_COLUMN_GAP = re.compile(r"(?<=\S) {4,}(?=\S)")
# A hymn's number and metre, in either order: "12. L. M.", "7s. M. 12."
_METRE = r"(?:[LCSHP]\. ?(?:P\. ?)?M\b|\d\d?(?:s\b| ?& ?\d))"
HYMN_HEAD = re.compile(rf"\d{{1,4}}\.? +{_METRE}|{_METRE}.{{0,40}} \d{{1,4}}\b")
_LISTED = re.compile(r"\d|\S {4,}\S|\.{5}|(?:\. ){4}|[=|]")


def blocks_of(body: str) -> list[Block]:
    """Without footnotes, pictures, line numbers or the underscores that stand for italics."""
    body = "\n".join(line.rstrip() for line in body.expandtabs().split("\n")) + "\n"
    body = _without_asides(_CAPTION.sub("[Illustration]", body))
    return [
        block for found in _BLOCK.finditer(body.rstrip() + "\n") for block in _split(found[2], len(found[1]))
    ]


def _without_asides(body: str) -> str:
    """An editor's brackets may nest and span paragraphs, and some are never closed."""
    kept, done = [], 0
    for aside in _ASIDE.finditer(body):
        if aside.start() < done:
            continue
        end = _end_of_aside(body, aside.start())
        kept.append(body[done : aside.start()])
        done = end
        if body[end : end + 2] == "\n\n":  # Leave the wider of the gaps round it, not their sum.
            before = len(kept[-1]) - len(kept[-1].rstrip("\n"))
            while before and body[done : done + 1] == "\n":
                done, before = done + 1, before - 1
    return "".join(kept) + body[done:]


def _end_of_aside(body: str, start: int) -> int:
    depth, limit = 0, start + _ASIDE_CHARS
    for mark in _IN_ASIDE.finditer(body, start, limit):
        if mark[0] not in "[]":
            return mark.start()
        depth += 1 if mark[0] == "[" else -1
        if not depth:
            return mark.end()
        if depth > _ASIDE_DEPTH:
            break
    paragraph_end = body.find("\n\n", start)
    return paragraph_end if paragraph_end >= 0 else len(body)


def _split(paragraph: str, gap: int) -> Iterator[Block]:
    """A number, a title or a speaker's name may sit straight on top of its stanza."""
    raw = paragraph.splitlines()
    numbered = sum(bool(_LINE_NUMBER.search(line)) for line in raw)
    lines = [_REFERENCE.sub("", _LINE_NUMBER.sub("", line)).replace("_", "").rstrip() for line in raw]
    lines = [line for line in lines if any(map(str.isalnum, line))]
    if not lines:
        return
    # Verse is numbered every fifth line at most. Anything denser is a list of pages.
    if (numbered > 1 and numbered > 0.4 * len(raw)) or (numbered and paragraph.isupper()):
        yield Block(_tidy(lines), gap, Shape.LIST)
        return
    if len(lines) <= 2 and (len(_COLUMN_GAP.findall(lines[0])) > 1 or HYMN_HEAD.match(lines[0].strip())):
        yield Block(_tidy(lines[:1]), gap, Shape.LIST)
        lines, gap = lines[1:], 0
    elif _NUMBER.fullmatch(lines[0].strip()):
        yield Block(_tidy(lines[:1]), gap, Shape.NUMBER)
        lines, gap = lines[1:], 0
    capitals = next((index for index, line in enumerate(lines) if not _is_capitals(line)), len(lines))
    if capitals:
        yield Block(_tidy(lines[:capitals]), gap, Shape.HEADING if capitals <= _TITLE_LINES else Shape.LIST)
        lines, gap = lines[capitals:], 0
    if lines:
        yield _body(lines, gap)


def _is_capitals(line: str) -> bool:
    """Whether a line is in capitals, allowing for a "Mc" or an "(aside)"."""
    outside = line.partition("(")[0].partition("[")[0] or line
    capitals = sum(map(str.isupper, outside))
    return capitals > 1 and sum(map(str.islower, outside)) * 8 <= capitals


def _tidy(lines: list[str]) -> list[str]:
    return [normalise(line).strip() for line in lines]


def _body(lines: list[str], gap: int) -> Block:
    if len(lines) == 1:
        return Block(_tidy(lines), gap, Shape.LIST if _COLUMN_GAP.search(lines[0]) else Shape.LINE)
    unnumbered = _STANZA_NUMBER.sub(lambda found: " " * len(found[0]), lines[0])
    whole = _with_turnovers([unnumbered, *lines[1:]])
    if _is_wrapped(whole):
        return Block(_tidy(lines), gap, Shape.PROSE)
    if sum(bool(_LISTED.search(line)) for line in whole) > 0.3 * len(whole):
        return Block(_tidy(lines), gap, Shape.LIST)
    return Block(_tidy(whole), gap, Shape.VERSE) if len(whole) > 1 else Block(_tidy(whole), gap, Shape.LINE)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _opens_lower(line: str) -> bool:
    first = _OPENS_LOWER.match(line)
    return first is not None and not first[1].isupper()


def _is_full(line: str, following: str) -> bool:
    """Whether the next word would not have fitted."""
    return len(line) + 1 + len(following.split(maxsplit=1)[0]) > WRAP


def _with_turnovers(lines: list[str]) -> list[str]:
    """Rejoins lines of verse that were too long for the page and went on below, indented."""
    whole = [[lines[0]]]
    for above, line in pairwise(lines):
        further_in = _indent(line) - _indent(whole[-1][0])
        runs_on = (
            _opens_lower(line)
            or (further_in > 1 and len(whole[-1]) > 1)
            or (further_in > 3 and len(line.split()) < 3)
        )
        if further_in > 0 and runs_on and _is_full(above, line):
            whole[-1].append(line.strip())
        else:
            whole.append([line])
    return [" ".join(parts) for parts in whole]


def _is_wrapped(lines: list[str]) -> bool:
    """Prose fills its lines and breaks them anywhere. Verse that fills them opens each with a capital."""
    pairs = list(pairwise(lines))
    if not pairs or fmean(_is_full(*pair) for pair in pairs) < 0.7:
        return False
    if fmean(_opens_lower(line) for line in lines[1:]) >= 0.3:
        return True
    return len(lines) == 2 and lines[0][-1].isalnum() and len(lines[1]) < 0.6 * len(lines[0])
