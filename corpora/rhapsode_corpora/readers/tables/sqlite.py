"""SQLite databases."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from rhapsode.errors import CorpusError
from rhapsode_corpora.documents import Document, Tally
from rhapsode_corpora.files.file import File, printable
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers.tables.rows import read_table
from rhapsode_corpora.readers.tables.sheets import read_sheets


def read_database(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    def table(name: str) -> Iterator[Document]:
        rows = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
        return read_table(str(file), [column[0] for column in rows.description], rows, options, tally)

    try:
        with closing(_connect(file)) as database:
            database.text_factory = partial(str, encoding="utf-8", errors="replace")
            # Not views, whose queries may never end.
            listing = "SELECT name FROM sqlite_master WHERE rootpage > 0 AND type = 'table'"
            yield from read_sheets(file, [name for (name,) in database.execute(listing)], table, tally)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        fault = f"cannot be read as SQLite ({printable(str(error))})"
        raise CorpusError(f"{file} {fault}. Copy or export it again.") from None


def _connect(file: File) -> sqlite3.Connection:
    if not file.depth and Path(file.path).is_file():
        return sqlite3.connect(f"{Path(file.path).resolve().as_uri()}?mode=ro", uri=True)
    database = sqlite3.connect(":memory:")
    data = file.read()
    # Bytes 18 and 19 turn on write-ahead logging, which a database in memory cannot do.
    database.deserialize(data[:18] + b"\1\1" + data[20:])
    return database
