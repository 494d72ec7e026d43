"""Finds the poems among a book's blocks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from statistics import median

from rhapsode_corpora.cleaning.lyrics import SAME_TITLE
from rhapsode_corpora.readers.gutenberg.blocks import HYMN_HEAD, WRAP, Block, Shape

# Headings of the editor's parts of a book, known as its apparatus.
_APPARATUS = re.compile(
    r"(?:(?:the|table of|\w+['’]s|biographical|prefatory|introductory|explanatory|bibliographical) )?"
    r"(?:(?:contents|preface|foreword|advertisement|footnotes?|glossary|index|errata|bibliography|memoir"
    r"|dramatis person\w+|list of|illustrations)\b"
    r"|notes?(?:\W*$| (?:on|to|by)\b)|(?:persons|characters)\W*$)",
    re.IGNORECASE,
)
_LISTS_LINES = re.compile(r".*contents|index(?:\W*$| of| to)", re.IGNORECASE)  # These look like stanzas.
_LEADS_IN = re.compile("preface|foreword|advertisement|person|characters", re.IGNORECASE)
_NO_TITLE = re.compile(
    r"(?:by |(?:edited|translated) by\b|end of |(?:the )?argument\W*$|the(?: end)?\W*$|finis\W*$|[(\[])",
    re.IGNORECASE,
)
_LEADING_NUMBER = re.compile(r"(?:\d+|[IVXLC]+)\.(?:\W{0,3}) ?(?=\w\w)")
_NOTE = re.compile(r"(?:FOOT)?NOTES?[:.]")
_SMALL_CAPITALS = re.compile(r"\A\W{0,3}(?:[AIO] )?[A-Z][A-Z’']{1,20}(?=\W{1,3}[a-z])")
# The short lines of a title page or a dedication look like verse.
_IMPRINT = re.compile(r"\b(?:(?:published|printed) (?:by|for)|is (?:\w+ )?(?:dedicated|inscribed))\b", re.I)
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
        # Printers open a poem in small capitals, which plain text turns into large ones.
        body = _SMALL_CAPITALS.sub(lambda opening: _sentence_case(opening[0]), "\n\n".join(self.stanzas))
        return f"{self.title}\n\n{body}".strip()


def _sentence_case(words: str) -> str:
    first = next(index for index, letter in enumerate(words) if letter.isalpha()) + 1
    return words[:first] + words[first:].lower()


@dataclass
class _Section:
    """What lies between one heading and the next."""

    headings: list[str] = field(default_factory=list)
    gap: int = 0  # the widest before any of its headings
    blocks: list[Block] = field(default_factory=list)

    @property
    def title(self) -> str:
        titles = [
            heading
            for heading in self.headings
            if not _NO_TITLE.match(heading)
            and (not _APPARATUS.match(heading) or (heading == self.headings[-1] and self._is_a_poem))
        ]
        if not titles:
            return ""
        number = _LEADING_NUMBER.match(titles[-1])
        return titles[-1][number.end() if number else 0 :].rstrip(".:,")

    @property
    def is_apparatus(self) -> bool:
        return any(_APPARATUS.match(heading) for heading in self.headings[-1:]) and not self._is_a_poem

    @property
    def _is_a_poem(self) -> bool:
        """Whether it is all stanzas, as "Notes on a Sparrow" may be and an editor's notes are not."""
        shapes = {block.shape for block in self.blocks} - {Shape.NUMBER, Shape.LINE}
        return shapes == {Shape.VERSE} and not _LISTS_LINES.match(self.headings[-1])

    def is_ended_by(self, number: Block) -> bool:
        """A number set off as widely as the poem's own title was begins another poem."""
        return number.gap >= (2 if self.is_apparatus else max(3, min(self.gap, 4)))


def verse_poems(blocks: list[Block]) -> list[Poem]:
    found: list[Poem] = []
    in_apparatus = True  # A book opens with its title page, and notes go on under headings of their own.
    for section in _sections(blocks):
        stanzas = _after_preface(section) if section.is_apparatus else list(_verse_in(section.blocks))
        if _reads_as_titles(stanzas) or (in_apparatus and not _is_plainly_verse(stanzas, section)):
            stanzas = []
        if stanzas or section.is_apparatus:
            in_apparatus = not stanzas
        title = found[-1].title if found and SAME_TITLE.match(section.title) else section.title
        found += _poems_in(title, stanzas)
    return found


def _after_preface(section: _Section) -> list[Block]:
    """A long poem may follow its preface or its cast with no heading between."""
    if not _LEADS_IN.search(section.headings[-1]):
        return []
    start = max(
        (index + 1 for index, block in enumerate(section.blocks) if block.shape is Shape.PROSE), default=0
    )
    stanzas = list(_verse_in(section.blocks[start:]))
    return stanzas if sum(len(stanza.lines) for stanza in stanzas) >= 2 * _QUOTATION_LINES else []


def _is_plainly_verse(stanzas: list[Block], section: _Section) -> bool:
    """Whether a section is clearly verse, and so ends the front matter or notes. A headnote is ignored."""
    lines = [line for stanza in stanzas if stanza.shape is Shape.VERSE for line in stanza.lines]
    if not lines or sum(bool(re.search(r"\d", line)) for line in lines) > 0.1 * len(lines):
        return False
    if len(lines) < _QUOTATION_LINES and _IMPRINT.search(" ".join(lines)):
        return False
    if len(lines) < 4:
        return len(section.blocks) == 1 and len(section.headings) == 1 and lines[-1][-1] in ".!?"
    from_the_first = section.blocks[section.blocks.index(stanzas[0]) :]
    is_most = sum(map(len, lines)) > 0.7 * sum(block.size for block in from_the_first)
    return is_most or len(lines) >= _QUOTATION_LINES


