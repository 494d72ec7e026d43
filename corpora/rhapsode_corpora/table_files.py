"""The files that hold tables: delimited text, workbooks and SQLite."""

import csv
import io
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

from rhapsode.errors import CorpusError
from rhapsode_corpora import limits, privacy, tables
from rhapsode_corpora.decoding import encoding_of
from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files import File, printable
from rhapsode_corpora.options import ReadOptions

_CELL_ADDRESS = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,9})["']""")


def read_delimited(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    data = file.read()
    encoding = encoding_of(data, str(file))
    csv.field_size_limit(limits.RECORD_CHARS)

    def rows(separator: str, *, quoted: bool = True, strict: bool = False) -> Iterator[list[str]]:
        lines = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline="")
        quote = '"' if quoted else None
        return csv.reader(lines, delimiter=separator, quotechar=quote, strict=strict, skipinitialspace=True)

    def likeness(separator: str) -> tuple[int, int]:
        top = list(islice(filter(any, rows(separator)), tables.HEADER_ROWS))
        (known, width), _ = tables.header_row(top, options)
        return known, width

    try:
        separator = max(",;\t|", key=likeness)
        if likeness(separator)[1] == 1:
            separator = "\x1f"  # One column, whose commas are its text's own.
        # With tabs or with one column, a cell's quotation marks are often left as they are.
        quoted = separator not in "\t\x1f" or _parses(rows(separator, strict=True))
        yield from tables.read_grid(str(file), rows(separator, quoted=quoted, strict=True), options, tally)
    except csv.Error as error:
        fix = "Close each quotation mark, and double those inside a cell."
        raise CorpusError(f"{file} is not a sound table ({printable(str(error))}). {fix}") from None


def _parses(rows: Iterator[list[str]]) -> bool:
    try:
        for _ in rows:
            pass
    except csv.Error:
        return False
    return True


def read_workbook(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    from python_calamine import CalamineError, CalamineWorkbook

    if file.head.startswith(b"PK"):
        _check_workbook_size(file)

    def sheet(name: str) -> Iterator[Document]:
        rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        return tables.read_grid(str(file), iter(rows), options, tally)

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        yield from _each(file, workbook.sheet_names, sheet, tally)
    except CalamineError as error:
        fault = f"is a damaged or locked workbook ({printable(str(error))})"
        raise CorpusError(f"{file} {fault}. Save it again, without a password.") from None


def _check_workbook_size(file: File) -> None:
    """calamine fills the rectangle round a sheet's cells, and aborts the process if that will not fit."""
    from rhapsode_corpora.packed import unpacked

    with unpacked(file) as parts:
        for part in parts:
            if part.path.parent.name == "worksheets":
                height = width = 0
                for address in _CELL_ADDRESS.finditer(part.read()):
                    height, width = max(height, int(address[2])), max(width, _column_number(address[1]))
                if height * width > limits.SHEET_CELLS:
                    fault = f"has a sheet past the limit of {limits.SHEET_CELLS:,} cells"
                    raise CorpusError(f"{file} {fault}. Delete its stray cells, or save it as CSV.")


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - 64
    return number


def read_database(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    def table(name: str) -> Iterator[Document]:
        rows = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
        return tables.read_table(str(file), [column[0] for column in rows.description], rows, options, tally)

    try:
        with closing(_connect(file)) as database:
            database.text_factory = partial(str, encoding="utf-8", errors="replace")
            # Not views, whose queries may never end.
            listing = "SELECT name FROM sqlite_master WHERE rootpage > 0 AND type = 'table'"
            yield from _each(file, [name for (name,) in database.execute(listing)], table, tally)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        fault = f"cannot be read as SQLite ({printable(str(error))})"
        raise CorpusError(f"{file} {fault}. Copy or export it again.") from None


def _connect(file: File) -> sqlite3.Connection:
    if not file.depth and Path(file.path).is_file():
        return sqlite3.connect(f"{Path(file.path).resolve().as_uri()}?mode=ro", uri=True)
    database = sqlite3.connect(":memory:")
    data = file.read()
    database.deserialize(data[:18] + b"\1\1" + data[20:])  # These two bytes may ask for a log on the disk.
    return database


def _each(
    file: File, names: list[str], read: Callable[[str], Iterator[Document]], tally: Tally
) -> Iterator[Document]:
    """Every sheet or table that has text. Raises the first refusal when none has."""
    refusals = []
    for name in names:
        try:
            if what := privacy.private_content(name):
                raise Unreadable(str(file), f"holds {what}, never learnt", "Give another file.")
            yield from read(name)
        except Unreadable as refusal:
            refusals.append(refusal)
    if refusals and len(refusals) == len(names):
        raise refusals[0]
    tally.left_out["sheets and tables with no text to learn"] += len(refusals)
