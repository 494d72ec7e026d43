"""The one form that text takes inside Rhapsode, whether it is a corpus or a prompt."""

import re
import unicodedata
from dataclasses import dataclass

# What a model sees between two documents. `normalise` removes it, so no document can hold one.
BOUNDARY = "\0"
# How a boundary is printed. `normalise` never leaves two blank lines, so this can mean nothing else.
DOCUMENT_BREAK = "\n\n\n"

_LINE_END = re.compile("\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
_ODD_SPACE = re.compile("[\t\xa0\u1680\u2000-\u200a\u202f\u205f]")
# Controls, soft hyphens, byte-order marks, direction overrides and lone surrogates.
# Joiners stay: emoji and Persian are spelt with them.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060\ufeff\ud800-\udfff]")
_SPACES = re.compile("  +")
_BLANK_LINES = re.compile("\n\n\n+")
_DIGITS = re.compile(r"(?m)^\(?\d+[.)](?: |$)|\d+")  # A verse or chapter number goes with its marks.


def normalise(text: str) -> str:
    """NFC, plain line ends and spaces, nothing invisible, and at most one blank line in a row."""
    text = _INVISIBLE.sub("", _ODD_SPACE.sub(" ", _LINE_END.sub("\n", text)))
    text = _SPACES.sub(" ", unicodedata.normalize("NFC", text)).replace(" \n", "\n").replace("\n ", "\n")
    return _BLANK_LINES.sub("\n\n", text)


@dataclass(frozen=True)
class Cleaning:
    """What a preset takes out of its corpus, and so out of every prompt and every scored text."""

    lower_case: bool = False
    drop_digits: bool = False

    def apply(self, text: str) -> str:
        """Clean normalised text."""
        if self.drop_digits:
            text = normalise(_DIGITS.sub("", text))
        return text.lower() if self.lower_case else text
