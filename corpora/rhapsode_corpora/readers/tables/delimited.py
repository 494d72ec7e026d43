"""CSV and its relatives, whatever their separator."""

import csv
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import islice

from rhapsode.errors import CorpusError
from rhapsode_corpora.documents import Document, Tally
from rhapsode_corpora.files import limits
from rhapsode_corpora.files.decoding import text_streams
from rhapsode_corpora.files.file import File
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers.tables.headers import HEADER_ROWS, header_row
from rhapsode_corpora.readers.tables.rows import read_rows

_NO_SEPARATOR = "\x1f"  # There is one column, so any comma is part of the text.


def read_delimited(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    return read_rows(str(file), _rows(file, options, tally), options, tally)


def records_of(file: File, options: ReadOptions, tally: Tally) -> Iterator[dict[str, str]]:
    """The rows of a table whose first row is known to be its header."""
    rows = _rows(file, options, tally)
    header = next(rows, [])
    return (dict(zip(header, row, strict=False)) for row in rows if any(row))


def _rows(file: File, options: ReadOptions, tally: Tally) -> Iterator[list[str]]:
    lines = text_streams(file.read(), str(file), newline="")
    csv.field_size_limit(limits.RECORD_CHARS)

    def note_damage(line: int, size: int) -> None:
        tally.note_damage(str(file), f"line {line}", "as a row with an unmatched quotation mark", size)

    try:
        separator, width = _layout(lines, options)
        if separator == _NO_SEPARATOR or separator == "\t":
            yield from _loose_rows(lines, separator, note_damage)
        else:
            yield from _sound_rows(lines(), separator, width, note_damage)
    except csv.Error:
        fault = f"has a cell past the limit of {limits.RECORD_CHARS // limits.MB} MB"
        raise CorpusError(f"{file} {fault}. Close its quotation mark, or take its row out.") from None


def _layout(lines: Callable[[], Iterator[str]], options: ReadOptions) -> tuple[str, int]:
    """The separator that gives the best header, and the number of cells in that header."""

    def score(separator: str) -> tuple[int, int, int]:
        top = list(islice(filter(any, csv.reader(lines(), delimiter=separator)), HEADER_ROWS))
        (known, filled), place = header_row(top, options)
        if not top or (not known and not _parts_cells(top[place:], separator)):
            return 0, 1, 1
        return known, filled, len(top[place])

    scores = {separator: score(separator) for separator in ",;\t|"}
    best = max(scores, key=lambda separator: scores[separator][:2])
    return (best, scores[best][2]) if scores[best][2] > 1 else (_NO_SEPARATOR, 1)


def _parts_cells(rows: list[list[str]], separator: str) -> bool:
    """Whether most rows are of one width, and not by the commas of sentences, which a space follows."""
    _, count = Counter(map(len, rows)).most_common(1)[0]
    later = [cell for row in rows for cell in row[1:]]
    is_punctuation = separator in ",;" and 2 * sum(cell.startswith(" ") for cell in later) > len(later)
    return 3 * count >= 2 * len(rows) and not is_punctuation


def _loose_rows(
    lines: Callable[[], Iterator[str]], separator: str, note_damage: Callable[[int, int], None]
) -> Iterator[list[str]]:
    """With tabs or with one column, a cell's quotation marks are often left as they are."""
    try:
        deque(csv.reader(lines(), delimiter=separator, strict=True, skipinitialspace=True), maxlen=0)
    except csv.Error:
        damaged: dict[int, int] = {}  # Sizes, by line.
        rows = list(_sound_rows(lines(), separator, 0, damaged.__setitem__))
        # Quoted cells that span lines show that the table is quoted after all, and only damaged.
        if sum("\n" in cell for row in rows for cell in row) > len(damaged):
            for line, size in damaged.items():
                note_damage(line, size)
            return iter(rows)
        return csv.reader(lines(), delimiter=separator, quotechar=None)
    return csv.reader(lines(), delimiter=separator, skipinitialspace=True)


def _sound_rows(
    lines: Iterator[str], separator: str, width: int, note_damage: Callable[[int, int], None]
) -> Iterator[list[str]]:
    """An unmatched quotation mark swallows the rows after it, so reading starts again from the next line."""
    taken: list[tuple[int, str]] = []  # the numbered lines of the row being read
    again: deque[tuple[int, str]] = deque()
    numbered = enumerate(lines, 1)

    def feed() -> Iterator[str]:
        while line := (again.popleft() if again else next(numbered, None)):
            taken.append(line)
            yield line[1]

    is_adrift = False  # among the lines of a damaged row
    while True:
        try:
            for row in csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=True):
                is_adrift = is_adrift and (
                    len(row) != width or f"{separator} " in taken[0][1].partition('"')[0][:40]
                )
                taken.clear()
                if not is_adrift:
                    yield row
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise
            if not is_adrift or taken[0][1].count(separator) >= width - 1:
                note_damage(taken[0][0], len(taken[0][1]))
            again.extendleft(reversed(taken[1:]))
            taken.clear()
            is_adrift = bool(width)
