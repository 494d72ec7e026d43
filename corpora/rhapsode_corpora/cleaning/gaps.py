"""Takes links, mentions and secrets out of any text, and leaves no hole where they stood.

Each is first replaced by a gap. A sentence that is whole without its gaps is closed up, and any other goes.
"""

import re

import regex

from rhapsode.text import secrets
from rhapsode.text.contacts import LINK, MENTION
from rhapsode.text.normalising import normalise

# In rising order of how surely the sentence needs what stood there.
GAP = "\ufffc"  # a link, a picture or a quoted post
NAME_GAP = "\ufdd0"  # a person
HOLE = "\ufdd1"  # a secret, or anything else that takes its sentence with it

_ANY = f"[{GAP}{NAME_GAP}{HOLE}]"
_GAP = f"[{GAP}{NAME_GAP}]"
_GAPS = rf"{_GAP}(?:[ ,]*+{_GAP})*+"
_HAS_GAP = re.compile(_ANY)
_LINE_WITH_GAP = re.compile(rf"^[^\n{GAP}{NAME_GAP}{HOLE}]*+{_ANY}.*\n?", re.MULTILINE)
_TAGS = r"(?: #\w++)*+ ?$"

# Those whom a reply opens with, unless they are its subject: "@ann is here", ".@ann explains".
_ADDRESSEES = re.compile(
    rf"^(?:\.(?={_GAPS}[,:]? [^a-z]))?{_GAPS}"
    rf"(?!['’]s\b| (?:and|&) (?:I\b|{_GAP})| (?:is|has|says|wrote|writes)\b[^.!?]*+(?!\?))[ ,:;.]*(?:[-–—] )?"
)
# Words that only point at a mention or a link, and say nothing without it.
_CREDITS = r"via|cc|h/t"
_POINTS = (
    rf"(?:{_CREDITS}|ht|by|from|source|src|link|photo|credit|details|(?:read |see )?more(?: here| at)?"
    r"|new (?:blog ?)?post)"
)
_POINTER_CHARS = 20
_BRACKETED = regex.compile(rf" ?[(\[<] ?(?:{_POINTS}:? ?)?{_GAPS} ?[)\]>]", regex.IGNORECASE)
_POINTER = regex.compile(
    rf"(?<!\S)(?:(?:^|(?<=[^\w\s,'’] )|(?=(?-i:[A-Z][a-z]+ [a-z ]{{2,20}}:))){_POINTS}|/?(?:{_CREDITS}))"
    rf":? ?{_GAPS}\.?(?=(?: /?(?:{_CREDITS}):? {_GAPS})?{_TAGS})",
    regex.IGNORECASE,
)
_SENTENCE = regex.compile(
    r".+?(?:(?:(?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|St|vs|e\.g|i\.e))\.|[!?…])[.!?…]*+[\"”’)]*+(?: |$)|[。！？]|$)"
)
# The marks that lead up to a link, as in "A title - ", are taken only where a space sets them off.
_RUN = regex.compile(rf"(?P<lead>(?:[,:;]|[-=]{{1,3}}>|[–—→]|(?<!\S)[-|/~•·»>]{{1,3}}| ){{0,8}}){_GAPS}")
_CLOSES_A_CLAUSE = re.compile(r"[.,;:!?…)](?![()DP])")
_GOES_ON = regex.compile(r"['’]s\b|[\w/-]| [\p{Ll}\p{Lo}&+]")
# No sentence ends on one of these: English words, then the commonest of a few other languages.
# It is matched backwards from the end.
_NEEDS_MORE = regex.compile(
    r"(?:(?<![\w'’#-])(?:a|an|the|and|or|but|of|to|at|in|on|by|for|from|with|w/|via|into|about|like|than|as|is"
    r"|are|was|my|our|your|see|visit|try|check out|love|hate|miss|meet|met|follow|ask|tell|told|thank|dear"
    r"|na|ve?|od|pro|und|mit|von|auf|bei|unter|et|avec|sur|de|en|con|por"
    r"|para|em|com|di|su)|[&+=@(\"“])\Z",
    regex.IGNORECASE | regex.REVERSE,
)


def with_gaps(text: str) -> str:
    """Puts a gap in place of each link, mention and secret."""
    if "://" in text:  # Taken out first, a link's digits and dots do not set every finder of secrets going.
        text = LINK.sub(GAP, text)
    spans = [
        (start, end, GAP if kind is secrets.Kind.LINK else HOLE) for start, end, kind in secrets.find(text)
    ]
    if "@" in text or "＠" in text:
        spans += [(*found.span(), NAME_GAP) for found in MENTION.finditer(text)]
    parts: list[str] = []
    done = 0
    for start, end, gap in sorted(spans):
        if start >= done:  # Otherwise it is a part of the last, as the server is of "@ann@example.social".
            parts += [text[done:start], gap]
        done = max(done, end - (text[end - 1] in ".!?"))  # A password may have taken the full stop along.
    return "".join(parts) + text[done:]


def closed(text: str) -> str:
    """Without gaps, and without the sentences that needed what stood in them."""
    if not _HAS_GAP.search(text):
        return text
    return normalise(_LINE_WITH_GAP.sub(lambda line: _closed_line(line[0]), text))


def _closed_line(line: str) -> str:
    line = _ADDRESSEES.sub("", line.strip())
    if first := _HAS_GAP.search(line):
        start = max(0, first.start() - _POINTER_CHARS)  # The words before that need no search.
        line = _POINTER.sub("", _BRACKETED.sub("", line, pos=start), pos=start)
        line = "".join(map(_closed_sentence, _SENTENCE.findall(line))).strip()
    return line and line + "\n"


def _closed_sentence(sentence: str) -> str:
    if HOLE in sentence:
        return ""
    first = _HAS_GAP.search(sentence)
    if not first:
        return sentence
    parts = []
    done = 0
    for run in _RUN.finditer(sentence, max(0, first.start() - _POINTER_CHARS)):
        before = sentence[done : run.start()]
        joint = _joint(before, run["lead"], run[0], sentence[run.end() : run.end() + 3])
        if joint is None:
            return ""
        parts += [before, joint]
        done = run.end()
    whole = "".join(parts) + sentence[done:]
    return whole.lstrip(" .,;:!?-–—|") if not parts[0] else whole


def _joint(before: str, lead: str, run: str, after: str) -> str | None:
    """What takes the place of a run of gaps and the marks that `lead` up to it. None if nothing can."""
    if not before:
        return None if NAME_GAP in run and _GOES_ON.match(after) else ""
    if _NEEDS_MORE.match(before):
        return None
    # A mark, an emoji or a hashtag before it shows that the words were complete: "Quite so, @ann."
    ends_in_word = (before[-1].isalnum() or before[-1] in ".'’") and before.rpartition(" ")[2][:1] != "#"
    is_set_off = bool(lead.strip()) or not ends_in_word
    if _GOES_ON.match(after):
        return "," if NAME_GAP not in run and lead.strip() and before[-1].isalnum() else None
    # With no mark on either side, what ends a post is only attached to it.
    if not is_set_off and (
        _CLOSES_A_CLAUSE.match(after) or (run[len(lead)] == NAME_GAP and after[1:2].isalnum())
    ):
        return None
    return "." if after[1:2].isupper() and before[-1].isalnum() else ""
