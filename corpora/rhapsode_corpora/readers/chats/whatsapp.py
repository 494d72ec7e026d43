"""A WhatsApp chat as either phone exports it, and other logs of "date, time, name: message"."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import pairwise

from rhapsode.errors import CorpusError
from rhapsode_corpora.cleaning.gaps import GAP, NAME_GAP
from rhapsode_corpora.documents import Document, Tally
from rhapsode_corpora.files.decoding import TERMINAL_CODE
from rhapsode_corpora.files.file import File
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers import speakers

# The phone's language sets the order of the date, its marks, and the words round the time ("p. m.", "下午").
_DATE = r"\d{1,4} ?[-/.年] ?\d{1,2}(?: ?[-/.月] ?\d{1,4})?[.日]?|\d\d?\.? [^\W\d]{3,5}\.?(?:,? \d{4})?"
_DATE += r"|[^\W\d]{3} \d\d?(?:, \d{4})?"
_TIME = r"\d\d?(?:[:.]| h )\d\d(?:[:.]\d\d)?"
_HALF = r"(?: ?(?i:[ap]\.? ?m\.?))?"
_WORDS = r"[^\d\n:\[\]-]{0,16}?"
_MOMENT = rf"(?:({_DATE})[,،]? {_WORDS}{_TIME}|{_TIME}{_HALF}, ({_DATE}))"
# An iPhone brackets it and Android puts a dash after it. Older iPhones put a colon.
_STAMP = re.compile(rf"\[{_MOMENT}{_WORDS}\]:? |{_MOMENT}(?:{_WORDS} [-–] |{_HALF}:? )")
_SPOKEN = re.compile(r"((?:[^:\"“„«\t;,]|, ){1,80}?) ?[:：](?: |$|(?<=：))")
# An iPhone puts this mark before whatever the app wrote rather than the sender, in any language.
_BY_THE_APP = "\u200e"
_UNSEEN = dict.fromkeys(map(ord, "\ufeff\u200f\u202a\u202b\u202c")) | dict.fromkeys(
    map(ord, "\xa0\u202f"), " "
)
_MENTION = re.compile("@\u2068[^\u2069\n]{0,80}\u2069")
# Android marks its notices in no way, so the commonest are listed. Of any other, one copy is learnt.
_NOTICES = (
    r"null|(?:\w+ ){1,2}omitted|live location shared|missed \w+ call|waiting for this message.*"
    r"|this message was deleted|you deleted this message|(?:du hast )?diese nachricht (?:wurde )?gelöscht"
    r"|(?:se eliminó|eliminaste) este mensaje|mensagem apagada|(?:você apagou|apagou) esta mensagem"
    r"|ce message a été supprimé|vous avez supprimé ce message|hai eliminato questo messaggio"
    r"|u hebt dit bericht verwijderd|tuto zprávu jste odstranil\S*|вы удалили (?:данное|это) сообщение"
)
_PLACEHOLDER = re.compile(
    r"\A(?:<[^<>\n]+>|[^\n]{1,200}\.\w{2,5} \([^()\n]+\)|\w+: https://maps\.\S+)$"  # media, a file, a place
    rf"|\A(?:{_NOTICES})\.?\Z"
    r"|\A(?-i:[A-Z]{4,12}):\n(?s:.*)\(\d+ \w+\)\Z"  # a poll
    rf"| <[^\W\d][^<>\n ]*+ [^<>\n]+>\Z|{_BY_THE_APP}.*",  # "<This message was edited>"
    re.IGNORECASE | re.MULTILINE,
)
_TURNS = 10
_ORDERS = ((2, 1, 0), (2, 0, 1), (0, 1, 2))  # the places of the year, the month and the day


def is_log(file: File) -> bool:
    """A diary may have dated lines too, but few of them go on with a name and a colon."""
    lines = [line.replace(_BY_THE_APP, "") for line in _lines(file.opening) if line.strip()]
    stamps = [stamp for stamp in map(_STAMP.match, lines) if stamp]
    spoken = Counter(name[1] for stamp in stamps if (name := _SPOKEN.match(stamp.string, stamp.end())))
    if not spoken:
        return False
    # A group's log may open with hundreds of notices.
    if "whatsapp" in file.name or file.name == "_chat.txt" or max(spoken.values()) >= _TURNS:
        return True
    opens_it = stamps[0].string is lines[0]
    return 2 * spoken.total() >= len(stamps) and (opens_it or 10 * spoken.total() >= len(lines))


def read_log(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    entries: list[tuple[str, str, list[str]]] = []  # the day as written, the speaker and the lines
    for line in _lines(file.text()):
        stamp = _STAMP.match(line, len(line) - len(line.lstrip(_BY_THE_APP)))
        if stamp:
            spoken = _SPOKEN.match(line, stamp.end())
            day = next(filter(None, stamp.groups()))
            entries.append((day, spoken[1], [line[spoken.end() :]]) if spoken else (day, "", []))
            if spoken and stamp.start():  # An attachment. Other notices are in the name of the group.
                tally.people.add(speakers.name_of(spoken[1]))
        elif entries:
            entries[-1][2].append(line)
    days = _days(list(dict.fromkeys(day for day, _, _ in entries)))
    if options.narrows_dates and not days:
        fault = "has dates that --since and --until cannot be sure of, such as"
        raise CorpusError(f"{file} {fault} '{entries[0][0] if entries else ''}'. Leave those options out.")
    for day, speaker, lines in entries:
        written = "\n".join(lines).strip().replace(GAP, "")
        # On Android the mark may stand before a file's name, and the caption below is the sender's.
        if speaker and _PLACEHOLDER.sub("", written).strip():
            yield speakers.message(
                speaker, _PLACEHOLDER.sub("", _MENTION.sub(NAME_GAP, written)), days.get(day)
            )


def _lines(text: str) -> list[str]:
    return [line.lstrip() for line in TERMINAL_CODE.sub("", text).translate(_UNSEEN).splitlines()]


def _days(written: list[str]) -> dict[str, date]:
    """By the one order of day and month that makes every date real and runs most steadily forward, if any."""
    readings: dict[tuple[date, ...], int] = {}
    for places in _ORDERS:
        try:
            days = tuple(_day(re.findall(r"\d+", each), places) for each in written)
        except (ValueError, IndexError):
            continue
        readings[days] = sum(abs((later - earlier).days) for earlier, later in pairwise(days))
    best = [days for days, span in readings.items() if span == min(readings.values())]
    return dict(zip(written, best[0], strict=True)) if len(best) == 1 else {}


def _day(numbers: list[str], places: tuple[int, int, int]) -> date:
    year, month, day = (int(numbers[place]) for place in places)
    return date(year + 2000 if year < 100 else year, month, day)
