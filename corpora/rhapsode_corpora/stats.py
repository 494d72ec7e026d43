"""The figures of a corpus and of its songs."""

from collections import Counter
from statistics import fmean
from typing import Any, NamedTuple

from rhapsode.text import repetition, segments
from rhapsode_corpora.documents import Corpus


class SongFigures(NamedTuple):
    """Named as the columns of `lyric_table` are."""

    rep_ratio: float
    total_words_track: int
    unique_words_track: int
    mean_len_words_track: float
    total_lines_track: int
    unique_lines_track: int
    mean_words_line: float
    mean_unique_words_line: float


def song_figures(text: str) -> SongFigures:
    lines = [tuple(words) for words in map(segments.words, text.split("\n")) if words]
    words = [word for line in lines for word in line]
    if not words:
        return SongFigures(0.0, 0, 0, 0.0, 0, 0, 0.0, 0.0)
    return SongFigures(
        rep_ratio=repetition.ratio_of(words),
        total_words_track=len(words),
        unique_words_track=len(set(words)),
        mean_len_words_track=sum(map(len, words)) / len(words),
        total_lines_track=len(lines),
        unique_lines_track=len(set(lines)),
        mean_words_line=len(words) / len(lines),
        mean_unique_words_line=sum(len(set(line)) for line in lines) / len(lines),
    )


def describe(corpus: Corpus) -> dict[str, Any]:
    figures = [song_figures(text) for text in corpus.texts]
    alphabet: set[str] = set()
    alphabet.update(*corpus.texts)
    authors = Counter(document.author for document in corpus.documents if document.author)
    return {
        "kind": corpus.kind,
        "documents": len(corpus.documents),
        "characters": sum(map(len, corpus.texts)),
        "words": sum(song.total_words_track for song in figures),
        "lines": sum(song.total_lines_track for song in figures),
        "alphabet": "".join(sorted(alphabet)),
        "authors": dict(authors.most_common()),
        "means": dict(zip(SongFigures._fields, map(fmean, zip(*figures, strict=True)), strict=True)),
        "per_document": [
            {"number": number, "title": document.title, "author": document.author, **song._asdict()}
            for number, (document, song) in enumerate(zip(corpus.documents, figures, strict=True), 1)
        ],
    }
