"""Rows to documents, whatever kind of file held the table."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import chain, islice

from rhapsode.errors import CorpusError
from rhapsode.text.normalising import normalise
from rhapsode_corpora import privacy
from rhapsode_corpora.cleaning.lyrics import SAME_TITLE
from rhapsode_corpora.cleaning.markup import without_chat_markup
from rhapsode_corpora.documents import Document, Tally, TextKind, Unreadable
from rhapsode_corpora.files.file import printable
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers import dates, speakers
from rhapsode_corpora.readers.tables import cells, columns
from rhapsode_corpora.readers.tables.cells import as_text
from rhapsode_corpora.readers.tables.headers import HEADER_ROWS, header_row, made_header

Row = Mapping[str, object]  # by the keys of its columns

_SAMPLED_RECORDS = 1000
_SAMPLED_ROWS = 200
_LISTED_COLUMNS = 30
_ONE_LINK = re.compile(r"https?://\S+")


def read_rows(
    name: str,
    rows: Iterator[Sequence[object]],
    options: ReadOptions,
    tally: Tally,
    *,
    needs_header: bool = False,
) -> Iterator[Document]:
    top = list(islice(filter(_is_filled, rows), HEADER_ROWS))
    if not top:
        raise Unreadable(name, "is an empty table", "Export it again.")
    (known, _), place = header_row(top, options)
    if not known and not needs_header and (made := made_header(top, options)):
        return read_table(name, made[0], chain(top[made[1] :], rows), options, tally)
    header = [as_text(cell).strip() for cell in top[place]]
    # Exports that were joined together each bring their header.
    body = (row for row in chain(top[place + 1 :], rows) if row != top[place])
    return read_table(name, header, body, options, tally)


def read_table(
    name: str, header: list[str], rows: Iterable[Sequence[object]], options: ReadOptions, tally: Tally
) -> Iterator[Document]:
    keys = [columns.key(cell) for cell in header]

    def keyed() -> Iterator[Row]:
        for number, row in enumerate(filter(_is_filled, rows), 1):
            # X gave each of a tweet's links a cell. Any other extra cell may have shifted those before it.
            extra = [text for text in map(as_text, row[len(keys) :]) if text]
            if extra and not ("url" in keys[-1] and all(map(_ONE_LINK.fullmatch, extra))):
                size = sum(len(as_text(cell)) for cell in row)
                tally.note_damage(name, f"row {number}", "as it has more cells than the header", size)
            else:
                yield dict(zip(keys, chain(row, [""] * len(keys)), strict=False))

    return _documents(name, header, keyed(), options, tally)


def read_records(
    name: str, records: Iterator[Mapping[str, object]], options: ReadOptions, tally: Tally
) -> Iterator[Document]:
    top = list(islice(records, _SAMPLED_RECORDS))
    header = dict.fromkeys(
        key
        for record in top
        for key, cell in record.items()
        if not isinstance(cell, dict | list) or as_text(cell)
    )
    key = lru_cache(maxsize=1000)(columns.key)
    unmarked = {"visibility": ""} if "visibility" in map(key, header) else {}
    rows = (
        unmarked | {key(column): cell for column, cell in record.items()} for record in chain(top, records)
    )
    return _documents(name, list(header), rows, options, tally)


def _documents(
    name: str, header: list[str], rows: Iterator[Row], options: ReadOptions, tally: Tally
) -> Iterator[Document]:
    privacy.check_columns(name, map(columns.key, header))
    sample = list(islice(rows, _SAMPLED_ROWS))
    return _ColumnRoles.of(name, header, sample, options).documents(chain(sample, rows), options, tally)


def _is_filled(row: Sequence[object]) -> bool:
    return any(as_text(cell).strip() for cell in row)


@dataclass(frozen=True)
class _ColumnRoles:
    """Which column holds what. A column is given by its key, which is empty if the table has none such."""

    name: str
    text: str
    author: str
    sender: str  # of a chat's message
    title: str
    dated: str
    kind: TextKind
    wanted: dict[str, set[str]]
    text_heading: str

    @classmethod
    def of(cls, name: str, header: list[str], sample: list[Row], options: ReadOptions) -> "_ColumnRoles":
        heading = _text_column(name, header, sample, options)
        text = columns.key(heading)
        keys = {columns.key(cell) for cell in header}
        author, title, when = (
            columns.first_of(names, keys - {text}) for names in (columns.AUTHOR, columns.TITLE, columns.DATE)
        )
        kind = cells.kind_of([cells.words_of(row.get(text)) for row in sample], keys)
        if name.lower().endswith("tweets.csv"):
            kind = "posts"
        wanted = _wanted(name, header, options.where, author, title)
        return cls(name, text, author, columns.sender(keys), title, when, kind, wanted, heading)

    def documents(self, rows: Iterable[Row], options: ReadOptions, tally: Tally) -> Iterator[Document]:
        tally.columns.add(printable(self.text_heading))
        kind = options.kind or self.kind
        for row in rows:
            text = cells.words_of(row.get(self.text))
            when = self._date(row, options)
            title = as_text(row.get(self.title)) if self.title else ""
            if any(_comparable(row.get(key)) not in values for key, values in self.wanted.items()):
                tally.unwanted["rows that fail --where"] += 1
            elif reason := privacy.objection_to_row(row) or self._objection(text, when, options):
                tally.left_out[reason] += 1
            elif self.sender:
                yield speakers.message(as_text(row.get(self.sender)), without_chat_markup(text), when)
            else:
                if kind in ("verse", "lyrics") and self.kind != "posts":
                    text = cells.with_line_breaks(text)
                    if kind == "verse" and text.strip() and not SAME_TITLE.match(title):
                        text = f"{' '.join(title.split())}\n\n{text}"
                yield Document(
                    text, self.kind, as_text(row.get(self.author)) if self.author else "", title, when
                )

    def _objection(self, text: str, when: date | None, options: ReadOptions) -> str | None:
        if self.dated and options.narrows_dates and not when:
            return "rows with no date"
        return privacy.BOOSTED if text.startswith("RT @") else None

    def _date(self, row: Row, options: ReadOptions) -> date | None:
        cell = as_text(row.get(self.dated)).strip() if self.dated else ""
        when = dates.parse_day(cell) if cell else None
        if cell and not when and options.narrows_dates:
            fault = f"has the date '{printable(cell)[:40]}', which --since and --until cannot be sure of"
            raise CorpusError(f"{self.name} {fault}. Write its dates as YYYY-MM-DD.")
        return when


def _wanted(
    name: str, header: list[str], where: Iterable[str], author: str, title: str
) -> dict[str, set[str]]:
    """The values that --where admits, by the keys of their columns."""
    wanted: dict[str, set[str]] = {}
    for condition in where:
        column, _, value = condition.partition("=")
        key = columns.key(column)
        if key not in map(columns.key, header):  # artist=ABBA also fits a table that says artist_name.
            key = author if key in columns.AUTHOR else title if key in columns.TITLE else ""
        if not key:
            raise CorpusError(f"{name} has no column '{column}' for --where. It has: {_listed(header)}.")
        wanted.setdefault(key, set()).add(_comparable(value))
    return wanted


def _text_column(name: str, header: list[str], sample: list[Row], options: ReadOptions) -> str:
    groups = [(columns.key(options.column),)] if options.column else columns.TEXT
    for names in groups:
        found = [cell for cell in header if columns.key(cell) in names]
        if len(found) > 1:  # Mastodon's API gives a "text" beside the "content", and mostly leaves it empty.
            found = [cell for cell in found if any(row.get(columns.key(cell)) for row in sample)] or found
        if len(found) == 1:
            return found[0]
        if found:
            fix = "Rename one" if len(set(map(columns.key, found))) == 1 else "Choose one with --column"
            raise CorpusError(
                f"{name} could have its text in {_listed(found)}. {fix}; it has: {_listed(header)}."
            )
    if not _listed(header):
        raise Unreadable(name, "holds no table with a column of text", "Save its words as plain text or CSV.")
    fault = (
        f"has no column '{options.column}'" if options.column else "has no column with a usual name for text"
    )
    raise Unreadable(name, fault, f"Choose with --column from: {_listed(header)}.")


def _listed(header: list[str]) -> str:
    return ", ".join(printable(cell)[:40] for cell in header[:_LISTED_COLUMNS] if cell)


def _comparable(cell: object) -> str:
    return " ".join(normalise(as_text(cell)).casefold().split())
