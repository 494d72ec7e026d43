"""Cleans a post's normalised text."""

import re

import regex

from rhapsode.text.contacts import EMAIL, LINK, MENTION, PHONE
from rhapsode.text.normalising import normalise

_ADDRESSEES = regex.compile(rf"\A\s*\.?(?:{MENTION.pattern}[\s,:]*)+")
_TWO_DIGITS = re.compile(r"\d\d")
# Such as :blobcat:, which only its own server shows as a picture.
_CUSTOM_EMOJI = re.compile(r"(?<![\w:])(?::(?=\d*+[A-Za-z_])\w{2,}+:)++(?![\w:])", re.ASCII)
GAP = "\ufffc"  # Where a link, a mention or the like stood, until the punctuation round it is closed up.
_POSSESSIVE_GAP = re.compile(rf"{GAP}['’]s\b")
_OPENING_GAP = re.compile(rf"^(?:{GAP}[ ,:]*)+", re.MULTILINE)
_BRACKETED_GAP = re.compile(rf"[(\[<] ?(?:{GAP}[ ,]*)+[)\]>]")
# Words that only point at a mention or a link, and say nothing without it.
_POINTS = (
    r"(?:via|cc|h/t|ht|source|link|photo|credit|details"
    r"|(?:read |see )?more(?: here| at)?|new (?:blog ?)?post)"
)
_TAGS = r"(?: #\w++)*+$"
_POINTER = re.compile(
    rf"[(\[]{_POINTS}:? ?(?:{GAP}[ ,]*)+[)\]]"
    rf"|(?<!\S)(?:(?:^|(?<=[^\w\s,'’] )|(?=(?-i:[A-Z][a-z]+ [a-z ]{{2,20}}:))){_POINTS}|via|cc|h/t)"
    rf":?(?:[ ,]*+{GAP})++\.?(?={_TAGS})",
    re.IGNORECASE | re.MULTILINE,
)
_LEADING_COLON = re.compile(rf":(?<=\w:)(?=(?: ?{GAP})++{_TAGS})", re.MULTILINE)
# A post's place in its thread. Beside a word, "24/7" and "1/2 cup" are part of the sentence.
_COUNT = r"\d\d?/(?:\d\d?|[nx?])?"
_LONGEST_THREAD = 30
_THREAD_COUNTER = regex.compile(
    rf"(?:(?:🧵 ?)?[(\[]{_COUNT}[)\]]|🧵 ?{_COUNT}|(?:^|(?<=[^\w\s,:] )){_COUNT}"
    rf"|(?<= )\d\d?/[nx?]?|(?<=#\w+ ){_COUNT})(?: ?🧵)?(?={_TAGS})"
    rf"|\A(?:🧵 ?)?(?:[(\[]{_COUNT}[)\]]|\d\d?/[nx?]?|{_COUNT}(?=[.:]? [A-Z]))[.:]?\s",
    regex.MULTILINE,
)
_SLASHED_DIGIT = re.compile(r"/(?<=\d/)")
# The second branch steps over a run that stays, which would otherwise be tried again from each of its gaps.
_GAP_RUN = re.compile(rf"(?:,? ?{GAP})+(?=[.,;:!?)](?![()DP]))|((?:,? ?{GAP})+)")


def unescape_tweet(text: str) -> str:
    """X escapes just these three, so a general unescape would misread "R&D&copy"."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def clean_post(text: str) -> str:
    """Without links, mentions, contact details, custom emoji and thread counters."""
    text = _close_gaps(_with_gaps(text))
    if _SLASHED_DIGIT.search(text):
        return normalise(_THREAD_COUNTER.sub(_drop_if_counter, text.strip()))
    return text


def _drop_if_counter(found: regex.Match[str]) -> str:
    """Removes numbers that could be a post's place in a thread. "24/7" and "9/11" stay."""
    numbers = [int(number) for number in re.findall(r"\d+", found[0])]
    is_counter = 0 < numbers[0] <= numbers[-1] <= _LONGEST_THREAD and numbers != [9, 11]
    return "" if is_counter else found[0]


def _with_gaps(text: str) -> str:
    """Puts a GAP in place of each thing to remove. The quick checks let most posts skip the patterns."""
    if "/" in text or ":" in text or "www." in text.lower():
        text = LINK.sub(GAP, text)
    if "@" in text or "＠" in text:
        text = MENTION.sub(GAP, EMAIL.sub(GAP, _ADDRESSEES.sub("", text)))
    if _TWO_DIGITS.search(text):
        text = PHONE.sub(GAP, text)
    return _CUSTOM_EMOJI.sub(GAP, text) if ":" in text else text


def _close_gaps(marked: str) -> str:
    if GAP not in marked:
        return marked
    marked = _LEADING_COLON.sub("", _POINTER.sub("", _POSSESSIVE_GAP.sub(GAP, marked)))
    closed = _GAP_RUN.sub(r"\1", _BRACKETED_GAP.sub("", _OPENING_GAP.sub("", marked)))
    return normalise(closed.replace(GAP, ""))
