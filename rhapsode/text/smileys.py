"""Smileys, typed or as emoji."""

import re

# A typed smiley. One without a nose needs a space before it, since "(see:)" and "Note:D" are not smileys.
SMILEY = re.compile(
    r"(?:(?<!\S)(?:[:;=]['-]?(?:[()]+|[DPpO/|*])|(?:8-[Oo]|[xX8bB]-[DdPp)])(?!-)|[xX]D|\^_*\^|-_-)"
    r"|[:;]-(?:[()]+|[DdPpOo])|(?<!\d)<3+)(?!\w)"
)
_EYES_BEFORE_BRACKET = re.compile(r"[:;](?=\)+(?!\w))|:(?=\(+(?!\S))")
_FACE = re.compile("[\u2639-\u263b\U0001f600-\U0001f644\U0001f910-\U0001f917\U0001f920-\U0001f92f]\ufe0f?")


def without_smileys(line: str) -> str:
    """Removes typed smileys and face emoji.

    In a line whose brackets do not match, "love:)" loses its colon. The bracket is left for the
    caller, who can see whether another line opened it.
    """
    line = _FACE.sub("", SMILEY.sub("", line))
    return line if line.count("(") == line.count(")") else _EYES_BEFORE_BRACKET.sub("", line)
