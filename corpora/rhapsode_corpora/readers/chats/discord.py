"""Discord's data package. It holds only its owner's messages, in a folder for each channel."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rhapsode_corpora.cleaning.markup import without_chat_markup
from rhapsode_corpora.documents import Document, Tally
from rhapsode_corpora.files.file import File
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers import dates, speakers
from rhapsode_corpora.readers.json_records import Record, nested, records

OWNER = "me"
# By name in newer packages and by number in older ones. A server that the owner has left has no "guild".
_IN_A_SERVER = re.compile(r"GUILD_\w+|(?:PUBLIC|ANNOUNCEMENT)_THREAD|0|2|5|10|11|13|15|16")
_FRIEND = re.compile(r"Direct Message with (?!Unknown Participant)([^#]+)")


def read_messages(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    beside = (other for other in file.neighbours() if other.name == "channel.json")
    channel = nested(next((record for other in beside for record in records(other)), None))
    kind = channel.get("type", 0 if channel.get("guild") else None)
    is_in_server = _IN_A_SERVER.fullmatch(str(kind)) and not channel.get("recipients")
    rows: Iterator[Record]
    if file.opening.startswith("["):
        rows = map(nested, records(file, tally))
    else:
        from rhapsode_corpora.readers.tables.delimited import records_of

        rows = records_of(file, replace(options, column="Contents"), tally)
    for row in rows:
        if is_in_server:
            yield speakers.message(
                OWNER,
                without_chat_markup(str(row.get("Contents") or "")),
                dates.parse_day(row.get("Timestamp")),
            )
        else:
            tally.unwanted["Discord messages that channel.json does not place in a server"] += 1


def read_index(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    """The list of channels has no messages, but it names the owner's friends."""
    for title in nested(next(records(file), None)).values():
        if friend := _FRIEND.match(str(title)):
            tally.people.add(speakers.name_of(friend[1]))
    return iter(())
