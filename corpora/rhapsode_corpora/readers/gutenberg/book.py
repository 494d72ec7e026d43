"""Project Gutenberg books: the work itself, as poems or as unwrapped prose."""

import re
from collections.abc import Iterator

from rhapsode_corpora.documents import Document, Kind, Tally
from rhapsode_corpora.readers.gutenberg.blocks import Block, Shape, blocks_of
from rhapsode_corpora.readers.gutenberg.poems import Poem, prose_poems, verse_poems

_END = re.compile(r"[\r\n][* ]{0,9}END OF (?:THE |THIS )?(?:PROJECT GUTENBERG|THIS ETEXT)", re.I)
_CREDIT = re.compile(
    r"(?:This )?(?:e-?(?:text|book) (?:was )?)?(?:produced|prepared|transcribed|scanned) (?:by|from)\b", re.I
)
_OPENING_BLOCKS = 8  # where the credits are
_VERSE_SHARE = 0.2  # of the text. Editions of poets are often half notes; a novel's songs are a few percent.


def read_books(text: str, starts: list[int], kind: Kind | None, tally: Tally) -> Iterator[Document]:
    """Books may be joined in one file. `starts` lie in the markers that end their headers."""
    first = 0
    for start in starts:
        end = _END.search(text, start)
        if start > first and (end or not first):  # An old book's small print ends in such a marker too.
            yield from _read_book(text[first : end.start() if end else None], start - first, kind, tally)
            first = end.end() if end else len(text)


def _read_book(text: str, start: int, kind: Kind | None, tally: Tally) -> Iterator[Document]:
    header, rest = text[:start], text[start:].replace("\r\n", "\n").replace("\r", "\n")
    title, author = _field(header, "Title"), _field(header, "Author")
    marker = re.match(r"[^\n]*\*[ \t]*\n|[^\n]*\n[^\n]*\*{3}[ \t]*\n|[^\n]*", rest)  # It may be wrapped.
    blocks = _without_credits(blocks_of(rest[marker.end() if marker else 0 :]))
    tally.unwanted["Project Gutenberg headers and licences"] += 1

    if poems := _poems(blocks, kind):
        paragraphs = sum(block.shape not in (Shape.HEADING, Shape.NUMBER) for block in blocks)
        kept = sum(len(poem.stanzas) for poem in poems)
        tally.unwanted["paragraphs of contents, prefaces and notes"] += paragraphs - kept
        tally.lost_size += sum(block.size for block in blocks) - sum(len(poem.text) for poem in poems)
        yield from (Document(poem.text, "verse", author, poem.title) for poem in poems)
    else:
        yield Document("\n\n".join(block.as_prose() for block in blocks), "prose", author, title)


def _poems(blocks: list[Block], kind: Kind | None) -> list[Poem]:
    """The book's poems, or an empty list for a book of prose."""
    if kind == "prose":
        return []
    verse = sum(block.size for block in blocks if block.shape is Shape.VERSE)
    if verse >= _VERSE_SHARE * sum(block.size for block in blocks):
        return verse_poems(blocks)
    return prose_poems(blocks) or (verse_poems(blocks) if kind in ("verse", "lyrics") else [])


def _field(header: str, name: str) -> str:
    found = re.search(rf"^{name}: *([^\r\n]*)", header, re.M)
    return found[1] if found else ""


def _without_credits(blocks: list[Block]) -> list[Block]:
    return [
        block
        for index, block in enumerate(blocks)
        if not any("Project Gutenberg" in line for line in block.lines)
        and not (index < _OPENING_BLOCKS and _CREDIT.match(block.lines[0]))
    ]
