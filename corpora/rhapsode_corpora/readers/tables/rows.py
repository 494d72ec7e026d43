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
from rhapsode_corpora.cleaning.gaps import GAP
from rhapsode_corpora.documents import Document, Kind, Tally, Unreadable
from rhapsode_corpora.files.file import printable
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers import dates
from rhapsode_corpora.readers.tables import columns

Row = Mapping[str, object]  # by the keys of its columns

HEADER_ROWS = 30  # how far down a header may be
_SAMPLED_RECORDS = 1000
_LISTED_COLUMNS = 30
_OF_TWEETS = {"tweet", "tweets", "tweetid", "tweettext", "fulltext", "retweetcount", "retweetedstatusid"}
_OF_TWEETS |= {"inreplytostatusid", "inreplytouserid", "edithistorytweetids"}
_OF_SONGS = {"lyrics", "lyric", "artist", "artistname"}
_OF_SONGS |= {"song", "songname", "songtitle", "songtext", "songlyrics"}
_MISSING = ("NaN", "nan", "NA", "N/A", "#N/A", "NULL", "null", "\\N")  # as other programs write an empty cell
_BREAK_TAG = re.compile(r"<br ?/?>\r?\n?", re.IGNORECASE)
_KINDS: dict[Kind, set[str]] = {
    "posts": _OF_TWEETS | {"toot", "post", "posts", "visibility", "spoilertext"},
    "lyrics": _OF_SONGS,
    "verse": {"poem", "poems", "poemtext", "poet", "verse"},
}


def header_row(rows: Sequence[Sequence[object]], options: ReadOptions) -> tuple[tuple[int, int], int]:
    """The score and index of the row most like a header, which may have a title above it.

    A score is the number of known column names, then the number of filled cells.
    """

    def score(row: Sequence[object]) -> tuple[int, int]:
        named = options.column is not None and columns.key(options.column) in map(columns.key, row)
        return columns.count_known(row) + 2 * named, sum(bool(_text(cell).strip()) for cell in row)

    if not rows:
        return (0, 0), 0
    best = max(range(len(rows)), key=lambda index: score(rows[index]))
    if not score(rows[best])[0]:  # With no name to go by, it is the first row of the usual width.
        widths = [score(row)[1] for row in rows]
        usual = max(filter(None, widths), key=widths.count, default=0)
        best = next(index for index, width in enumerate(widths) if width >= usual)
    return score(rows[best]), best


def read_rows(
    name: str, rows: Iterator[Sequence[object]], options: ReadOptions, tally: Tally
) -> Iterator[Document]:
    top = list(islice((row for row in rows if any(_text(cell).strip() for cell in row)), HEADER_ROWS))
    if not top:
        raise Unreadable(name, "is an empty table", "Export it again.")
    _, place = header_row(top, options)
    header = [_text(cell).strip() for cell in top[place]]
    # Exports that were joined together each bring their header.
    body = (row for row in chain(top[place + 1 :], rows) if row != top[place])
    return read_table(name, header, body, options, tally)


def read_table(
    name: str, header: list[str], rows: Iterable[Sequence[object]], options: ReadOptions, tally: Tally
) -> Iterator[Document]:
    keys = [columns.key(cell) for cell in header]

    def keyed(row: Sequence[object]) -> Row:
        if any(map(_text, row[len(keys) :])):
            fault = f"has a row with more cells than its header, '{printable(_text(row[0]))[:40]}…'"
            raise CorpusError(f"{name} {fault}. Put quotes round any cell that holds the separator.")
        return dict(zip(keys, chain(row, [""] * len(keys)), strict=False))

    filled = (keyed(row) for row in rows if any(_text(cell).strip() for cell in row))
    return _ColumnRoles.of(name, header, options).documents(filled, options, tally)


def read_records(
    name: str, records: Iterator[Mapping[str, object]], options: ReadOptions, tally: Tally
) -> Iterator[Document]:
    top = list(islice(records, _SAMPLED_RECORDS))
    header = dict.fromkeys(
        key for record in top for key, cell in record.items() if not isinstance(cell, dict)
    )
    key = lru_cache(maxsize=1000)(columns.key)
    unmarked = {"visibility": ""} if "visibility" in map(key, header) else {}
    rows = (
        unmarked | {key(column): cell for column, cell in record.items()} for record in chain(top, records)
    )
    return _ColumnRoles.of(name, list(header), options).documents(rows, options, tally)


