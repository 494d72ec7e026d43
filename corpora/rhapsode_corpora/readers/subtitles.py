"""SRT, WebVTT and SubStation subtitles: what is said, a sentence or a speaker's turn to a line."""

import re
from collections.abc import Iterator

from rhapsode_corpora.documents import Document, Unreadable
from rhapsode_corpora.files.file import File, printable

_FORMATS = {
    "vtt": re.compile(r"WEBVTT\b"),
    "srt": re.compile(r"(?:[\s\S]{0,500}?[\r\n])? *\d+:\d\d:\d\d[,.]\d+ *--> *\d"),  # A title may come first.
    "ass": re.compile(r"\[Script Info\]"),
}
# pysubs2 takes a line with two words' times for a new cue, and takes quadratic time over styles.
_TAG = re.compile(r"<[\d:]+\.\d+>|</?[bius]>|\{\\[^{}]*\}")
# Sounds, the speakers' names, and the notes round a song.
_UNSPOKEN = re.compile(
    r"\[[^\[\]]*\]:?|\([^()]*\):?|[♪♫]+|^([->\s]*)[A-Z][A-Z .'#\d]{1,24}:(?=\s|$)", re.MULTILINE
)
_NEW_TURN = re.compile(r"(?:[-–—]|>>|&gt;&gt;) *")
_CREDIT = re.compile(
    r"\b(?:subtitle[sd]|synced|sync|captions|captioning|corrected)\b.{0,30}\bby\b|opensubtitles", re.I
)
_PAUSE_MS = 1500
_LONGEST_LINE = 300  # Automatic captions have no punctuation to end one.


def format_of(file: File) -> str | None:
    return next((name for name, pattern in _FORMATS.items() if pattern.match(file.opening)), None)


def read_subtitles(file: File, format_name: str) -> Document:
    lines: list[str] = []
    for line, pause in _spoken_lines(file, format_name):
        turn = _NEW_TURN.match(line)
        words = line[turn.end() if turn else 0 :]
        is_open = (
            lines
            and not re.search(r"[.!?…。！？][\"”’]?$", lines[-1][-2:])
            and len(lines[-1]) < _LONGEST_LINE
        )
        if (
            is_open
            and not turn
            and (pause is None or (pause < _PAUSE_MS and not re.match(r"[A-Z]\w", words)))
        ):
            lines[-1] += " " + words
        elif words:
            lines.append(words)
    return Document("\n".join(lines), title=file.path.stem)


def _spoken_lines(file: File, format_name: str) -> Iterator[tuple[str, int | None]]:
    """Each with the milliseconds since the last cue, or None if it goes on from the line above."""
    import pysubs2

    text = _TAG.sub("", "\n".join(file.text().splitlines()))
    try:
        cues = pysubs2.SSAFile.from_string(text, format_=format_name).get_text_events()
    except (pysubs2.exceptions.Pysubs2Error, ValueError, IndexError) as error:
        fault = f"holds broken subtitles ({printable(str(error))[:80]})"
        raise Unreadable(str(file), fault, "Download it again.") from None
    last = ""
    ended = 0
    for cue in cues:
        # In WebVTT, what follows a blank line is a note, a style or the next cue's name.
        shown = cue.plaintext.partition("\n\n")[0] if format_name == "vtt" else cue.plaintext
        pause: int | None = cue.start - ended
        for line in [] if _CREDIT.search(shown) else _UNSPOKEN.sub(r"\1", shown).split("\n"):
            if line.strip() not in ("", last):  # Rolling captions show each line again.
                last = line.strip()
                yield last, pause
                pause = None
        ended = cue.end
