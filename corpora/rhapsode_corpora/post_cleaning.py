"""What goes from a post's normalised text."""

import re

import regex

from rhapsode.text import normalise
from rhapsode.units import MENTION

# Closing punctuation after a link belongs to the sentence. So does a bracket that the link did not open.
_LINK = re.compile(
    r"(?:https?://|\bwww\.(?=\w)|\b(?:pic\.(?:twitter|x)\.com|t\.co)/)"
    r"(?:[^\s<>()\"“”、。，]|\([^\s()]{0,200}\))*(?<![.,;:!?'’])",
    re.IGNORECASE,
)
_ADDRESSEES = regex.compile(rf"\A\s*\.?(?:{MENTION.pattern}[\s,:]*)+")
_MENTION = regex.compile(rf"{MENTION.pattern}(?:['’]s\b)?")
GAP = "\ufffc"  # Where a mention or a link stood, until the punctuation round it is closed up.
_OPENING_GAP = re.compile(rf"^(?:{GAP}[ ,:]*)+", re.MULTILINE)
_BRACKETED_GAP = re.compile(rf"[(\[<] ?(?:{GAP}[ ,]*)+[)\]>]")
# Words that only point at a mention or a link, and say nothing without it.
_POINTS = r"(?:via|cc|h/t|ht|source|link|photo|credit|(?:read |see )?more(?: here| at)?|details)"
_POINTER = re.compile(
    rf"[(\[]{_POINTS}:? ?(?:{GAP}[ ,]*)+[)\]]"
    rf"|(?:(?:^|(?<=[.!?…] )){_POINTS}|(?<!\S)(?:via|cc|h/t)):? ?(?:{GAP}[ ,]*)++\.?$",
    re.IGNORECASE | re.MULTILINE,
)
# The second branch steps over a run that stays, which would otherwise be tried again from each of its gaps.
_GAP = re.compile(rf"(?:,? ?{GAP})+(?=[.,;:!?)](?![()DP]))|((?:,? ?{GAP})+)")


def unescape_tweet(text: str) -> str:
    """X escapes just these three, so a general unescape would misread "R&D&copy"."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def clean_post(text: str) -> str:
    """Without links and mentions."""
    marked = _LINK.sub(GAP, text) if "/" in text or "www." in text.lower() else text
    if "@" in marked or "＠" in marked:
        marked = _MENTION.sub(GAP, _ADDRESSEES.sub("", marked))
    if GAP not in marked:
        return marked
    marked = _POINTER.sub("", marked)
    closed = _GAP.sub(r"\1", _BRACKETED_GAP.sub("", _OPENING_GAP.sub("", marked)))
    return normalise(closed.replace(GAP, ""))
