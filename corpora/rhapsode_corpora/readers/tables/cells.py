"""What a table's cells hold: their text, however a script wrote it, and the kind of text that it is."""

import ast
import re
import warnings
from collections.abc import Collection, Sequence
from statistics import median

from rhapsode.text.normalising import normalise
from rhapsode_corpora.cleaning.gaps import GAP, NAME_GAP
from rhapsode_corpora.cleaning.lyrics import has_tags
from rhapsode_corpora.documents import TextKind

_MISSING = ("NaN", "nan", "NA", "N/A", "#N/A", "NULL", "null", "\\N", "[]")  # as programs write an empty cell
_STRING = r"""(?:'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")"""
# Python's repr of bytes or of a list of strings, which a scraper wrote in place of the text.
_REPR = re.compile(rf"b{_STRING}|\[\s*(?:u?{_STRING}\s*,\s*)*+(?:u?{_STRING}\s*)?\]", re.DOTALL)
_OPENS_A_LIST = re.compile(r"\s*\[['\"‘’“”](?=.{0,300}['\"’”],\s*['\"‘’“”])")
_BETWEEN_ITEMS = re.compile(r"['\"’”],\s*['\"‘’“”]")
_HTML = re.compile(r"\A\s*<(?:p|div)[ >]|<(?:a|span) [^<>]*(?:href|class)=")
_BREAK_TAG = re.compile(r"<br ?/?>\r?\n?", re.IGNORECASE)
_SIGN_OF_A_POST = re.compile(r"(?<!\S)[.\"“]?[@#][^\W\d]\w|https?://|pic\.twitter\.com")
_OF_POSTS = """tweet tweets tweetid tweettext fulltext retweets retweetcount retweetedstatusid
    inreplytostatusid inreplytouserid inreplytoid edithistorytweetids screenname favoritecount
    toot post posts visibility spoilertext cw"""
_OF_SONGS = """lyrics lyric artist artistname singer band album
    song songname songtitle songtext songlyrics trackname"""
_POST_COLUMNS = frozenset(_OF_POSTS.split())
_SONG_COLUMNS = frozenset(_OF_SONGS.split())
_POEM_COLUMNS = frozenset(("poem", "poems", "poemtext", "poet", "verse"))
_POST_CHARS = 500
_VERSE_LINES = 4
_VERSE_LINE_CHARS = 60


def as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and cell.is_integer():  # A spreadsheet holds 1976 as 1976.0.
        return str(int(cell))
    if isinstance(cell, list) and all(isinstance(line, str) for line in cell):
        return "\n".join(cell)
    return "" if cell is None or isinstance(cell, dict | list | bytes) else str(cell)


def words_of(cell: object) -> str:
    """The text that a cell of the text column stands for."""
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else as_text(cell)
    if text in _MISSING:
        return ""
    if _REPR.fullmatch(text.strip()):
        text = _evaluated(text.strip())
    if _OPENS_A_LIST.match(text):  # One that was cut short or edited since.
        text = _BETWEEN_ITEMS.sub("\n", text.strip()[2:].removesuffix("]").rstrip("'\"’”"))
    text = text.replace("_x000D_", "")  # Excel's carriage return
    if "<" not in text:
        return text
    if _HTML.search(text):
        from rhapsode.text.markup import post_text

        return post_text(text, GAP, NAME_GAP)
    return _BREAK_TAG.sub("\n", text)


def _evaluated(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of escapes that Python does not know.
            value = ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return text
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "\n".join(line.rstrip("\r\n") for line in value)


def with_line_breaks(text: str) -> str:
    """Tables scraped from the web often spell their line breaks out."""
    return text if "\n" in text else text.replace("\\r", "").replace("\\n", "\n")


def kind_of(texts: Sequence[str], keys: Collection[str] = ()) -> TextKind:
    """By a sample of the texts, and the keys of their table's columns."""
    if not _POST_COLUMNS.isdisjoint(keys):
        return "posts"
    sample = [normalise(with_line_breaks(text[:5000])).strip() for text in texts if text.strip()] or [""]
    lines = median(text.count("\n") + 1 for text in sample)
    length = median(map(len, sample))
    posts = sum(bool(GAP in text or NAME_GAP in text or _SIGN_OF_A_POST.search(text)) for text in sample)
    if 10 * posts >= len(sample) and length <= _POST_CHARS and lines < _VERSE_LINES:
        return "posts"
    if not _SONG_COLUMNS.isdisjoint(keys):
        return "lyrics"
    if not _POEM_COLUMNS.isdisjoint(keys):
        return "verse"
    if lines > 1 and 5 * sum(map(has_tags, sample)) >= len(sample):
        return "lyrics"
    return "verse" if lines >= _VERSE_LINES and length / lines < _VERSE_LINE_CHARS else "prose"
