"""Cleans a song's normalised text."""

import re

from rhapsode.text.smileys import without_smileys

_SECTION = (
    r"(?:(?:repeat|final|last|first|second|third|1st|2nd|3rd) )?"
    r"(?:(?:pre|post)[- ]?)?(?:chorus|verse|bridge|intro|outro|hook|refrain|interlude|instrumental"
    r"|(?:guitar |piano |sax )?solo|coda|refr[eé]n|sloka)(?: ?(?:\d+|[ivx]{1,4}\b|one|two|three|four))?"
)
_TIMES = r"(?:[x×] ?\d{1,2}|\d{1,2} ?[x×]|\d{1,2} times|twice)"
_REPEAT = rf"(?:repeat(?: {_TIMES}| to fade| and fade)?|{_TIMES})"
# Square brackets round a whole line make it a tag, whatever it says.
_TAG_LINE = re.compile(r"(?:\[[^\[\]]*\] ?)+:?")
_TAG = re.compile(
    rf"[(\[{{] ?(?:{_SECTION}(?:,? {_REPEAT}| ?[:-][^()\[\]]{{0,80}})?|{_REPEAT}|\?) ?[)\]}}]", re.I
)
_BARE_TAG = re.compile(
    rf"[-*=# ]{{0,9}}(?:{_SECTION}[:.]?(?: {_REPEAT})?|repeat {_TIMES}|repeat:)[-*=:# ]*", re.I
)
_LEADING_TAG = re.compile(rf"{_SECTION}(?::|\.?--) ?", re.I)
_REPEAT_MARK = re.compile(
    r"(?:(?<!\w)(?:[x×]\d{1,2}|\d{1,2}[x×])(?!\w)|(?<!\d )(?<!\w)[x×] \d{1,2}$|(?<!-)-{2,} ?\d{1,2}$"
    r"|\|:|:\||^/:|:/$)",
    re.I,
)
_BRACKET = re.compile(r"[()\[\]{}]")
_CLOSES = {")": "(", "]": "[", "}": "{"}
# Most lines have nothing to clean, and this quick check lets them skip the other patterns.
_MAY_NEED_CLEANING = re.compile(r"[\[\](){}\d:;=<^_\u2639-\u263b\U0001f600-\U0001f92f]|-[-DdPp]|[xX]D")
# What scrapers of Genius take from the page along with the song.
_GENIUS_HEADING = re.compile(r"\d+ Contributors?[^\n]*? Lyrics")
_GENIUS_BUTTON = re.compile(r"(?:\d{1,5}(?:\.\dK)?)?Embed\Z")
_GENIUS_ADVERT = re.compile(r"^You might also like(?! [a-z])|You might also like\Z", re.MULTILINE)
# How a hymnal titles a hymn on the subject of the one before.
SAME_TITLE = re.compile(r"the same(?: subject)?(?: continued)?(?:\W*$|[.:,])", re.IGNORECASE)
_SHORT_LINE = 32  # no bare tag is longer


def clean_lyrics(text: str) -> str:
    """Without section tags, repeat marks, smileys and unmatched brackets. Lines and stanzas stay."""
    stanzas = []
    for stanza in _without_genius_text(text).split("\n\n"):
        lines = "\n".join(filter(None, map(_clean_line, stanza.split("\n"))))
        stanzas.append(_without_stray_brackets(lines) if _BRACKET.search(lines) else lines)
    return "\n\n".join(filter(None, stanzas))


def has_tags(text: str) -> bool:
    """Whether a text has a section tag or a repeat mark in brackets, as only a song would."""
    return any(len(tag[0]) > len("(?)") for tag in _TAG.finditer(text))


def _without_genius_text(text: str) -> str:
    if heading := _GENIUS_HEADING.match(text):
        text = text[heading.end() :]
    if not text.endswith("Embed") and not heading:
        return text
    return _GENIUS_ADVERT.sub("", _GENIUS_BUTTON.sub("", text))


def _clean_line(line: str) -> str:
    is_cue = line.endswith(("&c.", "&c"))  # The first words of a refrain, which is then sung in full.
    if is_cue or (len(line) <= _SHORT_LINE and _BARE_TAG.fullmatch(line)):
        return ""
    if not _MAY_NEED_CLEANING.search(line):
        return line
    if tag := _LEADING_TAG.match(line):
        line = line[tag.end() :]
    line = without_smileys(_REPEAT_MARK.sub("", _TAG.sub("", line)))
    line = " ".join(line.replace(" )", ")").replace("()", "").split())
    return "" if line in (":", ".") or _TAG_LINE.fullmatch(line) or _BARE_TAG.fullmatch(line) else line


def _without_stray_brackets(stanza: str) -> str:
    """A pair may span lines, as backing vocals do, but not stanzas."""
    unclosed: dict[str, list[int]] = {"(": [], "[": [], "{": []}
    stray = set()
    for match in _BRACKET.finditer(stanza):
        if match[0] in unclosed:
            unclosed[match[0]].append(match.start())
        elif opened := unclosed[_CLOSES[match[0]]]:
            opened.pop()
        else:
            stray.add(match.start())
    stray.update(*unclosed.values())
    if not stray:
        return stanza
    lines = _BRACKET.sub(lambda match: "" if match.start() in stray else match[0], stanza).split("\n")
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())
