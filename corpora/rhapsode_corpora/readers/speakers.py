"""Which of a chat's speakers is learnt."""

import shlex
from collections import Counter
from datetime import date

from rhapsode.errors import CorpusError, UsageError
from rhapsode.text.normalising import normalise
from rhapsode_corpora.documents import Document
from rhapsode_corpora.files.file import printable

_LISTED = 12


def name_of(written: object) -> str:
    """A name as it can be typed. WhatsApp puts "~" before those who are not among the contacts."""
    return " ".join(printable(normalise(str(written or ""))).lstrip("~ ").split()) or "unknown"


def message(speaker: object, text: str, day: date | None) -> Document:
    return Document(text, "chat", name_of(speaker), date=day)


def advice(messages: list[Document]) -> str:
    counts = Counter(each.author for each in messages)
    listed = [f"{shlex.quote(name)} ({count:,})" for name, count in counts.most_common(_LISTED)]
    more = f" and {len(counts) - _LISTED:,} more" if len(counts) > _LISTED else ""
    return f"To learn your own messages, add --speaker with your name: {', '.join(listed)}{more}."


def chosen(sources: str, wanted: str, messages: list[Document]) -> str:
    """The speaker of that name, in any letter case, or else the only one whose name begins so."""
    if not messages:
        raise UsageError(
            f"--speaker chooses from a chat's messages, and {sources} has none that may be learnt. "
            "Leave it out. In a table, choose with --where COLUMN=NAME."
        )
    name = name_of(wanted)
    everyone = {each.author for each in messages}
    found = (
        everyone & {name}
        or {other for other in everyone if other.casefold() == name.casefold()}
        or {other for other in everyone if other.casefold().startswith(name.casefold() + " ")}
    )
    if len(found) != 1:
        raise CorpusError(f"{sources} has no {'one ' if found else ''}speaker '{name}'. {advice(messages)}")
    return found.pop()
