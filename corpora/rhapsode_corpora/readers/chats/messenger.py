"""Chats as a JSON list of "messages": Messenger's, Instagram's and DiscordChatExporter's."""

import re
import unicodedata
from collections.abc import Iterator

from rhapsode_corpora.cleaning.markup import without_chat_markup
from rhapsode_corpora.documents import Document, Tally
from rhapsode_corpora.files.file import File
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers import dates, speakers
from rhapsode_corpora.readers.json_records import Record, nested, values_at

_WRITTEN = ("generic", "text", "link", "share", "media", "default", "reply")  # The other types are notices.
# Newer exports give notices no type. Most name their sender, and those go in any language.
_NOTICE = re.compile(
    r"You (?:sent (?:an? |\d+ )(?:attachment|link|photo|video|sticker|GIF|live location|voice)"
    r"|unsent a message|missed a (?:video )?(?:call|chat)|are now connected on|can now (?:message|call) "
    r"|(?:set|changed|cleared|named) (?:the|your) (?:own )?(?:nickname|theme|chat|emoji|quick|group)"
    r"|(?:joined|left|started|created) (?:the|a) (?:call|video|group|poll))"
    r"|The (?:video )?(?:call|chat) ended|Reacted \S+ to your message|Liked a message$"
)


def read_thread(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    for path, value in values_at(file, ("participants/*", "messages/*"), tally):
        if path.startswith("participants"):
            tally.people.add(speakers.name_of(_repaired(nested(value).get("name", value))))
            continue
        message = nested(value)
        name = _repaired(
            message.get("sender_name") or message.get("senderName") or nested(message, "author").get("name")
        )
        text = _repaired(message.get("content") or message.get("text"))
        if "author" in message:
            tally.people.add(speakers.name_of(nested(message, "author").get("nickname") or name))
            text = without_chat_markup(text)
        if _is_notice(message, name, text):
            tally.unwanted["a chat's notices and unsent messages"] += 1
        else:
            day = dates.parse_day(message.get("timestamp_ms") or message.get("timestamp"))
            yield speakers.message(name, text.removesuffix(" (edited)"), day)


def _is_notice(message: Record, name: str, text: str) -> bool:
    if message.get("is_unsent") or message.get("isUnsent") or "call_duration" in message:
        return True
    names_sender = bool(name.strip()) and text.startswith(name.split()[0] + " ")
    return (
        str(message.get("type", "text")).lower() not in _WRITTEN or names_sender or bool(_NOTICE.match(text))
    )


def _repaired(written: object) -> str:
    """Meta writes each byte of UTF-8 as a character of its own, except in its exports of encrypted chats."""
    text = written if isinstance(written, str) else ""
    try:
        return unicodedata.normalize("NFC", text).encode("latin-1").decode("utf-8")
    except UnicodeError:
        return text