@dataclass(frozen=True)
class _ColumnRoles:
    """Which column holds what. Each field is a key, or empty when the table has no such column."""

    name: str
    text: str
    author: str
    title: str
    dated: str
    kind: Kind
    of_tweets: bool
    wanted: dict[str, set[str]]
    text_heading: str

    @classmethod
    def of(cls, name: str, header: list[str], options: ReadOptions) -> "_ColumnRoles":
        heading = _text_column(name, header, options)
        keys = {columns.key(cell) for cell in header}
        others = keys - {columns.key(heading)}
        author, title, when = (
            columns.first_of(names, others) for names in (columns.AUTHOR, columns.TITLE, columns.DATE)
        )
        of_tweets = bool(keys & _OF_TWEETS) or name.lower().endswith("tweets.csv")
        kind: Kind = "posts" if of_tweets else next((kind for kind in _KINDS if keys & _KINDS[kind]), "prose")
        wanted = _wanted(name, header, options.where, author, title)
        return cls(name, columns.key(heading), author, title, when, kind, of_tweets, wanted, heading)

    def documents(self, rows: Iterable[Row], options: ReadOptions, tally: Tally) -> Iterator[Document]:
        tally.columns.add(printable(self.text_heading))
        for row in rows:
            text = _text(row.get(self.text))
            when = self._date(row, options)
            if reason := privacy.objection_to_row(row) or self._objection(row, text, when, options):
                (tally.unwanted if "--where" in reason else tally.left_out)[reason] += 1
                continue
            title = _text(row.get(self.title)) if self.title else ""
            kind = options.kind or self.kind
            text = "" if text in _MISSING else text.replace("_x000D_", "")  # Excel's carriage return
            if self.kind == "posts":
                text = self._post(text)
            elif kind in ("verse", "lyrics"):
                text = _with_line_breaks(text)
                if kind == "verse" and text.strip():
                    text = f"{' '.join(title.split())}\n\n{text}"
            yield Document(text, self.kind, _text(row.get(self.author)) if self.author else "", title, when)

    def _objection(self, row: Row, text: str, when: date | None, options: ReadOptions) -> str | None:
        if any(_comparable(row.get(key)) not in values for key, values in self.wanted.items()):
            return "rows that fail --where"
        if self.dated and options.narrows_dates and not when:
            return "rows with no date"
        return privacy.BOOSTED if text.startswith("RT @") else None

    def _date(self, row: Row, options: ReadOptions) -> date | None:
        cell = _text(row.get(self.dated)).strip() if self.dated else ""
        when = dates.parse_day(cell) if cell else None
        if cell and not when and options.narrows_dates:
            fault = f"has the date '{printable(cell)[:40]}', which --since and --until cannot be sure of"
            raise CorpusError(f"{self.name} {fault}. Write its dates as YYYY-MM-DD.")
        return when

    def _post(self, text: str) -> str:
        if self.text == "content" and re.match(r"<p[ >]", text):  # as Mastodon's API gives it
            from rhapsode.text.markup import post_text

            return post_text(text, GAP)
        return text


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


def _with_line_breaks(text: str) -> str:
    """Tables scraped from the web often spell their line breaks out."""
    if "\n" not in text:
        text = text.replace("\\r", "").replace("\\n", "\n")
    return _BREAK_TAG.sub("\n", text)


def _text_column(name: str, header: list[str], options: ReadOptions) -> str:
    groups = [(columns.key(options.column),)] if options.column else columns.TEXT
    for names in groups:
        found = [cell for cell in header if columns.key(cell) in names]
        if len(found) == 1:
            return found[0]
        if found:
            fix = "Rename one" if len(set(map(columns.key, found))) == 1 else "Choose one with --column"
            raise CorpusError(
                f"{name} could have its text in {_listed(found)}. {fix}; it has: {_listed(header)}."
            )
    fault = (
        f"has no column '{options.column}'" if options.column else "has no column with a usual name for text"
    )
    raise Unreadable(name, fault, f"Choose with --column from: {_listed(header) or 'none'}.")


def _listed(header: list[str]) -> str:
    return ", ".join(printable(cell)[:40] for cell in header[:_LISTED_COLUMNS] if cell)


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and cell.is_integer():  # A spreadsheet holds 1976 as 1976.0.
        return str(int(cell))
    if isinstance(cell, list) and all(isinstance(line, str) for line in cell):
        return "\n".join(cell)
    return "" if cell is None or isinstance(cell, dict | list | bytes) else str(cell)


def _comparable(cell: object) -> str:
    return " ".join(normalise(_text(cell)).casefold().split())
