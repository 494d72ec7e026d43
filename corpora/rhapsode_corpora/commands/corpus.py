"""`rhapsode corpus text`, `stats`, `grid` and `playlist`."""

import json as json_format
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from rhapsode.console import say
from rhapsode.errors import SetupError, UsageError
from rhapsode.text import repetition
from rhapsode.text.normalising import DOCUMENT_BREAK, normalise
from rhapsode_corpora import Corpus, ReadOptions, read
from rhapsode_corpora.files.decoding import decode
from rhapsode_corpora.files.walking import on_disk
from rhapsode_corpora.stats import SongFigures, describe

_DEFAULTS = ReadOptions()
_SHOWN_AUTHORS = 15
_SHOWN_DOCUMENTS = 10
_GRID_WORDS = 4000


def _read_with_summary(sources: tuple[str, ...], options: ReadOptions) -> Corpus:
    corpus = read(sources, options)
    for line in corpus.summary():
        say(line)
    return corpus


def text(*sources: str, options: ReadOptions = _DEFAULTS) -> None:
    """Print exactly what a model would learn from, with two blank lines between documents.

    Parameters
    ----------
    sources
        Files, folders, or built-in names: kjv, kralicka, poetry, hymns.
    """
    print(*_read_with_summary(sources, options).texts, sep=DOCUMENT_BREAK)


def stats(*sources: str, json: bool = False, options: ReadOptions = _DEFAULTS) -> None:
    """Print a corpus's size, alphabet and authors, and how much its documents repeat themselves.

    Parameters
    ----------
    sources
        Files, folders, or built-in names: kjv, kralicka, poetry, hymns.
    json
        Print JSON, with every author and every document.
    """
    found = describe(_read_with_summary(sources, options))
    if json:
        print(json_format.dumps(found, ensure_ascii=False))
        return
    _print_table(
        ("Corpus", ""), [(key, found[key]) for key in ("kind", "documents", "characters", "words", "lines")]
    )
    print(f"Alphabet of {len(found['alphabet'])}: {found['alphabet'].replace(chr(10), '↵')}\n")
    if authors := list(found["authors"].items()):
        rest = authors[_SHOWN_AUTHORS:]
        others = [(f"{len(rest):,} others", sum(count for _, count in rest))] if rest else []
        _print_table(("Author", "Documents"), authors[:_SHOWN_AUTHORS] + others)
    _print_table(("A document's", "Mean"), found["means"].items())
    rows = [
        (f"{song['number']}. {song['title'][:24]}", *(song[field] for field in SongFigures._fields))
        for song in found["per_document"][:_SHOWN_DOCUMENTS]
    ]
    _print_table(
        ("First documents", "Ratio", "Words", "Unique", "Length", "Lines", "Unique", "A line", "Unique"), rows
    )


def _print_table(header: tuple[str, ...], rows: Iterable[tuple[Any, ...]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(
        header[0], *(Column(name, justify="right") for name in header[1:]), box=None, pad_edge=False
    )
    for row in rows:
        table.add_row(*(format(cell, {int: ",", float: ",.2f"}.get(type(cell), "")) for cell in row))
    Console(markup=False, emoji=False, highlight=False, width=110).print(table, "")


def grid(
    *sources: Annotated[str, Parameter(allow_leading_hyphen=True)],
    output: Annotated[Path, Parameter(alias=("--out", "-o"))] = Path("grid.png"),
    document: str = "1",
    words: int = 400,
    options: ReadOptions = _DEFAULTS,
) -> None:
    """Draw a square picture whose cell (i, j) is dark when word i is word j.

    Parameters
    ----------
    sources
        Files, folders or built-in names. With none, or with -, the first sample on standard input.
    output
        The PNG file to write.
    document
        Which document: its number from 1, as `corpus stats` gives it, or its title.
    words
        How many words to draw, from the start.
    """
    if not 1 <= words <= _GRID_WORDS:
        raise UsageError(f"--words {words} cannot be drawn. Choose from 1 to {_GRID_WORDS}.")
    would_destroy = output.exists() and not on_disk(output).head.startswith(b"\x89PNG")
    if output.suffix.lower() != ".png" or would_destroy:
        raise UsageError(f"{output} is not a PNG picture. Give --output a name that ends in .png.")
    chosen = _piped_sample() if sources in ((), ("-",)) else _chosen(read(sources, options), document)
    pattern = repetition.pattern(chosen, words)
    if not pattern:
        raise UsageError("That text has no words to draw. Choose another.")
    output.write_bytes(repetition.grid_png(pattern))
    say(f"Wrote {output}: {len(pattern):,} words. Repetition ratio: {repetition.ratio(chosen):.2f}.")


def _piped_sample() -> str:
    if sys.stdin.isatty():
        raise UsageError("There is nothing to draw. Name a file, or pipe in a sample.")
    return normalise(decode(sys.stdin.buffer.read().partition(b"\0")[0]))


def _chosen(corpus: Corpus, which: str) -> str:
    if which.isdecimal() and 1 <= int(which) <= len(corpus.documents):
        return corpus.documents[int(which) - 1].text
    for document in corpus.documents:
        if document.title.casefold() == which.casefold():
            return document.text
    raise UsageError(
        f"There is no document '{which}'. Give a title, or a number from 1 to {len(corpus.documents)}."
    )


def playlist(
    database: Path = Path("playlists.db"),
    /,
    *,
    name: Annotated[tuple[str, ...], Parameter(name="--playlist")] = (),
) -> None:
    """Fetch the lyrics of your own Spotify playlists from Genius. Run it again to go on.

    It needs SPOTIPY_CLIENT_ID, SPOTIPY_CLIENT_SECRET and GENIUS_ACCESS_TOKEN in the environment.

    Parameters
    ----------
    database
        The SQLite file to fill, which can then be given as a corpus.
    name
        Only the playlist of this name or id. Repeat it for more.
    """
    try:
        from rhapsode_corpora.sources import playlists
    except ModuleNotFoundError as error:
        raise SetupError(
            f"{error.name} is in the extra rhapsode[playlist]. "
            "Install it where Rhapsode is: pip install lyricsgenius spotipy"
        ) from None
    playlists.collect(database, name)
