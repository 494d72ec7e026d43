"""Titles and labels that can be told from text only by the lines round them.

They stay out of `segments.role_of`, which decides what the copy check leaves out: a title may be a copy.
"""

import regex

from rhapsode.text.segments import WORD, Role

_LABEL = regex.compile(
    r"(?i)\(?(?:(?:pre-?)?chorus|refrain|refrén|verse \d+|sloka \d+)(?: ?x?\d+x?)?[.:]?\)?"
)
_CAPITALS = regex.compile(r"(?=.*\p{Lu}{2})\P{Ll}*[^\p{Ll}!?,;]")
_TITLE_CASE = regex.compile(r"\p{Lu}[\w'’-]*(?:,? (?:\p{Lu}[\w'’-]*|\p{Ll}{1,4}))*(?<= \p{Lu}[\w'’-]*)")
_LONGEST = 10  # Words.


def role_in_place(line: str, following: str, *, opens_stanza: bool, is_stanza: bool) -> Role:
    """What a line that looks like text is there for, in a document that goes on after it."""
    if _LABEL.fullmatch(line):
        return Role.MARK
    if not opens_stanza or len(WORD.findall(line)) > _LONGEST:
        return Role.TEXT
    # Some people write everything in capitals, and then one such line is no title.
    stands_out = _CAPITALS.fullmatch(line) and (is_stanza or not following.isupper())
    return Role.HEADING if stands_out or (is_stanza and _TITLE_CASE.fullmatch(line)) else Role.TEXT
