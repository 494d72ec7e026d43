"""Finds a table's header, or makes one for a table that has none."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean

from rhapsode_corpora import privacy
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers.tables import columns
from rhapsode_corpora.readers.tables.cells import as_text

HEADER_ROWS = 30  # how far down a header may be
_SENTENCE_CHARS = 15
_NUMBER_OR_DATE = re.compile(r"\d[\d\W]*(?:T[\d\W]+Z?)?")


def header_row(rows: Sequence[Sequence[object]], options: ReadOptions) -> tuple[tuple[int, int], int]:
    """The score and index of the row most like a header, which may have a title above it.

    A score is the number of known column names, then the number of filled cells.
    """

    def score(row: Sequence[object]) -> tuple[int, int]:
        filled = sum(bool(as_text(cell).strip()) for cell in row)
        if row and _NUMBER_OR_DATE.fullmatch(as_text(row[0])) and not options.column:
            return 0, filled  # A row of data, though a cell may say "post" or "quote".
        column = options.column or ""
        named = not column.isdigit() and bool(column) and columns.key(column) in map(columns.key, row)
        return columns.count_known(row) + 2 * named, filled

    if not rows:
        return (0, 0), 0
    best = max(range(len(rows)), key=lambda index: score(rows[index]))
    if not score(rows[best])[0]:  # With no name to go by, it is the first row of the usual width.
        widths = [score(row)[1] for row in rows]
        usual = max(filter(None, widths), key=widths.count, default=0)
        best = next(index for index, width in enumerate(widths) if width >= usual)
    return score(rows[best]), best


def made_header(rows: Sequence[Sequence[object]], options: ReadOptions) -> tuple[list[str], int] | None:
    """Names for the columns of rows that hold no known name, and the index of the first row of data.

    The columns are numbered from 1, but for one that plainly holds the text or the visibility.
    None if the first row is a header after all.
    """
    # A title above the table fills only its first cell.
    start = next((index for index, row in enumerate(rows) if any(map(as_text, row[1:]))), 0)
    table = [[as_text(cell).strip() for cell in column] for column in zip_longest(*rows[start:])]
    first = [column[0] for column in table]
    sizes = [fmean(len(cell) if _is_sentence(cell) else 0 for cell in column) for column in table]
    longest = sizes.index(max(sizes))
    is_plain = sizes[longest] >= max(_SENTENCE_CHARS, 2 * (sum(sizes) - sizes[longest]))
    # pandas numbers its columns from 0.
    is_numbered = [cell for cell in first if cell] == [str(place) for place in range(sum(map(bool, first)))]
    is_data = (
        any(_is_sentence(cell) or _NUMBER_OR_DATE.fullmatch(cell) for cell in first) or " " in first[longest]
    )
    if not is_data and not (is_plain and len(table) == 1):
        return None
    header = [str(place) for place in range(1, len(table) + 1)]
    for place, column in enumerate(table):
        if all(cell.lower() in privacy.VISIBILITY_WORDS for cell in column):
            header[place] = "visibility"
    if is_plain and not options.column:
        header[longest] = "text"
    has_header = is_numbered or (not is_data and first[0][-1:].isalnum())
    return header, start + has_header


def _is_sentence(cell: str) -> bool:
    """Three words, or as many letters of a script that has no spaces. A date has too few letters."""
    letters = sum(map(str.isalpha, cell[:200]))
    return letters > max(9, len(cell[:200]) / 2) and (cell.count(" ") >= 2 or max(cell) > "\u0e00")
