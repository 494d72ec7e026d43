"""Spreadsheets: xlsx, xls and ods."""

import io
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from rhapsode.errors import CorpusError
from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files import limits
from rhapsode_corpora.files.file import File, printable
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers.tables.rows import read_rows
from rhapsode_corpora.readers.tables.sheets import read_sheets

_CELL_ADDRESS = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,9})["']""")


def read_workbook(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    from python_calamine import CalamineError, CalamineWorkbook

    if file.head.startswith(b"PK"):
        _check_workbook_size(file)

    def rows(name: str) -> list[list[Any]]:
        return workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()

    def sheet(name: str, *, needs_header: bool = False) -> Iterator[Document]:
        return read_rows(str(file), iter(rows(name)), options, tally, needs_header=needs_header)

    def size(name: str) -> int:
        return sum(len(cell) for row in rows(name) for cell in row if isinstance(cell, str))

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        try:
            yield from read_sheets(file, workbook.sheet_names, partial(sheet, needs_header=True), tally, size)
        except Unreadable:  # Beside a sheet that has a header, one with none is likelier to hold notes.
            yield from read_sheets(file, workbook.sheet_names, sheet, tally, size)
    except CalamineError as error:
        fault = f"is a damaged or locked workbook ({printable(str(error))})"
        raise CorpusError(f"{file} {fault}. Save it again, without a password.") from None


def _check_workbook_size(file: File) -> None:
    """calamine fills the rectangle round a sheet's cells, and aborts the process if that will not fit."""
    from rhapsode_corpora.files.unpacking import unpacked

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