def _reads_as_titles(stanzas: list[Block]) -> bool:
    """Whether most words are capitalised, as in contents, an index or a publisher's list."""
    words = [
        word for stanza in stanzas for line in stanza.lines for word in line.split()[1:] if len(word) > 3
    ]
    return sum(word[0].isupper() for word in words) > 0.7 * len(words)


def prose_poems(blocks: list[Block]) -> list[Poem]:
    """The pieces of a book made of short untitled ones, set apart by numbers or wider gaps. Else nothing."""
    pieces: list[list[Block]] = []
    for section in _sections(blocks):
        if section.is_apparatus or section.title.lower().startswith("intro"):
            if len(pieces) < _PROSE_POEMS // 2:  # What came before the preface was the title page.
                pieces.clear()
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
    blocks = list(_without_short_notes(blocks))
    turns = Counter(
        _name(block)
        for block, following in pairwise(blocks)
        if block.shape is Shape.HEADING and block.gap < 2 and following.shape in (Shape.VERSE, Shape.LINE)
    )
    spaces_its_titles = sum(block.shape is Shape.HEADING and block.gap > 1 for block in blocks) >= 5
    section, previous = _Section(), None
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        amid_text = bool(section.blocks) and section.blocks[-1].shape not in (Shape.NUMBER, Shape.LIST)
        if block.shape is Shape.HEADING and _is_label(block, following, turns, amid_text, spaces_its_titles):
            previous = None
            continue
        is_heading = block.shape is Shape.HEADING or _is_title(block, previous, bool(section.blocks))
        if is_heading or (block.shape is Shape.NUMBER and section.is_ended_by(block)):
            if section.blocks:
                yield section
                section = _Section()
            section.gap = max(section.gap, block.gap)
            if is_heading and not (section.headings and _is_subtitle(block, previous)):
                section.headings.append(" ".join(block.lines))
        elif block.shape is not Shape.NUMBER or section.blocks:
            section.blocks.append(block)
        previous = block
    yield section


def _without_short_notes(blocks: list[Block]) -> Iterator[Block]:
    """Drops each note of one paragraph that opens with "NOTE:" in the middle of a poem."""
    labels = {
        index
        for index, (block, following) in enumerate(pairwise(blocks))
        if block.shape is Shape.HEADING and following.gap == 0 and _NOTE.fullmatch(block.lines[0])
    }
    return (block for index, block in enumerate(blocks) if index not in labels and index - 1 not in labels)


def _name(block: Block) -> str:
    return re.split(r"[(\[:.]", block.lines[0])[0].strip()


def _is_label(
    block: Block, following: Block | None, turns: Counter[str], amid_text: bool, spaces_its_titles: bool
) -> bool:
    """Whether a line in capitals is a speaker's name or a poem's place of writing, and so no title."""
    if following is None or (_APPARATUS.match(block.lines[0]) and following.gap):
        return False
    is_speaker = block.gap < 3 and turns[_name(block)] >= _SPEAKER_TURNS
    return is_speaker or (amid_text and block.gap < 2 and (spaces_its_titles or following.gap > 1))


def _is_title(block: Block, previous: Block | None, in_body: bool) -> bool:
    """A line by itself in ordinary letters, where a title may stand."""
    if block.shape is Shape.LINE and previous and HYMN_HEAD.match(previous.lines[0]):
        return True
    if block.shape is not Shape.LINE or block.size > WRAP or block.lines[0][-1] in ",;":
        return False
    if re.match(r"\d+ |—|--", block.lines[0]):  # A quotation's source, or a note's catchword.
        return False
    words = [word for word in block.lines[0].split() if len(word) > 3]
    if sum(word.istitle() for word in words) < 0.5 * len(words) or re.search(r"\d{4}", block.lines[0]):
        return False
    follows_a_mark = previous is not None and (previous.shape in (Shape.NUMBER, Shape.LIST) or not in_body)
    return block.gap > 1 or follows_a_mark


def _is_subtitle(block: Block, previous: Block | None) -> bool:
    if previous and previous.lines[-1].lower().endswith(" by"):  # The editor's name.
        return True
    if previous is None or previous.shape is Shape.NUMBER or _NO_TITLE.match(previous.lines[0]):
        return False
    return block.gap < 2 and not _APPARATUS.match(block.lines[0])


def _verse_in(blocks: list[Block]) -> Iterator[Block]:
    """Without the prose, and without the verse that the prose quotes."""
    blocks = [block for block in blocks if not _is_stage_direction(block)]
    runs = [list(run) for _, run in groupby(blocks, lambda block: block.shape in (Shape.PROSE, Shape.LIST))]
    for index, run in enumerate(runs):
        stanzas = [block for block in run if block.shape is Shape.VERSE]
        if stanzas and not _is_quoted(stanzas, runs[max(0, index - 1) : index], runs[index + 1 : index + 2]):
            yield from _trimmed(run)


def _is_stage_direction(block: Block) -> bool:
    return (
        block.shape is not Shape.VERSE
        and block.lines[0][0] in "(["
        and block.lines[-1].rstrip(".")[-1] in ")]"
    )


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
    """A lone line is verse only between stanzas. At either end it is a dedication, a date or a source."""
    places = [index for index, block in enumerate(run) if block.shape is Shape.VERSE]
    for block in run[places[0] : places[-1] + 1]:
        if block.shape is not Shape.LINE or not re.search(r"\d", block.lines[0]):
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
