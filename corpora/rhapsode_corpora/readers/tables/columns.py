"""The usual names of a table's columns."""

import re
from collections.abc import Collection, Iterable

# Two of the first group in one table are ambiguous. The second counts only when none of the first is there.
TEXT = (
    ("text", "lyrics", "lyric", "poem", "fulltext", "content", "body", "tweet", "toot", "tweettext",
     "songtext", "songlyrics", "poemtext"),
    ("post", "quote", "verse", "line", "lines", "sentence", "message", "caption", "story", "poems", "tweets",
     "texts", "posts"),
)  # fmt: skip
AUTHOR = ("artist", "artistname", "author", "poet", "singer", "band", "writer", "username", "screenname")
TITLE = ("title", "song", "songname", "songtitle", "trackname", "track", "poemname")
DATE = ("date", "createdat", "timestamp", "published", "datetime", "created", "posted", "releasedate", "year")

_KNOWN = frozenset((*TEXT[0], *TEXT[1], *AUTHOR, *TITLE, *DATE))
_NOISE = re.compile(r"[\W_]+")


def key(name: object) -> str:
    """`Full Text`, ` full_text` and `fullText` are one name."""
    return _NOISE.sub("", str(name)).casefold()


def first_of(names: Iterable[str], keys: Collection[str]) -> str:
    return next((name for name in names if name in keys), "")


def has_text(names: Iterable[object]) -> bool:
    return any(key(name) in group for name in names for group in TEXT)


def sender(keys: Collection[str]) -> str:
    """The column that names who sent each message, if the table is a chat."""
    if "authorid" in keys and "attachments" in keys and "author" in keys:  # DiscordChatExporter
        return "author"
    if "user" in keys and "ts" in keys:  # Slack
        return "user"
    if named := first_of(("sender", "sendername", "isfromme", "fromme"), keys):
        return named
    # A table of quotations may have a "from" too, but it has no times.
    if not first_of(("time", "date", "datetime", "timestamp", "createdat", "sentat", "to"), keys):
        return ""
    return first_of(("from", "fromname", *((*AUTHOR, "name", "user") if "message" in keys else ())), keys)


def count_known(cells: Iterable[object]) -> int:
    return len({key(cell) for cell in cells if len(str(cell)) < 40} & _KNOWN)


def is_header_line(line: str) -> bool:
    """Whether a first line is a table's header. Spreadsheets save "Unicode text" tables as .txt."""
    cells = re.split("[\t,;]", line[:1000])
    has_text = any(key(cell) in TEXT[0] for cell in cells)
    if line.rstrip().endswith((".", "!")) and count_known(cells) < 2:
        return False
    # A sentence has a space after its commas.
    return has_text and len(cells) > 1 and ("\t" in line or not re.search("[,;] |[,;]\\s*$", line))
