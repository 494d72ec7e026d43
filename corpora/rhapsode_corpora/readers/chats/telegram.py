"""Telegram Desktop's exports: one chat or a whole account, as JSON or as web pages."""

from collections.abc import Iterator

from rhapsode_corpora.cleaning.gaps import GAP, HOLE, NAME_GAP
from rhapsode_corpora.documents import Document, Tally
from rhapsode_corpora.files.file import File
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers import dates, speakers
from rhapsode_corpora.readers.json_records import listed, nested, values_at

_FORWARDED = "forwarded messages"
_NOTES = "saved messages and chats with bots"
_CHATS = ("", "chats/list/*/", "left_chats/list/*/")
_PATHS = [chat + key for chat in _CHATS for key in ("type", "name", "messages/*")]
# Notes to oneself and orders to a bot are where people keep passwords and codes.
_NO_CONVERSATIONS = ("saved_messages", "bot_chat", "verification_codes")
_ENTITIES = {"link": GAP, "mention": NAME_GAP, "mention_name": NAME_GAP, "blockquote": "", "pre": ""}
_ENTITIES |= dict.fromkeys(("email", "phone", "bank_card", "bot_command"), HOLE)


def read_json(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    chat = {"type": "", "name": ""}
    namesakes: dict[str, list[str]] = {}  # the ids that go by each name
    for path, value in values_at(file, _PATHS, tally):
        if not path.endswith("*"):
            chat[path.rpartition("/")[2]] = str(value or "")
            continue
        message = nested(value)
        if chat["type"] == "personal_chat":
            tally.people.add(speakers.name_of(chat["name"]))
        if message.get("type") == "service":
            continue
        if chat["type"] in _NO_CONVERSATIONS:
            tally.unwanted[_NOTES] += 1
        elif "forwarded_from" in message or "via_bot" in message:
            tally.unwanted[_FORWARDED] += 1
        else:
            name = speakers.name_of(message.get("from"))
            ids = namesakes.setdefault(name, [])
            if (sender := str(message.get("from_id"))) not in ids:
                ids.append(sender)
            name += f" ({ids.index(sender) + 1})" if ids.index(sender) else ""
            day = dates.parse_day(message.get("date_unixtime") or message.get("date"))
            yield speakers.message(name, _text(message.get("text")), day)


def _text(text: object) -> str:
    """A string, or a list of strings and entities."""
    if isinstance(text, dict):
        return _ENTITIES.get(str(text.get("type")), str(text.get("text") or ""))
    return text if isinstance(text, str) else "".join(map(_text, listed(text)))


def read_page(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    from rhapsode.text.markup import parsed, post_text

    name, page = "", parsed(file.text(), str(file))
    is_saved = any(title.text().strip() == "Saved Messages" for title in page.css(".page_header .text"))
    for body in page.css(".message.default > .body"):
        parts = {kind: part for part in body.iter() for kind in (part.attributes.get("class") or "").split()}
        if "from_name" in parts:  # Otherwise it is joined to the same person's last message.
            name = parts["from_name"].text(deep=False)
        if is_saved:
            tally.unwanted[_NOTES] += 1
        elif "forwarded" in parts:
            tally.unwanted[_FORWARDED] += 1
        elif "text" in parts:
            for quoted in parts["text"].css("blockquote, pre"):
                quoted.decompose()
            for mention in parts["text"].css("a[onclick*=ShowMentionName]"):
                mention.replace_with(NAME_GAP)
            day = dates.parse_day(parts["date"].attributes.get("title")) if "date" in parts else None
            yield speakers.message(name, post_text(parts["text"].html or "", GAP, NAME_GAP), day)
