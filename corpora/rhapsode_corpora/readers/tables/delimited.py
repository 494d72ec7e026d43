"""CSV and its relatives, whatever their separator."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from rhapsode.errors import CorpusError
from rhapsode_corpora.documents import Document, Tally
from rhapsode_corpora.files import limits
from rhapsode_corpora.files.decoding import encoding_of
from rhapsode_corpora.files.file import File, printable
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers.tables.rows import HEADER_ROWS, header_row, read_rows


def read_delimited(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    data = file.read()
    encoding = encoding_of(data, str(file))
    csv.field_size_limit(limits.RECORD_CHARS)

    def rows(separator: str, *, quoted: bool = True, strict: bool = False) -> Iterator[list[str]]:
        lines = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline="")
        quote = '"' if quoted else None
        return csv.reader(lines, delimiter=separator, quotechar=quote, strict=strict, skipinitialspace=True)

    def header_score(separator: str) -> tuple[int, int]:
        top = list(islice(filter(any, rows(separator)), HEADER_ROWS))
        (known, width), _ = header_row(top, options)
        return known, width

    try:
        separator = max(",;\t|", key=header_score)
        if header_score(separator)[1] == 1:
            separator = "\x1f"  # There is one column, so any comma is part of the text.
        # With tabs or with one column, a cell's quotation marks are often left as they are.
        quoted = separator not in "\t\x1f" or _parses(rows(separator, strict=True))
        yield from read_rows(str(file), rows(separator, quoted=quoted, strict=True), options, tally)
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
