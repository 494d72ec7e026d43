"""Finds the poems among a book's blocks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from statistics import median

from rhapsode_corpora.blocks import WRAP, Block, Shape

_APPARATUS = re.compile(
    r"(?:(?:the|table of|\w+['’]s|biographical|prefatory|introductory|explanatory|bibliographical) )?"
    r"(?:(?:contents|preface|foreword|advertisement|footnotes?|glossary|index|errata|bibliography|memoir"
    r"|dramatis person\w+|list of|illustrations)\b|notes?(?:\W*$| (?:on|to|by)\b)|(?:persons|characters)\W*$)",
    re.IGNORECASE,
)
_NO_TITLE = re.compile(r"(?:by |end of |(?:the )?argument\W*$|the end\W*$|finis\W*$|[(\[])", re.IGNORECASE)
_LEADING_NUMBER = re.compile(r"(?:\d+|[IVXLC]+)\.(?:\W{0,3}) ?(?=\w\w)")
_SPEAKER_TURNS = 3
_QUOTATION_LINES = 24  # Between two paragraphs of prose, fewer lines than this are being quoted.
_SEQUENCE_PARTS, _SEQUENCE_LINES = 20, 12  # Many numbered parts this long are poems, as sonnets are.
_PROSE_POEMS, _PROSE_POEM_CHARS = 20, 1500


@dataclass
class Poem:
    title: str
    stanzas: list[str]

    @property
    def text(self) -> str:
        return "\n\n".join([self.title, *self.stanzas]).strip()


@dataclass
class _Section:
    """What lies between one heading and the next."""

    headings: list[str] = field(default_factory=list)
    gap: int = 0  # the widest before any of its headings
    blocks: list[Block] = field(default_factory=list)

    @property
    def title(self) -> str:
        titles = [heading for heading in self.headings if not _NO_TITLE.match(heading)]
        if not titles:
            return ""
        number = _LEADING_NUMBER.match(titles[-1])
        return titles[-1][number.end() if number else 0 :].rstrip(".:,")

    @property
    def is_apparatus(self) -> bool:
        return any(_APPARATUS.match(heading) for heading in self.headings[-1:])


def poems(blocks: list[Block]) -> list[Poem]:
    found = []
    for section in _sections(blocks):
        if not section.is_apparatus:
            found += _poems_in(section.title, list(_verse_in(section.blocks)))
    return found


def prose_poems(blocks: list[Block]) -> list[Poem]:
    """The pieces of a book made of short untitled ones, set apart by numbers or wider gaps. Else nothing."""
    pieces: list[list[Block]] = []
    for section in _sections(blocks):
        if section.is_apparatus or any(heading.lower().startswith("intro") for heading in section.headings[-1:]):
            continue
        pieces.append([])
        for block in section.blocks:
            if block.gap > 1 or block.shape is Shape.NUMBER:
                pieces.append([])
            if block.shape is not Shape.NUMBER:
                pieces[-1].append(block)
    pieces = [piece for piece in pieces if piece]
    sizes = [sum(block.size for block in piece) for piece in pieces]
    headings = sum(block.shape is Shape.HEADING for block in blocks)
    if len(pieces) < max(_PROSE_POEMS, 3 * headings) or median(map(len, pieces)) < 2:
        return []
    if sum(size for size in sizes if size < _PROSE_POEM_CHARS) < 0.7 * sum(block.size for block in blocks):
        return []
    return [Poem("", [block.unwrapped() for block in piece]) for piece in pieces]


def _sections(blocks: list[Block]) -> Iterator[_Section]:
    turns = Counter(_name(block) for block in blocks if block.shape is Shape.HEADING and block.gap < 2)
    section, previous = _Section(), None
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.shape is Shape.HEADING and _is_label(block, following, turns, bool(section.blocks)):
            previous = None
            continue
        is_heading = block.shape is Shape.HEADING or _is_title(block, previous, bool(section.blocks))
        # A number set off as widely as the poem's own title was begins another poem.
        is_break = block.shape is Shape.NUMBER and block.gap >= max(3, min(section.gap, 4))
        if is_heading or is_break:
            if section.blocks:
                yield section
                section = _Section()
            section.gap = max(section.gap, block.gap)
            if is_heading and not (section.headings and _is_subtitle(block)):
                section.headings.append(" ".join(block.lines))
        elif block.shape is not Shape.NUMBER or section.blocks:
            section.blocks.append(block)
        previous = block
    yield section


def _name(block: Block) -> str:
    return re.split(r"[(\[:.]", block.lines[0])[0].strip()


def _is_label(block: Block, following: Block | None, turns: Counter[str], in_body: bool) -> bool:
    """Capitals that begin nothing: who speaks next, or where the poem above was written."""
    if block.gap > 1 or following is None or (_APPARATUS.match(block.lines[0]) and following.gap):
        return False
    return turns[_name(block)] >= _SPEAKER_TURNS or (in_body and following.gap > 1)


def _is_title(block: Block, previous: Block | None, in_body: bool) -> bool:
    """A line by itself in ordinary letters, where a title may stand."""
    if block.shape is not Shape.LINE or block.size > WRAP or block.lines[0][-1] in ",;":
        return False
    words = [word for word in block.lines[0].split() if len(word) > 3]
    if sum(word.istitle() for word in words) < 0.5 * len(words) or re.search(r"\d{4}", block.lines[0]):
        return False
    follows_a_mark = previous is not None and (previous.shape in (Shape.NUMBER, Shape.LIST) or not in_body)
    return block.gap > 1 or follows_a_mark


def _is_subtitle(block: Block) -> bool:
    return block.gap < 2 and not _APPARATUS.match(block.lines[0])


def _verse_in(blocks: list[Block]) -> Iterator[Block]:
    """Without the prose, and without the verse that the prose quotes."""
    runs = [list(run) for _, run in groupby(blocks, lambda block: block.shape in (Shape.PROSE, Shape.LIST))]
    for index, run in enumerate(runs):
        stanzas = [block for block in run if block.shape is Shape.VERSE]
        if stanzas and not _is_quoted(stanzas, runs[max(0, index - 1) : index], runs[index + 1 : index + 2]):
            yield from _trimmed(run)


def _is_quoted(stanzas: list[Block], before: list[list[Block]], after: list[list[Block]]) -> bool:
    lines = sum(len(stanza.lines) for stanza in stanzas)
    if lines >= _QUOTATION_LINES:
        return False
    if not before:  # A motto over an essay, or a short poem with a long note?
        return lines < 4 and bool(after)
    prose = sum(block.size for block in before[0] if block.shape is Shape.PROSE)
    introduced = before[0][-1].lines[-1].endswith((":", "--", "—", ","))
    return bool(prose) and (bool(after) or introduced or lines < 4)


def _trimmed(run: list[Block]) -> Iterator[Block]:
    """A line by itself is verse only between stanzas. At either end it is a dedication, a date or a source."""
    places = [index for index, block in enumerate(run) if block.shape is Shape.VERSE]
    for block in run[places[0] : places[-1] + 1]:
        if block.shape is not Shape.LINE or not re.search(r"\d|^[(\[]|[)\]]$", block.lines[0]):
            yield block


def _poems_in(title: str, blocks: list[Block]) -> list[Poem]:
    parts = [
        [block.unwrapped() for block in part]
        for is_number, part in groupby(blocks, lambda block: block.shape is Shape.NUMBER)
        if not is_number
    ]
    lengths = ["\n".join(part).count("\n") + 1 for part in parts]
    if len(parts) >= _SEQUENCE_PARTS and median(lengths) >= _SEQUENCE_LINES:
        return [Poem(title if index == 0 else "", part) for index, part in enumerate(parts)]
    return [Poem(title, [stanza for part in parts for stanza in part])] if sum(lengths) > 1 else []
